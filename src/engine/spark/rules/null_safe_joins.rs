//! Keeps the keys of `=` apart from those of `<=>`.
//!
//! One flag of a DataFusion join says whether NULL matches NULL in all its keys. Two of its rules
//! move keys into a join without looking at the flag, so these stand in for them.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{JoinType, NullEquality};
use datafusion::error::Result;
use datafusion::logical_expr::{LogicalPlan, Projection};
use datafusion::optimizer::eliminate_cross_join::EliminateCrossJoin;
use datafusion::optimizer::extract_equijoin_predicate::ExtractEquijoinPredicate;
use datafusion::optimizer::{ApplyOrder, OptimizerConfig, OptimizerRule};

/// Puts the rules in the place of DataFusion's own, whose names they have.
pub fn keep_null_safe_keys_apart(rules: &mut [Arc<dyn OptimizerRule + Send + Sync>]) {
    let own: [Arc<dyn OptimizerRule + Send + Sync>; 2] =
        [Arc::new(ExtractKeys), Arc::new(ReorderJoins)];
    for rule in rules {
        if let Some(own) = own.iter().find(|own| own.name() == rule.name()) {
            *rule = own.clone();
        }
    }
}

/// An `=` that reaches a null-safe join stays in its filter.
#[derive(Debug)]
struct ExtractKeys;

/// Projections fence each null-safe join off from the joins and filters around it.
#[derive(Debug)]
struct ReorderJoins;

impl OptimizerRule for ExtractKeys {
    fn name(&self) -> &str {
        "extract_equijoin_predicate"
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        Some(ApplyOrder::BottomUp)
    }

    fn rewrite(
        &self,
        plan: LogicalPlan,
        config: &dyn OptimizerConfig,
    ) -> Result<Transformed<LogicalPlan>> {
        match null_safe_kind(&plan) {
            Some(_) => Ok(Transformed::no(plan)),
            None => ExtractEquijoinPredicate::new().rewrite(plan, config),
        }
    }
}

impl OptimizerRule for ReorderJoins {
    fn name(&self) -> &str {
        "eliminate_cross_join"
    }

    fn rewrite(
        &self,
        plan: LogicalPlan,
        config: &dyn OptimizerConfig,
    ) -> Result<Transformed<LogicalPlan>> {
        let fenced = plan.transform_up_with_subqueries(|node| match null_safe_kind(&node) {
            Some(JoinType::Inner) => Ok(fence(node.map_children(|input| Ok(fence(input)))?.data)),
            _ => Ok(Transformed::no(node)),
        });
        fenced?.transform_data(|plan| EliminateCrossJoin::new().rewrite(plan, config))
    }
}

fn null_safe_kind(plan: &LogicalPlan) -> Option<JoinType> {
    let LogicalPlan::Join(join) = plan else { return None };
    (join.null_equality == NullEquality::NullEqualsNull).then_some(join.join_type)
}

fn fence(plan: LogicalPlan) -> Transformed<LogicalPlan> {
    if !matches!(plan, LogicalPlan::Join(_)) {
        return Transformed::no(plan);
    }
    let schema = plan.schema().clone();
    Transformed::yes(LogicalPlan::Projection(Projection::new_from_schema(plan.into(), schema)))
}
