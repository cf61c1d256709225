//! What a cell wrote: showing it, and undoing it through RESTORE statements that the user has read.

use chrono::Utc;

use super::{
    Answer, CellId,
    document::{OpenCell, RunKind},
    run,
};
use crate::{
    executor::{Job, Written},
    tui::{
        app::{Action, App},
        overlays::{Choice, Menu, Overlay},
        screens::tables::history,
    },
};

/// For the selected cell, or if that wrote nothing, for the one that wrote last.
pub fn ask_to_undo(app: &mut App) {
    let Some(document) = app.notebook.current_mut() else { return };
    let writers = document.cells.iter().enumerate();
    let writers = writers.filter_map(|(index, cell)| Some((index, cell.id, cell.writes.clone()?)));
    let writer = writers.max_by_key(|(index, _, (at, _))| (*index == document.selected, *at));
    let Some((index, cell, (_, writes))) = writer else {
        return app.notify("No cell of this notebook has a write to undo.");
    };
    document.select(index);
    let describe = |written: &Written| match written.undoing_sql() {
        Some(sql) => format!("{sql};"),
        None => format!("The cell made {}, so it stays. DROP TABLE removes it.", written.table),
    };
    let statements = writes.iter().map(describe).collect::<Vec<_>>().join("\n");
    let title = format!("Undo what cell {} wrote?", index + 1);
    if writes.iter().all(|written| written.version_before.is_none()) {
        return app.report("Nothing to restore", &statements);
    }
    let message = format!(
        "{statements}\n\nThis adds a version, so nothing leaves the history. It is refused if a table has had another commit since."
    );
    let choices = vec![
        Choice::new("Undo the write", Action::Notebook(Answer::UndoWrites(cell, writes))),
        Choice::new("Keep it", Action::Nothing),
    ];
    app.overlays.push(Overlay::Menu(Menu::question(&title, &message, choices)));
}

pub fn can_undo_selected(app: &App) -> bool {
    let cell = app.notebook.current().and_then(|document| document.selected_cell());
    let writes = cell.and_then(|cell| cell.writes.as_ref());
    writes.is_some_and(|(_, writes)| writes.iter().any(|it| it.version_before.is_some()))
}

/// Of the last table that the selected cell changed.
pub fn show_diff(app: &mut App) {
    let cell = app.notebook.current().and_then(|document| document.selected_cell());
    let written = cell.and_then(|cell| cell.writes.as_ref()?.1.last());
    match written.and_then(|it| Some((app.catalog.find(&it.table)?.clone(), it.clone()))) {
        Some((table, it)) => {
            history::show_change(app, table, it.version_before, Some(it.version_after))
        }
        None => app.notify("This cell has changed no table of the workspace."),
    }
}

pub(super) fn undo(app: &mut App, cell: CellId, writes: Vec<Written>) {
    run::start_alone(app, cell, RunKind::Undo, Job::UndoWrites(writes));
}

impl OpenCell {
    /// A run's first write takes the place of the earlier run's. Commits in a row count as one.
    pub(super) fn note_write(&mut self, mut written: Written) {
        let Some(run) = &mut self.run else { return };
        if let Some(at) = run.writes.iter().position(|it| it.sql_name == written.sql_name) {
            let earlier = run.writes.remove(at);
            if written.version_before == Some(earlier.version_after) {
                written.version_before = earlier.version_before;
            }
        }
        run.writes.push(written);
        self.writes = Some((Utc::now(), run.writes.clone()));
    }

    /// `table` has been restored, and the kept receipt is no longer true.
    pub(super) fn note_undo(&mut self, table: &str) {
        self.writes.iter_mut().for_each(|(_, writes)| writes.retain(|it| it.table != table));
        self.writes.take_if(|(_, writes)| writes.is_empty());
        self.kept = None;
    }
}
