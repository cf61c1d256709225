//! A planned task together with what the latest run did for it, and the panes that describe it.

use ratatui::{
    style::Stylize,
    text::{Line, Span},
};

use crate::{
    executor::{TaskRun, TaskState},
    flow::{Task, TaskKind},
    tui::{
        app::App,
        screens::task::{self, RunView},
        theme::Role,
        widgets::{canvas::Canvas, code::Code, highlight::Highlighter, text},
    },
};

const FACT_NAME_WIDTH: i32 = 8;
const MAX_TIMELINE_LABEL: i32 = 26;

pub struct TaskView<'a> {
    pub index: usize,
    pub task: &'a Task,
    app: &'a App,
    outcome: Option<(RunView<'a>, &'a TaskRun)>,
}

impl<'a> TaskView<'a> {
    pub fn new(app: &'a App, index: usize) -> Option<Self> {
        let task = app.flow.tasks().get(index)?;
        // A problem is of the present text, and the run may be of an earlier one.
        let outcome =
            RunView::latest(app).zip(app.history.outcome(task)).filter(|_| task.problem.is_none());
        Some(Self { index, task, app, outcome })
    }

    pub fn label(&self) -> &'a str {
        self.app.flow.labels.get(self.index).map_or("", String::as_str)
    }

    pub fn glyph(&self) -> Span<'static> {
        match self.outcome {
            Some(_) if self.is_edited() => Role::Muted.span("◌"),
            Some((view, outcome)) => view.glyph(outcome),
            None if self.has_failed() => Role::Error.span("✗"),
            None => Role::Faint.span("○"),
        }
    }

    pub fn time(&self) -> String {
        self.outcome.map(|(view, outcome)| view.time(outcome)).unwrap_or_default()
    }

    pub fn summary(&self, width: i32) -> Line<'static> {
        let mut before = self.task.inputs.iter().filter_map(|index| Self::new(self.app, *index));
        let is_waiting = self.state() == Some(&TaskState::Waiting);
        let awaited = before.rfind(|it| is_waiting && it.state() != Some(&TaskState::Done));
        match (self.outcome, &self.task.problem, awaited) {
            (_, Some(problem), _) => {
                Role::Error.span(problem.message.lines().next().unwrap_or_default()).into()
            }
            (_, _, Some(awaited)) => {
                Role::Faint.span(format!("waits for {}", awaited.label())).into()
            }
            _ if self.is_edited() => Role::Faint.span("edited since it ran").into(),
            (Some((view, outcome)), ..) => view.summary(outcome, width),
            (None, ..) => Role::Faint.span("not run yet").into(),
        }
    }

    pub fn has_failed(&self) -> bool {
        let has_run_failed = matches!(self.state(), Some(TaskState::Failed(_)));
        self.task.problem.is_some() || (has_run_failed && !self.is_edited())
    }

    /// Whether it failed or was skipped.
    pub fn is_stopped(&self) -> bool {
        self.has_failed() || matches!(self.state(), Some(TaskState::Skipped { .. }))
    }

    fn is_edited(&self) -> bool {
        self.outcome.is_some_and(|(_, outcome)| outcome.fingerprint != self.task.fingerprint())
    }

    fn state(&self) -> Option<&'a TaskState> {
        self.outcome.map(|(_, outcome)| &outcome.state)
    }

    /// The line of its SQL that an error points at, with the carets.
    fn quote(&self, width: i32) -> Vec<Line<'static>> {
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
}

pub fn describe(app: &App, index: usize, width: i32) -> Vec<Line<'static>> {
    let Some(view) = TaskView::new(app, index) else { return Vec::new() };
    let task = view.task;
    let name = if let [only] = task.writes.as_slice() { only } else { &task.label };
    let mut lines = vec![task::title(view.glyph(), name, &task::place(&task.notebook, task.cell))];
    match (&task.problem, view.outcome) {
        (Some(problem), _) => lines.extend(text::paragraphs(&problem.message, Role::Error, width)),
        (_, Some((run, outcome))) if outcome.state != TaskState::Waiting && !view.is_edited() => {
            lines.extend(run.report(outcome, width))
        }
        _ => lines.push(view.summary(width)),
    }
    lines.extend(view.quote(width));
    lines.push(Line::default());
    let readers = app.flow.tasks().iter().filter(|other| other.inputs.contains(&index));
    let readers = readers.map(|other| Role::of_layer(other.layer).span(&other.label));
    let facts: [(_, Vec<_>); 3] = [
        ("reads", task.reads.iter().map(|it| tinted(app, it)).collect()),
        ("writes", task.writes.iter().filter(|it| *it != name).map(|it| tinted(app, it)).collect()),
        (if view.has_failed() { "blocks" } else { "feeds" }, readers.collect()),
    ];
    for (fact, names) in facts.into_iter().filter(|(_, names)| !names.is_empty()) {
        let names = names.into_iter().flat_map(|name| [Role::Faint.span(", "), name]).skip(1);
        lines.extend(text::labelled(fact, FACT_NAME_WIDTH, &names.collect(), width));
    }
    lines
}

/// What a task makes goes by the name and colour of its node. Anything else keeps its full name.
fn tinted(app: &App, name: &str) -> Span<'static> {
    let mut tasks = app.flow.tasks().iter().zip(&app.flow.labels);
    match tasks.find(|(task, _)| task.kind == TaskKind::Load && task.writes == [name]) {
        Some((task, label)) => Role::of_layer(task.layer).span(label),
        None => Role::Muted.span(name),
    }
}

/// When each task ran, setup aside. It follows the selected task, or during a run the last one to start.
pub fn draw_timeline(app: &App, run: RunView<'_>, canvas: &mut Canvas<'_>) {
    let tasks = (0..app.flow.tasks().len()).filter_map(|index| TaskView::new(app, index));
    let tasks = tasks.filter(|it| {
        it.task.kind != TaskKind::Setup || it.has_failed() || Some(it.index) == app.flow.selected
    });
    let mut tasks: Vec<_> = tasks.filter_map(|view| Some((view.outcome?.1, view))).collect();
    tasks.sort_by_key(|(outcome, _)| (outcome.started_after.is_none(), outcome.started_after));
    let widest = tasks.iter().map(|(_, view)| text::width_of(view.label())).max().unwrap_or(0);
    let lead_width = widest.clamp(8, MAX_TIMELINE_LABEL) + 4;
    let bar_width = canvas.width() - lead_width;
    let row = |lead: Line<'static>, rest| {
        text::prefixed(text::pad(text::cut(&lead, lead_width - 2), lead_width).spans, rest)
    };
    canvas.line(0, &row(text::heading("Timeline").into(), run.axis(bar_width)));
    let followed = match run.is_live {
        true => tasks.iter().rposition(|(outcome, _)| outcome.started_after.is_some()),
        false => tasks.iter().position(|(_, view)| Some(view.index) == app.flow.selected),
    };
    let window = app.flow.timeline.follow(followed.unwrap_or(0), tasks.len(), canvas.height() - 1);
    for (y, (outcome, view)) in (1..).zip(tasks.get(window).unwrap_or_default()) {
        let label = match Some(view.index) == app.flow.selected {
            true => Role::Text.span(view.label()).bold(),
            false => Role::Muted.span(view.label()),
        };
        canvas.line(
            y,
            &row(vec![view.glyph(), text::blank(1), label].into(), run.bar(outcome, bar_width)),
        );
    }
}
