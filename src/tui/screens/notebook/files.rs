//! Listing, opening and making notebooks.

use std::path::{Path, PathBuf};

use super::{Focus, save, tabs};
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
    if !show_open(app, &path, cell) {
        app.notebook.opening = Loadable::Loading;
        app.jobs.submit(Purpose::OpenNotebook { cell }, Job::OpenNotebook(path));
    }
}

/// Opens the workspace's first notebook or an empty one, unless another was asked for or recovered.
pub(super) fn open_first(app: &mut App) {
    let is_awaited = |purpose| is_opening(purpose) || purpose == Purpose::RecoverDrafts;
    if !matches!(app.notebook.opening, Loadable::Loading) || app.jobs.count(is_awaited) > 0 {
        return;
    }
    match app.notebook.listing.ready().map(|paths| paths.first().cloned()) {
        Some(Some(path)) => {
            app.jobs.submit(Purpose::OpenNotebook { cell: None }, Job::OpenNotebook(path))
        }
        Some(None) => app.notebook.add_untitled(String::new()),
        None => {}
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
    let Some((_, document)) = tabs::take(app, session) else { return };
    open(app, document.path, Some(document.selected));
    save::proceed(app);
}

pub fn receive(app: &mut App, purpose: Purpose, event: EventKind) {
    match (event, purpose) {
        (EventKind::NotebooksListed { paths, can_deliver }, _) => {
            app.flow.can_deliver = can_deliver;
            app.notebook.listing = Loadable::Ready(paths);
            open_first(app);
        }
        // Its draft came back meanwhile.
        (EventKind::NotebookOpened { path, .. }, Purpose::OpenNotebook { cell })
            if app.notebook.documents.iter().any(|it| it.path == path) =>
        {
            show_open(app, &path, cell);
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

/// Returns whether the notebook is open.
fn show_open(app: &mut App, path: &Path, cell: Option<usize>) -> bool {
    let open = app.notebook.documents.iter().find(|it| it.path == path).map(|it| it.session);
    let Some(document) = open.and_then(|session| app.notebook.switch_to(session)) else {
        return false;
    };
    cell.into_iter().for_each(|cell| document.select(cell));
    true
}

fn is_opening(purpose: Purpose) -> bool {
    matches!(purpose, Purpose::OpenNotebook { .. })
}
