//! The runs of the flow: the one in progress, and those before it.

use std::{
    collections::{BTreeMap, HashMap},
    time::{Duration, Instant},
};

use crate::{
    executor::{Ending, EventKind, Run, TaskRun, TaskState},
    flow::{Task, TaskId},
    tui::widgets::status::Loadable,
};

#[derive(Debug, Default)]
pub struct History {
    pub loading: Loadable<()>,
    runs: BTreeMap<u64, Run>,
    /// For each label, where each run has tasks of that label.
    places: HashMap<String, BTreeMap<u64, Vec<usize>>>,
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

    /// The latest run that had the task, and what it did for it.
    pub fn outcome(&self, task: &Task) -> Option<(&Run, &TaskRun)> {
        let closeness = move |past: &TaskRun| {
            let is_unedited =
                past.notebook == task.notebook && past.fingerprint == task.fingerprint();
            (is_unedited, past.is_of(task))
        };
        self.runs_of(&task.label, u64::MAX, closeness).next()
    }

    /// The same task in earlier runs, newest first.
    pub fn before<'a>(&'a self, run: &Run, task: &'a TaskRun) -> impl Iterator<Item = &'a TaskRun> {
        let closeness = move |past: &TaskRun| {
            let is_beside = past.notebook == task.notebook;
            let is_named = past.id != TaskId::default() && past.id == task.id;
            (
                is_beside && past.fingerprint == task.fingerprint,
                is_named || (is_beside && past.cell == task.cell),
            )
        };
        self.runs_of(&task.label, run.number, closeness).map(|(_, task)| task)
    }

    pub fn receive(&mut self, event: EventKind, now: Instant) {
        match event {
            EventKind::RunsLoaded(runs) => {
                self.loading = Loadable::Ready(());
                for run in runs {
                    if run.elapsed.is_some() || !self.runs.contains_key(&run.number) {
                        self.insert(run);
                    }
                }
            }
            EventKind::RunStarted(run) => {
                self.live = Some((run.number, now));
                self.insert(run);
            }
            EventKind::TaskChanged { index, task } => {
                if let Some(old) = self.live_mut().and_then(|run| run.tasks.get_mut(index)) {
                    *old = task;
                }
            }
            EventKind::RunEnded(run) => {
                self.live = None;
                self.insert(run);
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

    /// `closeness` says whether a task of the label has the same text, and the same name or place.
    /// Either will do, since cells are both edited and moved between runs.
    fn runs_of<'a>(
        &'a self,
        label: &str,
        before: u64,
        closeness: impl Fn(&TaskRun) -> (bool, bool),
    ) -> impl Iterator<Item = (&'a Run, &'a TaskRun)> {
        let places =
            self.places.get(label).into_iter().flat_map(move |it| it.range(..before).rev());
        places.filter_map(move |(number, indexes)| {
            let run = self.runs.get(number)?;
            let tasks = indexes.iter().filter_map(|index| run.tasks.get(*index));
            let same = tasks.filter(|task| closeness(task) != (false, false));
            Some((run, same.max_by_key(|task| closeness(task))?))
        })
    }

    fn insert(&mut self, run: Run) {
        for (index, task) in run.tasks.iter().enumerate() {
            let places = self.places.entry(task.label.clone()).or_default();
            let indexes = places.entry(run.number).or_default();
            if !indexes.contains(&index) {
                indexes.push(index);
            }
        }
        self.runs.insert(run.number, run);
    }

    fn live_mut(&mut self) -> Option<&mut Run> {
        self.runs.get_mut(&self.live?.0)
    }
}
