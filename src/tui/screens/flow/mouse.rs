//! The mouse on the graph: a click selects, and the wheel or a drag pans.

use crossterm::event::{KeyModifiers, MouseEvent, MouseEventKind};

use super::browse;
use crate::tui::{app::App, widgets::marks};

/// Columns and rows for one notch of the wheel.
const WHEEL_STEP: (i32, i32) = (8, 3);

#[derive(Debug, Default)]
pub struct Pointer {
    /// Where the button last was while held.
    held_at: Option<(i32, i32)>,
}

pub fn click(app: &mut App, node: usize, pointer: marks::Pointer) {
    let screen = &mut app.flow;
    // The graph must not move from under the pointer.
    screen.pan.shift(0, 0);
    screen.selected = Some(node).filter(|it| *it < screen.shown.len()).or(screen.selected);
    if pointer.is_alternate {
        browse::toggle_mark(app);
    } else if pointer.is_double {
        browse::open(app);
    }
}

pub fn pan(app: &mut App, event: MouseEvent) {
    let screen = &mut app.flow;
    let (x, y) = (i32::from(event.column), i32::from(event.row));
    let is_sideways = event.modifiers.contains(KeyModifiers::SHIFT);
    let (across, down) = WHEEL_STEP;
    match event.kind {
        MouseEventKind::Down(_) => screen.pointer.held_at = Some((x, y)),
        MouseEventKind::Drag(_) => {
            if let Some((from_x, from_y)) = screen.pointer.held_at.replace((x, y)) {
                screen.pan.shift(from_x - x, from_y - y);
            }
        }
        MouseEventKind::Up(_) | MouseEventKind::Moved => screen.pointer.held_at = None,
        MouseEventKind::ScrollUp if !is_sideways => screen.pan.shift(0, -down),
        MouseEventKind::ScrollDown if !is_sideways => screen.pan.shift(0, down),
        MouseEventKind::ScrollUp | MouseEventKind::ScrollLeft => screen.pan.shift(-across, 0),
        MouseEventKind::ScrollDown | MouseEventKind::ScrollRight => screen.pan.shift(across, 0),
    }
}
