//! Places in SQL text: sqlparser's lines and columns as byte ranges, and byte ranges as carets.

use std::ops::Range;

use sqlparser::tokenizer::{self, Span};

/// The text of a cell or a script.
#[derive(Debug)]
pub struct Source {
    text: String,
    line_starts: Vec<usize>,
    is_ascii: bool,
}

/// The first line that a range touches, cut around the range.
#[derive(Debug, PartialEq, Eq)]
pub struct Location<'a> {
    /// Counted from 0.
    pub line: usize,
    pub before: &'a str,
    pub marked: &'a str,
    pub after: &'a str,
}

impl Source {
    pub(super) fn new(text: &str) -> Self {
        let after_breaks = text.match_indices('\n').map(|(at, _)| at + 1);
        let line_starts = std::iter::once(0).chain(after_breaks).collect();
        Self { text: text.to_owned(), line_starts, is_ascii: text.is_ascii() }
    }

    pub fn slice(&self, range: Range<usize>) -> &str {
        self.text.get(range).unwrap_or_default()
    }

    /// `None` for the empty span of a node that has no place in the text.
    pub fn range(&self, span: Span) -> Option<Range<usize>> {
        Some(self.offset(span.start)?..self.offset(span.end)?)
    }

    pub(super) fn offset(&self, at: tokenizer::Location) -> Option<usize> {
        let from_zero = |number: u64| usize::try_from(number).ok()?.checked_sub(1);
        let line_start = *self.line_starts.get(from_zero(at.line)?)?;
        let rest = self.text.get(line_start..)?;
        let column = from_zero(at.column)?;
        let bytes = match self.is_ascii {
            true => column.min(rest.len()),
            false => rest.char_indices().nth(column).map_or(rest.len(), |(at, _)| at),
        };
        Some(line_start + bytes)
    }
}

/// Works for any range, also one from before the text was edited.
pub fn locate<'a>(text: &'a str, range: &Range<usize>) -> Location<'a> {
    let (head, tail) = text.split_at(text.floor_char_boundary(range.start));
    let rest_of_line = tail.lines().next().unwrap_or_default();
    let (marked, after) = rest_of_line.split_at(rest_of_line.floor_char_boundary(range.len()));
    let before = head.rsplit('\n').next().unwrap_or_default();
    Location { line: head.matches('\n').count(), before, marked, after }
}
