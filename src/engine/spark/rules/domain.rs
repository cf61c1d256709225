//! Runs a subquery for all outer rows at once, however it uses their columns.
//!
//! The distinct values of those columns, the domain, are joined in at the subquery's leaves and
//! carried up through each step, as in Neumann and Kemper's "Unnesting Arbitrary Queries".

use datafusion::common::Column;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::error::Result;
use datafusion::functions::core::expr_fn::coalesce;
use datafusion::logical_expr::utils::conjunction;
use datafusion::logical_expr::{
    Aggregate, Distinct, EmptyRelation, Expr, Join, JoinType, Limit, LogicalPlan,
    LogicalPlanBuilder, Operator, Union, binary_expr, lit, when,
};

use super::correlation::{Names, columns_of, first_rows, is_correlated, unsupported};

pub struct Domain<'a> {
    outer: &'a LogicalPlan,
    /// The outer references of the subquery.
    references: Vec<Expr>,
    names: &'a Names,
}

impl<'a> Domain<'a> {
    pub fn new(subquery: &LogicalPlan, outer: &'a LogicalPlan, names: &'a Names) -> Self {
        Self { outer, references: subquery.all_out_ref_exprs(), names }
    }

    /// What ties the rows of a plan from [`Self::spread`] to their outer rows.
    pub fn conditions(&self, plan: &LogicalPlan) -> Vec<Expr> {
        same(self.references.clone(), self.keys(plan))
    }

    /// The rows of `plan` for each member of the domain, which follows the plan's own columns.
    pub fn spread(&self, plan: &LogicalPlan) -> Result<LogicalPlan> {
        self.limited(plan, None)
    }

    /// `limit` is one from above, which waits here for the sort that it may follow.
    fn limited(&self, plan: &LogicalPlan, limit: Option<&Limit>) -> Result<LogicalPlan> {
        let from = LogicalPlanBuilder::from;
        let spread = match plan {
            LogicalPlan::Projection(projection) if limit.is_some() || is_correlated(plan) => {
                let input = self.limited(&projection.input, limit)?;
                let exprs = [self.bind_all(&projection.expr, &input)?, self.keys(&input)].concat();
                return from(input).project(exprs)?.build();
            }
            LogicalPlan::Sort(sort) if limit.is_some() || is_correlated(plan) => {
                let input = self.spread(&sort.input)?;
                let order =
                    sort.expr.iter().map(|key| Ok(key.with_expr(self.bind(&key.expr, &input)?)));
                let (order, keys) = (order.collect::<Result<_>>()?, self.keys(&input));
                return first_rows(input, limit, keys, order, self.names);
            }
            _ if !is_correlated(plan) => from(plan.clone()).cross_join(self.members()?)?,
            LogicalPlan::Filter(filter) => {
                let input = self.spread(&filter.input)?;
                let predicate = self.bind(&filter.predicate, &input)?;
                from(input).filter(predicate)?
            }
            LogicalPlan::Limit(limit) => from(self.limited(&limit.input, Some(limit))?),
            LogicalPlan::SubqueryAlias(alias) => {
                from(self.renamed(self.spread(&alias.input)?, plan)?)
            }
            LogicalPlan::Distinct(Distinct::All(input)) => from(self.spread(input)?).distinct()?,
            LogicalPlan::Unnest(unnest) => from(self.spread(&unnest.input)?)
                .unnest_columns_with_options(unnest.exec_columns.clone(), unnest.options.clone())?,
            LogicalPlan::Union(union) => {
                let inputs = union.inputs.iter().map(|input| Ok(self.spread(input)?.into()));
                let union = Union::try_new_with_loose_types(inputs.collect::<Result<_>>()?)?;
                from(self.renamed(LogicalPlan::Union(union), plan)?)
            }
            LogicalPlan::Window(window) => {
                let input = self.spread(&window.input)?;
                let keys = self.keys(&input);
                let calls = self.bind_all(&window.window_expr, &input)?.into_iter().map(|call| {
                    let partitioned = call.transform_up(|mut expr| {
                        if let Expr::WindowFunction(call) = &mut expr {
                            call.params.partition_by.extend(keys.iter().cloned());
                        }
                        Ok(Transformed::yes(expr))
                    });
                    Ok(partitioned?.data)
                });
                let calls = calls.collect::<Result<Vec<_>>>()?;
                from(input).window(calls)?.project([columns_of(plan), keys].concat())?
            }
            LogicalPlan::Aggregate(aggregate) => from(self.aggregate(aggregate, plan)?),
            LogicalPlan::Join(join) => from(self.join(join, plan)?),
            _ => return Err(unsupported()),
        };
        let spread = spread.build()?;
        let keys = self.keys(&spread);
        first_rows(spread, limit, keys, Vec::new(), self.names)
    }

