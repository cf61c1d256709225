//! JSON as Spark reads it, which is more than the standard: strings may stand in single quotes, and
//! options allow more. Numbers stay as they were written, and an object keeps a repeated name.

use std::borrow::Cow;

use datafusion::arrow::datatypes::DataType;

use super::json::{push_quoted, push_quoted_in_bmp};
use super::record_options::Options;
use crate::engine::spark::cast::print::to_text;
use crate::engine::spark::error::Result;
use crate::engine::spark::value::{Fault, Value};

const DEEPEST: usize = 200;

pub enum Json<'a> {
    Null,
    Boolean(bool),
    Integer(&'a str),
    /// Any other number.
    Float(&'a str),
    String(Cow<'a, str>),
    Array(Vec<Json<'a>>),
    Object(Vec<(Cow<'a, str>, Json<'a>)>),
}

/// What is allowed beyond the standard.
#[derive(Clone, Copy, Default)]
pub struct Dialect {
    single_quotes: bool,
    control_characters: bool,
    any_escape: bool,
    bare_names: bool,
    comments: bool,
    leading_zeros: bool,
    nan_and_infinity: bool,
}

impl Dialect {
    /// That of the functions that take no options.
    pub fn of_paths() -> Self {
        Self { single_quotes: true, control_characters: true, ..Self::default() }
    }

    pub(super) fn new(options: &mut Options) -> Result<Self> {
        Ok(Self {
            single_quotes: options.flag("allowSingleQuotes", true)?,
            control_characters: options.flag("allowUnquotedControlChars", false)?,
            any_escape: options.flag("allowBackslashEscapingAnyCharacter", false)?,
            bare_names: options.flag("allowUnquotedFieldNames", false)?,
            comments: options.flag("allowComments", false)?,
            leading_zeros: options.flag("allowNumericLeadingZeros", false)?,
            nan_and_infinity: options.flag("allowNonNumericNumbers", true)?,
        })
    }
}

impl<'a> Json<'a> {
    /// Reads the first value in `text`, unless that is malformed.
    pub fn parse(text: &'a str, dialect: Dialect) -> Result<Option<Self>, Fault> {
        let mut parser = Parser { rest: text, dialect, depth: 0 };
        let json = parser.value();
        if parser.depth > DEEPEST {
            return Err(format!("JSON may be nested at most {DEEPEST} deep."));
        }
        Ok(json)
    }

    /// A string without its quotes, or anything else as compact JSON.
    pub fn text(&self) -> Cow<'a, str> {
        if let Self::String(text) = self { text.clone() } else { self.compact().into() }
    }

    pub fn compact(&self) -> String {
        let mut json = String::new();
        self.write(&mut json);
        json
    }

    fn write(&self, json: &mut String) {
        match self {
            Self::Null => json.push_str("null"),
            Self::Boolean(flag) => json.push_str(if *flag { "true" } else { "false" }),
            Self::Integer(digits) => match digits.parse::<i128>() {
                Ok(integer) => json.push_str(&integer.to_string()),
                Err(_) => json.push_str(digits),
            },
            Self::Float(digits) => {
                let float = digits.parse().unwrap_or(f64::NAN);
                let text = to_text(&Value::Float(float), &DataType::Float64).unwrap_or_default();
                if float.is_finite() { json.push_str(&text) } else { push_quoted(json, &text) }
            }
            Self::String(text) => push_quoted_in_bmp(json, text),
            Self::Array(items) => {
                json.push('[');
                for (index, item) in items.iter().enumerate() {
                    json.extend((index > 0).then_some(','));
                    item.write(json);
                }
                json.push(']');
            }
            Self::Object(members) => {
                json.push('{');
                for (index, (name, value)) in members.iter().enumerate() {
                    json.extend((index > 0).then_some(','));
                    push_quoted_in_bmp(json, name);
                    json.push(':');
                    value.write(json);
                }
                json.push('}');
            }
        }
    }
}

struct Parser<'a> {
    rest: &'a str,
    dialect: Dialect,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn value(&mut self) -> Option<Json<'a>> {
        match self.peek()? {
            b'[' => self.list(b']', Self::value).map(Json::Array),
            b'{' => self.list(b'}', Self::member).map(Json::Object),
            b'"' | b'\'' => self.string().map(Json::String),
            _ => self.bare(),
        }
    }

    fn list<T>(&mut self, end: u8, item: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        self.depth += 1;
        self.take(1).filter(|_| self.depth <= DEEPEST)?;
        let mut items = Vec::new();
        while !self.eat(end) {
            (items.is_empty() || self.eat(b',')).then_some(())?;
            items.push(item(self)?);
        }
        self.depth -= 1;
        Some(items)
    }

    fn member(&mut self) -> Option<(Cow<'a, str>, Json<'a>)> {
        let name = match self.peek()? {
            b'"' | b'\'' => self.string()?,
            _ => {
                let name = self.take_while(|it| {
                    it.is_ascii_alphanumeric() || !it.is_ascii() || b"_$@#*+-".contains(&it)
                });
                (self.dialect.bare_names && !name.is_empty()).then_some(name)?.into()
            }
        };
        self.eat(b':').then_some(())?;
        Some((name, self.value()?))
    }

    fn bare(&mut self) -> Option<Json<'a>> {
        let word =
            self.take_while(|it| it.is_ascii_alphanumeric() || matches!(it, b'+' | b'-' | b'.'));
        match word {
            "null" => return Some(Json::Null),
            "true" | "false" => return Some(Json::Boolean(word == "true")),
            "NaN" | "Infinity" | "+Infinity" | "-Infinity" | "+INF" | "-INF" => {
                return self.dialect.nan_and_infinity.then_some(Json::Float(word));
            }
            _ => {}
        }
        let unsigned = word.strip_prefix('-').unwrap_or(word);
        let tail = unsigned.trim_start_matches(|it: char| it.is_ascii_digit());
        let whole = unsigned.strip_suffix(tail).filter(|whole| !whole.is_empty())?;
        if whole.len() > 1 && whole.starts_with('0') && !self.dialect.leading_zeros {
            return None;
        }
        if tail.is_empty() {
            return Some(Json::Integer(word));
        }
        let has_lone_point =
            tail.strip_prefix('.').is_some_and(|it| !it.starts_with(char::is_numeric));
        (!has_lone_point && word.parse::<f64>().is_ok()).then_some(Json::Float(word))
    }

    fn string(&mut self) -> Option<Cow<'a, str>> {
        let quote =
            self.take(1)?.bytes().next().filter(|it| *it == b'"' || self.dialect.single_quotes)?;
        let least = if self.dialect.control_characters { 0 } else { b' ' };
        let is_plain = |it| it != quote && it != b'\\' && it >= least;
        let mut text = Cow::Borrowed(self.take_while(is_plain));
        loop {
            match self.take(1)?.as_bytes() {
                b"\\" => text.to_mut().push(self.escape()?),
                end => return (end == [quote]).then_some(text),
            }
            text.to_mut().push_str(self.take_while(is_plain));
        }
    }

    fn escape(&mut self) -> Option<char> {
        let letter = self.rest.chars().next()?;
        self.take(letter.len_utf8())?;
        Some(match letter {
            'b' => '\x08',
            'f' => '\x0c',
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            'u' => {
                let first = u16::from_str_radix(self.take(4)?, 16).ok()?;
                let second = self.rest.strip_prefix("\\u").and_then(|rest| rest.get(..4));
                let second = second.and_then(|digits| u16::from_str_radix(digits, 16).ok());
                // Java writes half of a surrogate pair as a question mark.
                let decoded = char::decode_utf16([first].into_iter().chain(second)).next()?;
                let character = decoded.unwrap_or('?');
                self.take(6 * (character.len_utf16() - 1))?;
                character
            }
            '"' | '\\' | '/' => letter,
            '\'' if self.dialect.single_quotes => letter,
            _ => self.dialect.any_escape.then_some(letter)?,
        })
    }

    /// The next byte after white space and comments.
    fn peek(&mut self) -> Option<u8> {
        loop {
            self.take_while(|it| matches!(it, b' ' | b'\t' | b'\n' | b'\r'));
            let end = match self.rest.as_bytes() {
                [b'/', b'*', ..] if self.dialect.comments => "*/",
                [b'/', b'/', ..] if self.dialect.comments => "\n",
                rest => return rest.first().copied(),
            };
            self.rest = self.rest.get(2..)?.split_once(end).map_or("", |(_, rest)| rest);
        }
    }

    fn eat(&mut self, mark: u8) -> bool {
        self.peek() == Some(mark) && self.take(1).is_some()
    }

    fn take(&mut self, bytes: usize) -> Option<&'a str> {
        let (taken, rest) = self.rest.split_at_checked(bytes)?;
        self.rest = rest;
        Some(taken)
    }

    fn take_while(&mut self, is_taken: impl Fn(u8) -> bool) -> &'a str {
        let length = self.rest.bytes().position(|it| !is_taken(it)).unwrap_or(self.rest.len());
        self.take(length).unwrap_or_default()
    }
}
