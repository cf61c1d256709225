//! Stops a recursive query that goes on too long, which DataFusion would run for ever.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use datafusion::common::exec_err;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::config::ConfigOptions;
use datafusion::error::Result;
use datafusion::execution::SendableRecordBatchStream;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::recursive_query::RecursiveQueryExec;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use futures::StreamExt;

use super::operator::Operator;

const SEPARATOR: &str = " to level ";

/// The name for a recursive query that may have this many levels. Nothing else of a logical plan
/// reaches the physical one.
pub fn recursion_name(name: &str, levels: usize) -> String {
    format!("{name}{SEPARATOR}{levels}")
}

#[derive(Debug)]
pub struct LimitRecursion;

impl PhysicalOptimizerRule for LimitRecursion {
    fn optimize(
        &self,
        plan: Arc<dyn ExecutionPlan>,
        _: &ConfigOptions,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let limited = plan.transform_up(|plan| {
            let Some((query, levels)) =
                plan.downcast_ref::<RecursiveQueryExec>().and_then(|query| {
                    Some((query, query.name().rsplit_once(SEPARATOR)?.1.parse().ok()?))
                })
            else {
                return Ok(Transformed::no(plan));
            };
            let level = Arc::new(AtomicUsize::new(0));
            let first = counted(query.static_term(), Arc::clone(&level), usize::MAX, |_| 1);
            let next = counted(query.recursive_term(), level, levels, |level| level + 1);
            let children = vec![first, next];
            datafusion::physical_plan::execution_plan::replace_children_if_necessary(plan, children)
                .map(Transformed::yes)
        });
        Ok(limited?.data)
    }

    fn name(&self) -> &str {
        "limit_recursion"
    }

    fn schema_check(&self) -> bool {
        true
    }
}

/// Each run of `term` takes a `step` from `level`, and fails if it has rows past the `last`.
fn counted(
    term: &Arc<dyn ExecutionPlan>,
    level: Arc<AtomicUsize>,
    last: usize,
    step: fn(usize) -> usize,
) -> Arc<dyn ExecutionPlan> {
    let adapt = move |batches: SendableRecordBatchStream| -> SendableRecordBatchStream {
        let reached = step(level.load(Relaxed));
        level.store(reached, Relaxed);
        let schema = batches.schema();
        let checked = batches.map(move |batch| match batch {
            Ok(batch) if reached > last && batch.num_rows() > 0 => exec_err!(
                "The recursive query has more than {last} levels. If it should, write MAX \
                 RECURSION LEVEL and a higher number before its AS."
            ),
            other => other,
        });
        Box::pin(RecordBatchStreamAdapter::new(schema, checked))
    };
    let (input, properties) = (Arc::clone(term), Arc::clone(term.properties()));
    Arc::new(Operator { name: "RecursionLevelExec", input, properties, adapt: Arc::new(adapt) })
}
