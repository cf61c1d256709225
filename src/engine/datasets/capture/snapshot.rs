//! Capture from snapshots. The table's current rows are all that has to be remembered.

use datafusion::{
    functions::core::expr_fn::coalesce,
    logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, Operator, binary_expr, lit},
    scalar::ScalarValue,
};

use super::{
    END_AT, Run, START_AT,
    apply::{TABLE, in_source, in_table},
};
use crate::{
    engine::{
        Result,
        attempt::{Attempt, scan},
        statements::Step,
    },
    lake::Refresh,
    ops::{
        self, capture,
        merge::{Action, Clause},
    },
    sql::When,
};

pub(super) async fn run(
    attempt: &Attempt<'_>,
    mut run: Run<'_>,
    rows: LogicalPlan,
) -> Result<Step> {
    let values = run.columns.of_source(attempt, &run.definition, &rows)?;
    let rows = LogicalPlanBuilder::from(rows).project(values)?.build()?;
    let rows =
        run.source(capture::with_unique_keys(&attempt.context, rows, &run.columns.keys).await?)?;
    if !run.target.starts_over {
        run.refresh = Refresh::incremental("compared with the snapshot");
    }
    let (mut values, mut on, mut compared) =
        (run.values(), run.same_keys(), run.columns.keys.clone());
    let mut missing =
        Clause { when: When::NotMatchedBySource, condition: None, action: Action::Delete };
    // A row whose tracked values changed matches nothing, so it is closed and its successor inserted.
    if let Some(tracked) = &run.columns.tracked {
        let now = time_of_run(attempt, &run).await?;
        let is_current = in_table(&run.definition, END_AT)?.is_null();
        on = on.and(is_current.clone());
        for name in run.columns.names(tracked) {
            let old = in_table(&run.definition, name)?;
            on = on.and(binary_expr(old, Operator::IsNotDistinctFrom, in_source(name)));
        }
        compared.extend(tracked);
        values.push((START_AT.to_owned(), now.clone()));
        let close = run.update(attempt, &rows, missing.when, vec![(END_AT.to_owned(), now)])?;
        missing = Clause { condition: Some(is_current), ..close.unwrap_or(missing) };
    }
    let update = run.update(attempt, &rows, When::Matched, run.values_except(&compared))?;
    let changes = update.into_iter().chain([missing]).collect();
    run.merge(attempt, rows, on, changes, values, None).await
}

/// Later than any time in the table, whatever the clock says.
async fn time_of_run(attempt: &Attempt<'_>, run: &Run<'_>) -> Result<Expr> {
    let mut now = chrono::Utc::now().timestamp_micros();
    if let Some(base) =
        run.target.current().filter(|it| it.definition().column_index(END_AT).is_ok())
    {
        let [start, end] = [START_AT, END_AT].map(|name| in_table(base.definition(), name));
        let rows = scan(TABLE, ops::provider(base)?)?;
        let latest =
            capture::greatest(&attempt.context, rows, coalesce(vec![end?, start?])).await?;
        if let Some(ScalarValue::TimestampMicrosecond(Some(latest), _)) = latest {
            now = now.max(latest.saturating_add(1));
        }
    }
    Ok(lit(ScalarValue::TimestampMicrosecond(Some(now), Some("UTC".into()))))
}
