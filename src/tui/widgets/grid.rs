//! A result of any size. It holds only the pages around its cursor, and says which it wants next.

use std::{cell::Cell, collections::BTreeMap, ops::RangeInclusive};

use ratatui::{
    style::Stylize,
    text::{Line, Span},
};

use super::{
    canvas::Canvas,
    scroll::{Motion, Scroll},
    text,
};
use crate::{
    executor::{Column, Page, ResultId, ResultSet},
    output,
    tui::theme::Role,
};

/// Names, types and a rule.
const HEADER_ROWS: i32 = 3;
const TEXT_WIDTH: i32 = 36;
/// Surrogate keys are often hashes, and their first digits tell them apart.
const HASH_WIDTH: i32 = 11;
/// No more of a value is measured or drawn. The inspector has all of it.
const MAX_CHARS: usize = 400;
const MAX_TYPE_WIDTH: i32 = 14;
/// Each cell has a space on both sides, and one more parts it from the next.
const SPACING: i32 = 3;
const NULL: &str = "null";

pub type Row = Vec<Option<String>>;

#[derive(Debug)]
pub struct Grid {
    /// `None` for rows that were all given at once.
    pub result: Option<ResultId>,
    /// Why no more rows will come.
    pub failure: Option<String>,
    read: Vec<(String, u64)>,
    columns: Vec<Measured>,
    pages: BTreeMap<usize, Vec<Row>>,
    rows_seen: usize,
    is_complete: bool,
    row: usize,
    column: usize,
    scroll: Scroll,
    first_column: Cell<usize>,
}

#[derive(Debug)]
struct Measured {
    column: Column,
    /// What its header and values need.
    width: i32,
    /// What it gets unless there is room to spare.
    limit: i32,
}

impl Grid {
    pub fn of_result(result: ResultSet) -> Self {
        let mut grid = Self::new(result.columns, &result.first_page.rows);
        (grid.result, grid.read) = (Some(result.id), result.read);
        grid.add_page(result.first_page);
        grid
    }

    /// Columns of text without types.
    pub fn of_text(names: &[&str], rows: &[Row]) -> Self {
        let column = |name: &&str| Column {
            name: (*name).to_owned(),
            type_name: String::new(),
            is_numeric: false,
            is_nullable: true,
        };
        let mut grid = Self::new(names.iter().map(column).collect(), rows);
        grid.pages = rows.chunks(Page::ROWS).map(<[Row]>::to_vec).enumerate().collect();
        (grid.rows_seen, grid.is_complete) = (rows.len(), true);
        grid
    }

    fn new(columns: Vec<Column>, sample: &[Row]) -> Self {
        let measured = columns.into_iter().enumerate().map(|(index, column)| {
            let type_width = text::width_of(&short_type(&column.type_name)).min(MAX_TYPE_WIDTH);
            let header = text::width_of(&column.name).max(type_width);
            let limit = match column.is_numeric {
                true => i32::MAX,
                false if holds_hashes(sample, index) => HASH_WIDTH.max(header),
                false => TEXT_WIDTH,
            };
            Measured { width: header.max(widest(sample, index, &column)), limit, column }
        });
        Self {
            result: None,
            failure: None,
            read: Vec::new(),
            columns: measured.collect(),
            pages: BTreeMap::new(),
            rows_seen: 0,
            is_complete: false,
            row: 0,
            column: 0,
            scroll: Scroll::default(),
            first_column: Cell::new(0),
        }
    }

    pub fn add_page(&mut self, page: Page) {
        // Widths hold steady, except that a number is never cut.
        for (index, Measured { column, width, .. }) in self.columns.iter_mut().enumerate() {
            if column.is_numeric {
                *width = widest(&page.rows, index, column).max(*width);
            }
        }
        let end = page.index * Page::ROWS + page.rows.len();
        self.rows_seen = page.total_rows.unwrap_or(end.max(self.rows_seen));
        self.is_complete |= page.total_rows.is_some();
        self.pages.insert(page.index, page.rows);
        let window = self.window();
        self.pages.retain(|index, _| index + 1 >= *window.start() && *index <= window.end() + 1);
    }

    /// The pages near the cursor that are not here.
    pub fn missing_pages(&self) -> Vec<usize> {
        let may_exist = |page: &usize| !self.is_complete || page * Page::ROWS < self.rows_seen;
        let is_missing = |page: &usize| self.failure.is_none() && !self.pages.contains_key(page);
        self.window().filter(may_exist).filter(is_missing).collect()
    }

