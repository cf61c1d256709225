//! Capture from events. The table remembers them, and the keys of new ones get their rows anew.

use std::sync::Arc;

use datafusion::{
    arrow::datatypes::{DataType, Field, Schema, SchemaRef},
    logical_expr::{Case, Expr, ExprSchemable, LogicalPlan, LogicalPlanBuilder, ident, lit},
    scalar::ScalarValue,
};

use super::{
    END_AT, Flow, Run, START_AT,
    apply::{in_source, in_table},
    columns::Choice,
    contract::Contract,
};
use crate::{
    engine::{Result, attempt::Attempt, statements::Step},
    lake::{Definition, Table},
    ops::{
        Context, KeptRows,
        capture::{self, DELETES, EFFECT, END, IS_GONE, Layout, SEQUENCE, START, TRUNCATES},
        keep_rows, kept_rows,
        merge::{Action, Clause},
    },
    sql::When,
};

const EVENTS: &str = "capture.events";
/// The count of rows in each file of `EVENTS`.
const COUNTS: &str = "capture.counts";
const TRUNCATION: &str = "capture.truncation";

/// The remembered events, in a few parts of falling size, so that a small run writes little.
struct Memory<'a> {
    context: &'a Context,
    table: Table,
    schema: SchemaRef,
    parts: Vec<(String, u64)>,
}

pub(super) async fn run(
    attempt: &Attempt<'_>,
    mut run: Run<'_>,
    flow: &Flow<'_>,
    contract: &Contract,
    rows: LogicalPlan,
    sequence: Expr,
) -> Result<Step> {
    let (context, events) =
        (&attempt.context, events(attempt, &run, flow, contract, rows, sequence)?);
    let mut memory = Memory::open(context, &run, &events).await?;
    let mut layout = layout(&run, contract, memory.truncation(&run.definition).await?);
    let (events, truncation) = layout.admit(context, &events).await?;
    let fresh = memory.keep(&layout, events).await?;

    let truncated_at = truncation.sequence().filter(|it| Some(it) != layout.truncated_at.as_ref());
    let mut earlier = memory.read(&memory.parts)?;
    match &truncated_at {
        Some(sequence) => {
            layout.truncated_at = Some(sequence.clone());
            run.definition = memory.record_truncation(&run.definition, sequence).await?;
        }
        None => earlier = layout.of_the_same_keys(earlier, fresh.plan.clone())?,
    }
    let all = LogicalPlanBuilder::from(earlier).union(fresh.plan.clone())?.build()?;
    memory.add(&layout, fresh, truncated_at.is_some()).await?;
    run.definition = memory.record(&run.definition).await?;
    let versions = layout.versions(context, all).await?;
    apply(attempt, run, versions).await
}

fn events(
    attempt: &Attempt<'_>,
    run: &Run<'_>,
    flow: &Flow<'_>,
    contract: &Contract,
    rows: LogicalPlan,
    sequence: Expr,
) -> Result<LogicalPlan> {
    let mut effect = lit(contract.null_rule as i32);
    let capture = flow.capture;
    for (condition, then) in
        [(&capture.deletes_when, DELETES), (&capture.truncates_when, TRUNCATES)]
    {
        if let Some(condition) = condition {
            let branch = (flow.condition(attempt, condition, &rows)?.into(), lit(then).into());
            effect = Expr::Case(Case::new(None, vec![branch], Some(effect.into())));
        }
    }
    let sequence = run.columns.as_sequence(sequence.clone(), &sequence.get_type(rows.schema())?)?;
    let mut values = run.columns.of_source(attempt, &run.definition, &rows)?;
    values.extend([sequence.alias(SEQUENCE), effect.alias(EFFECT)]);
    Ok(LogicalPlanBuilder::from(rows).project(values)?.build()?)
}

fn layout(run: &Run<'_>, contract: &Contract, truncated_at: Option<ScalarValue>) -> Layout {
    let by_column = |rule: &Choice| {
        let known = run.columns.values.iter().map(|name| rule.has(name));
        known.chain([matches!(rule, Choice::AllExcept(_))]).collect()
    };
    Layout {
        keys: run.columns.keys.clone(),
        tracked: run.columns.tracked.clone(),
        null_rules: contract.null_rules().iter().map(by_column).collect(),
        truncated_at,
    }
}

