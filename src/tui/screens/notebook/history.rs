//! Undo and redo of what is done to whole cells. Typing has its own history, in each cell.

use std::ops::Range;

use super::document::{Document, OpenCell};
use crate::{
    tui::app::{App, jobs::Jobs},
    workspace::{Cell, CellKind},
};

#[derive(Default)]
pub struct History {
    /// Each with the change that takes it back, the latest last.
    done: Vec<(&'static str, Change)>,
    undone: Vec<(&'static str, Change)>,
}

pub enum Change {
    /// `cells` take the place of `count` others.
    Splice {
        index: usize,
        count: usize,
        cells: Vec<OpenCell>,
    },
    Move {
        from: usize,
        to: usize,
    },
    Label {
        index: usize,
        label: Label,
    },
}

/// What a cell is, apart from its text.
#[derive(Debug, PartialEq, Eq)]
pub struct Label {
    pub kind: CellKind,
    pub title: String,
    pub is_parameters: bool,
    pub is_frozen: bool,
}

pub fn undo(app: &mut App) {
    let Some(document) = app.notebook.current_mut() else { return };
    let Some((name, change)) = document.history.done.pop() else {
        return app.notify("No change to the cells is left to undo. ^Z in a cell undoes typing.");
    };
    let inverse = document.stop_and_apply(change, &mut app.jobs);
    document.history.undone.push((name, inverse));
    app.notify(format!("Undid {name}. U redoes it."));
}

pub fn redo(app: &mut App) {
    let Some(document) = app.notebook.current_mut() else { return };
    let Some((name, change)) = document.history.undone.pop() else {
        return app.notify("There is nothing to redo.");
    };
    let inverse = document.stop_and_apply(change, &mut app.jobs);
    document.history.done.push((name, inverse));
    app.notify(format!("Redid {name}."));
}

impl Document {
    /// Makes a change that can be undone. `name` completes "Undid".
    pub fn perform(&mut self, name: &'static str, change: Change, jobs: &mut Jobs) {
        let inverse = self.stop_and_apply(change, jobs);
        self.history.record(name, inverse);
    }

    pub fn insert(&mut self, index: usize, content: Cell) {
        let (index, cells) = (index.min(self.cells.len()), vec![self.open_cell(content)]);
        let inverse = self.apply(Change::Splice { index, count: 0, cells });
        self.history.record("adding a cell", inverse);
    }

    fn stop_and_apply(&mut self, change: Change, jobs: &mut Jobs) -> Change {
        self.cells_losing_their_runs(&change).for_each(|index| self.forget_run(index, jobs));
        self.apply(change)
    }

    fn cells_losing_their_runs(&self, change: &Change) -> Range<usize> {
        match change {
            Change::Splice { index, count, .. } => *index..index + count,
            Change::Label { index, label }
                if self.cells.get(*index).is_some_and(|it| it.content.kind != label.kind) =>
            {
                *index..index + 1
            }
            Change::Label { .. } | Change::Move { .. } => 0..0,
        }
    }

    /// Gives the change that takes this one back.
    fn apply(&mut self, change: Change) -> Change {
        let length = self.cells.len();
        let (selected, inverse) = match change {
            Change::Splice { index, count, cells } => {
                let (replaced, count) =
                    (index.min(length)..(index + count).min(length), cells.len());
                let cells = self.cells.splice(replaced, cells).collect();
                (index, Change::Splice { index, count, cells })
            }
            Change::Move { from, to } => {
                if from.max(to) < length {
                    self.cells.swap(from, to);
                }
                (to, Change::Move { from: to, to: from })
            }
            Change::Label { index, mut label } => {
                if let Some(OpenCell { content, .. }) = self.cells.get_mut(index) {
                    std::mem::swap(&mut content.kind, &mut label.kind);
                    std::mem::swap(&mut content.title, &mut label.title);
                    std::mem::swap(&mut content.is_parameters, &mut label.is_parameters);
                    if content.is_frozen() != label.is_frozen {
                        content.set_frozen(label.is_frozen);
                        label.is_frozen ^= true;
                    }
                }
                (index, Change::Label { index, label })
            }
        };
        self.select(selected);
        inverse
    }
}

impl History {
    fn record(&mut self, name: &'static str, inverse: Change) {
        self.done.push((name, inverse));
        self.undone.clear();
    }
}

impl Label {
    pub fn of(cell: &Cell) -> Self {
        Self {
            kind: cell.kind,
            title: cell.title.clone(),
            is_parameters: cell.is_parameters,
            is_frozen: cell.is_frozen(),
        }
    }
}
