//! A planned task together with the latest run that had it.

use ratatui::text::{Line, Span};

use super::nodes::Node;
use crate::{
    executor::{TaskRun, TaskState},
    flow::{DatasetRole, Staleness, Task},
    tui::{
        app::App,
        screens::{
            quality,
            task::{self, RunView},
        },
        theme::Role,
        widgets::{code::Code, highlight::Highlighter, text},
    },
};

pub struct TaskView<'a> {
    pub index: usize,
    pub task: &'a Task,
    pub outcome: Option<(RunView<'a>, &'a TaskRun)>,
    app: &'a App,
}

impl<'a> TaskView<'a> {
    pub fn new(app: &'a App, index: usize) -> Option<Self> {
        let task = app.flow.tasks().get(index)?;
        // A problem is of the present text, and the run may be of an earlier one.
        let outcome = app.history.outcome(task).filter(|_| task.problem.is_none());
        let outcome = outcome.map(|(run, outcome)| (RunView::new(app, run), outcome));
        Some(Self { index, task, app, outcome })
    }

    pub fn all(app: &'a App) -> impl Iterator<Item = Self> {
        (0..app.flow.tasks().len()).filter_map(move |index| Self::new(app, index))
    }

    /// The tasks that a node stands for.
    pub fn within(app: &'a App, node: &'a Node) -> impl Iterator<Item = Self> {
        node.members.iter().filter_map(move |index| Self::new(app, *index))
    }

    pub fn label(&self) -> &'a str {
        self.app.flow.all.get(self.index).map_or("", |node| &node.label)
    }

    pub fn glyph(&self) -> Span<'static> {
        match self.outcome {
            _ if self.has_failed() => Role::Error.span("✗"),
            Some(_) if self.shown_staleness().is_some() => Role::Warning.span("◌"),
            Some((view, outcome)) => view.glyph(outcome),
            None => Role::Faint.span("○"),
        }
    }

    /// How much its state matters to a group that it is in.
    pub fn urgency(&self) -> u8 {
        match self.state() {
            Some(TaskState::Running) => 5,
            _ if self.has_failed() => 4,
            None | Some(TaskState::Waiting) => 3,
            Some(TaskState::Done) => u8::from(self.staleness().is_some()),
            Some(_) => 2,
        }
    }

    pub fn time(&self) -> String {
        self.outcome.map(|(view, outcome)| view.time(outcome)).unwrap_or_default()
    }

    pub fn summary(&self, width: i32) -> Line<'static> {
        if let Some(problem) = &self.task.problem {
            return Role::Error.span(problem.message.lines().next().unwrap_or_default()).into();
        }
        let mut before = self.task.inputs.iter().filter_map(|index| Self::new(self.app, *index));
        let is_waiting = self.state() == Some(&TaskState::Waiting);
        let awaited = before.rfind(|it| is_waiting && it.state() != Some(&TaskState::Done));
        match (self.outcome, awaited, self.shown_staleness()) {
            (None, ..) => Role::Faint.span("not run yet").into(),
            (_, Some(awaited), _) => {
                Role::Faint.span(format!("waits for {}", awaited.label())).into()
            }
            // The edge beside it shows which files.
            (_, _, Some(_)) if matches!(self.task.staleness, Some(Staleness::FilesChanged(_))) => {
                Role::Muted.span("files changed").into()
            }
            (_, _, Some(reason)) => Role::Muted.span(reason).into(),
            (Some((_, outcome)), ..)
                if outcome.state == TaskState::Done
                    && task::rows_changed(outcome) == 0
                    && self.flows() > 0 =>
            {
                Role::Faint.span(text::counted(self.flows(), "flow")).into()
            }
            (Some((view, outcome)), ..) => view.summary(outcome, width),
        }
    }

    /// How many flows fill its table. They have the rows to show, rather than its declaration.
    pub fn flows(&self) -> u64 {
        let screen = &self.app.flow;
        let inputs = screen.all.get(self.index).into_iter().flat_map(|node| &node.inputs);
        let tasks = inputs.filter_map(|input| screen.tasks().get(*input));
        tasks.filter(|task| task.dataset == Some(DatasetRole::Flow)).count() as u64
    }

    /// Why running it would change something. A run in progress is about to see to that.
    pub fn staleness(&self) -> Option<String> {
        if self.outcome.is_some_and(|(view, _)| view.is_live) {
            return None;
        }
        Some(self.task.staleness.as_ref()?.describe(self.app.flow.plan.ready()?))
    }

    /// What its latest run said, unless it has been edited since.
    pub fn result(&self) -> Option<(RunView<'a>, &'a TaskRun)> {
        self.outcome.filter(|_| !self.is_edited())
    }

    pub fn violated_tables(&self) -> Vec<String> {
        self.outcome.map(|(_, outcome)| quality::violated_by_task(outcome)).unwrap_or_default()
    }

    pub fn has_failed(&self) -> bool {
        let has_run_failed = matches!(self.state(), Some(TaskState::Failed(_)));
        self.task.problem.is_some() || (has_run_failed && !self.is_edited())
    }

    /// Whether it failed or was skipped.
    pub fn is_stopped(&self) -> bool {
        self.has_failed() || matches!(self.state(), Some(TaskState::Skipped { .. }))
    }

    pub fn is_in_latest_run(&self) -> bool {
        let latest = self.app.history.latest().map(|run| run.number);
        self.app.history.outcome(self.task).is_some_and(|(run, _)| Some(run.number) == latest)
    }

    pub fn state(&self) -> Option<&'a TaskState> {
        self.outcome.map(|(_, outcome)| &outcome.state)
    }

    /// The line of its SQL that an error points at, with the carets.
    pub fn quote(&self, width: i32) -> Vec<Line<'static>> {
        let error = match (&self.task.problem, self.state()) {
            (Some(problem), _) => problem.span.clone(),
            (_, Some(TaskState::Failed(failure))) if !self.is_edited() => failure.span.clone(),
            _ => None,
        };
        if error.is_none() {
            return Vec::new();
        }
        let (source, tokens) =
            (&self.task.source, Highlighter::default().tokens(&self.task.source));
        let listing = Code { source, tokens, error, ..Code::default() }.layout(width);
        let rows =
            listing.carets.and_then(|carets| listing.rows.get(carets.checked_sub(1)?..=carets));
        rows.unwrap_or_default().to_vec()
    }

    /// That a task failed or was skipped says more than that it is stale.
    pub fn shown_staleness(&self) -> Option<String> {
        match self.is_edited() {
            true => Some("edited since it ran".to_owned()),
            false => self.staleness().filter(|_| self.state() == Some(&TaskState::Done)),
        }
    }

    fn is_edited(&self) -> bool {
        self.outcome.is_some_and(|(_, outcome)| outcome.fingerprint != self.task.fingerprint())
    }
}
