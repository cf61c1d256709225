//! A notebook in brief: the outline to jump by, and the one line of a collapsed cell.

use pulldown_cmark::{Event, Parser, Tag, TagEnd};

use super::Answer;
use crate::{
    tui::{
        app::{Action, App},
        overlays::{Choice, Menu, Overlay},
    },
    workspace::{Cell, CellKind},
};

/// More than any screen shows of one line.
const MAX_CHARS: usize = 500;

/// Markdown headings, and under them the other cells.
pub fn open(app: &mut App) {
    let Some(document) = app.notebook.current() else { return };
    let (mut choices, mut depth) = (Vec::new(), 0);
    for (cell, number) in document.cells.iter().zip(1..) {
        let mut entries = headings(&cell.content);
        match entries.last() {
            Some((last, _)) => depth = last + 1,
            None if cell.content.kind == CellKind::Markdown && cell.content.title.is_empty() => {}
            None => entries.push((depth, summary(&cell.content))),
        }
        choices.extend(entries.into_iter().map(|(depth, words)| Choice {
            label: format!("{}{words}", "  ".repeat(depth)),
            note: format!("cell {number}"),
            action: Action::Notebook(Answer::GoTo(cell.id)),
        }));
    }
    app.overlays.push(Overlay::Menu(Menu::searchable("Outline", choices)));
}

/// Its title, else its first heading, else its first line.
pub(super) fn summary(cell: &Cell) -> String {
    if !cell.title.is_empty() {
        return cell.title.clone();
    }
    let first_line = || {
        let line = cell.source.lines().map(str::trim).find(|line| !line.is_empty());
        line.unwrap_or("An empty cell").chars().take(MAX_CHARS).collect()
    };
    headings(cell).into_iter().next().map_or_else(first_line, |(_, words)| words)
}

/// Each with its depth, from 0.
fn headings(cell: &Cell) -> Vec<(usize, String)> {
    let markdown = if cell.kind == CellKind::Markdown { cell.source.as_str() } else { "" };
    let (mut headings, mut open) = (Vec::new(), None);
    for event in Parser::new(markdown) {
        match event {
            Event::Start(Tag::Heading { level, .. }) => {
                open = Some((level as usize - 1, String::new()));
            }
            Event::Text(text) | Event::Code(text) => {
                open.iter_mut().for_each(|(_, words)| words.push_str(&text));
            }
            Event::End(TagEnd::Heading(_)) => headings.extend(open.take()),
            _ => {}
        }
    }
    headings
}
