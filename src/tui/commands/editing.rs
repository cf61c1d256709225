//! Commands of what opens while a cell is typed in: the suggestions and the find bar.

use super::{Command, Group};
use crate::tui::screens::notebook::editing::{find, suggestions};

pub(super) static SUGGESTIONS: Group = Group {
    title: "While suggestions show",
    mode: "edit",
    arrows: "↑↓",
    commands: &[
        Command::new("Take the suggestion", &["tab"], suggestions::accept).hint("take"),
        Command::new("Take the suggestion that you moved to", &["enter"], suggestions::accept)
            .when(suggestions::is_chosen),
        Command::new("Next suggestion", &["down"], |app| suggestions::step(app, 1)),
        Command::new("Previous suggestion", &["up"], |app| suggestions::step(app, -1)),
        Command::new("Close the suggestions", &["esc"], suggestions::close).hint("close"),
    ],
};

pub(super) static FIND: Group = Group {
    title: "Finding and replacing",
    mode: "find",
    arrows: "",
    commands: &[
        Command::new("Next match", &["down", "ctrl+f"], find::next).hint("next"),
        Command::new("Previous match", &["up"], find::previous).hint("previous"),
        Command::new("Go on, and from the replacement replace first", &["enter"], |app| {
            if find::is_in_replacement(app) { find::replace(app) } else { find::next(app) }
        })
        .urgent_hint("replace", find::is_in_replacement),
        Command::new("Replace every match", &["ctrl+a"], find::replace_all)
            .when(find::is_in_replacement)
            .hint("replace all"),
        Command::new(
            "Go between the text and its replacement",
            &["tab", "shift+tab"],
            find::switch_field,
        )
        .hint("other field"),
        Command::new("Stop finding", &["esc"], find::close).hint("close"),
    ],
};
