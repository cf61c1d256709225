//! A clipped window on the frame. Positions are signed and may lie outside it, so drawing code
//! needs no care for small terminals, and panning is only an offset.

use ratatui::{
    buffer::{Buffer, Cell, CellWidth},
    layout::Position,
    style::Style,
    text::{Line, Span},
};
use unicode_segmentation::UnicodeSegmentation;

use super::{
    marks::{Gesture, Marks, Pointer, Target},
    text, wires,
};
use crate::tui::{app::App, theme::Role};

pub struct Canvas<'a> {
    buffer: &'a mut Buffer,
    marks: &'a mut Marks,
    /// Both in the frame's coordinates.
    area: Area,
    clip: Area,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Area {
    pub x: i32,
    pub y: i32,
    pub width: i32,
    pub height: i32,
}

impl<'a> Canvas<'a> {
    pub fn new(buffer: &'a mut Buffer, marks: &'a mut Marks) -> Self {
        let area = Area::new(0, 0, buffer.area.width.into(), buffer.area.height.into());
        Self { buffer, marks, area, clip: area }
    }

    pub fn width(&self) -> i32 {
        self.area.width
    }

    pub fn height(&self) -> i32 {
        self.area.height
    }

    pub fn is_visible(&self) -> bool {
        self.clip.width > 0 && self.clip.height > 0
    }

    /// What shows of the canvas, in its own coordinates.
    pub fn in_view(&self) -> Area {
        Area { x: self.clip.x - self.area.x, y: self.clip.y - self.area.y, ..self.clip }
    }

    pub fn whole(&self) -> Area {
        Area::new(0, 0, self.area.width, self.area.height)
    }

