//! Listing, opening and making notebooks.

use std::path::PathBuf;

use super::{Focus, save};
use crate::{
    executor::{Ending, EventKind, Job, SessionId},
    tui::{
        Screen,
        app::{App, jobs::Purpose},
        widgets::status::Loadable,
    },
};

/// Shows a notebook, at one of its cells if one is given.
pub fn open(app: &mut App, path: PathBuf, cell: Option<usize>) {
    app.show(Screen::Notebook);
    app.jobs.abandon(is_opening);
    app.notebook.focus = Focus::Cell;
    match app.notebook.documents.iter().find(|document| document.path == path) {
        Some(document) => {
            if let Some((document, cell)) = app.notebook.switch_to(document.session).zip(cell) {
                document.select(cell);
            }
        }
        None => {
            app.notebook.opening = Loadable::Loading;
            app.jobs.submit(Purpose::OpenNotebook { cell }, Job::OpenNotebook(path));
        }
    }
}

pub fn create(app: &mut App) {
    app.show(Screen::Notebook);
    app.jobs.abandon(is_opening);
    app.notebook.add_untitled(String::new());
    app.notebook.start_editing();
}

/// Drops the open notebook with its edits, and reads its file again.
pub fn reload(app: &mut App, session: SessionId) {
    let documents = &mut app.notebook.documents;
    let Some(index) = documents.iter().position(|it| it.session == session) else { return };
    let mut document = documents.remove(index);
    (0..document.cells.len()).for_each(|index| document.forget_run(index, &mut app.jobs));
    open(app, document.path, Some(document.selected));
    save::proceed(app);
}

pub fn receive(app: &mut App, purpose: Purpose, event: EventKind) {
    match (event, purpose) {
        (EventKind::NotebooksListed { paths, can_deliver }, _) => {
            app.flow.can_deliver = can_deliver;
            let first = paths.first().cloned();
            app.notebook.listing = Loadable::Ready(paths);
            if matches!(app.notebook.opening, Loadable::Loading) && app.jobs.count(is_opening) == 0
            {
                match first {
                    Some(path) => app
                        .jobs
                        .submit(Purpose::OpenNotebook { cell: None }, Job::OpenNotebook(path)),
                    None => app.notebook.add_untitled(String::new()),
                }
            }
        }
        (EventKind::NotebookOpened { path, notebook }, Purpose::OpenNotebook { cell }) => {
            if let Some((document, cell)) = app.notebook.add(path, notebook).zip(cell) {
                document.select(cell);
            }
        }
        (EventKind::Ended { ending: Ending::Failed(failure), .. }, _) => {
            match app.notebook.current().is_some() {
                true => {
                    app.notebook.opening = Loadable::Ready(());
                    app.report("Can't read the notebook", &failure.message);
                }
                false => app.notebook.opening = Loadable::Failed(failure.message),
            }
        }
        _ => {}
    }
}

fn is_opening(purpose: Purpose) -> bool {
    matches!(purpose, Purpose::OpenNotebook { .. })
}
