//! The runs of the flow: the one in progress, and those before it.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use crate::{
    executor::{Ending, EventKind, Run, TaskRun, TaskState},
    flow::Task,
    tui::widgets::status::Loadable,
};

#[derive(Debug, Default)]
pub struct History {
    pub loading: Loadable<()>,
    runs: BTreeMap<u64, Run>,
    /// The number of the run in progress, and when it started.
    live: Option<(u64, Instant)>,
}

impl History {
    /// Newest first.
    pub fn runs(&self) -> impl Iterator<Item = &Run> {
        self.runs.values().rev()
    }

    pub fn latest(&self) -> Option<&Run> {
        self.live.and_then(|(number, _)| self.runs.get(&number)).or(self.runs().next())
    }

    pub fn is_live(&self, run: &Run) -> bool {
        self.live.is_some_and(|(number, _)| number == run.number)
    }

    /// How long the run took, or has taken so far.
    pub fn elapsed(&self, run: &Run, now: Instant) -> Duration {
        let live = self.live.filter(|_| self.is_live(run)).map(|(_, started)| now - started);
        let ends = run.tasks.iter().filter_map(|task| Some(task.started_after? + task.elapsed?));
        run.elapsed.or(live).or(ends.max()).unwrap_or_default()
    }

    /// What the latest run did for a task. Cells may have moved since, so its place only breaks ties.
    pub fn outcome(&self, task: &Task) -> Option<&TaskRun> {
        let tasks = self.latest()?.tasks.iter();
        let same = tasks.filter(|past| past.label == task.label && past.notebook == task.notebook);
        same.min_by_key(|past| past.cell.abs_diff(task.cell))
    }

    pub fn receive(&mut self, event: EventKind, now: Instant) {
        match event {
            EventKind::RunsLoaded(runs) => {
                self.loading = Loadable::Ready(());
                for run in runs {
                    if run.elapsed.is_some() || !self.runs.contains_key(&run.number) {
                        self.runs.insert(run.number, run);
                    }
                }
            }
            EventKind::RunStarted(run) => {
                self.live = Some((run.number, now));
                self.runs.insert(run.number, run);
            }
            EventKind::TaskChanged { index, task } => {
                if let Some(old) = self.live_mut().and_then(|run| run.tasks.get_mut(index)) {
                    *old = task;
                }
            }
            EventKind::RunEnded(run) => {
                self.live = None;
                self.runs.insert(run.number, run);
            }
            EventKind::Ended { ending: Ending::Failed(failure), .. } => {
                self.loading = Loadable::Failed(failure.message);
            }
            _ => {}
        }
    }

    /// The run's job has ended, so nothing is running, whatever the last event said.
    pub fn end_live_run(&mut self) {
        for task in self.live_mut().into_iter().flat_map(|run| &mut run.tasks) {
            if matches!(task.state, TaskState::Waiting | TaskState::Running) {
                task.state = TaskState::Cancelled;
            }
        }
        self.live = None;
    }

    fn live_mut(&mut self) -> Option<&mut Run> {
        self.runs.get_mut(&self.live?.0)
    }
}
