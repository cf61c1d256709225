//! EXPLAIN: DataFusion's plan for a query, or for the rows that a statement would write.

use datafusion::{
    logical_expr::LogicalPlan,
    physical_plan::{display::DisplayableExecutionPlan, execute_stream, metrics::MetricType},
};
use futures::TryStreamExt;

use super::query::{rows_of, texts};
use crate::{
    engine::{EngineError, Result, Rows, attempt::Attempt, datasets},
    sql::{Content, CreateTable, CreateView, ExplainDepth, Insert, StatementKind},
};

/// A row for each line, which a grid shows better than Spark's single value.
pub(super) async fn explain(
    attempt: &mut Attempt<'_>,
    statement: &StatementKind,
    depth: ExplainDepth,
) -> Result<Rows> {
    if let StatementKind::Dataset(dataset) = statement
        && let Content::View { query, .. } = &dataset.content
    {
        return rows_of([("plan", texts(datasets::explain_view(attempt, query).await?))]);
    }
    let (plan, state) = (rows_read(attempt, statement).await?, attempt.state());
    let physical = state.create_physical_plan(&plan).await?;
    let mut text = String::new();
    if depth == ExplainDepth::Extended {
        text += &format!(
            "== Optimized Logical Plan ==\n{}\n\n",
            state.optimize(&plan)?.display_indent()
        );
    }
    let mut shown = DisplayableExecutionPlan::new(physical.as_ref());
    if depth == ExplainDepth::Analyze {
        execute_stream(physical.clone(), state.task_ctx())?.try_for_each(async |_| Ok(())).await?;
        shown = DisplayableExecutionPlan::with_metrics(physical.as_ref())
            .set_metric_types(vec![MetricType::Summary]);
    }
    text += &format!("== Physical Plan ==\n{}", shown.indent(false));
    rows_of([("plan", texts(text.lines()))])
}

pub(in crate::engine) async fn rows_read(
    attempt: &mut Attempt<'_>,
    statement: &StatementKind,
) -> Result<LogicalPlan> {
    let scope = attempt.scope();
    match statement {
        StatementKind::Query(query)
        | StatementKind::Insert(Insert { query, .. })
        | StatementKind::CreateView(CreateView { query, .. })
        | StatementKind::CreateTable(CreateTable { query: Some(query), .. }) => {
            attempt.query(query, scope).await
        }
        StatementKind::ChangeRows(change) if let Some(using) = &change.using => {
            let relations = attempt.relations(scope).await?;
            scope.planned(attempt.planner(relations, scope).table_factor(&using.source))
        }
        _ => Err(EngineError::sql(
            "EXPLAIN takes a query, or a statement that has one. --dry-run shows what any write would do.",
        )),
    }
}
