//! The Notebook screen: the open notebooks, and which part of the current one has the keys.

mod cell;
mod document;
pub mod files;
pub mod run;
pub mod save;
pub mod sidebar;
pub mod view;
mod viewport;

use std::path::{Path, PathBuf};

pub use self::cell::violated_tables;
pub use self::document::CellId;
use self::{document::Document, save::AfterSaving};
use super::explorer::Explorer;
use crate::{
    executor::SessionId,
    lake::{SchemaName, TableName},
    tui::{
        Screen,
        app::App,
        commands::Scope,
        overlays::{Prompt, Question},
        widgets::{editor::Editor, grid::Grid, scroll::Motion, status::Loadable},
    },
    workspace::{Cell, CellKind, Notebook},
};

const FOLDER: &str = "notebooks";

pub struct NotebookScreen {
    /// Every notebook that was opened stays open, with its edits and results.
    pub documents: Vec<Document>,
    pub focus: Focus,
    pub sidebar: Explorer,
    pub after_saving: Option<AfterSaving>,
    current: Option<SessionId>,
    /// The workspace's notebooks, open or not.
    listing: Loadable<Vec<PathBuf>>,
    /// The notebook that was last asked for, until it opens.
    opening: Loadable<()>,
    /// Where a new session starts.
    home: SchemaName,
    sessions_started: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Focus {
    Cell,
    Edit,
    /// Counted over the selected cell's results.
    Result(usize),
    Sidebar,
}

/// A notebook's path as lists show it: `gold/sales` for `notebooks/gold/sales.sql`.
pub fn short_name(path: &Path) -> String {
    let item = path.parent().filter(|it| it.extension().is_some_and(|it| it == "Notebook"));
    let path = item.unwrap_or(path);
    let name = path.strip_prefix(FOLDER).unwrap_or(path).to_string_lossy();
    name.strip_suffix(".sql").unwrap_or(&name).to_owned()
}

pub fn go(app: &mut App, motion: Motion) {
    match (app.notebook.focus, motion) {
        (Focus::Sidebar, _) => sidebar::go(app, motion),
        (Focus::Result(_), _) => _ = app.go_in_grid(motion),
        (_, Motion::Left) => sidebar::enter(app),
        (_, Motion::Right) if app.notebook.has_result() => app.notebook.focus = Focus::Result(0),
        _ => app.notebook.current_mut().into_iter().for_each(|document| document.go(motion)),
    }
}

pub fn delete_cell(app: &mut App) {
    if app.notebook.current_mut().is_some_and(|document| document.delete(&mut app.jobs)) {
        app.notify("Deleted the cell. u brings it back.");
    }
}

pub fn restore_cell(app: &mut App) {
    if !app.notebook.current_mut().is_some_and(Document::restore) {
        app.notify("No cell of this notebook has been deleted.");
    }
}

pub fn set_kind(app: &mut App, kind: CellKind) {
    if let Some(document) = app.notebook.current_mut() {
        document.set_kind(kind, &mut app.jobs);
    }
}

pub fn ask_for_title(app: &mut App) {
    let cell = app.notebook.current().and_then(Document::selected_cell);
    if let Some(title) = cell.map(|cell| cell.content.title.clone()) {
        Prompt::ask(app, Question::CellTitle, &title);
    }
}

/// Adds a cell that reads the table, and runs it.
pub fn query(app: &mut App, table: &TableName) {
    app.show(Screen::Notebook);
    app.notebook.add_cell(1);
    app.notebook.edit(|editor| editor.paste(&format!("SELECT * FROM {}", table.to_sql())));
    run::run_selected(app);
}

impl NotebookScreen {
    pub fn new(default_lakehouse: &str) -> Self {
        Self {
            documents: Vec::new(),
            focus: Focus::Cell,
            sidebar: Explorer::default(),
            after_saving: None,
            current: None,
            listing: Loadable::Loading,
            opening: Loadable::Loading,
            home: SchemaName::default_of(default_lakehouse),
            sessions_started: 0,
        }
    }

    pub fn current(&self) -> Option<&Document> {
        self.documents.iter().find(|document| Some(document.session) == self.current)
    }

    pub fn document_mut(&mut self, session: SessionId) -> Option<&mut Document> {
        self.documents.iter_mut().find(|document| document.session == session)
    }

    /// The workspace's notebooks and the open ones, in order of name.
    pub fn paths(&self) -> Vec<PathBuf> {
        let open = self.documents.iter().map(|document| &document.path);
        let mut paths: Vec<_> =
            self.listing.ready().into_iter().flatten().chain(open).cloned().collect();
        paths.sort();
        paths.dedup();
        paths
    }