async fn apply(attempt: &Attempt<'_>, run: Run<'_>, versions: LogicalPlan) -> Result<Step> {
    let (mut values, mut on) = (run.values(), run.same_keys());
    let mut changing = run.values_except(&run.columns.keys);
    if run.columns.tracked.is_some() {
        on = on.and(in_table(&run.definition, START_AT)?.eq(in_source(START)));
        values
            .extend([(START_AT.to_owned(), in_source(START)), (END_AT.to_owned(), in_source(END))]);
        changing.push((END_AT.to_owned(), in_source(END)));
    }
    let versions = run.source(versions)?;
    let is_gone = Some(in_source(IS_GONE));
    let delete = Clause { when: When::Matched, condition: is_gone, action: Action::Delete };
    let update = run.update(attempt, &versions, When::Matched, changing)?;
    let changes = [delete].into_iter().chain(update).collect();
    run.merge(attempt, versions, on, changes, values, Some(!in_source(IS_GONE))).await
}

impl<'a> Memory<'a> {
    async fn open(context: &'a Context, run: &Run<'_>, events: &LogicalPlan) -> Result<Self> {
        let (table, definition) = (run.target.table.clone(), run.definition.as_ref());
        let counts: Option<Vec<u64>> = table.read_state_under(Some(definition), COUNTS).await?;
        let parts = definition.state_files(EVENTS).into_iter().zip(counts.unwrap_or_default());
        let fields = events.schema().fields().iter();
        let fields: Vec<_> = fields.map(|it| nullable(it.name(), it.data_type())).collect();
        Ok(Self { context, table, schema: Schema::new(fields).into(), parts: parts.collect() })
    }

    fn read(&self, parts: &[(String, u64)]) -> Result<LogicalPlan> {
        let names: Vec<_> = parts.iter().map(|(name, _)| name.clone()).collect();
        Ok(kept_rows(&self.table, &names, self.schema.clone())?)
    }

    async fn keep(&self, layout: &Layout, events: LogicalPlan) -> Result<KeptRows> {
        let needed = layout.worth_keeping(self.context, events).await?;
        Ok(keep_rows(self.context, &self.table, &needed).await?)
    }

    /// First joins the small parts at the end, or all of them. The new part waits for the next run,
    /// as it is stored already.
    async fn add(&mut self, layout: &Layout, fresh: KeptRows, joins_all: bool) -> Result<()> {
        let mut joined = Vec::from_iter(self.parts.pop());
        let rows = |parts: &[(String, u64)]| parts.iter().map(|(_, count)| count).sum::<u64>();
        while let Some(part) = self.parts.pop_if(|it| joins_all || it.1 <= 2 * rows(&joined)) {
            joined.push(part);
        }
        if joins_all || joined.len() > 1 {
            let KeptRows { name, count, .. } = self.keep(layout, self.read(&joined)?).await?;
            joined = vec![(name, count)];
        }
        self.parts.extend(joined.into_iter().chain([(fresh.name, fresh.count)]));
        Ok(())
    }

    async fn record(&self, definition: &Arc<Definition>) -> Result<Arc<Definition>> {
        let (names, counts): (Vec<_>, Vec<_>) = self.parts.iter().cloned().unzip();
        let counts = self.context.staging.write_state(&self.table, &counts).await?;
        Ok(definition.remembering(EVENTS, &names)?.remembering(COUNTS, &[counts])?)
    }

    async fn truncation(&self, definition: &Definition) -> Result<Option<ScalarValue>> {
        let names = definition.state_files(TRUNCATION);
        if names.is_empty() {
            return Ok(None);
        }
        let rows = kept_rows(&self.table, &names, self.schema.clone())?;
        Ok(capture::greatest(self.context, rows, ident(SEQUENCE)).await?)
    }

    async fn record_truncation(
        &self,
        definition: &Arc<Definition>,
        sequence: &ScalarValue,
    ) -> Result<Arc<Definition>> {
        let row =
            LogicalPlanBuilder::empty(true).project([lit(sequence.clone()).alias(SEQUENCE)])?;
        let kept = keep_rows(self.context, &self.table, &row.build()?).await?;
        Ok(definition.remembering(TRUNCATION, &[kept.name])?)
    }
}

fn nullable(name: &str, data_type: &DataType) -> Field {
    Field::new(name, data_type.clone(), true)
}
