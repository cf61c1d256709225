//! Starting runs: of the whole flow, of a selection, of what is stale, or from the last failure.

use std::collections::BTreeSet;

use super::{
    nodes::{self, Direction},
    task_view::TaskView,
};
use crate::{
    executor::{Job, RunRequest, TaskState},
    flow::{DatasetRole, Selection, Task},
    tui::{
        Screen,
        app::{Action, App, jobs::Purpose},
        overlays::{Choice, Menu, Overlay},
        screens::notebook::save::{self, AfterSaving},
        widgets::text,
    },
};

/// How many tables of each kind the question about a full refresh names.
const MAX_NAMED: usize = 6;

pub fn everything(app: &mut App) {
    request(app, RunRequest::default());
}

/// Runs the marked nodes or else the selected one, and their relatives in one direction.
pub fn selection(app: &mut App, reach: Option<Direction>) {
    let mut chosen = app.flow.chosen();
    if let Some(direction) = reach {
        chosen = nodes::relatives(&app.flow.all, &chosen, direction).into_iter().collect();
    }
    // A streaming table's rows come from its flows, but one flow can run without the others.
    let tasks = app.flow.tasks();
    let is_flow =
        |index: &usize| tasks.get(*index).is_some_and(|it| it.dataset == Some(DatasetRole::Flow));
    let tables = whole_tables(app, chosen.iter().copied().filter(|it| !is_flow(it)));
    let chosen: BTreeSet<_> = tables.into_iter().chain(chosen).collect();
    let request = request_for(app, chosen, reach == Some(Direction::Upstream));
    request_unless_empty(
        app,
        request,
        "No task is selected. With a folder or table, d runs its readers.",
    );
}

pub fn stale(app: &mut App) {
    let stale = TaskView::all(app).filter(|task| task.staleness().is_some());
    let request = request_for(app, stale.map(|task| task.index), false);
    request_unless_empty(app, request, "Nothing is stale. ^L looks again.");
}

pub fn has_stale(app: &App) -> bool {
    TaskView::all(app).any(|task| task.shown_staleness().is_some())
}

pub fn retry(app: &mut App) {
    match can_retry(app) {
        true => request(app, RunRequest { is_retry: true, ..RunRequest::default() }),
        false => app.notify("The last run left nothing to retry."),
    }
}

pub fn can_retry(app: &App) -> bool {
    let ended = app.history.latest().filter(|run| !app.history.is_live(run));
    ended.is_some_and(|run| run.count(|state| *state != TaskState::Done) > 0)
}

/// A streaming table may hold rows that its sources no longer have, so this asks first.
pub fn ask_for_full(app: &mut App) {
    let chosen = whole_tables(app, app.flow.chosen());
    let tasks: Vec<_> = chosen.iter().filter_map(|index| app.flow.tasks().get(*index)).collect();
    let streams = tables_of(&tasks, &[DatasetRole::StreamingTable, DatasetRole::Flow]);
    let views = tables_of(&tasks, &[DatasetRole::MaterializedView]);
    if streams.is_none() && views.is_none() {
        return app.notify("Only streaming tables and materialized views refresh in full.");
    }
    let plain = tasks.iter().filter(|task| task.dataset.is_none()).count() as u64;
    let facts = [
        streams.map(|names| {
            format!("This forgets the rows of {names}, and what has been read. The sources are read from the start, so rows that they no longer have are lost.")
        }),
        views.map(|names| format!("This computes {names} anew.")),
        (plain > 0).then(|| format!("It runs {} as usual.", text::counted(plain, "other task"))),
    ];
    let facts = facts.into_iter().flatten().collect::<Vec<_>>().join("\n");
    let request = RunRequest { is_full_refresh: true, ..request_for(app, chosen, false) };
    let choices = vec![
        Choice::new("Keep things as they are", Action::Nothing),
        Choice::new("Refresh in full", Action::RunFlow(request)),
    ];
    app.overlays.push(Overlay::Menu(Menu::question("Refresh in full?", &facts, choices)));
}

/// The flow is planned from files, so edits are saved first.
pub fn request(app: &mut App, request: RunRequest) {
    app.show(Screen::Flow);
    app.flow.request = request;
    save::save_all(app, AfterSaving::RunFlow);
}

/// Starts the run that waited for the notebooks to be saved.
pub fn start(app: &mut App) {
    let request = std::mem::take(&mut app.flow.request);
    if is_ready_for_work(app) {
        app.jobs.abandon(|purpose| purpose == Purpose::PlanFlow);
        app.jobs.submit(Purpose::RunFlow, Job::RunFlow(request));
    }
}

pub fn deliver(app: &mut App) {
    if is_ready_for_work(app) {
        app.jobs.submit(Purpose::Deliver, Job::DeliverNextDay);
    }
}

fn whole_tables(app: &App, chosen: impl IntoIterator<Item = usize>) -> BTreeSet<usize> {
    let flow = app.flow.plan.ready();
    flow.map(|flow| flow.with_whole_tables(chosen.into_iter().collect())).unwrap_or_default()
}

fn request_for(
    app: &App,
    nodes: impl IntoIterator<Item = usize>,
    with_ancestors: bool,
) -> RunRequest {
    let select =
        |task: &Task| Selection { task: task.id.clone(), with_ancestors, with_descendants: false };
    let tasks = nodes.into_iter().filter_map(|index| app.flow.tasks().get(index));
    RunRequest { tasks: tasks.map(select).collect(), ..RunRequest::default() }
}

/// A request with no tasks would run them all.
fn request_unless_empty(app: &mut App, wanted: RunRequest, if_empty: &str) {
    if wanted.tasks.is_empty() { app.notify(if_empty) } else { request(app, wanted) }
}

/// `orders, customers and 3 more`
fn tables_of(tasks: &[&Task], roles: &[DatasetRole]) -> Option<String> {
    let tasks = tasks.iter().filter(|task| task.dataset.is_some_and(|role| roles.contains(&role)));
    let names: BTreeSet<_> = tasks.flat_map(|task| &task.writes).map(String::as_str).collect();
    let named = names.iter().copied().take(MAX_NAMED).collect::<Vec<_>>().join(", ");
    match names.len() {
        0 => None,
        1..=MAX_NAMED => Some(named),
        count => Some(format!("{named} and {} more", count - MAX_NAMED)),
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
