//! The mouse on the graph: a click selects, and the wheel or a drag pans.

use std::cell::RefCell;

use crossterm::event::{KeyModifiers, MouseButton, MouseEvent, MouseEventKind};

use super::browse;
use crate::tui::{
    app::App,
    widgets::canvas::{Area, Canvas},
};

/// Columns and rows for one notch of the wheel.
const WHEEL_STEP: (i32, i32) = (8, 3);

#[derive(Debug, Default)]
pub struct Pointer {
    /// Where the last frame showed each node.
    targets: RefCell<Vec<(Area, usize)>>,
    /// Where the button last was while held.
    held_at: Option<(i32, i32)>,
}

pub fn handle(app: &mut App, event: MouseEvent) {
    let screen = &mut app.flow;
    let (x, y) = (i32::from(event.column), i32::from(event.row));
    let is_sideways = event.modifiers.contains(KeyModifiers::SHIFT);
    let (across, down) = WHEEL_STEP;
    match event.kind {
        MouseEventKind::Down(button) => {
            screen.pointer.held_at = Some((x, y));
            let Some(node) = screen.pointer.node_at(x, y) else { return };
            // The graph must not move from under the pointer.
            screen.pan.shift(0, 0);
            screen.selected = Some(node).filter(|it| *it < screen.shown.len()).or(screen.selected);
            if button == MouseButton::Right || !event.modifiers.is_empty() {
                browse::toggle_mark(app);
            }
        }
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

impl Pointer {
    pub fn start_frame(&self) {
        self.targets.borrow_mut().clear();
    }

    /// Makes what shows of the canvas select a node.
    pub fn add_target(&self, canvas: &Canvas<'_>, node: usize) {
        self.targets.borrow_mut().push((canvas.on_screen(), node));
    }

    fn node_at(&self, x: i32, y: i32) -> Option<usize> {
        self.targets.borrow().iter().find(|(area, _)| area.contains(x, y)).map(|(_, node)| *node)
    }
}
