//! Takes the conditions on the outer query out of a subquery, so that it can be run once.

use std::cell::Cell;

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{Column, plan_datafusion_err};
use datafusion::error::{DataFusionError, Result};
use datafusion::functions_window::expr_fn::row_number;
use datafusion::logical_expr::utils::{conjunction, split_conjunction_owned};
use datafusion::logical_expr::{
    Aggregate, BinaryExpr, Distinct, Expr, ExprFunctionExt, FetchType, JoinType, Limit,
    LogicalPlan, LogicalPlanBuilder, Operator, SkipType, SortExpr, lit,
};

use super::domain::Domain;

/// Makes names that no query has.
pub struct Names {
    prefix: &'static str,
    made: Cell<usize>,
}

impl Names {
    pub fn new(prefix: &'static str) -> Self {
        Self { prefix, made: Cell::new(0) }
    }

    pub(super) fn next(&self) -> String {
        self.made.set(self.made.get() + 1);
        format!("#{}{}", self.prefix, self.made.get())
    }
}

/// A subquery's rows for all outer rows at once, and which of them belong to which.
pub struct Uncorrelated {
    pub plan: LogicalPlan,
    /// Columns of `plan`, each with the outer value that it must equal.
    keys: Vec<(Column, Expr)>,
    other_conditions: Vec<Expr>,
}

impl Uncorrelated {
    /// The result starts with the columns of `plan`, under the same names.
    pub fn new(plan: &LogicalPlan, names: &Names) -> Result<Self> {
        Self::limited(plan, None, names)
    }

    /// As [`Self::new`], for a plan that uses the `outer` rows in any way. It reads those twice.
    pub fn over_domain(plan: &LogicalPlan, outer: &LogicalPlan, names: &Names) -> Result<Self> {
        if !is_correlated(plan) {
            return Self::new(plan, names);
        }
        let domain = Domain::new(plan, outer, names);
        let plan = domain.spread(plan)?;
        Ok(Self { other_conditions: domain.conditions(&plan), plan, keys: Vec::new() })
    }

    /// Conditions on the columns of the plan and on outer references.
    pub fn conditions(&self) -> Vec<Expr> {
        let keys = self.keys.iter().map(|(key, outer)| outer.clone().eq(key.clone().into()));
        keys.chain(self.other_conditions.iter().cloned()).collect()
    }

    /// Computes `aggregate` for each outer row. One that has no rows gets no group.
    pub fn grouped(self, aggregate: &Aggregate) -> Result<Self> {
        let has_sets = aggregate.group_expr.iter().any(|key| matches!(key, Expr::GroupingSet(_)));
        if has_sets
            || aggregate.group_expr.iter().chain(&aggregate.aggr_expr).any(Expr::contains_outer)
        {
            return Err(unsupported());
        }
        let keys = [aggregate.group_expr.clone(), self.partition()?].concat();
        let grouped = self.then(|plan| plan.aggregate(keys, aggregate.aggr_expr.clone()))?;
        grouped.selecting(aggregate.schema.columns().into_iter().map(Expr::Column).collect())
    }

    /// `limit` is one from above, which waits here for the sort that it may follow.
    fn limited(plan: &LogicalPlan, limit: Option<&Limit>, names: &Names) -> Result<Self> {
        let input = |input| Self::new(input, names);
        let is_local = !plan.contains_outer_reference();
        let pulled = match plan {
            LogicalPlan::Projection(projection)
                if is_local && (limit.is_some() || is_correlated(plan)) =>
            {
                return Self::limited(&projection.input, limit, names)?
                    .selecting(projection.expr.clone());
            }
            LogicalPlan::Sort(sort) if is_local && is_correlated(plan) => {
                return input(&sort.input)?.first_rows(limit, sort.expr.clone(), names);
            }
            _ if !is_correlated(plan) => {
                Self { plan: plan.clone(), keys: Vec::new(), other_conditions: Vec::new() }
            }
            LogicalPlan::Filter(filter) => {
                input(&filter.input)?.filtered(filter.predicate.clone(), names)?
            }
            LogicalPlan::Limit(limit) => Self::limited(&limit.input, Some(limit), names)?,
            LogicalPlan::SubqueryAlias(alias) => {
                let inner = input(&alias.input)?;
                let before = inner.plan.schema().columns();
                let mut aliased = inner.then(|plan| plan.alias(alias.alias.clone()))?;
                let after = aliased.plan.schema().columns();
                aliased.rename(&before, &after)?;
                aliased
            }
            LogicalPlan::Distinct(Distinct::All(rows)) => {
                let inner = input(rows)?;
                inner.partition()?;
                inner.then(LogicalPlanBuilder::distinct)?
            }
            LogicalPlan::Aggregate(aggregate) if !aggregate.group_expr.is_empty() => {
                input(&aggregate.input)?.grouped(aggregate)?
            }
            LogicalPlan::Join(join)
                if is_local
                    && !is_correlated(&join.right)
                    && !matches!(join.join_type, JoinType::Right | JoinType::Full) =>
            {
                let mut left = input(&join.left)?;
                left.plan = plan
                    .with_new_exprs(plan.expressions(), vec![left.plan, (*join.right).clone()])?;
                left.selecting(columns_of(plan))?
            }
            _ => return Err(unsupported()),
        };
        pulled.first_rows(limit, Vec::new(), names)
    }