    /// Returns whether the cursor moved.
    pub fn go(&mut self, motion: Motion) -> bool {
        let before = (self.row, self.column);
        match motion {
            Motion::Left => self.column = self.column.saturating_sub(1),
            Motion::Right => self.column = Motion::Down.apply(self.column, self.columns.len(), 1),
            _ => self.row = self.scroll.step(motion, self.row, self.rows_seen),
        }
        before != (self.row, self.column)
    }

    pub fn is_empty(&self) -> bool {
        self.rows_seen == 0
    }

    pub fn tables_read(&self) -> impl Iterator<Item = &str> {
        self.read.iter().map(|(table, _)| table.as_str())
    }

    /// The column and the value under the cursor.
    pub fn current(&self) -> Option<(&Column, Option<&str>)> {
        let value = self.row_at(self.row)?.get(self.column)?;
        Some((&self.columns.get(self.column)?.column, value.as_deref()))
    }

    /// The values of the cursor's row that are not NULL, with their columns.
    pub fn current_row(&self) -> impl Iterator<Item = (&Column, &str)> {
        let values = self.columns.iter().zip(self.row_at(self.row).into_iter().flatten());
        values.filter_map(|(it, value)| Some((&it.column, value.as_deref()?)))
    }

    /// The header and at most `height` rows. Two columns at each side are margin.
    pub fn lines(&self, width: i32, height: i32, has_focus: bool) -> Vec<Line<'static>> {
        let shown = self.shown_columns(width - 4);
        let header = |describe: &dyn Fn(&Column) -> Span<'static>| {
            let cells =
                shown.iter().flat_map(|&(_, it, width)| aligned(describe(it), it, width).spans);
            text::prefixed([text::blank(1)], cells.collect())
        };
        let mut lines = vec![header(&|column| Role::Text.span(&column.name).bold())];
        if self.columns.iter().any(|it| !it.column.type_name.is_empty()) {
            lines.push(header(&|column| Role::Faint.span(short_type(&column.type_name))));
        }
        let rule = shown.iter().map(|(.., width)| width + SPACING).sum::<i32>() - SPACING;
        let hides_left = shown.first().is_some_and(|(index, ..)| *index > 0);
        let hides_right = shown.last().is_some_and(|(index, ..)| index + 1 < self.columns.len());
        lines.push(Line::from(vec![
            Role::Muted.span(if hides_left { "← " } else { "  " }),
            text::repeat("─", if hides_right { width - 6 } else { rule }, Role::Rule),
            Role::Muted.span(if hides_right { " →" } else { "" }),
        ]));
        for index in self.scroll.follow(self.row, self.rows_seen, height) {
            let is_current = has_focus && index == self.row;
            let mut line = Line::from(Role::Accent.span(if is_current { "›" } else { " " }).bold());
            for &(column_index, column, width) in &shown {
                let value = match self.row_at(index).and_then(|row| row.get(column_index)) {
                    Some(Some(value)) => Role::Text.span(shown_text(value, column)),
                    Some(None) => Role::Faint.span(NULL).italic(),
                    None => Role::Faint.span("…"),
                };
                let mut cell = aligned(value, column, width);
                if is_current {
                    cell.style = text::selection(column_index == self.column);
                }
                line = text::prefixed(line.spans, cell);
            }
            lines.push(line);
        }
        lines
    }

    /// `row 2 of 4 · read silver.orders v42`, for the rows that [`Self::lines`] last gave.
    pub fn footer(&self, has_focus: bool) -> Line<'static> {
        let seen = self.rows_seen as u64;
        let shown = self.scroll.height() as u64;
        let size = match has_focus && seen > 0 {
            true => {
                format!("row {} of {}", output::count(self.row as u64 + 1), output::count(seen))
            }
            false if shown < seen => format!("{shown} of {}", text::counted(seen, "row")),
            false => text::counted(seen, "row"),
        };
        let mut parts = vec![Role::Muted.span(size)];
        match &self.failure {
            Some(message) => parts.push(Role::Error.span(message.replace('\n', " "))),
            None if !self.is_complete => parts.push(Role::Muted.span("more rows below")),
            None => {}
        }
        if has_focus && self.columns.len() > 1 {
            let place = format!("column {} of {}", self.column + 1, self.columns.len());
            parts.push(Role::Muted.span(place));
        }
        let read: Vec<_> = self.read.iter().map(|(table, at)| format!("{table} v{at}")).collect();
        parts.extend(
            (!read.is_empty()).then(|| Role::Faint.span(format!("read {}", read.join(", ")))),
        );
        text::dotted(parts)
    }

    /// The pages within half a page of the cursor.
    fn window(&self) -> RangeInclusive<usize> {
        let reach = Page::ROWS / 2;
        self.row.saturating_sub(reach) / Page::ROWS..=(self.row + reach) / Page::ROWS
    }

    fn row_at(&self, index: usize) -> Option<&Row> {
        self.pages.get(&(index / Page::ROWS))?.get(index % Page::ROWS)
    }

    /// The columns that fit in `room`, the cursor's among them, each with its index and width.
    fn shown_columns(&self, room: i32) -> Vec<(usize, &Column, i32)> {
        let usual = |it: &Measured| it.width.min(it.limit);
        let mut spare =
            (room - self.columns.iter().map(|it| usual(it) + SPACING).sum::<i32>()).max(0);
        let mut first = self.first_column.get().min(self.column);
        let needed = |first| -> i32 {
            self.columns
                .iter()
                .take(self.column + 1)
                .skip(first)
                .map(|it| usual(it) + SPACING)
                .sum()
        };
        while first < self.column && needed(first) - SPACING > room {
            first += 1;
        }
        self.first_column.set(first);

        let mut shown = Vec::new();
        let mut left = room;
        for (index, measured) in self.columns.iter().enumerate().skip(first) {
            let extra = (measured.width - usual(measured)).min(spare);
            let width = usual(measured) + extra;
            let may_be_cut = index == first || (!measured.column.is_numeric && left >= 8);
            if width > left && !may_be_cut {
                break;
            }
            shown.push((index, &measured.column, width.min(left)));
            (left, spare) = (left - width - SPACING, spare - extra);
        }
        shown
    }
}

