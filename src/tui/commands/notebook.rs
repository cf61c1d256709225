//! Commands of the Notebook screen. The keys are Jupyter's and Fabric's where a terminal has them.

use super::{Command, Group, SHOW_VIOLATIONS};
use crate::{
    tui::{
        screens::notebook::{self, Focus, run, save, sidebar},
        widgets::editor::Editor,
    },
    workspace::CellKind,
};

pub(super) static NOTEBOOK: Group = Group {
    title: "Notebook",
    mode: "notebook",
    arrows: "",
    commands: &[
        Command::new("Run the cell", &["ctrl+r", "f5", "ctrl+enter"], run::run_selected),
        Command::new(
            "Run the cell and go to the next",
            &["shift+enter", "alt+enter"],
            run::run_and_advance,
        ),
        Command::new("Run all cells", &["f6"], run::run_all),
        Command::new("Save the notebook under another name", &[], save::save_current_as),
    ],
};

pub(super) static CELL: Group = Group {
    title: "A cell in command mode",
    mode: "cell",
    arrows: "↑↓",
    commands: &[
        Command::new("Edit the cell", &["enter", "i"], |app| app.notebook.start_editing())
            .hint("edit"),
        Command::new("Run the cell", &["ctrl+r", "r"], run::run_selected).hint("run"),
        Command::new("Go into the cell's result", &["o"], |app| {
            app.notebook.focus = Focus::Result(0)
        })
        .when(|app| app.notebook.has_result())
        .hint("result"),
        SHOW_VIOLATIONS,
        Command::new("Add a cell above", &["a"], |app| app.notebook.add_cell(0)),
        Command::new("Add a cell below", &["b"], |app| app.notebook.add_cell(1)).hint("add"),
        Command::new("Run all cells", &["R"], run::run_all).hint("run all"),
        Command::new("Go to the sidebar", &["tab"], sidebar::enter).hint("sidebar"),
        Command::new("Delete the cell", &["d d", "x"], notebook::delete_cell).hint("delete"),
        Command::new("Bring back the deleted cell", &["u"], notebook::restore_cell),
        Command::new("Move the cell up", &["K", "shift+up"], |app| app.notebook.move_cell(-1)),
        Command::new("Move the cell down", &["J", "shift+down"], |app| app.notebook.move_cell(1)),
        Command::new("Change the cell's title", &["t"], notebook::ask_for_title),
        Command::new("Make it a Markdown cell", &["m"], |app| {
            notebook::set_kind(app, CellKind::Markdown)
        }),
        Command::new("Make it a SQL cell", &["y"], |app| notebook::set_kind(app, CellKind::Sql)),
    ],
};

pub(super) static EDIT: Group = Group {
    title: "A cell in edit mode",
    mode: "edit",
    arrows: "",
    commands: &[
        Command::new("Run the cell", &["ctrl+r"], run::run_selected).hint("run"),
        Command::new("Stop editing", &["esc"], |app| app.notebook.focus = Focus::Cell).hint("done"),
        Command::new("Undo typing", &["ctrl+z"], |app| app.notebook.edit(Editor::undo))
            .hint("undo"),
        Command::new("Redo typing", &["ctrl+y"], |app| app.notebook.edit(Editor::redo))
            .hint("redo"),
        Command::new("Select all", &["ctrl+a"], |app| app.notebook.edit(Editor::select_all)),
    ],
};

pub(super) static SIDEBAR: Group = Group {
    title: "The notebook's sidebar",
    mode: "sidebar",
    arrows: "↑↓",
    commands: &[
        Command::new("Open the notebook or table", &["enter"], sidebar::open).hint("open"),
        Command::new("Query the table in a new cell", &["s"], sidebar::query)
            .when(|app| app.notebook.sidebar.table().is_some())
            .hint("query"),
        Command::new("Go back to the cells", &["tab"], |app| app.notebook.focus = Focus::Cell)
            .hint("cells"),
    ],
};
