//! Which rows of a notebook are in view.
//!
//! The position is held as the screen row of the selected cell, and the others are laid out from
//! there. So output that arrives above never moves it, and only the cells in view cost anything.

use std::{cell::Cell, ops::Range};

use super::CellId;
use crate::tui::widgets::scroll::Motion;

#[derive(Debug, Default)]
pub struct Viewport {
    /// The cell that was selected in the last frame, and the screen row of its top.
    anchor: Cell<Option<(CellId, i32)>>,
    /// How far a cell that is taller than the screen is scrolled.
    inner: Cell<i32>,
    /// Whether the selected cell's last rows are kept in view as its output grows.
    follows_end: bool,
    max_inner: Cell<i32>,
    height: Cell<i32>,
}

/// The cells as the viewport needs to know them.
pub struct Extent<'a> {
    pub ids: Vec<CellId>,
    pub selected: usize,
    pub height_of: &'a dyn Fn(usize) -> i32,
    /// Rows of the selected cell that must be in view, or `None` for as much of it as fits.
    pub wanted: Option<Range<i32>>,
    /// Whether the selected cell must stay where it is, even if that leaves a gap above.
    pub is_pinned: bool,
}

impl Viewport {
    pub fn show_start(&mut self) {
        self.inner.set(0);
        self.hold_still();
    }

    pub fn show_end(&mut self) {
        self.follows_end = true;
    }

    pub fn hold_still(&mut self) {
        self.follows_end = false;
    }

    /// Returns whether there was more of the cell in that direction.
    pub fn scroll_within_cell(&mut self, motion: Motion) -> bool {
        let [inner, max, page] =
            [&self.inner, &self.max_inner, &self.height].map(|it| it.get().max(0) as usize);
        let moved = motion.apply(inner.min(max), max + 1, page.saturating_sub(2));
        self.inner.set(moved as i32);
        self.hold_still();
        moved != inner.min(max)
    }

    /// The screen row of the selected cell's top, in a pane of `height`.
    pub fn place(&self, extent: &Extent<'_>, height: i32) -> i32 {
        let Extent { selected, height_of, .. } = *extent;
        // Adds up heights, but no further than puts a cell well out of view.
        let distance = |cells: &mut dyn Iterator<Item = usize>| {
            let mut total = 0;
            while let Some(index) = cells.next().filter(|_| total < 4 * height) {
                total += height_of(index);
            }
            total
        };
        let (anchor, anchor_top) = self.anchor.get().unzip();
        let anchor = extent.ids.iter().position(|id| Some(*id) == anchor);
        let mut top = match (anchor, anchor_top) {
            (Some(anchor), Some(top)) if anchor <= selected => {
                top.max(-height_of(anchor)) + distance(&mut (anchor..selected))
            }
            (Some(anchor), Some(top)) => top - distance(&mut (selected..anchor).rev()),
            (None, Some(top)) => top,
            (_, None) => height / 3,
        };

        let own = height_of(selected);
        if !extent.is_pinned {
            let (above, below) =
                (distance(&mut (0..selected).rev()), distance(&mut (selected..extent.ids.len())));
            top = top.max(height - below).min(above);
        }
        let max_inner = (own - height).max(0);
        if self.follows_end {
            top = top.min(height - own);
            self.inner.set(max_inner);
        }
        top = match &extent.wanted {
            Some(rows) => top.min(height - rows.end).max(-rows.start),
            None if max_inner > 0 => -self.inner.get().min(max_inner),
            None => top.clamp(0, height - own),
        };
        self.inner.set((-top).max(0));
        self.anchor.set(extent.ids.get(selected).map(|id| (*id, top)));
        self.max_inner.set(max_inner);
        self.height.set(height);
        top
    }
}
