//! The open notebooks: their row of tabs, switching between them, and closing one.

use ratatui::{style::Stylize, text::Line};

use super::{
    Answer, NotebookScreen,
    document::Document,
    save::{self, AfterSaving},
    short_name,
};
use crate::{
    executor::SessionId,
    tui::{
        app::{Action, App},
        overlays::{Choice, Menu, Overlay},
        theme::Role,
        widgets::{
            canvas::{Area, Canvas},
            marks::Gesture,
            status, text,
        },
    },
};

const MAX_NAME_WIDTH: i32 = 28;

/// Goes round at the ends.
pub fn switch(screen: &mut NotebookScreen, offset: isize) {
    let Some(here) = screen.current.and_then(|session| place_of(screen, session)) else { return };
    let there = (here.cast_signed() + offset).rem_euclid(screen.documents.len().cast_signed());
    if let Some(session) = screen.documents.get(there.cast_unsigned()).map(|it| it.session) {
        screen.switch_to(session);
    }
}

/// Closes the notebook, after asking if that would lose edits or stop work.
pub fn ask_to_close(app: &mut App) {
    let Some(document) = app.notebook.current() else { return };
    let (session, name) = (document.session, document.name());
    let close_it = Action::Notebook(Answer::Close(session));
    let (message, choices) = if document.needs_saving() {
        let save = Choice::new("Save and close", Action::Notebook(Answer::SaveAndClose(session)));
        let discard = Choice::new("Close without saving", close_it);
        (format!("There are unsaved edits in {name}."), vec![save, discard])
    } else if is_running(document) {
        let cancel = Choice::new("Cancel the cell and close", close_it);
        (format!("A cell of {name} is running."), vec![cancel])
    } else {
        return close(app, session);
    };
    app.overlays.push(Overlay::Menu(Menu::question("Close the notebook?", &message, choices)));
}

pub(super) fn save_and_close(app: &mut App, session: SessionId) {
    save::save_all(app, AfterSaving::Close(session));
}

/// Its neighbour takes its place, or else an empty notebook.
pub(super) fn close(app: &mut App, session: SessionId) {
    // Outputs that were just saved with it are still to be kept.
    super::kept::keep(&mut app.notebook, &mut app.jobs);
    let Some((index, _)) = take(app, session) else { return };
    let screen = &mut app.notebook;
    match screen.documents.get(index).or(screen.documents.last()).map(|it| it.session) {
        _ if screen.current != Some(session) => {}
        Some(neighbour) => _ = screen.switch_to(neighbour),
        None => screen.add_untitled(String::new()),
    }
}

/// Takes a notebook off the screen, stops its cells and frees its results.
pub(super) fn take(app: &mut App, session: SessionId) -> Option<(usize, Document)> {
    let place = place_of(&app.notebook, session)?;
    let mut document = app.notebook.documents.remove(place);
    (0..document.cells.len()).for_each(|index| document.forget_run(index, &mut app.jobs));
    Some((place, document))
}

/// Tabs give way at the left until the current one fits.
pub(super) fn draw(app: &App, canvas: &mut Canvas<'_>) {
    let width = canvas.width();
    let screen = &app.notebook;
    let here = screen.current.and_then(|session| place_of(screen, session)).unwrap_or(0);
    let tabs: Vec<_> = screen.documents.iter().map(|document| tab(app, document)).collect();
    let mut used = 0;
    let fitting = tabs.iter().take(here + 1).rev().take_while(|tab| {
        used += text::width(tab) + 1;
        used + 3 <= width
    });
    let first = here + 1 - fitting.count().max(1);
    let mut x = canvas.span(0, 0, &Role::Faint.span(if first > 0 { "… " } else { "" }));
    for (tab, document) in tabs.iter().zip(&screen.documents).skip(first) {
        let (session, tab) = (document.session, text::cut(tab, (width - x).max(0)));
        let mut place = canvas.part(Area::new(x, 0, text::width(&tab), 1));
        place.line(0, &tab);
        place.target(Gesture::Click, move |app, _| _ = app.notebook.switch_to(session));
        x += text::width(&tab) + 1;
    }
}

fn tab(app: &App, document: &Document) -> Line<'static> {
    let is_current = app.notebook.current == Some(document.session);
    let name = text::abbreviate(&short_name(&document.path), MAX_NAME_WIDTH);
    let name = format!(" {name} ");
    let mut spans =
        vec![if is_current { Role::Text.span(name).bold() } else { Role::Muted.span(name) }];
    if is_running(document) && app.is_working() {
        spans.extend([status::spinner(app.busy_for()), text::blank(1)]);
    }
    spans.extend(document.needs_saving().then(|| Role::Warning.span("• ")));
    let background = if is_current { Role::Selection } else { Role::Surface };
    spans.into_iter().map(|span| span.bg(background.color())).collect()
}

fn is_running(document: &Document) -> bool {
    document.cells.iter().any(|cell| cell.is_running())
}

fn place_of(screen: &NotebookScreen, session: SessionId) -> Option<usize> {
    screen.documents.iter().position(|document| document.session == session)
}
