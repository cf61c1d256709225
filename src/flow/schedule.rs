//! What may run next, and what a failure stops.

use std::collections::{BTreeSet, HashSet};

use super::Flow;
use crate::lake::TableName;

pub struct Schedule<'a> {
    flow: &'a Flow,
    /// The others don't run, but the order still holds through them.
    chosen: &'a BTreeSet<usize>,
    waiters: Vec<Vec<usize>>,
    /// For each task, how many it still waits for. `None` once it is ready or stopped.
    awaited: Vec<Option<usize>>,
    ready: BTreeSet<usize>,
    /// The flows of one table take turns, in the order in which they stand.
    busy: HashSet<&'a TableName>,
}

impl<'a> Schedule<'a> {
    pub fn new(flow: &'a Flow, chosen: &'a BTreeSet<usize>) -> Self {
        // A task with a problem is always ready, since all it does is report that.
        let awaited = flow.tasks.iter().map(|task| {
            Some(task.after.len()).filter(|count| *count > 0 && task.problem.is_none())
        });
        let awaited: Vec<_> = awaited.collect();
        let ready = flow.indexes().filter(|index| awaited.get(*index) == Some(&None)).collect();
        Self { flow, chosen, waiters: flow.waiters(), awaited, ready, busy: HashSet::new() }
    }

    /// Takes the first chosen task whose every predecessor has succeeded.
    pub fn start_next(&mut self) -> Option<usize> {
        loop {
            let is_free =
                |task: &usize| self.table_of(*task).is_none_or(|it| !self.busy.contains(it));
            let next = self.ready.iter().copied().find(is_free)?;
            self.ready.remove(&next);
            if self.chosen.contains(&next) {
                self.busy.extend(self.table_of(next));
                return Some(next);
            }
            self.succeed(next);
        }
    }

    pub fn succeed(&mut self, task: usize) {
        self.release(task);
        for waiter in self.waiters.get(task).into_iter().flatten() {
            if let Some(awaited) = self.awaited.get_mut(*waiter)
                && let Some(count) = *awaited
            {
                *awaited = Some(count - 1).filter(|left| *left > 0);
                self.ready.extend(awaited.is_none().then_some(waiter));
            }
        }
    }

    /// Returns the chosen tasks that can now never run.
    pub fn fail(&mut self, task: usize) -> Vec<usize> {
        self.release(task);
        let (mut skipped, mut causes) = (Vec::new(), vec![task]);
        while let Some(cause) = causes.pop() {
            for &waiter in self.waiters.get(cause).into_iter().flatten() {
                if self.awaited.get_mut(waiter).and_then(Option::take).is_some() {
                    skipped.extend(self.chosen.get(&waiter));
                    causes.push(waiter);
                }
            }
        }
        skipped
    }

    fn release(&mut self, task: usize) {
        if let Some(table) = self.table_of(task) {
            self.busy.remove(table);
        }
    }

    fn table_of(&self, task: usize) -> Option<&'a TableName> {
        self.flow.tasks.get(task)?.table.as_ref()
    }
}
