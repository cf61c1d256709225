//! Turns EXISTS, IN and correlated subqueries into joins.
//!
//! DataFusion does this only in WHERE, and loses the NULLs of a NOT IN that stands under an OR.

use datafusion::arrow::datatypes::DataType;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{Column, TableReference, plan_err};
use datafusion::config::ConfigOptions;
use datafusion::error::Result;
use datafusion::functions::core::expr_fn::coalesce;
use datafusion::functions_aggregate::expr_fn::array_agg;
use datafusion::logical_expr::expr::{Exists, InSubquery};
use datafusion::logical_expr::expr_rewriter::{NamePreserver, strip_outer_reference};
use datafusion::logical_expr::utils::{conjunction, split_conjunction_owned};
use datafusion::logical_expr::{
    Aggregate, EmptyRelation, Expr, FetchType, Join, JoinType, Limit, LogicalPlan,
    LogicalPlanBuilder, Projection, lit, when,
};
use datafusion::optimizer::AnalyzerRule;

use super::correlation::{Names, Uncorrelated, columns_of, is_correlated, substitute};
use crate::engine::spark::Typed;
use crate::engine::spark::kernel::Kernel;

/// The aggregates that are known to give NULL for no rows, and `count`.
const PLAIN: [&str; 8] =
    ["count", "sum", "avg", "min", "max", "array_agg", "first_value", "last_value"];

#[derive(Debug)]
pub struct SubqueriesToJoins;

impl AnalyzerRule for SubqueriesToJoins {
    fn analyze(&self, plan: LogicalPlan, _: &ConfigOptions) -> Result<LogicalPlan> {
        let names = Names::new("subquery");
        Ok(plan.transform_up_with_subqueries(|node| rewrite(node, &names))?.data)
    }

    fn name(&self) -> &str {
        "subqueries_to_joins"
    }
}

/// Joins each row of `left` with the rows that `right` gives for it.
pub fn lateral_join(
    left: LogicalPlan,
    right: LogicalPlan,
    kind: JoinType,
    condition: Option<Expr>,
    names: &Names,
) -> Result<LogicalPlan> {
    let columns = [columns_of(&left), columns_of(&right)].concat();
    let right = right.transform_up_with_subqueries(|node| rewrite(node, names))?.data;
    if let (JoinType::Inner, Some(values)) = (kind, only_values(&right)) {
        let values = values.into_iter().zip(right.schema().columns());
        let values = values.map(|(value, name)| {
            strip_outer_reference(value).alias_qualified(name.relation, name.name)
        });
        let all = [columns_of(&left), values.collect()].concat();
        return LogicalPlanBuilder::from(left)
            .project(all)?
            .filter(condition.unwrap_or(lit(true)))?
            .build();
    }
    let rows = Outer::new(left.clone(), names).uncorrelated(&right)?;
    let conditions = rows.conditions().into_iter().map(strip_outer_reference).chain(condition);
    let condition = conjunction(conditions).unwrap_or(lit(true));
    LogicalPlanBuilder::from(left).join_on(rows.plan, kind, [condition])?.project(columns)?.build()
}

/// The select list of a subquery without FROM, which needs no join.
fn only_values(plan: &LogicalPlan) -> Option<Vec<Expr>> {
    match plan {
        LogicalPlan::SubqueryAlias(alias) => only_values(&alias.input),
        LogicalPlan::Projection(Projection { expr, input, .. })
            if matches!(
                **input,
                LogicalPlan::EmptyRelation(EmptyRelation { produce_one_row: true, .. })
            ) =>
        {
            Some(expr.iter().cloned().map(Expr::unalias).collect())
        }
        _ => None,
    }
}

/// Evaluates each subquery of an ON clause beside the one side that it uses.
fn rewrite_join(join: &Join, filter: Expr, names: &Names) -> Result<LogicalPlan> {
    let mut sides =
        [&join.left, &join.right].map(|side| Outer::new(LogicalPlan::clone(side), names));
    let filter = filter.transform_up(|expr| {
        let (Expr::ScalarSubquery(subquery)
        | Expr::Exists(Exists { subquery, .. })
        | Expr::InSubquery(InSubquery { subquery, .. })) = &expr
        else {
            return Ok(Transformed::no(expr));
        };
        let outer: Vec<_> =
            subquery.outer_ref_columns.iter().cloned().map(strip_outer_reference).collect();
        let used: Vec<_> = outer.iter().chain([&expr]).flat_map(Expr::column_refs).collect();
        match sides.iter_mut().find(|side| used.iter().all(|it| side.plan.schema().has_column(it)))
        {
            Some(side) => side.lift(expr.clone()).map(Transformed::yes),
            None => {
                plan_err!("A subquery in ON that uses both sides of the join is not supported.")
            }
        }
    });
    let [left, right] = sides.map(|side| side.plan);
    LogicalPlanBuilder::from(left).join_on(right, join.join_type, [filter?.data])?.build()
}

