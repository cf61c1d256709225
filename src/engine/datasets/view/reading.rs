//! A view's query as it is planned now, with the tables and columns that it reads.

use std::collections::{BTreeMap, HashSet};

use datafusion::{
    catalog::streaming::StreamingTable,
    common::tree_node::{TreeNode, TreeNodeRecursion},
    datasource::source_as_provider,
    logical_expr::{Expr, LogicalPlan},
    scalar::ScalarValue,
};
use sqlparser::ast::Query;

use super::obstacle::Obstacle;
use crate::{
    engine::{
        Result,
        attempt::{Attempt, Scope},
        datasets::Input,
    },
    lake::Snapshot,
    ops,
};

pub(super) struct Reading {
    pub(super) rows: LogicalPlan,
    pub(super) inputs: Vec<Input>,
    /// The plan itself, as an input.
    pub(super) plan: Input,
    /// Those that are read at their newest version, by name.
    pub(super) tables: BTreeMap<String, Snapshot>,
    /// Every column name in the plan. A table's other columns can't affect the rows.
    names: HashSet<String>,
    /// A view with expectations is one scan, which hides its own plan and can be run only once.
    hides_scans: bool,
    reads_clock: bool,
}

impl Reading {
    pub(super) async fn of(
        attempt: &mut Attempt<'_>,
        query: &Query,
        scope: Scope<'_>,
    ) -> Result<Self> {
        let rows = attempt.query(query, scope).await?;
        let inputs = std::mem::take(&mut attempt.inputs);
        let tables = inputs.iter().filter_map(|input| match input {
            Input::Table(snapshot) => Some((snapshot.table().to_string(), snapshot.clone())),
            _ => None,
        });
        let tables = tables.collect();
        let now = attempt.context.state.execution_props().query_execution_start_time;
        let now = now.map(|it| it.timestamp_micros());
        let (mut names, mut hides_scans, mut reads_clock) = (HashSet::new(), false, false);
        rows.apply_with_subqueries(|node| {
            if let LogicalPlan::TableScan(scan) = node {
                hides_scans |= source_as_provider(&scan.source)?.is::<StreamingTable>();
            }
            node.apply_expressions(|expr| {
                expr.apply(|part| {
                    match part {
                        Expr::Column(column) | Expr::OuterReferenceColumn(_, column) => {
                            names.insert(column.name.clone());
                        }
                        Expr::Literal(ScalarValue::TimestampMicrosecond(time, _), _) => {
                            reads_clock |= time.is_some() && *time == now
                        }
                        _ => {}
                    }
                    Ok(TreeNodeRecursion::Continue)
                })
            })
        })?;
        let plan = Input::of_plan(&rows)?;
        Ok(Self { rows, inputs, plan, tables, names, hides_scans, reads_clock })
    }

    /// What makes the rows differ from one run to the next, whatever the tables hold.
    pub(super) fn check_steady(&self) -> Result<(), Obstacle> {
        self.inputs.iter().chain([&self.plan]).try_for_each(check_knowable)?;
        if self.reads_clock { Err(Obstacle::Clock) } else { Ok(()) }
    }

    pub(super) fn check_visible(&self) -> Result<(), Obstacle> {
        if self.hides_scans { Err(Obstacle::Expectations) } else { Ok(()) }
    }

    /// The indexes of the table's columns that may be read.
    pub(super) fn columns_of(&self, table: &Snapshot) -> Vec<usize> {
        let columns = table.definition().columns().iter().enumerate();
        let read = columns.filter(|(_, it)| self.hides_scans || self.names.contains(&it.name));
        read.map(|(index, _)| index).collect()
    }

    /// The name of the table whose newest version this node scans.
    pub(super) fn table_of(&self, node: &LogicalPlan) -> Option<&String> {
        let scanned = ops::scanned_snapshot(node)?;
        let (name, newest) = self.tables.get_key_value(&scanned.table().to_string())?;
        (newest.version() == scanned.version()).then_some(name)
    }

    /// The names of the tables that a part of the plan scans, once for each scan.
    pub(super) fn scans(&self, plan: &LogicalPlan) -> Result<Vec<&String>> {
        let mut names = Vec::new();
        plan.apply_with_subqueries(|node| {
            names.extend(self.table_of(node));
            Ok(TreeNodeRecursion::Continue)
        })?;
        Ok(names)
    }

    /// The size of the files of these tables.
    pub(super) fn bytes<'a>(&self, names: impl IntoIterator<Item = &'a String>) -> Result<u64> {
        let tables = names.into_iter().filter_map(|name| self.tables.get(name));
        tables.map(|table| Ok(table.files()?.iter().map(|it| it.size()).sum::<u64>())).sum()
    }
}

pub(super) fn check_knowable(input: &Input) -> Result<(), Obstacle> {
    if let Input::Unknowable(what) = input { Err(Obstacle::Unknowable(what)) } else { Ok(()) }
}
