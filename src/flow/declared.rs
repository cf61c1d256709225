//! The names that datasets and flows declare: each only once, and what DEPENDS ON means by them.

use std::collections::{HashMap, hash_map::Entry};

use super::{DatasetRole, Problem, Task, TaskId, access::Access, names::Key};
use crate::sql::{Name, Statement, StatementKind, did_you_mean, fold, same_name};

pub(super) fn role_of(statement: &Statement) -> Option<DatasetRole> {
    use crate::sql::DatasetKind::{MaterializedView, StreamingTable};
    match &statement.kind {
        StatementKind::Dataset(dataset) => Some(match dataset.kind() {
            StreamingTable => DatasetRole::StreamingTable,
            MaterializedView => DatasetRole::MaterializedView,
        }),
        StatementKind::Flow(_) => Some(DatasetRole::Flow),
        _ => None,
    }
}

/// Gives each dataset and flow its name as its id. Those that share one fail.
pub(super) fn identify(tasks: &mut [Task], accesses: &[Access]) {
    let mut named = HashMap::<String, usize>::new();
    let mut repeats = Vec::new();
    for (index, (task, access)) in tasks.iter_mut().zip(accesses).enumerate() {
        let (Some(role), Some(written)) = (task.dataset, access.writes.first()) else { continue };
        let table = match &written.key {
            Key::Table(name) => name.to_string(),
            _ => written.label.clone(),
        };
        let (id, label) = match (role, own_name(task)) {
            (_, Some(name)) => (format!("flow {}", fold(name)), name.to_owned()),
            (DatasetRole::Flow, None) => {
                (format!("flow into {table}"), format!("{} flow", written.short_label))
            }
            _ => (format!("table {table}"), written.short_label.clone()),
        };
        task.label = label;
        match named.entry(id.clone()) {
            Entry::Occupied(first) => {
                repeats.extend([(*first.get(), index), (index, *first.get())])
            }
            Entry::Vacant(free) => task.id = TaskId(free.insert_entry(index).key().clone()),
        }
    }
    for (index, other) in repeats {
        let other = tasks.get(other).map(Task::place).unwrap_or_default();
        let Some(task) = tasks.get_mut(index) else { continue };
        let table = task.writes.concat();
        let message = match (task.dataset, own_name(task)) {
            (_, Some(name)) => format!("Another flow is named {name}, in {other}"),
            (Some(DatasetRole::Flow), None) => {
                format!(
                    "Another flow into {table} has no name of its own, in {other}. Name one with CREATE FLOW."
                )
            }
            _ => format!("{table} is declared twice: here, and in {other}"),
        };
        task.problem.get_or_insert(Problem { message, span: Some(task.span.clone()) });
    }
}

/// Each flow that DEPENDS ON names, with the task that names it. An unknown name is a problem if
/// the tasks are `all` that the workspace has.
pub(super) fn dependencies(tasks: &mut [Task], all: impl Fn() -> bool) -> Vec<(usize, usize)> {
    let mut flows = HashMap::<String, Vec<usize>>::new();
    for (index, task) in tasks.iter().enumerate() {
        // As in Databricks, a table's own flow is called after it.
        let name = match task.statements.first().map(|it| &it.kind) {
            Some(StatementKind::Flow(flow)) => flow.name.as_deref().unwrap_or(flow.target.last()),
            Some(StatementKind::Dataset(_)) => &task.label,
            _ => continue,
        };
        flows.entry(fold(name)).or_default().push(index);
    }
    let mut edges = Vec::new();
    for (index, task) in tasks.iter_mut().enumerate() {
        for name in awaited(&task.statements) {
            match flows.get(&fold(name.last())) {
                Some(found) => edges.extend(found.iter().map(|first| (*first, index))),
                None if all() => {
                    let near = did_you_mean(name.last(), flows.keys());
                    let message = format!("No flow \"{name}\".{near}");
                    task.problem.get_or_insert(Problem { message, span: Some(name.span.clone()) });
                }
                None => {}
            }
        }
    }
    edges
}

fn awaited(statements: &[Statement]) -> &[Name] {
    match statements.first().map(|it| &it.kind) {
        Some(StatementKind::Flow(flow)) => &flow.after,
        _ => &[],
    }
}

/// A flow's name, unless that is its table's.
fn own_name(task: &Task) -> Option<&str> {
    let StatementKind::Flow(flow) = &task.statements.first()?.kind else { return None };
    flow.name.as_deref().filter(|name| !same_name(name, flow.target.last()))
}
