//! Moving through lists, text and diagrams. How much fits is known only while drawing, so each of
//! these remembers it from the last frame.

use std::{cell::Cell, ops::Range};

use super::canvas::{Area, Canvas};
use crate::tui::theme::Role;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Motion {
    Up,
    Down,
    Left,
    Right,
    PageUp,
    PageDown,
    First,
    Last,
}

/// A window on rows.
#[derive(Debug, Default)]
pub struct Scroll {
    top: Cell<usize>,
    height: Cell<usize>,
}

/// A window on a diagram.
#[derive(Debug, Default)]
pub struct Pan {
    offset: Cell<(i32, i32)>,
    /// The user moved it, so it stays there even if the focus is out of view.
    is_held: bool,
}

impl Motion {
    /// Where the motion leads from `index` in a list of `length` rows.
    pub fn apply(self, index: usize, length: usize, page: usize) -> usize {
        let target = match self {
            Self::Up => index.saturating_sub(1),
            Self::Down => index.saturating_add(1),
            Self::PageUp => index.saturating_sub(page.max(1)),
            Self::PageDown => index.saturating_add(page.max(1)),
            Self::First => 0,
            Self::Last => length,
            Self::Left | Self::Right => index,
        };
        target.min(length.saturating_sub(1))
    }

    /// Where the motion leads from `index` among nodes that stand at (column, row).
    pub fn among(self, places: &[(i32, i32)], index: usize) -> Option<usize> {
        let &(column, row) = places.get(index)?;
        let distances = places.iter().enumerate().filter_map(|(other, &(x, y))| {
            let (across, down) = (x - column, y - row);
            let distance = match self {
                Self::Left if across < 0 => (-across, down.abs()),
                Self::Right if across > 0 => (across, down.abs()),
                Self::Up if across == 0 && down < 0 => (0, -down),
                Self::Down if across == 0 && down > 0 => (0, down),
                Self::PageUp if across == 0 => (0, y),
                Self::PageDown if across == 0 => (0, -y),
                Self::First => (x, y),
                Self::Last => (-x, -y),
                _ => return None,
            };
            Some((distance, other))
        });
        distances.min().map(|(_, other)| other)
    }
}

impl Scroll {
    /// Where the motion takes a selection that this window follows.
    pub fn step(&self, motion: Motion, index: usize, length: usize) -> usize {
        motion.apply(index, length, self.height.get())
    }

    /// Moves a window that follows no selection.
    pub fn shift(&mut self, motion: Motion) {
        self.top.set(self.step(motion, self.top.get(), usize::MAX));
    }

    pub fn height(&self) -> usize {
        self.height.get()
    }

    pub fn window(&self, length: usize, height: i32) -> Range<usize> {
        let height = height.max(0) as usize;
        let top = self.top.get().min(length.saturating_sub(height));
        self.top.set(top);
        self.height.set(height);
        top..length.min(top + height)
    }

    /// The window, moved as little as brings row `index` into it.
    pub fn follow(&self, index: usize, length: usize, height: i32) -> Range<usize> {
        let lowest_top = (index + 1).saturating_sub(height.max(1) as usize);
        self.top.set(self.top.get().clamp(lowest_top, index));
        self.window(length, height)
    }
}

impl Pan {
    pub fn shift(&mut self, across: i32, down: i32) {
        let (x, y) = self.offset.get();
        self.offset.set((x + across, y + down));
        self.is_held = true;
    }

    pub fn follow_again(&mut self) {
        self.is_held = false;
    }

    /// Draws a diagram of `size`: in the middle if it fits, else moved to keep `focus` in view, with
    /// an arrow at each edge that hides some of it.
    pub fn draw(
        &self,
        canvas: &mut Canvas<'_>,
        size: (i32, i32),
        focus: Option<Area>,
        draw: impl FnOnce(&mut Canvas<'_>),
    ) {
        let (width, height) = (canvas.width(), canvas.height());
        let (x, y) = self.offset.get();
        let focus = focus.filter(|_| !self.is_held).map(|area| area.inset(-4, -2));
        let x = reveal(x, size.0, width, focus.map(|area| area.x..area.right()));
        let y = reveal(y, size.1, height, focus.map(|area| area.y..area.bottom()));
        self.offset.set((x, y));
        let mut diagram = canvas.part(Area::new(-x, -y, size.0, size.1));
        diagram.mark_diagram();
        draw(&mut diagram);
        let edges = [
            (x > 0, 0, height / 2, "←"),
            (x + width < size.0, width - 1, height / 2, "→"),
            (y > 0, width - 1, 0, "↑"),
            (y + height < size.1, width - 1, height - 1, "↓"),
        ];
        for (_, x, y, arrow) in edges.into_iter().filter(|(hides, ..)| *hides) {
            canvas.put(x, y, arrow, Role::Accent.style());
        }
    }
}

fn reveal(offset: i32, size: i32, room: i32, focus: Option<Range<i32>>) -> i32 {
    if size <= room {
        return (size - room) / 2;
    }
    focus
        .map_or(offset, |focus| offset.max(focus.end - room).min(focus.start))
        .clamp(0, size - room)
}
