//! Commands of every grid, and of its chart.

use super::{Command, Group, general::SCREENSHOT};
use crate::{
    executor::Refinement,
    tui::{
        app::App,
        overlays::{self, Prompt, Question, chart, plan},
        widgets::{chart::Axes, grid::Grid},
    },
};

pub(super) static GRID: Group = Group {
    title: "Any grid of rows",
    mode: "",
    arrows: "",
    commands: &[
        Command::new("Sort by the column: up, down or not", &["S"], |app| {
            app.refine(|grid| Some(grid.next_sort()));
        })
        .urgent_hint("sort", |_| true),
        Command::new("Filter the rows by a condition", &["f"], App::ask_for_filter)
            .urgent_hint("filter", |_| true),
        Command::new("Filter the rows to this value", &["="], |app| {
            app.refine(Grid::only_this_value);
        }),
        Command::new("Clear the filter and the sort", &["backspace"], |app| {
            app.refine(|_| Some(Refinement::default()));
        }),
        Command::new("Chart the rows", &["b"], chart::open).urgent_hint("chart", |_| true),
        Command::new("Search the rows", &["/"], |app| Prompt::ask(app, Question::RowSearch, ""))
            .hint("search"),
        Command::new("Go to the next match in the rows", &["n"], |app| app.find_match(1, false)),
        Command::new("Go to the previous match in the rows", &["N"], |app| app.find_match(0, true)),
        Command::new("Inspect the row", &["i"], |app| app.inspect(true)).hint("row"),
        Command::new("Freeze the columns up to here, or thaw", &["|"], |app| {
            app.grid_mut().into_iter().for_each(Grid::toggle_freeze);
        }),
        Command::new("Copy the value", &["y"], App::copy_value).hint("copy"),
        Command::new("Copy the row", &["Y"], App::copy_row),
        Command::new("Copy all the rows", &["A"], App::copy_result),
        Command::new("Show the query's plan and timings", &["T"], plan::open_on_result)
            .hint("plan"),
    ],
};

pub(super) static CHART: Group = Group {
    title: "In a chart",
    mode: "chart",
    arrows: "",
    commands: &[
        Command::new("Bar, line or scatter", &["b"], chart::next_kind).hint("next kind"),
        Command::new("Chart by the next column", &["x"], |app| {
            chart::change_axes(app, Axes::next_x);
        })
        .hint("by next column"),
        Command::new("Chart the next number, or count rows", &["y"], |app| {
            chart::change_axes(app, Axes::next_y);
        })
        .hint("next number"),
        SCREENSHOT,
        Command::new("Close", &["esc", "q", "ctrl+c"], overlays::dismiss).hint("close"),
    ],
};