    fn then(
        mut self,
        step: impl FnOnce(LogicalPlanBuilder) -> Result<LogicalPlanBuilder>,
    ) -> Result<Self> {
        self.plan = step(self.plan.into())?.build()?;
        Ok(self)
    }

    /// Projects `exprs`, and after them what the conditions need.
    fn selecting(self, mut exprs: Vec<Expr>) -> Result<Self> {
        let conditions = self.conditions();
        for column in self.plan.schema().columns() {
            let is_needed =
                conditions.iter().any(|condition| condition.column_refs().contains(&column));
            let column = Expr::Column(column);
            if is_needed && !exprs.contains(&column) {
                exprs.push(column);
            }
        }
        self.then(|plan| plan.project(exprs))
    }

    fn filtered(mut self, predicate: Expr, names: &Names) -> Result<Self> {
        let mut columns = columns_of(&self.plan);
        let mut local = Vec::new();
        for condition in split_conjunction_owned(predicate) {
            match key_of(&condition) {
                _ if !condition.contains_outer() => local.push(condition),
                Some((inner, outer)) => {
                    let name = names.next();
                    columns.push(inner.clone().alias(&name));
                    self.keys.push((Column::from_name(name), outer.clone()));
                }
                None => self.other_conditions.push(condition),
            }
        }
        self.then(|plan| plan.filter(conjunction(local).unwrap_or(lit(true)))?.project(columns))
    }

    /// Applies a LIMIT to the rows of each outer row.
    fn first_rows(
        self,
        limit: Option<&Limit>,
        order: Vec<SortExpr>,
        names: &Names,
    ) -> Result<Self> {
        let keys = if limit.is_some() { self.partition()? } else { Vec::new() };
        Ok(Self { plan: first_rows(self.plan, limit, keys, order, names)?, ..self })
    }

    /// The keys, if they alone tell one outer row's rows from another's.
    fn partition(&self) -> Result<Vec<Expr>> {
        if self.other_conditions.iter().any(Expr::any_column_refs) {
            return Err(unsupported());
        }
        Ok(self.keys.iter().map(|(key, _)| Expr::Column(key.clone())).collect())
    }

    fn rename(&mut self, before: &[Column], after: &[Column]) -> Result<()> {
        let after: Vec<_> = after.iter().cloned().map(Expr::Column).collect();
        for (key, _) in &mut self.keys {
            if let Expr::Column(renamed) = substitute(key.clone().into(), before, &after)? {
                *key = renamed;
            }
        }
        for condition in &mut self.other_conditions {
            *condition = substitute(std::mem::take(condition), before, &after)?;
        }
        Ok(())
    }
}

/// Applies a LIMIT to the rows that share their `keys`.
pub fn first_rows(
    plan: LogicalPlan,
    limit: Option<&Limit>,
    keys: Vec<Expr>,
    order: Vec<SortExpr>,
    names: &Names,
) -> Result<LogicalPlan> {
    let Some(limit) = limit else { return Ok(plan) };
    let (SkipType::Literal(skip), FetchType::Literal(fetch)) =
        (limit.get_skip_type()?, limit.get_fetch_type()?)
    else {
        return Err(unsupported());
    };
    let (name, columns) = (names.next(), columns_of(&plan));
    let position = row_number().partition_by(keys).order_by(order).build()?.alias(&name);
    let last = fetch.map_or(u64::MAX, |fetch| fetch.saturating_add(skip) as u64);
    let is_kept = Expr::from(Column::from_name(name)).between(lit(skip as u64 + 1), lit(last));
    LogicalPlanBuilder::from(plan).window([position])?.filter(is_kept)?.project(columns)?.build()
}

pub fn columns_of(plan: &LogicalPlan) -> Vec<Expr> {
    plan.schema().columns().into_iter().map(Expr::Column).collect()
}

/// The inner and outer sides of a condition such as `o.customer = c.id`.
fn key_of(condition: &Expr) -> Option<(&Expr, &Expr)> {
    let Expr::BinaryExpr(BinaryExpr { left, op: Operator::Eq, right }) = condition else {
        return None;
    };
    let sides = [(&**left, &**right), (&**right, &**left)];
    sides.into_iter().find(|(inner, outer)| !inner.contains_outer() && !outer.any_column_refs())
}

pub fn is_correlated(plan: &LogicalPlan) -> bool {
    !plan.all_out_ref_exprs().is_empty()
}

/// Puts each of `values` in the place of its column.
pub fn substitute(expr: Expr, columns: &[Column], values: &[Expr]) -> Result<Expr> {
    let replaced = expr.transform_up(|expr| {
        let position =
            expr.try_as_col().and_then(|used| columns.iter().position(|column| column == used));
        Ok(match position.and_then(|position| values.get(position)) {
            Some(value) => Transformed::yes(value.clone().unalias()),
            None => Transformed::no(expr),
        })
    });
    Ok(replaced?.data)
}

pub fn unsupported() -> DataFusionError {
    plan_datafusion_err!(
        "A subquery that uses the outer query's columns in this way is not supported. Use them in \
         its WHERE clause, or write it as a join."
    )
}
