//! Splits CSV text into records and fields, by RFC 4180.
//!
//! The `csv` crate can't serve here: it doesn't tell `""` from an empty field, and it lets an
//! unclosed quote swallow the rest of a file without a word.

use std::borrow::Cow;

use crate::engine::files::chunks::Fault;
use crate::engine::files::marks::Marks;

/// A byte that no UTF-8 text holds, which stands for a quote or a comment mark that is turned off.
pub(super) const NO_BYTE: u8 = 0xFE;

pub(super) const STRAY_QUOTE: &str = "a quoted field goes on after its closing quote. Double the \
    quotes in it, or if they are written \\\", set escape => '\\\\'.";

#[derive(Clone, Debug)]
pub struct Dialect {
    pub separator: String,
    pub quote: u8,
    /// A doubled quote stands for a quote whatever this is.
    pub escape: u8,
    /// A line that starts with it is passed over.
    pub comment: u8,
    pub line_ends: [u8; 2],
    /// Whether blanks outside quotes are dropped.
    pub trims_start: bool,
    pub trims_end: bool,
    /// What `""` stands for.
    pub empty_value: String,
}

/// The fields of a record. An empty one is `None`, unless it is quoted.
pub(super) type Record<'a> = Vec<Option<Cow<'a, str>>>;

pub(super) struct Records<'a> {
    text: &'a str,
    dialect: &'a Dialect,
    marks: Marks<'a>,
    /// Where the next field starts.
    position: usize,
    /// Whether the last record has a [`STRAY_QUOTE`] that ends on the line where it starts.
    pub has_stray_quote: bool,
}

impl<'a> Records<'a> {
    pub(super) fn new(text: &'a str, dialect: &'a Dialect) -> Self {
        Self::marking(text, dialect, dialect.separator.bytes().next().unwrap_or(NO_BYTE))
    }

    fn marking(text: &'a str, dialect: &'a Dialect, separator: u8) -> Self {
        let Dialect { quote, escape, line_ends: [end, other_end], .. } = *dialect;
        let marks = Marks::new(text, [separator, quote, escape, end, other_end]);
        Self { text, dialect, marks, position: 0, has_stray_quote: false }
    }

    /// The length of the whole records in a text. It looks only at quotes and line ends.
    pub(super) fn whole(text: &'a str, dialect: &'a Dialect) -> usize {
        if memchr::memchr(dialect.quote, text.as_bytes()).is_none() {
            return text.rfind(dialect.line_ends.map(char::from)).map_or(0, |at| at + 1);
        }
        let mut records = Self::marking(text, dialect, NO_BYTE);
        let mut length = 0;
        while let Some((at, byte)) = records.marks.next() {
            if records.is_line_end(byte) {
                length = at + 1;
            } else if byte == dialect.quote && !records.is_comment(length) {
                let before = records.slice(length, at);
                let before = match dialect.trims_start {
                    true => before.trim_end_matches(|c| records.is_padding(c)),
                    false => before,
                };
                if before.is_empty() || before.ends_with(&dialect.separator) {
                    records.closing_quote();
                }
            }
        }
        length
    }