fn rewrite(node: LogicalPlan, names: &Names) -> Result<Transformed<LogicalPlan>> {
    if let LogicalPlan::Join(join) = &node
        && let Some(filter) = join.filter.clone().filter(needs_join)
    {
        let joined = LogicalPlanBuilder::from(rewrite_join(join, filter, names)?);
        return Ok(Transformed::yes(joined.project(columns_of(&node))?.build()?));
    }
    let exprs = node.expressions();
    let (&[input], true) = (node.inputs().as_slice(), exprs.iter().any(needs_join)) else {
        return Ok(Transformed::no(node));
    };
    let mut outer = Outer::new(input.clone(), names);
    let rewritten = if let LogicalPlan::Filter(filter) = &node {
        outer.filter(filter.predicate.clone())?;
        outer.plan
    } else {
        let preserver = NamePreserver::new(&node);
        let exprs =
            exprs.into_iter().map(|expr| Ok(preserver.save(&expr).restore(outer.lift(expr)?)));
        node.with_new_exprs(exprs.collect::<Result<_>>()?, vec![outer.plan])?
    };
    let columns = node.schema().columns().into_iter().map(Expr::Column);
    Ok(Transformed::yes(LogicalPlanBuilder::from(rewritten).project(columns)?.build()?))
}

fn needs_join(expr: &Expr) -> bool {
    let is_join = |expr: &Expr| match expr {
        Expr::ScalarSubquery(scalar) => Ok(is_correlated(&scalar.subquery)),
        _ => Ok(matches!(expr, Expr::Exists(_) | Expr::InSubquery(_))),
    };
    expr.exists(is_join).unwrap_or(false)
}

/// The rows that subqueries are evaluated for, with the joins made so far.
struct Outer<'a> {
    plan: LogicalPlan,
    /// The rows before those joins, so that a domain doesn't copy the ones before it.
    unjoined: LogicalPlan,
    names: &'a Names,
}

impl<'a> Outer<'a> {
    fn new(plan: LogicalPlan, names: &'a Names) -> Self {
        Self { unjoined: plan.clone(), plan, names }
    }

    fn filter(&mut self, predicate: Expr) -> Result<()> {
        let (joined, plain) =
            split_conjunction_owned(predicate).into_iter().partition::<Vec<_>, _>(needs_join);
        // First, because these hold the keys of tables that were listed with commas.
        self.keep(conjunction(plain))?;
        self.unjoined = self.plan.clone();
        for condition in joined {
            let remaining = match &condition {
                // DataFusion has a hash join for this one.
                Expr::InSubquery(InSubquery { negated: true, subquery, expr })
                    if !is_correlated(&subquery.subquery)
                        && expr.any_column_refs()
                        && !needs_join(expr) =>
                {
                    Some(condition)
                }
                Expr::Exists(Exists { negated, .. })
                | Expr::InSubquery(InSubquery { negated, .. }) => {
                    self.search(
                        &condition,
                        if *negated { JoinType::LeftAnti } else { JoinType::LeftSemi },
                    )?;
                    None
                }
                _ => Some(self.lift(condition)?),
            };
            self.keep(remaining)?;
        }
        Ok(())
    }

    fn uncorrelated(&self, plan: &LogicalPlan) -> Result<Uncorrelated> {
        Uncorrelated::new(plan, self.names)
            .or_else(|_| Uncorrelated::over_domain(plan, &self.unjoined, self.names))
    }

    fn keep(&mut self, condition: Option<Expr>) -> Result<()> {
        if let Some(condition) = condition {
            self.plan = LogicalPlanBuilder::from(self.plan.clone()).filter(condition)?.build()?;
        }
        Ok(())
    }

    /// Joins each subquery in `expr`, and leaves the joined column in its place.
    fn lift(&mut self, expr: Expr) -> Result<Expr> {
        let lifted = expr.transform_up(|expr| match &expr {
            Expr::Exists(Exists { negated, .. }) | Expr::InSubquery(InSubquery { negated, .. }) => {
                self.search(&expr, JoinType::LeftMark)?;
                let mark = self.plan.schema().columns().pop().map(Expr::Column).unwrap_or_default();
                Ok(Transformed::yes(if *negated { !mark } else { mark }))
            }
            Expr::ScalarSubquery(scalar) if is_correlated(&scalar.subquery) => {
                self.scalar(&scalar.subquery).map(Transformed::yes)
            }
            _ => Ok(Transformed::no(expr)),
        });
        Ok(lifted?.data)
    }

    /// Joins on whether an EXISTS or IN finds a row. For NOT IN, a NULL on either side is a find.
    fn search(&mut self, test: &Expr, kind: JoinType) -> Result<()> {
        let (rows, sought) = match test {
            Expr::InSubquery(test) => {
                (&*test.subquery.subquery, Some((self.lift(*test.expr.clone())?, test.negated)))
            }
            Expr::Exists(test) => (without_limit(&test.subquery.subquery), None),
            _ => return Ok(()),
        };
        let mut rows = self.uncorrelated(rows)?;
        if sought.is_none() && rows.conditions().is_empty() {
            rows.plan = LogicalPlanBuilder::from(rows.plan).limit(0, Some(1))?.build()?;
        }
        self.join(rows, kind, |columns| {
            let (value, is_negated) = sought?;
            let is_equal = value.eq(columns.first()?.clone());
            Some(if is_negated { is_equal.is_not_false() } else { is_equal })
        })?;
        Ok(())
    }