    pub fn scopes(&self) -> Vec<Scope> {
        let narrowest = match self.focus {
            Focus::Cell => Scope::Cell,
            Focus::Edit => Scope::Edit,
            Focus::Result(_) => Scope::Result,
            Focus::Sidebar => Scope::Sidebar,
        };
        vec![narrowest, Scope::Notebook]
    }

    pub fn is_edited(&self) -> bool {
        self.current().is_some_and(Document::needs_saving)
    }

    /// Opens a notebook of one cell that has no file yet.
    pub fn add_untitled(&mut self, source: String) {
        let taken = self.paths();
        let name =
            |number| if number == 1 { "untitled".to_owned() } else { format!("untitled_{number}") };
        let mut paths = (1..).map(|number| Path::new(FOLDER).join(name(number) + ".sql"));
        let path = paths.find(|path| !taken.contains(path)).unwrap_or_default();
        if let Some(document) =
            self.add(path, Notebook::new(vec![Cell { source, ..Cell::default() }]))
        {
            document.has_file = false;
        }
    }

    /// Adds an empty cell `offset` places after the selected one, and starts editing it.
    pub fn add_cell(&mut self, offset: usize) {
        if self.current().is_none() {
            self.add_untitled(String::new());
        } else if let Some(document) = self.current_mut() {
            document.insert(document.selected + offset, Cell::default());
        }
        self.start_editing();
    }

    pub fn select_first_sql_cell(&mut self) {
        if let Some(document) = self.current_mut() {
            document.select(document.cells.iter().position(|cell| cell.is_runnable()).unwrap_or(0));
        }
    }

    pub fn move_cell(&mut self, offset: isize) {
        self.current_mut().into_iter().for_each(|document| document.shift(offset));
    }

    pub fn set_title(&mut self, title: &str) {
        if let Some(cell) = self.current_mut().and_then(Document::selected_cell_mut) {
            cell.content.title = title.to_owned();
        }
    }

    pub fn start_editing(&mut self) {
        if self.current().is_some_and(|document| document.cells.is_empty()) {
            return self.add_cell(0);
        }
        if let Some(cell) = self.current_mut().and_then(Document::selected_cell_mut) {
            cell.edit(|_| {});
            self.focus = Focus::Edit;
        }
    }

    /// From the first key on, arriving output no longer scrolls the notebook.
    pub fn edit(&mut self, change: impl FnOnce(&mut Editor)) {
        let Some(document) = self.current_mut() else { return };
        document.viewport.hold_still();
        if let Some(cell) = document.selected_cell_mut() {
            cell.edit(change);
        }
    }

    /// Outside edit mode the text gets a cell of its own, unless the selected one is empty.
    pub fn paste(&mut self, text: &str) {
        let cell = self.current().and_then(Document::selected_cell);
        match self.focus == Focus::Edit || cell.is_some_and(|cell| cell.content.source.is_empty()) {
            true => self.start_editing(),
            false => self.add_cell(1),
        }
        self.edit(|editor| editor.paste(text));
    }

    pub fn has_result(&self) -> bool {
        self.result_count() > 0
    }

    pub fn has_several_results(&self) -> bool {
        self.result_count() > 1
    }

    pub fn next_result(&mut self) {
        if let Focus::Result(index) = self.focus {
            self.focus = Focus::Result(if index + 1 < self.result_count() { index + 1 } else { 0 });
        }
    }

    pub fn focused_grid_mut(&mut self) -> Option<&mut Grid> {
        let Focus::Result(index) = self.focus else { return None };
        self.current_mut()?.selected_cell_mut()?.grids_mut().nth(index)
    }

    pub fn grids_mut(&mut self) -> impl Iterator<Item = &mut Grid> {
        let cells = self.documents.iter_mut().flat_map(|document| &mut document.cells);
        cells.flat_map(|cell| cell.grids_mut())
    }

    fn result_count(&self) -> usize {
        self.current().and_then(Document::selected_cell).map_or(0, |cell| cell.grids().count())
    }

    fn current_mut(&mut self) -> Option<&mut Document> {
        self.document_mut(self.current?)
    }

    fn add(&mut self, path: PathBuf, notebook: Notebook) -> Option<&mut Document> {
        self.sessions_started += 1;
        let session = SessionId(self.sessions_started);
        self.documents.push(Document::new(session, path, notebook, self.home.clone()));
        self.switch_to(session)
    }

    fn switch_to(&mut self, session: SessionId) -> Option<&mut Document> {
        (self.current, self.focus, self.opening) =
            (Some(session), Focus::Cell, Loadable::Ready(()));
        self.document_mut(session)
    }
}