    /// The text of the last record, which is at `start`.
    pub(super) fn text_from(&self, start: usize) -> &'a str {
        self.slice(start, self.position()).trim_end_matches(self.dialect.line_ends.map(char::from))
    }

    /// Where the text that has not been read starts.
    pub(super) fn position(&self) -> usize {
        self.position.min(self.text.len())
    }

    /// Reads the next record that holds anything, and gives its position.
    pub(super) fn next(&mut self, record: &mut Record<'a>) -> Result<Option<usize>, Fault> {
        while self.position < self.text.len() {
            let start = self.position;
            if self.is_comment(start) {
                let ends = self.dialect.line_ends;
                let end = self.marks.find(|(_, byte)| ends.contains(byte));
                self.position = end.map_or(self.text.len(), |(at, _)| at + 1);
                continue;
            }
            record.clear();
            self.has_stray_quote = false;
            while self.plain_fields(record) && self.field(record)? {}
            let is_blank = match record.as_slice() {
                [Some(_)] => self.text_from(start).trim_ascii().is_empty(),
                fields => fields.iter().all(Option::is_none),
            };
            if !is_blank {
                return Ok(Some(start));
            }
        }
        Ok(None)
    }

    /// Reads fields for as long as only separators stand between them, and says whether the record
    /// goes on. This loop is most of the time that parsing takes, so its state stays in registers.
    fn plain_fields(&mut self, record: &mut Record<'a>) -> bool {
        let &[separator] = self.dialect.separator.as_bytes() else { return true };
        let Dialect { trims_start: false, trims_end: false, line_ends: [end, other_end], .. } =
            *self.dialect
        else {
            return true;
        };
        let (text, mut marks, mut start) = (self.text, self.marks.clone(), self.position);
        let mut goes_on = true;
        while goes_on && let Some((at, byte)) = marks.peek() {
            if byte != separator && byte != end && byte != other_end {
                break;
            }
            marks.skip_one();
            record.push(text.get(start..at).filter(|field| !field.is_empty()).map(Cow::Borrowed));
            (start, goes_on) = (at + 1, byte == separator);
        }
        (self.marks, self.position) = (marks, start);
        goes_on
    }

    /// Reads a field of any kind, and says whether its record has another.
    fn field(&mut self, record: &mut Record<'a>) -> Result<bool, Fault> {
        let mut start = self.position;
        if self.dialect.trims_start {
            let rest = self.slice(start, self.text.len());
            start = self.text.len() - rest.trim_start_matches(|c| self.is_padding(c)).len();
        }
        if self.text.as_bytes().get(start) != Some(&self.dialect.quote) {
            let (end, has_more) = self.end_of_field();
            let field = self.slice(start, end);
            let field = if self.dialect.trims_end { field.trim_ascii_end() } else { field };
            record.push((!field.is_empty()).then(|| field.into()));
            return Ok(has_more);
        }
        self.marks.find(|(at, _)| *at == start);
        let Some((close, has_escapes)) = self.closing_quote() else {
            return Err(Fault::new(start, "a quote opens here and is never closed."));
        };
        let (end, has_more) = self.end_of_field();
        if !self.slice(close + 1, end).trim_ascii().is_empty() {
            // Across lines there is no telling which records the quote has swallowed.
            let field = self.slice(start, end);
            if field.bytes().any(|byte| self.is_line_end(byte)) {
                return Err(Fault::new(start, STRAY_QUOTE));
            }
            self.has_stray_quote = true;
            record.push(Some(field.into()));
            return Ok(has_more);
        }
        record.push(Some(match self.slice(start + 1, close) {
            "" => self.dialect.empty_value.as_str().into(),
            inside if has_escapes => self.unescape(inside).into(),
            inside => inside.into(),
        }));
        Ok(has_more)
    }

    /// Moves past the next separator or line end, and gives its position and which it was.
    #[inline]
    fn end_of_field(&mut self) -> (usize, bool) {
        let separator = self.dialect.separator.as_bytes();
        while let Some((at, byte)) = self.marks.next() {
            if self.is_line_end(byte) {
                self.position = at + 1;
                return (at, false);
            }
            let is_separator = match separator {
                [only] => byte == *only,
                _ => {
                    let rest = self.text.as_bytes().get(at..).unwrap_or_default();
                    at >= self.position && rest.starts_with(separator)
                }
            };
            if is_separator {
                self.position = at + separator.len();
                return (at, true);
            }
        }
        self.position = self.text.len();
        (self.text.len(), false)
    }

    /// Moves to the quote that ends the open field, and says whether anything in it is escaped.
    fn closing_quote(&mut self) -> Option<(usize, bool)> {
        let mut has_escapes = false;
        loop {
            let (at, byte) = self.marks.next()?;
            if self.is_escape(byte, self.text.as_bytes().get(at + 1).copied()) {
                has_escapes = true;
                self.marks.next();
            } else if byte == self.dialect.quote {
                return Some((at, has_escapes));
            }
        }
    }

    #[inline]
    fn is_line_end(&self, byte: u8) -> bool {
        let [end, other_end] = self.dialect.line_ends;
        byte == end || byte == other_end
    }

    #[inline]
    fn is_comment(&self, line_start: usize) -> bool {
        self.text.as_bytes().get(line_start) == Some(&self.dialect.comment)
    }

    fn is_padding(&self, character: char) -> bool {
        matches!(character, ' ' | '\t')
            && !self.dialect.separator.contains(character)
            && !self.is_line_end(character as u8)
    }

    fn is_escape(&self, byte: u8, next: Option<u8>) -> bool {
        let Dialect { quote, escape, .. } = *self.dialect;
        (byte == quote || byte == escape) && (next == Some(quote) || next == Some(byte))
    }

    fn unescape(&self, inside: &str) -> String {
        let mut text = String::with_capacity(inside.len());
        let mut characters = inside.chars();
        while let Some(character) = characters.next() {
            let next = characters.as_str().bytes().next();
            let is_escape = character.is_ascii() && self.is_escape(character as u8, next);
            text.extend(if is_escape { characters.next() } else { Some(character) });
        }
        text
    }

    #[inline]
    fn slice(&self, start: usize, end: usize) -> &'a str {
        self.text.get(start..end).unwrap_or_default()
    }
}
