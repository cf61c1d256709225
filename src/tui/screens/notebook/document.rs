//! One open notebook: its cells with their editors and results, and what was last saved.

use std::{
    cell::RefCell,
    collections::VecDeque,
    path::PathBuf,
    time::{Duration, Instant},
};

use chrono::{DateTime, Utc};

use super::{history::History, kept::Keeping, save::Saving, viewport::Viewport};
use crate::{
    executor::{Ending, KeptOutput, KeptRun, SessionId, Written},
    lake::{Progress, Receipt, SchemaName},
    tui::{
        app::jobs::{Jobs, Purpose},
        widgets::{editor::Editor, grid::Grid, highlight::Highlighter, scroll::Motion},
    },
    workspace::{Cell, Notebook},
};

/// How many cells a page key moves by.
const PAGE_CELLS: usize = 4;

pub struct Document {
    pub session: SessionId,
    /// Only a suggestion until the notebook has a file.
    pub path: PathBuf,
    pub has_file: bool,
    pub saved: Notebook,
    pub saving: Option<Saving>,
    pub cells: Vec<OpenCell>,
    pub selected: usize,
    /// Cells that wait for the running one to succeed.
    pub queue: VecDeque<CellId>,
    /// Where the session looks for short names.
    pub schema: SchemaName,
    pub viewport: Viewport,
    pub history: History,
    pub kept: Keeping,
    cells_made: u64,
}

/// Follows a cell when it moves.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct CellId {
    pub session: SessionId,
    number: u64,
}

pub struct OpenCell {
    pub id: CellId,
    pub content: Cell,
    /// Made at the first edit. It holds the cursor and the undo history from then on.
    pub editor: Option<Editor>,
    pub highlighter: RefCell<Highlighter>,
    pub run: Option<CellRun>,
    pub outputs: Vec<CellOutput>,
    /// Its last whole run, for the next time that the notebook is opened.
    pub kept: Option<KeptRun>,
    /// When it last wrote, and what.
    pub writes: Option<(DateTime<Utc>, Vec<Written>)>,
    pub is_collapsed: bool,
}

pub struct CellRun {
    pub kind: RunKind,
    /// The text that was run, which an error's span refers to.
    pub source: String,
    pub state: RunState,
    /// The earlier run's outputs stay until this one has any, so that a quick run doesn't flicker.
    pub has_replaced_outputs: bool,
    /// Gathered for the cell's `kept`.
    pub outputs_to_keep: Vec<KeptOutput>,
    pub writes: Vec<Written>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RunKind {
    Whole,
    Selection,
    Preview,
    /// Of the cell's writes.
    Undo,
    /// It ran before the notebook was opened.
    Kept,
}

pub enum RunState {
    Running { since: Instant, progress: Option<Progress> },
    Ended { ending: Ending, elapsed: Duration, at: DateTime<Utc> },
}

pub enum CellOutput {
    Rows(Grid),
    Receipt(Receipt),
    Notice(String),
}

impl Document {
    pub fn new(session: SessionId, path: PathBuf, saved: Notebook, schema: SchemaName) -> Self {
        let contents = saved.cells.clone();
        let mut document = Self {
            session,
            path,
            has_file: true,
            saved,
            saving: None,
            cells: Vec::new(),
            selected: 0,
            queue: VecDeque::new(),
            schema,
            viewport: Viewport::default(),
            history: History::default(),
            kept: Keeping::default(),
            cells_made: 0,
        };
        document.cells = contents.into_iter().map(|content| document.open_cell(content)).collect();
        document
    }

    pub fn name(&self) -> String {
        let folder = self
            .path
            .parent()
            .filter(|folder| folder.extension().is_some_and(|it| it == "Notebook"));
        folder.unwrap_or(&self.path).file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub fn needs_saving(&self) -> bool {
        !self.cells.iter().map(|cell| &cell.content).eq(&self.saved.cells)
    }

    pub fn selected_cell(&self) -> Option<&OpenCell> {
        self.cells.get(self.selected)
    }

    pub fn selected_cell_mut(&mut self) -> Option<&mut OpenCell> {
        self.cells.get_mut(self.selected)
    }

    pub fn position(&self, id: CellId) -> Option<usize> {
        self.cells.iter().position(|cell| cell.id == id)
    }

    pub fn select(&mut self, index: usize) {
        self.selected = index.min(self.cells.len().saturating_sub(1));
        self.viewport.show_start();
    }

    /// Page keys first scroll through a cell that is taller than the screen, as arrows do at the ends.
    pub fn go(&mut self, motion: Motion) {
        let target = motion.apply(self.selected, self.cells.len(), PAGE_CELLS);
        let is_paging = matches!(motion, Motion::PageUp | Motion::PageDown);
        let stays = target == self.selected;
        let has_scrolled = (is_paging || stays) && self.viewport.scroll_within_cell(motion);
        if !has_scrolled && !stays {
            self.select(target);
        }
    }

    /// A cell that has no place among the others yet.
    pub fn open_cell(&mut self, content: Cell) -> OpenCell {
        self.cells_made += 1;
        OpenCell {
            id: CellId { session: self.session, number: self.cells_made },
            content,
            editor: None,
            highlighter: RefCell::default(),
            run: None,
            outputs: Vec::new(),
            kept: None,
            writes: None,
            is_collapsed: false,
        }
    }

    /// Stops the cell if it is running, and frees its results.
    pub fn forget_run(&mut self, index: usize, jobs: &mut Jobs) {
        let Some(cell) = self.cells.get_mut(index) else { return };
        if cell.is_running() {
            jobs.abandon(|purpose| purpose == Purpose::RunCell(cell.id));
            self.queue.clear();
        }
        self.queue.retain(|id| *id != cell.id);
        self.kept.has_news |= cell.kept.take().is_some();
        cell.run = None;
        cell.clear_outputs(jobs);
    }
}

impl OpenCell {
    pub fn edit(&mut self, change: impl FnOnce(&mut Editor)) {
        let editor = self.editor.get_or_insert_with(|| Editor::new(&self.content.source));
        change(editor);
        self.content.source = editor.text();
    }

    pub fn last_ran_as(&self, kind: RunKind) -> bool {
        self.run.as_ref().is_some_and(|run| run.kind == kind)
    }

    pub fn is_runnable(&self) -> bool {
        self.content.has_code()
    }

    pub fn is_running(&self) -> bool {
        matches!(self.run, Some(CellRun { state: RunState::Running { .. }, .. }))
    }

    pub fn clear_outputs(&mut self, jobs: &mut Jobs) {
        self.grids().for_each(|grid| jobs.discard(grid));
        self.outputs.clear();
    }

    pub fn grids(&self) -> impl Iterator<Item = &Grid> {
        self.outputs
            .iter()
            .filter_map(|it| if let CellOutput::Rows(grid) = it { Some(grid) } else { None })
    }

    pub fn grids_mut(&mut self) -> impl Iterator<Item = &mut Grid> {
        self.outputs
            .iter_mut()
            .filter_map(|it| if let CellOutput::Rows(grid) = it { Some(grid) } else { None })
    }

    /// The tables that its outputs wrote or read.
    pub fn tables(&self) -> impl Iterator<Item = &str> {
        self.outputs.iter().flat_map(|output| match output {
            CellOutput::Rows(grid) => grid.tables_read().collect(),
            CellOutput::Receipt(receipt) => vec![receipt.table.as_str()],
            CellOutput::Notice(_) => Vec::new(),
        })
    }
}
