//! Places in SQL text: sqlparser's lines and columns as byte ranges, and byte ranges as carets.

use std::{ops::Range, sync::Arc};

use sqlparser::tokenizer::{self, Span};

/// The text of a cell or a script.
#[derive(Debug, Clone)]
pub struct Source {
    text: Arc<str>,
    /// Counted in characters.
    line_starts: Arc<[usize]>,
    /// The byte at which each character starts. Empty if the text is ASCII.
    character_starts: Arc<[usize]>,
    /// The SQL that parameters stand for in one statement, in order.
    substitutions: Vec<Substitution>,
}

pub(super) type Substitution = (Range<usize>, String);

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
        let breaks = with_line_feeds(text);
        let after_breaks = breaks.chars().zip(1..).filter(|(c, _)| *c == '\n').map(|(_, at)| at);
        let wide = if text.is_ascii() { "" } else { text };
        Self {
            text: text.into(),
            line_starts: std::iter::once(0).chain(after_breaks).collect(),
            character_starts: wide.char_indices().map(|(at, _)| at).collect(),
            substitutions: Vec::new(),
        }
    }

    pub(super) fn with(&self, substitutions: Vec<Substitution>) -> Self {
        Self { substitutions, ..self.clone() }
    }

    /// The text with the values of its parameters in place, for storing.
    pub fn resolved(&self, range: Range<usize>) -> String {
        let (mut text, mut from) = (String::new(), range.start);
        for (place, sql) in &self.substitutions {
            if place.start >= from && place.end <= range.end {
                text.extend([self.slice(from..place.start), sql]);
                from = place.end;
            }
        }
        text + self.slice(from..range.end)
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
        let character = self.line_starts.get(from_zero(at.line)?)? + from_zero(at.column)?;
        Some(match self.character_starts.is_empty() {
            true => character.min(self.text.len()),
            false => self.character_starts.get(character).copied().unwrap_or(self.text.len()),
        })
    }
}

/// A carriage return alone also ends a line, which sqlparser doesn't know. No position changes.
pub(super) fn with_line_feeds(text: &str) -> String {
    let lines = text.split("\r\n").map(|line| line.replace('\r', "\n"));
    lines.collect::<Vec<_>>().join("\r\n")
}

/// Works for any range, also one from before the text was edited.
pub fn locate<'a>(text: &'a str, range: &Range<usize>) -> Location<'a> {
    let (head, tail) = text.split_at(text.floor_char_boundary(range.start));
    let rest_of_line = tail.split(['\r', '\n']).next().unwrap_or_default();
    let (marked, after) = rest_of_line.split_at(rest_of_line.floor_char_boundary(range.len()));
    let before = head.rsplit(['\r', '\n']).next().unwrap_or_default();
    Location { line: with_line_feeds(head).matches('\n').count(), before, marked, after }
}
