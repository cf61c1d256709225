//! Commands of the Flow screen.

use super::{Command, Group, SHOW_VIOLATIONS};
use crate::tui::{
    Screen,
    app::App,
    screens::flow::{Direction, browse, refresh},
};

pub(super) static FLOW: Group = Group {
    title: "Flow",
    mode: "flow",
    arrows: "↑↓←→",
    commands: &[
        Command::new(
            "Save the notebooks and run the flow",
            &["r", "ctrl+r", "f5"],
            refresh::everything,
        )
        .hint("run"),
        Command::new("Retry from the failure", &["t"], refresh::retry)
            .urgent_hint("retry", refresh::can_retry),
        Command::new("Run what is stale", &["s"], refresh::stale)
            .urgent_hint("run stale", refresh::has_stale),
        Command::new("Deliver the next day's files", &["n"], refresh::deliver)
            .when(|app| app.flow.can_deliver)
            .hint("next day"),
        Command::new("Open the cell, group, table or model", &["enter"], browse::open)
            .when(is_on_flow)
            .hint("open"),
        Command::new("Preview the node's rows", &["p"], browse::preview)
            .when(is_on_flow)
            .hint("preview"),
        SHOW_VIOLATIONS.when(is_on_flow),
        Command::new("Mark the node, or unmark it", &["space"], browse::toggle_mark)
            .when(is_on_flow)
            .hint("mark"),
        Command::new("Refresh the selection", &["u"], |app| refresh::selection(app, None))
            .when(is_on_flow)
            .hint("refresh"),
        Command::new("Refresh the selection and its ancestors", &["a"], |app| {
            refresh::selection(app, Some(Direction::Upstream))
        })
        .when(is_on_flow),
        Command::new("Refresh the selection and its descendants", &["d"], |app| {
            refresh::selection(app, Some(Direction::Downstream))
        })
        .when(is_on_flow),
        Command::new("Refresh the selection in full", &["U"], refresh::ask_for_full)
            .when(is_on_flow),
        Command::new("Find a node", &["/"], browse::search).hint("find"),
        Command::new("Group by stage, by notebook or not at all", &["b"], browse::next_grouping)
            .hint("group"),
        Command::new("Show only the selection's lineage, or all", &["f"], browse::toggle_isolation)
            .when(is_on_flow)
            .hint("lineage"),
        Command::new("Inspect the node", &["i"], browse::inspect).when(is_on_flow).hint("inspect"),
    ],
};

fn is_on_flow(app: &App) -> bool {
    app.screen == Screen::Flow
}
