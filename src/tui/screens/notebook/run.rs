//! Running cells. A notebook runs one at a time, and a cell that fails stops those behind it.

use std::time::Instant;

use super::{
    CellId, Focus,
    document::{CellOutput, CellRun, Document, RunState},
};
use crate::{
    executor::{Ending, EventKind, Job, Output},
    lake::Progress,
    tui::{
        app::{
            App,
            jobs::{Jobs, Purpose},
        },
        widgets::grid::Grid,
    },
    workspace::CellKind,
};

/// Running a Markdown cell renders it.
pub fn run_selected(app: &mut App) {
    let Some(document) = app.notebook.current_mut() else { return };
    document.viewport.show_end();
    let index = document.selected;
    if document.selected_cell().is_some_and(|cell| cell.content.kind == CellKind::Markdown) {
        app.notebook.focus = Focus::Cell;
    }
    run_if(app, index, |_| true);
}

pub fn run_and_advance(app: &mut App) {
    run_selected(app);
    app.notebook.focus = Focus::Cell;
    let Some(document) = app.notebook.current_mut() else { return };
    if document.selected + 1 < document.cells.len() {
        document.select(document.selected + 1);
    } else if document.selected_cell().is_none_or(|cell| !cell.content.source.is_empty()) {
        app.notebook.add_cell(1);
    }
}

pub fn run_all(app: &mut App) {
    for index in 0..app.notebook.current().map_or(0, |document| document.cells.len()) {
        run_if(app, index, |_| true);
    }
}

/// Queues a cell of the current notebook if its SQL passes the test.
pub fn run_if(app: &mut App, index: usize, is_wanted: impl FnOnce(&str) -> bool) {
    let Some(document) = app.notebook.current_mut() else { return };
    let cell = document
        .cells
        .get(index)
        .filter(|cell| cell.is_runnable() && is_wanted(&cell.content.source));
    // Pressing the key twice must not write twice.
    let is_under_way = |run: &CellRun, source: &str| {
        matches!(run.state, RunState::Running { .. }) && run.source == source
    };
    if let Some(cell) = cell
        && !document.queue.contains(&cell.id)
        && !cell.run.as_ref().is_some_and(|run| is_under_way(run, &cell.content.source))
    {
        document.queue.push_back(cell.id);
        start_next(document, &mut app.jobs, app.now);
    }
}

pub fn receive(app: &mut App, id: CellId, event: EventKind) {
    let is_busy_elsewhere = app.notebook.focus != Focus::Cell || !app.overlays.is_empty();
    let Some(document) = app.notebook.document_mut(id.session) else { return };
    let Some(index) = document.position(id) else { return };
    let Some(cell) = document.cells.get_mut(index) else { return };
    let Some(mut run) = cell.run.take() else { return };
    let is_outcome = matches!(event, EventKind::Output { .. } | EventKind::Ended { .. });
    if is_outcome && !std::mem::replace(&mut run.has_replaced_outputs, true) {
        cell.clear_outputs(&mut app.jobs);
    }
    let run = cell.run.insert(run);
    match event {
        EventKind::Progressed(latest) => run.set_progress(Some(latest)),
        EventKind::SessionMoved(schema) => document.schema = schema,
        EventKind::Output { output, .. } => {
            run.set_progress(None);
            match &output {
                Output::Rows(_) => {}
                Output::Receipt(it) => {
                    app.catalog.note_writes([&it.table].into_iter(), &mut app.jobs)
                }
                Output::Notice(_) => app.catalog.note_writes(std::iter::empty(), &mut app.jobs),
            }
            cell.outputs.push(match output {
                Output::Rows(rows) => CellOutput::Rows(Grid::of_result(rows)),
                Output::Receipt(receipt) => CellOutput::Receipt(receipt),
                Output::Notice(notice) => CellOutput::Notice(notice),
            });
        }
        EventKind::Ended { ending, elapsed, at } => {
            let stops_others = ending != Ending::Succeeded && !document.queue.is_empty();
            let has_failed = matches!(ending, Ending::Failed(_));
            run.state = RunState::Ended { ending, elapsed, at };
            if stops_others {
                document.queue.clear();
                let outcome = if has_failed { "failed" } else { "was cancelled" };
                let words =
                    format!("Cell {} {outcome}, so the cells behind it did not run.", index + 1);
                if !is_busy_elsewhere {
                    document.select(index);
                    document.viewport.show_end();
                }
                app.notify(words);
            } else {
                start_next(document, &mut app.jobs, app.now);
            }
        }
        _ => {}
    }
    if matches!(app.notebook.focus, Focus::Result(_)) && app.notebook.focused_grid_mut().is_none() {
        app.notebook.focus = Focus::Cell;
    }
}

fn start_next(document: &mut Document, jobs: &mut Jobs, now: Instant) {
    while !document.cells.iter().any(|cell| cell.is_running())
        && let Some(id) = document.queue.pop_front()
    {
        let Some(cell) = document.cells.iter_mut().find(|cell| cell.id == id) else { continue };
        let source = cell.content.source.clone();
        jobs.submit(
            Purpose::RunCell(id),
            Job::RunCell {
                session: id.session,
                notebook: document.path.clone(),
                lakehouse: document.saved.lakehouse().map(str::to_owned),
                cell: Box::new(cell.content.clone()),
            },
        );
        let state = RunState::Running { since: now, progress: None };
        cell.run = Some(CellRun { source, state, has_replaced_outputs: false });
    }
}

impl CellRun {
    fn set_progress(&mut self, latest: Option<Progress>) {
        if let RunState::Running { progress, .. } = &mut self.state {
            *progress = latest;
        }
    }
}