/// Fills a pane with the grid and its footer.
pub fn draw(grid: &Grid, canvas: &mut Canvas<'_>, has_focus: bool) {
    let (width, height) = (canvas.width(), canvas.height());
    canvas.lines(0, &grid.lines(width, height - HEADER_ROWS - 1, has_focus));
    canvas.padded(2).line(height - 1, &grid.footer(has_focus));
}

/// `dec(12,2)`: a type's name should not be what makes a column wide.
pub fn short_type(type_name: &str) -> String {
    type_name.strip_prefix("decimal").map_or(type_name.to_owned(), |rest| format!("dec{rest}"))
}

fn aligned(value: Span<'static>, column: &Column, width: i32) -> Line<'static> {
    let mut cell = match column.is_numeric {
        true => text::spread(Line::default(), value.into(), width),
        false => text::pad(value, width),
    };
    cell.push_span(text::blank(SPACING - 1));
    text::prefixed([text::blank(1)], cell)
}

fn holds_hashes(rows: &[Row], index: usize) -> bool {
    let mut values = rows.iter().filter_map(|row| row.get(index)?.as_ref());
    values.all(|value| value.len() >= 32 && value.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

fn widest(rows: &[Row], index: usize, column: &Column) -> i32 {
    let values = rows.iter().filter_map(|row| row.get(index));
    values
        .map(|value| text::width_of(&shown_text(value.as_deref().unwrap_or(NULL), column)))
        .max()
        .unwrap_or(1)
}

/// Amounts get thousands separators. Whole numbers don't, being as often years and keys.
fn shown_text(value: &str, column: &Column) -> String {
    let (sign, digits) = value.strip_prefix('-').map_or(("", value), |digits| ("-", digits));
    if let Some((whole, fraction)) = digits.split_once('.').filter(|_| column.is_numeric)
        && let Ok(whole) = whole.parse()
    {
        return format!("{sign}{}.{fraction}", output::count(whole));
    }
    let cut = value.char_indices().nth(MAX_CHARS).and_then(|(end, _)| value.get(..end));
    cut.map_or_else(|| value.to_owned(), |start| format!("{start}…"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_scroll_holds_a_few_pages_and_fetches_dropped_ones_again() {
        let page = |index: usize| {
            let rows =
                (0..Page::ROWS).map(|row| vec![Some((index * Page::ROWS + row).to_string())]);
            Page { index, rows: rows.collect(), total_rows: None }
        };
        let column = Column {
            name: "id".to_owned(),
            type_name: "int".to_owned(),
            is_numeric: true,
            is_nullable: false,
        };
        let columns = vec![column];
        let result = ResultSet { id: ResultId(1), columns, first_page: page(0), read: Vec::new() };
        let mut grid = Grid::of_result(result);
        for _ in 0..20 {
            grid.go(Motion::Last);
            grid.missing_pages().into_iter().for_each(|index| grid.add_page(page(index)));
            assert!(grid.pages.len() <= 4);
        }
        assert_eq!(grid.current().unwrap().1, Some("9999"));
        grid.go(Motion::First);
        assert_eq!(grid.missing_pages(), [0]);
    }
}
