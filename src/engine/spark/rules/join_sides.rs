//! Keeps a fact table out of a join's hash table.
//!
//! Delta has no counts of distinct values, and without them DataFusion may take the join of a fact
//! and a dimension to be as small as the dimension. It then holds all the facts for the next join.

use std::sync::Arc;

use datafusion::common::JoinType;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::config::ConfigOptions;
use datafusion::error::Result;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::filter::FilterExec;
use datafusion::physical_plan::joins::{HashJoinExec, PartitionMode};
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::{ExecutionPlan, StatisticsArgs, StatisticsContext};

#[derive(Debug)]
pub struct HoldSmallerSide;

impl PhysicalOptimizerRule for HoldSmallerSide {
    fn optimize(
        &self,
        plan: Arc<dyn ExecutionPlan>,
        config: &ConfigOptions,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        const CLEARLY_MORE: usize = 4;
        let options = &config.optimizer;
        let corrected = plan.transform_up(|plan| {
            let Some(join) = plan.downcast_ref::<HashJoinExec>() else {
                return Ok(Transformed::no(plan));
            };
            let may_swap =
                options.join_reordering && join.join_type().supports_swap() && !join.null_aware;
            let is_fewer = |streamed: &usize| {
                joined_rows(join.left()).is_some_and(|held| held / CLEARLY_MORE > *streamed)
            };
            let Some(streamed) = may_swap.then(|| rows(join.right())).flatten().filter(is_fewer)
            else {
                return Ok(Transformed::no(plan));
            };
            let is_small = streamed < options.hash_join_single_partition_threshold_rows
                || !options.repartition_joins;
            let mode =
                if is_small { PartitionMode::CollectLeft } else { PartitionMode::Partitioned };
            join.swap_inputs(mode).map(Transformed::yes)
        });
        Ok(corrected?.data)
    }

    fn name(&self) -> &str {
        "hold_smaller_side"
    }

    fn schema_check(&self) -> bool {
        true
    }
}

fn rows(plan: &Arc<dyn ExecutionPlan>) -> Option<usize> {
    joined_rows(plan).or_else(|| {
        let statistics = StatisticsContext::new().compute(plan.as_ref(), &StatisticsArgs::new());
        statistics.ok()?.num_rows.get_value().copied()
    })
}

/// The rows of a join, taken to be on a key of its smaller side. `None` for any other plan.
fn joined_rows(plan: &Arc<dyn ExecutionPlan>) -> Option<usize> {
    if plan.is::<ProjectionExec>() || plan.is::<FilterExec>() {
        return joined_rows(plan.children().first()?);
    }
    let join = plan.downcast_ref::<HashJoinExec>()?;
    match join.join_type() {
        JoinType::LeftSemi | JoinType::LeftAnti | JoinType::LeftMark => rows(join.left()),
        JoinType::RightSemi | JoinType::RightAnti | JoinType::RightMark => rows(join.right()),
        _ => Some(rows(join.left())?.max(rows(join.right())?)),
    }
}
