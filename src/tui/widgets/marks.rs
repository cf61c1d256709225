//! What drawing a frame tells besides its cells: where the cursor is, and what the mouse can reach.

use ratatui::layout::Position;

use super::canvas::Area;
use crate::tui::app::App;

/// Areas are in the frame's coordinates.
#[derive(Default)]
pub struct Marks {
    pub cursor: Option<Position>,
    /// In the order of drawing, so a pane comes before what is in it.
    pub targets: Vec<Target>,
    pub diagram: Option<Area>,
}

pub struct Target {
    pub area: Area,
    pub gesture: Gesture,
    pub act: Act,
}

pub type Act = Box<dyn Fn(&mut App, Pointer)>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Gesture {
    /// A click or the wheel, which give a pane the focus.
    Touch,
    Click,
    /// Starts in the area, and may go anywhere.
    Drag,
}

#[derive(Debug, Clone, Copy)]
pub struct Pointer {
    /// In the frame.
    pub x: i32,
    /// A right click, or one with a key held.
    pub is_alternate: bool,
    /// The second of two quick clicks in one place.
    pub is_double: bool,
}
