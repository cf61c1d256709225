//! The Flow screen: the tasks that the notebooks imply, and how the latest run went for each.

mod detail;
mod graph;
mod layout;
pub mod view;

use std::{path::Path, sync::Arc};

use self::layout::{Layout, Outline};
use super::{
    notebook::{
        self,
        save::{self, AfterSaving},
    },
    tables,
};
use crate::{
    executor::{Ending, EventKind, Job, Output, TaskState},
    flow::{Flow, Task},
    tui::{
        Screen,
        app::{
            App,
            jobs::{Jobs, Purpose},
        },
        overlays::{Overlay, Pager},
        widgets::{
            scroll::{Motion, Pan, Scroll},
            status::Loadable,
            text,
        },
    },
    workspace::{Cell, CellKind},
};

const REPORT_WIDTH: i32 = 90;

#[derive(Debug, Default)]
pub struct FlowScreen {
    /// An index into the flow's tasks.
    pub selected: Option<usize>,
    pub can_deliver: bool,
    plan: Loadable<Arc<Flow>>,
    layout: Layout,
    /// What the graph calls each task.
    labels: Vec<String>,
    pan: Pan,
    timeline: Scroll,
}

/// Plans the flow again, unless a run is using the present plan.
pub fn plan(jobs: &mut Jobs) {
    if !jobs.has(Purpose::RunFlow) {
        jobs.replace(Purpose::PlanFlow, Job::PlanFlow);
    }
}

/// The flow is planned from files, so edits are saved first.
pub fn run(app: &mut App) {
    app.show(Screen::Flow);
    save::save_all(app, AfterSaving::RunFlow);
}

pub fn start_run(app: &mut App) {
    if is_ready_for_work(app) {
        app.jobs.abandon(|purpose| purpose == Purpose::PlanFlow);
        app.jobs.submit(Purpose::RunFlow, Job::RunFlow(Default::default()));
    }
}

pub fn deliver(app: &mut App) {
    if is_ready_for_work(app) {
        app.jobs.submit(Purpose::Deliver, Job::DeliverNextDay);
    }
}

pub fn go(app: &mut App, motion: Motion) {
    let screen = &mut app.flow;
    screen.selected =
        screen.selected.map(|task| screen.layout.neighbour(task, motion).unwrap_or(task));
}

pub fn open_cell(app: &mut App) {
    if let Some(task) = app.flow.selected_task() {
        notebook::files::open(app, task.notebook.clone(), Some(task.cell));
    }
}

pub fn preview(app: &mut App) {
    let mut written = app.flow.selected_task().into_iter().flat_map(|task| &task.writes);
    match written.find_map(|name| app.catalog.find(name)) {
        Some(table) => tables::show_table(app, table.clone()),
        None => app.notify("This task has made no table to preview."),
    }
}

pub fn inspect(app: &mut App) {
    let Some(index) = app.flow.selected else { return };
    let lines = detail::describe(app, index, REPORT_WIDTH);
    let pager = Pager::new("Task", REPORT_WIDTH, move |width| {
        lines.iter().flat_map(|line| text::wrap(line, width)).collect()
    });
    app.overlays.push(Overlay::Pager(pager));
}

pub fn receive(app: &mut App, purpose: Purpose, event: EventKind) {
    match event {
        EventKind::FlowPlanned(flow) => app.flow.adopt(flow),
        EventKind::Output { output: Output::Notice(notice), .. } => {
            app.notify(format!("{} Press r to load it.", notice.replace('\n', " ")));
        }
        EventKind::Ended { ending, .. } => {
            if purpose == Purpose::RunFlow {
                app.history.end_live_run();
                app.catalog.note_writes(std::iter::empty(), &mut app.jobs);
                plan(&mut app.jobs);
                select_first_failure(app);
            }
            match (ending, purpose) {
                (Ending::Failed(it), Purpose::PlanFlow) => {
                    app.flow.plan = Loadable::Failed(it.message)
                }
                (Ending::Failed(it), Purpose::Deliver) => {
                    app.report("Can't deliver the next day", &it.message)
                }
                (Ending::Failed(it), _) => app.report("Can't run the flow", &it.message),
                _ => {}
            }
        }
        event => {
            if let EventKind::TaskChanged { task, .. } = &event
                && task.elapsed.is_some()
                && !task.receipts.is_empty()
            {
                app.catalog.note_writes(task.receipts.iter().map(|it| &it.table), &mut app.jobs);
            }
            app.history.receive(event, app.now);
        }
    }
}

fn is_ready_for_work(app: &mut App) -> bool {
    if app.jobs.has(Purpose::RunFlow) {
        app.notify("The flow is running. ^C cancels it.");
    } else if app.jobs.has(Purpose::Deliver) {
        app.notify("The next day's files are still landing.");
    } else {
        return true;
    }
    false
}

fn select_first_failure(app: &mut App) {
    let has_failed =
        |task| app.history.outcome(task).is_some_and(|it| matches!(it.state, TaskState::Failed(_)));
    app.flow.selected = app.flow.tasks().iter().position(has_failed).or(app.flow.selected);
}

/// The task's own label, or its table's full name if another table in its lane has that label too.
fn label(task: &Task, tasks: &[Task]) -> String {
    let is_namesake = |other: &Task| {
        (other.layer, &other.label) == (task.layer, &task.label) && other.writes != task.writes
    };
    match task.writes.as_slice() {
        [table] if tasks.iter().any(is_namesake) => table.clone(),
        _ => task.label.clone(),
    }
}

impl FlowScreen {
    pub fn tasks(&self) -> &[Task] {
        self.plan.ready().map_or(&[], |flow| &flow.tasks)
    }

    /// The task of a cell whose text is still the one that was planned.
    pub fn task_of(&self, notebook: &Path, cell: &Cell) -> Option<&Task> {
        let mut tasks = self.tasks().iter().filter(|_| cell.kind == CellKind::Sql);
        tasks.find(|task| *task.source == cell.source && task.notebook == notebook)
    }

    fn selected_task(&self) -> Option<&Task> {
        self.tasks().get(self.selected?)
    }

    /// The selection stays on its task if that is still there.
    fn adopt(&mut self, flow: Arc<Flow>) {
        let kept = self.selected_task().and_then(|old| {
            let same = flow
                .tasks
                .iter()
                .zip(0..)
                .filter(|(new, _)| new.label == old.label && new.notebook == old.notebook);
            same.min_by_key(|(new, _)| new.cell.abs_diff(old.cell)).map(|(_, index)| index)
        });
        self.layout = Layout::new(&flow.tasks.iter().map(Outline::of).collect::<Vec<_>>());
        self.labels = flow.tasks.iter().map(|task| label(task, &flow.tasks)).collect();
        self.selected = kept.or(self.layout.final_task());
        self.plan = Loadable::Ready(flow);
    }
}
