//! What may be done to a stream. Each run sees only the new rows, so a query must give the same rows
//! in all however its input is split between runs.

use datafusion::{
    common::{
        JoinType,
        tree_node::{TreeNode, TreeNodeRecursion},
    },
    logical_expr::LogicalPlan,
};

use crate::engine::{EngineError, Result};

/// The name of a stream's scan. No table can have it.
pub(super) const STREAM: &str = "(stream)";

/// Whether the plan's rows come from a stream. It is an error if they depend on how that is split.
pub(super) fn is_stream(plan: &LogicalPlan) -> Result<bool> {
    let refuse = |what: &str| {
        Err(EngineError::sql(format!(
            "{what} needs all the rows, and a stream gives only the new ones. Use a materialized view, or AUTO CDC to keep the newest row of each key."
        )))
    };
    let mut in_subquery = false;
    plan.apply_subqueries(|subquery| {
        in_subquery |= subquery.exists(|it| Ok(is_stream_scan(it)))?;
        Ok(TreeNodeRecursion::Continue)
    })?;
    let inputs = plan.inputs().into_iter().map(is_stream).collect::<Result<Vec<_>>>()?;
    match (plan, inputs.as_slice()) {
        _ if in_subquery => refuse("A subquery over a stream"),
        _ if !inputs.contains(&true) => Ok(is_stream_scan(plan)),
        (LogicalPlan::Join(_), [true, true]) => refuse("A join of two streams"),
        (LogicalPlan::Join(join), [is_left, _]) => match (join.join_type, is_left) {
            (JoinType::Inner, _) | (JoinType::Right, false) => Ok(true),
            (
                JoinType::Left | JoinType::LeftSemi | JoinType::LeftAnti | JoinType::LeftMark,
                true,
            ) => Ok(true),
            _ => refuse("A join that looks for rows in a stream"),
        },
        (LogicalPlan::Union(_), _) if inputs.contains(&false) => Err(EngineError::sql(
            "Each side of this UNION must be a STREAM, or each run would add the other's rows again",
        )),
        (LogicalPlan::Aggregate(_), _) => refuse("An aggregate"),
        (LogicalPlan::Window(_), _) => refuse("A window function"),
        (LogicalPlan::Distinct(_), _) => refuse("DISTINCT"),
        (LogicalPlan::Limit(_), _) => refuse("LIMIT"),
        (LogicalPlan::RecursiveQuery(_) | LogicalPlan::Extension(_), _) => refuse("This query"),
        _ => Ok(true),
    }
}

fn is_stream_scan(plan: &LogicalPlan) -> bool {
    matches!(plan, LogicalPlan::TableScan(scan) if scan.table_name.table() == STREAM)
}
