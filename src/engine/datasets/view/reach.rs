//! Which tables' changes a plan can follow row by row.
//!
//! A plan follows a table if its rows for two parts of the table together are its rows for one and
//! its rows for the other. Projections, filters, UNION ALL and inner joins are like that.

use std::collections::{BTreeMap, BTreeSet};

use datafusion::{
    common::tree_node::TreeNodeRecursion,
    logical_expr::{JoinType, LogicalPlan},
};

use super::{
    obstacle::{Obstacle, Stop},
    reading::Reading,
    totals::unrepeatable_call,
};

#[derive(Default)]
pub(super) struct Reach {
    pub(super) followed: BTreeSet<String>,
    /// The tables that must not change, with what reads them.
    pub(super) fixed: BTreeMap<String, String>,
}

impl Reach {
    /// Stops unless some table is followed wherever the plan reads it.
    pub(super) fn of(plan: &LogicalPlan, reading: &Reading) -> Result<Self, Stop> {
        let mut reach = Self::default();
        reach.follow(plan, reading)?;
        reach.followed.retain(|name| !reach.fixed.contains_key(name));
        if reach.followed.is_empty() {
            let reader = reach.fixed.into_values().next();
            return Err(reader.map_or(Obstacle::NoTable, Obstacle::Unsupported).into());
        }
        Ok(reach)
    }

    fn follow(&mut self, plan: &LogicalPlan, reading: &Reading) -> Result<(), Stop> {
        let mut subqueries = Vec::new();
        plan.apply_subqueries(|subquery| {
            subqueries.push(subquery.clone());
            Ok(TreeNodeRecursion::Continue)
        })?;
        subqueries.iter().try_for_each(|it| self.fix(it, "a subquery", reading))?;
        self.followed.extend(reading.table_of(plan).cloned());
        let LogicalPlan::Join(join) = plan else {
            return match operator(plan) {
                Some(name) => self.fix(plan, name, reading),
                None => plan.inputs().into_iter().try_for_each(|it| self.follow(it, reading)),
            };
        };
        let (followed, other, reader) = match join.join_type {
            JoinType::Inner => {
                self.follow(&join.left, reading)?;
                return self.follow(&join.right, reading);
            }
            JoinType::Left => (&join.left, &join.right, "the right side of a LEFT JOIN"),
            JoinType::Right => (&join.right, &join.left, "the left side of a RIGHT JOIN"),
            JoinType::LeftSemi | JoinType::LeftAnti => {
                (&join.left, &join.right, "the right side of a SEMI or ANTI JOIN")
            }
            _ => return self.fix(plan, "a FULL JOIN", reading),
        };
        self.follow(followed, reading)?;
        self.fix(other, reader, reading)
    }

    /// A part that isn't followed is run again at each refresh, and must give the same rows.
    fn fix(&mut self, plan: &LogicalPlan, reader: &str, reading: &Reading) -> Result<(), Stop> {
        let mut unrepeatable = None;
        plan.apply_with_subqueries(|node| {
            unrepeatable = match node {
                LogicalPlan::Limit(_) | LogicalPlan::Window(_) => operator(node).map(str::to_owned),
                LogicalPlan::Aggregate(aggregate) => unrepeatable_call(aggregate),
                _ => None,
            };
            Ok(match unrepeatable {
                Some(_) => TreeNodeRecursion::Stop,
                None => TreeNodeRecursion::Continue,
            })
        })?;
        if let Some(name) = unrepeatable {
            return Err(Obstacle::Unsupported(name).into());
        }
        let tables = reading.scans(plan)?.into_iter();
        self.fixed.extend(tables.map(|table| (table.clone(), reader.to_owned())));
        Ok(())
    }
}

/// The name of a step that doesn't take each row by itself.
fn operator(plan: &LogicalPlan) -> Option<&'static str> {
    Some(match plan {
        LogicalPlan::TableScan(_)
        | LogicalPlan::Values(_)
        | LogicalPlan::EmptyRelation(_)
        | LogicalPlan::Projection(_)
        | LogicalPlan::Filter(_)
        | LogicalPlan::SubqueryAlias(_)
        | LogicalPlan::Unnest(_)
        | LogicalPlan::Union(_) => return None,
        LogicalPlan::Sort(sort) if sort.fetch.is_none() => return None,
        LogicalPlan::Sort(_) | LogicalPlan::Limit(_) => "LIMIT",
        LogicalPlan::Window(_) => "a window function",
        LogicalPlan::Aggregate(_) => "a nested aggregate",
        LogicalPlan::Distinct(_) => "a nested DISTINCT",
        LogicalPlan::RecursiveQuery(_) => "a recursive query",
        _ => "a lateral subquery",
    })
}
