//! The part of a flow that a run is asked for.

use std::collections::BTreeSet;

use super::{DatasetRole, Flow, TaskId};

/// A task, and whether to take along all that it waits for, and all that waits for it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Selection {
    pub task: TaskId,
    pub with_ancestors: bool,
    pub with_descendants: bool,
}

impl Flow {
    /// The indexes of the selected tasks. A task that has left the flow selects nothing.
    pub fn select(&self, selections: &[Selection]) -> BTreeSet<usize> {
        let roots = |is_wanted: fn(&Selection) -> bool| -> BTreeSet<usize> {
            let ids: BTreeSet<_> =
                selections.iter().filter(|it| is_wanted(it)).map(|it| &it.task).collect();
            self.indexes()
                .filter(|index| self.tasks.get(*index).is_some_and(|it| ids.contains(&it.id)))
                .collect()
        };
        let earlier: Vec<_> = self.tasks.iter().map(|task| task.after.clone()).collect();
        let mut chosen = roots(|_| true);
        chosen.extend(reachable(roots(|it| it.with_ancestors), &earlier));
        chosen.extend(reachable(roots(|it| it.with_descendants), &self.waiters()));
        chosen
    }

    /// Adds the declaration and all the flows of each streaming table that one of `chosen` fills,
    /// since a table that starts over needs them all.
    pub fn with_whole_tables(&self, mut chosen: BTreeSet<usize>) -> BTreeSet<usize> {
        let streams = self.tasks.iter().enumerate().filter(|(_, task)| {
            matches!(task.dataset, Some(DatasetRole::StreamingTable | DatasetRole::Flow))
        });
        let tables: BTreeSet<_> = streams
            .clone()
            .filter(|(index, _)| chosen.contains(index))
            .map(|(_, task)| &task.table)
            .collect();
        chosen.extend(
            streams.filter(|(_, task)| tables.contains(&task.table)).map(|(index, _)| index),
        );
        chosen
    }

    pub fn indexes(&self) -> std::ops::Range<usize> {
        0..self.tasks.len()
    }

    /// For each task, those that have it in their `after`.
    pub(super) fn waiters(&self) -> Vec<Vec<usize>> {
        let mut waiters = vec![Vec::new(); self.tasks.len()];
        for (index, task) in self.tasks.iter().enumerate() {
            for earlier in &task.after {
                waiters.get_mut(*earlier).into_iter().for_each(|it| it.push(index));
            }
        }
        waiters
    }
}

fn reachable(mut found: BTreeSet<usize>, edges: &[Vec<usize>]) -> BTreeSet<usize> {
    let mut pending = Vec::from_iter(found.iter().copied());
    while let Some(task) = pending.pop() {
        pending.extend(edges.get(task).into_iter().flatten().filter(|next| found.insert(**next)));
    }
    found
}