    pub fn part(&mut self, area: Area) -> Canvas<'_> {
        let area = Area { x: self.area.x + area.x, y: self.area.y + area.y, ..area };
        Canvas { buffer: self.buffer, marks: self.marks, area, clip: self.clip.intersect(area) }
    }

    /// The canvas without `margin` columns at each side.
    pub fn padded(&mut self, margin: i32) -> Canvas<'_> {
        self.part(self.whole().inset(margin, 0))
    }

    /// The canvas from row `y` down.
    pub fn below(&mut self, y: i32) -> Canvas<'_> {
        self.part(Area::new(0, y, self.width(), self.height() - y))
    }

    /// Draws a rule down column `x`, and gives the panes on its left and right.
    pub fn split_columns(&mut self, x: i32) -> (Area, Area) {
        let height = self.height();
        for y in 0..height {
            self.put(x, y, "│", Role::Rule.style());
        }
        self.join_rule(x, -1, wires::DOWN);
        self.join_rule(x, height, wires::UP);
        (Area::new(0, 0, x, height), Area::new(x + 1, 0, self.width() - x - 1, height))
    }

    /// Draws a rule along row `y`, and gives the panes above and below it.
    pub fn split_rows(&mut self, y: i32) -> (Area, Area) {
        let width = self.width();
        for x in 0..width {
            self.put(x, y, "─", Role::Rule.style());
        }
        self.join_rule(-1, y, wires::RIGHT);
        self.join_rule(width, y, wires::LEFT);
        (Area::new(0, 0, width, y), Area::new(0, y + 1, width, self.height() - y - 1))
    }

    /// Draws a line across row `y`, cut with `…` where it is too long.
    pub fn line(&mut self, y: i32, line: &Line<'_>) {
        if !(self.clip.y..self.clip.bottom()).contains(&(self.area.y + y)) {
            return;
        }
        self.tint(Area::new(0, y, self.width(), 1), line.style);
        let mut x = 0;
        for span in &text::cut(line, self.width()).spans {
            x = self.span(x, y, span);
        }
    }

    pub fn lines<'l>(&mut self, y: i32, lines: impl IntoIterator<Item = &'l Line<'static>>) {
        for (y, line) in (y..self.height()).zip(lines) {
            self.line(y, line);
        }
    }

    /// Draws one line at the left and one at the right of row `y`.
    pub fn spread(
        &mut self,
        y: i32,
        left: impl Into<Line<'static>>,
        right: impl Into<Line<'static>>,
    ) {
        self.line(y, &text::spread(left.into(), right.into(), self.width()));
    }

    /// Returns the column after the text.
    pub fn span(&mut self, mut x: i32, y: i32, span: &Span<'_>) -> i32 {
        for grapheme in span.content.graphemes(true) {
            x += self.put(x, y, grapheme, span.style);
        }
        x
    }

    /// Draws one grapheme if all of it is visible, and returns its width.
    pub fn put(&mut self, x: i32, y: i32, grapheme: &str, style: Style) -> i32 {
        let width = if grapheme.contains(char::is_control) { 0 } else { grapheme.cell_width() };
        let width = i32::from(width);
        if width == 0 || !self.shows(x, y) || !self.shows(x + width - 1, y) {
            return width;
        }
        // Half of a wide character can't stay.
        if let Some(before) = self.cell(x - 1, y).filter(|cell| cell.symbol().cell_width() > 1) {
            before.set_symbol(" ");
        }
        for offset in 0..width {
            if let Some(cell) = self.cell(x + offset, y) {
                cell.modifier = Default::default();
                cell.set_symbol(if offset == 0 { grapheme } else { " " }).set_style(style);
            }
        }
        width
    }

    /// Changes the style of what is there.
    pub fn tint(&mut self, area: Area, style: Style) {
        if style != Style::new() {
            self.for_each(area, |canvas, x, y| {
                canvas.cell(x, y).map(|cell| cell.set_style(style));
            });
        }
    }

    pub fn clear(&mut self, background: Role) {
        let style = Style::new().bg(background.color());
        self.for_each(self.whole(), |canvas, x, y| {
            canvas.put(x, y, " ", style);
        });
    }

    /// Draws a box around the edge of the canvas.
    pub fn frame(&mut self, role: Role, is_heavy: bool) {
        let [across, down, top_left, top_right, bottom_left, bottom_right] = if is_heavy {
            ["━", "┃", "┏", "┓", "┗", "┛"]
        } else {
            ["─", "│", "╭", "╮", "╰", "╯"]
        };
        let (right, bottom) = (self.width() - 1, self.height() - 1);
        self.for_each(self.whole(), |canvas, x, y| {
            let symbol = match (x == 0, x == right, y == 0, y == bottom) {
                (true, _, true, _) => top_left,
                (_, true, true, _) => top_right,
                (true, _, _, true) => bottom_left,
                (_, true, _, true) => bottom_right,
                (true, ..) | (_, true, ..) => down,
                (.., true, _) | (.., true) => across,
                _ => return,
            };
            canvas.put(x, y, symbol, role.style());
        });
    }

    /// Shows the terminal's cursor there, or nowhere if that is out of view.
    pub fn place_cursor(&mut self, x: i32, y: i32) {
        self.marks.cursor = self.position(x, y).filter(|_| self.shows(x, y));
    }

    /// Where the terminal's cursor has been placed, in the canvas's own coordinates.
    pub fn cursor(&self) -> Option<(i32, i32)> {
        self.marks.cursor.map(|at| (i32::from(at.x) - self.area.x, i32::from(at.y) - self.area.y))
    }

    pub fn hide_cursor(&mut self) {
        self.marks.cursor = None;
    }

    /// Lets the mouse act on what shows of the canvas.
    pub fn target(&mut self, gesture: Gesture, act: impl Fn(&mut App, Pointer) + 'static) {
        if self.is_visible() {
            self.marks.targets.push(Target { area: self.clip, gesture, act: Box::new(act) });
        }
    }

    /// What has been drawn so far is behind an overlay, and out of the mouse's reach.
    pub fn cover(&mut self) {
        self.marks.targets.clear();
        self.hide_cursor();
    }

    /// Notes that a diagram fills the canvas, in view or not.
    pub fn mark_diagram(&mut self) {
        self.marks.diagram = Some(self.area);
    }

    fn for_each(&mut self, area: Area, mut visit: impl FnMut(&mut Self, i32, i32)) {
        let area = area.intersect(self.in_view());
        for y in area.y..area.bottom() {
            for x in area.x..area.right() {
                visit(self, x, y);
            }
        }
    }

    /// Makes a junction of a neighbouring pane's rule, which lies just outside the canvas.
    fn join_rule(&mut self, x: i32, y: i32, direction: u8) {
        if let Some(cell) = self.cell(x, y)
            && let Some(joined) = wires::join(cell.symbol(), direction)
        {
            cell.set_symbol(joined);
        }
    }

    fn shows(&self, x: i32, y: i32) -> bool {
        self.clip.contains(self.area.x + x, self.area.y + y)
    }

    fn cell(&mut self, x: i32, y: i32) -> Option<&mut Cell> {
        self.buffer.cell_mut(self.position(x, y)?)
    }

    fn position(&self, x: i32, y: i32) -> Option<Position> {
        Some(Position::new((self.area.x + x).try_into().ok()?, (self.area.y + y).try_into().ok()?))
    }
}

impl Area {
    pub fn new(x: i32, y: i32, width: i32, height: i32) -> Self {
        Self { x, y, width: width.max(0), height: height.max(0) }
    }

    pub fn right(self) -> i32 {
        self.x + self.width
    }

    pub fn bottom(self) -> i32 {
        self.y + self.height
    }

    pub fn contains(self, x: i32, y: i32) -> bool {
        (self.x..self.right()).contains(&x) && (self.y..self.bottom()).contains(&y)
    }

    pub fn inset(self, columns: i32, rows: i32) -> Self {
        Self::new(self.x + columns, self.y + rows, self.width - 2 * columns, self.height - 2 * rows)
    }

    fn intersect(self, other: Self) -> Self {
        let (x, y) = (self.x.max(other.x), self.y.max(other.y));
        Self::new(x, y, self.right().min(other.right()) - x, self.bottom().min(other.bottom()) - y)
    }
}
