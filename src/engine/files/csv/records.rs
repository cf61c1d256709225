//! Splits CSV text into records and fields, by RFC 4180.
//!
//! The `csv` crate can't serve here: it doesn't tell `""` from an empty field, and it lets an
//! unclosed quote swallow the rest of a file without a word.

use std::borrow::Cow;

use crate::engine::files::chunks::Fault;
use crate::engine::files::marks::Marks;

/// A byte that no UTF-8 text holds, which stands for "no quote character".
pub(super) const NO_QUOTE: u8 = 0xFE;

#[derive(Clone, Debug)]
pub(super) struct Dialect {
    pub separator: String,
    pub quote: u8,
    /// A doubled quote stands for a quote whatever this is.
    pub escape: u8,
}

/// The fields of a record. An empty one is `None`, unless it is quoted.
pub(super) type Record<'a> = Vec<Option<Cow<'a, str>>>;

pub(super) struct Records<'a> {
    text: &'a str,
    dialect: &'a Dialect,
    marks: Marks<'a>,
    /// Where the next field starts.
    position: usize,
}

impl<'a> Records<'a> {
    pub(super) fn new(text: &'a str, dialect: &'a Dialect) -> Self {
        let separator = dialect.separator.bytes().next().unwrap_or(b'\n');
        let marks = Marks::new(text, [separator, dialect.quote, dialect.escape, b'\n', b'\r']);
        Self { text, dialect, marks, position: 0 }
    }

    /// The length of the whole records in a text. It looks only at quotes and line ends.
    pub(super) fn whole(text: &'a str, dialect: &'a Dialect) -> usize {
        if memchr::memchr(dialect.quote, text.as_bytes()).is_none() {
            return text.rfind(['\n', '\r']).map_or(0, |at| at + 1);
        }
        let marks = Marks::new(text, [dialect.quote, dialect.escape, b'\n', b'\r', b'\r']);
        let mut records = Self { text, dialect, marks, position: 0 };
        let mut length = 0;
        while let Some((at, byte)) = records.marks.next() {
            if byte == b'\n' || byte == b'\r' {
                length = at + 1;
            } else if byte == dialect.quote
                && (at == length || records.slice(0, at).ends_with(&dialect.separator))
            {
                records.closing_quote();
            }
        }
        length
    }

    /// Where the text that has not been read starts.
    pub(super) fn position(&self) -> usize {
        self.position.min(self.text.len())
    }

    /// Reads the next record that holds anything, and gives its position.
    pub(super) fn next(&mut self, record: &mut Record<'a>) -> Result<Option<usize>, Fault> {
        while self.position < self.text.len() {
            let start = self.position;
            record.clear();
            while self.plain_fields(record) && self.field(record)? {}
            let is_blank = match record.as_slice() {
                [Some(_)] => self.slice(start, self.position()).trim_ascii().is_empty(),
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
        let (text, mut marks, mut start) = (self.text, self.marks.clone(), self.position);
        let mut goes_on = true;
        while goes_on && let Some((at, byte)) = marks.peek() {
            if byte != separator && byte != b'\n' && byte != b'\r' {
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
        let start = self.position;
        if self.text.as_bytes().get(start) != Some(&self.dialect.quote) {
            let (end, has_more) = self.end_of_field();
            record.push((end > start).then(|| self.slice(start, end).into()));
            return Ok(has_more);
        }
        self.marks.find(|(at, _)| *at == start);
        let Some((close, has_escapes)) = self.closing_quote() else {
            return Err(Fault::new(start, "a quote opens here and is never closed."));
        };
        let (end, has_more) = self.end_of_field();
        if !self.slice(close + 1, end).trim_ascii().is_empty() {
            let message = "a quoted field goes on after its closing quote. Double the quotes in \
                           it, or if they are written \\\", set escape => '\\\\'.";
            return Err(Fault::new(start, message));
        }
        let inside = self.slice(start + 1, close);
        record.push(Some(if has_escapes { self.unescape(inside).into() } else { inside.into() }));
        Ok(has_more)
    }

    /// Moves past the next separator or line end, and gives its position and which it was.
    #[inline]
    fn end_of_field(&mut self) -> (usize, bool) {
        let separator = self.dialect.separator.as_bytes();
        for (at, byte) in self.marks.by_ref() {
            if byte == b'\n' || byte == b'\r' {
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