    fn scalar(&mut self, subquery: &LogicalPlan) -> Result<Expr> {
        let first =
            subquery.schema().columns().into_iter().next().map(Expr::Column).unwrap_or_default();
        let (aggregate, value) = match over_aggregate(subquery, first.clone())? {
            Some(found) => found,
            None => only_row(subquery, first)?,
        };
        let is_plain = |call: &Expr| matches!(call.clone().unalias(), Expr::AggregateFunction(call) if PLAIN.contains(&call.func.name()));
        let groups = Uncorrelated::new(&aggregate.input, self.names)
            .and_then(|rows| rows.grouped(&aggregate));
        let groups = match groups {
            Ok(groups) if aggregate.aggr_expr.iter().all(is_plain) => groups,
            _ => Uncorrelated::over_domain(
                &LogicalPlan::Aggregate(aggregate.clone()),
                &self.unjoined,
                self.names,
            )?,
        };
        let results =
            self.join(groups, JoinType::Left, |_| None)?.into_iter().zip(&aggregate.aggr_expr);
        // An outer row without a group has NULL for each aggregate, which only a count can't be.
        let results = results.map(|(result, call)| match call.clone().unalias() {
            Expr::AggregateFunction(call) if call.func.name() == "count" => {
                coalesce(vec![result, lit(0_i64)])
            }
            _ => result,
        });
        Ok(strip_outer_reference(substitute(
            value,
            &aggregate.schema.columns(),
            &results.collect::<Vec<_>>(),
        )?))
    }

    /// Joins `rows` under new names, which are passed to `further_condition` and returned.
    fn join(
        &mut self,
        rows: Uncorrelated,
        kind: JoinType,
        further_condition: impl FnOnce(&[Expr]) -> Option<Expr>,
    ) -> Result<Vec<Expr>> {
        let (conditions, before) = (rows.conditions(), rows.plan.schema().columns());
        let renamed =
            before.iter().map(|column| Expr::from(column.clone()).alias(self.names.next()));
        let right = LogicalPlanBuilder::from(rows.plan)
            .project(renamed.collect::<Vec<_>>())?
            .alias(TableReference::bare(self.names.next()))?
            .build()?;
        let after: Vec<_> = right.schema().columns().into_iter().map(Expr::Column).collect();
        let conditions = conditions
            .into_iter()
            .map(|condition| substitute(condition, &before, &after).map(strip_outer_reference));
        let mut conditions = conditions.collect::<Result<Vec<_>>>()?;
        conditions.extend(further_condition(&after));
        let condition = conjunction(conditions).unwrap_or(lit(true));
        self.plan = LogicalPlanBuilder::from(self.plan.clone())
            .join_on(right, kind, [condition])?
            .build()?;
        Ok(after)
    }
}

fn keeps_first_row(limit: &Limit) -> bool {
    limit.skip.is_none()
        && matches!(limit.get_fetch_type(), Ok(FetchType::Literal(None | Some(1..))))
}

fn without_limit(plan: &LogicalPlan) -> &LogicalPlan {
    match plan {
        LogicalPlan::Limit(limit) if keeps_first_row(limit) => &limit.input,
        _ => plan,
    }
}

/// If `plan` computes one row from aggregates, those, and `value` in terms of their results.
fn over_aggregate(plan: &LogicalPlan, value: Expr) -> Result<Option<(Aggregate, Expr)>> {
    match without_limit(plan) {
        LogicalPlan::Aggregate(aggregate) if aggregate.group_expr.is_empty() => {
            Ok(Some((aggregate.clone(), value)))
        }
        LogicalPlan::Projection(projection) => over_aggregate(
            &projection.input,
            substitute(value, &projection.schema.columns(), &projection.expr)?,
        ),
        LogicalPlan::Filter(having) => {
            over_aggregate(&having.input, when(having.predicate.clone(), value).end()?)
        }
        _ => Ok(None),
    }
}

/// Collects the values of `column`, to take the only one.
fn only_row(plan: &LogicalPlan, column: Expr) -> Result<(Aggregate, Expr)> {
    let ty =
        plan.schema().fields().first().map_or(DataType::Null, |field| field.data_type().clone());
    let all = array_agg(column).alias("values");
    let aggregate = Aggregate::try_new(plan.clone().into(), Vec::new(), vec![all])?;
    let all = Typed {
        expr: Column::from_name("values").into(),
        ty: DataType::new_list(ty.clone(), true),
    };
    let only = Kernel::new("only_row", vec![all], ty).rows(|row| match row.items(0) {
        [value] => Ok(value.clone()),
        _ => Err("A subquery that stands for one value returned more than one row.".to_owned()),
    });
    Ok((aggregate, only.expr))
}
