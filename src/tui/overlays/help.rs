//! The help: every key, starting with those that work here.

use ratatui::text::Line;

use super::{Overlay, Pager};
use crate::tui::{
    app::App,
    commands::{Command, Keymap, Scope, keys},
    theme::Role,
    widgets::text,
};

const KEYS_WIDTH: i32 = 24;
const COLUMN_WIDTH: i32 = 68;

pub fn open(app: &mut App) {
    let here = app.scopes();
    let others = Scope::ALL.into_iter().filter(|scope| !here.contains(scope));
    let section = |scope: Scope| {
        let group = scope.group();
        let rows = group.commands.iter().map(|it| row(it, &app.preferences.keymap));
        [text::heading(group.title).into()].into_iter().chain(rows).collect()
    };
    let sections: Vec<_> = here.iter().copied().chain(others).map(section).collect();
    let pager = Pager::new("Keys", 2 * COLUMN_WIDTH, move |width| layout(&sections, width));
    app.overlays.push(Overlay::Pager(pager));
}

/// In two columns where they fit, each section going to the shorter.
fn layout(sections: &[Vec<Line<'static>>], width: i32) -> Vec<Line<'static>> {
    let (mut left, mut right) = (Vec::new(), Vec::new());
    for section in sections {
        let goes_right = width >= 2 * COLUMN_WIDTH && right.len() < left.len();
        let column = if goes_right { &mut right } else { &mut left };
        column.extend((!column.is_empty()).then(Line::default));
        column.extend(section.iter().cloned());
    }
    left.resize(left.len().max(right.len()), Line::default());
    for (line, beside) in left.iter_mut().zip(right) {
        *line = text::prefixed(text::pad(line.clone(), COLUMN_WIDTH).spans, beside);
    }
    left
}

fn row(command: &Command, keymap: &Keymap) -> Line<'static> {
    let labels: Vec<_> = keymap.keys_of(command).into_iter().take(2).map(keys::label).collect();
    let keys = match labels.is_empty() {
        true => Role::Faint.span("palette"),
        false => Role::Accent.span(labels.join("  ")),
    };
    text::prefixed(text::pad(keys, KEYS_WIDTH).spans, Role::Text.span(command.title).into())
}