    fn aggregate(&self, aggregate: &Aggregate, plan: &LogicalPlan) -> Result<LogicalPlan> {
        let has_sets = aggregate.group_expr.iter().any(|key| matches!(key, Expr::GroupingSet(_)));
        if has_sets || plan.contains_outer_reference() {
            return Err(unsupported());
        }
        let input = self.spread(&aggregate.input)?;
        let keys = self.keys(&input);
        let grouped = |input: LogicalPlan, keys| {
            Aggregate::try_new(input.into(), keys, aggregate.aggr_expr.clone())
                .map(|grouped| LogicalPlanBuilder::from(LogicalPlan::Aggregate(grouped)))
        };
        let groups = grouped(input.clone(), [aggregate.group_expr.clone(), keys.clone()].concat())?;
        if !aggregate.group_expr.is_empty() {
            return groups.project([columns_of(plan), keys].concat())?.build();
        }
        // A member without rows has no group, and gets what the aggregates give for no rows.
        let nothing = EmptyRelation { produce_one_row: false, schema: input.schema().clone() };
        let renamed = columns_of(plan).into_iter().map(|result| result.alias(self.names.next()));
        let defaults = grouped(LogicalPlan::EmptyRelation(nothing), Vec::new())?
            .project(renamed.collect::<Vec<_>>())?
            .build()?;
        let marker = self.names.next();
        let marked = [columns_of(plan), keys.clone(), vec![lit(true).alias(&marker)]].concat();
        let members = self.members()?;
        let own = self.keys(&members);
        let results =
            columns_of(plan).into_iter().zip(columns_of(&defaults)).map(|(result, default)| {
                let name = self.names.next();
                Ok(when(Column::from_name(&marker).into(), result).otherwise(default)?.alias(name))
            });
        let results = results.collect::<Result<Vec<_>>>()?;
        let joined = LogicalPlanBuilder::from(members)
            .join_on(groups.project(marked)?.build()?, JoinType::Left, same(own.clone(), keys))?
            .cross_join(defaults)?;
        self.renamed(joined.project([results, own].concat())?.build()?, plan)
    }

    fn join(&self, join: &Join, plan: &LogicalPlan) -> Result<LogicalPlan> {
        let left = self.spread(&join.left)?;
        let mut keys = self.keys(&left);
        let filter = join.filter.iter().map(|filter| self.bind(filter, &left));
        let mut conditions = filter.collect::<Result<Vec<_>>>()?;
        let mut right = LogicalPlan::clone(&join.right);
        let keeps_right = matches!(join.join_type, JoinType::Right | JoinType::Full);
        if keeps_right || is_correlated(&right) {
            right = self.spread(&right)?;
            conditions.extend(same(keys.clone(), self.keys(&right)));
        }
        if keeps_right {
            let sides = keys.into_iter().zip(self.keys(&right));
            keys = sides
                .map(|sides| coalesce(<[_; 2]>::from(sides).into()).alias(self.names.next()))
                .collect();
        }
        let joined = Join::try_new(
            left.into(),
            right.into(),
            join.on.clone(),
            conjunction(conditions),
            join.join_type,
            join.join_constraint,
            join.null_equality,
            join.null_aware,
        )?;
        LogicalPlanBuilder::from(LogicalPlan::Join(joined))
            .project([columns_of(plan), keys].concat())?
            .build()
    }

    /// The domain, under new names.
    fn members(&self) -> Result<LogicalPlan> {
        let columns = self.references.iter().filter_map(|reference| match reference {
            Expr::OuterReferenceColumn(_, column) => {
                Some(Expr::from(column.clone()).alias(self.names.next()))
            }
            _ => None,
        });
        LogicalPlanBuilder::from(self.outer.clone())
            .project(columns.collect::<Vec<_>>())?
            .distinct()?
            .build()
    }

    /// The domain's columns in a plan that has been spread.
    fn keys(&self, plan: &LogicalPlan) -> Vec<Expr> {
        let mut columns = columns_of(plan);
        columns.split_off(columns.len().saturating_sub(self.references.len()))
    }

    /// Gives the columns of `spread` before the domain the names that they have in `original`.
    fn renamed(&self, spread: LogicalPlan, original: &LogicalPlan) -> Result<LogicalPlan> {
        let own = columns_of(&spread).into_iter().zip(original.schema().columns());
        let own = own.map(|(column, name)| column.alias_qualified(name.relation, name.name));
        let keys = self.keys(&spread).into_iter().map(|key| key.alias(self.names.next()));
        LogicalPlanBuilder::from(spread).project(own.chain(keys).collect::<Vec<_>>())?.build()
    }

    /// Makes `expr` read the domain's columns in `input` for its outer references.
    fn bind(&self, expr: &Expr, input: &LogicalPlan) -> Result<Expr> {
        let keys = self.keys(input);
        let bound = expr.clone().transform_up(|expr| {
            let position = self.references.iter().position(|reference| *reference == expr);
            Ok(match position.and_then(|position| keys.get(position)) {
                Some(key) => Transformed::yes(key.clone()),
                None => Transformed::no(expr),
            })
        });
        Ok(bound?.data)
    }

    fn bind_all(&self, exprs: &[Expr], input: &LogicalPlan) -> Result<Vec<Expr>> {
        exprs.iter().map(|expr| self.bind(expr, input)).collect()
    }
}

fn same(left: Vec<Expr>, right: Vec<Expr>) -> Vec<Expr> {
    let pairs = left.into_iter().zip(right);
    pairs.map(|(left, right)| binary_expr(left, Operator::IsNotDistinctFrom, right)).collect()
}
