//! Java's date patterns, such as `yyyy-MM-dd HH:mm`, for writing and reading times in English.

use std::collections::HashMap;

use chrono::{Datelike, NaiveDate, NaiveDateTime, Timelike};

use super::calendar;
use super::cast::print::excerpt;
use super::value::Fault;
use crate::sql::Zone;

#[rustfmt::skip]
pub const MONTHS: [&str; 12] = [
    "January", "February", "March", "April", "May", "June", "July", "August", "September",
    "October", "November", "December",
];
pub const WEEKDAYS: [&str; 7] =
    ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];

#[derive(Debug, Clone)]
pub struct DatePattern(Vec<Part>);

#[derive(Debug, Clone)]
enum Part {
    Literal(char),
    /// A pattern letter, and how often it is repeated.
    Field(char, usize),
    Optional(Vec<Part>),
}

impl DatePattern {
    pub fn compile(pattern: &str) -> Result<Self, Fault> {
        let invalid = |reason: &str| format!("The date pattern '{}' {reason}.", excerpt(pattern));
        let (mut parts, mut enclosing) = (Vec::new(), Vec::new());
        let (mut characters, mut is_quoted) = (pattern.chars().peekable(), false);
        while let Some(character) = characters.next() {
            match character {
                '\'' if characters.next_if_eq(&'\'').is_some() => parts.push(Part::Literal('\'')),
                '\'' => is_quoted = !is_quoted,
                _ if is_quoted => parts.push(Part::Literal(character)),
                '[' if enclosing.len() < 8 => enclosing.push(std::mem::take(&mut parts)),
                '[' => return Err(invalid("nests more than 8 optional sections")),
                ']' => {
                    let outer = enclosing.pop().ok_or_else(|| invalid("has a stray ]"))?;
                    let section = std::mem::replace(&mut parts, outer);
                    parts.push(Part::Optional(section));
                }
                letter if letter.is_ascii_alphabetic() => {
                    let count = 1 + std::iter::from_fn(|| characters.next_if_eq(&letter)).count();
                    if count > longest(letter) {
                        let field = letter.to_string().repeat(count.min(10));
                        let hint = if letter == 'Y' { "; the year is yyyy" } else { "" };
                        return Err(invalid(&format!(
                            "has '{field}', which is not supported{hint}"
                        )));
                    }
                    parts.push(Part::Field(if letter == 'L' { 'M' } else { letter }, count));
                }
                _ => parts.push(Part::Literal(character)),
            }
        }
        if is_quoted || !enclosing.is_empty() {
            return Err(invalid("has a quote or bracket that isn't closed"));
        }
        Ok(Self(parts))
    }

    /// Compiles a pattern for [`Self::parse`], which Spark allows fewer letters.
    pub fn compile_for_parsing(pattern: &str) -> Result<Self, Fault> {
        fn is_write_only(part: &Part) -> bool {
            match part {
                Part::Field(letter, _) => "EQqG".contains(*letter),
                Part::Optional(parts) => parts.iter().any(is_write_only),
                Part::Literal(_) => false,
            }
        }
        let compiled = Self::compile(pattern)?;
        if compiled.0.iter().any(is_write_only) {
            let pattern = excerpt(pattern);
            return Err(format!(
                "The date pattern '{pattern}' has E, Q or G, which can't be parsed."
            ));
        }
        Ok(compiled)
    }

    pub fn format(&self, micros: i64) -> Result<String, Fault> {
        let mut text = String::new();
        write_parts(&self.0, calendar::time(micros)?, &mut text);
        Ok(text)
    }

    /// The microseconds that all of `text` stands for. Missing fields are those of 1970-01-01.
    pub fn parse(&self, text: &str, applies_zone: bool) -> Result<i64, Fault> {
        let mut reading = Reading { rest: text, fields: HashMap::new(), zone: None };
        let is_read = reading.read_parts(&self.0).is_some() && reading.rest.is_empty();
        let local = is_read.then(|| reading.time()).flatten().map(calendar::micros);
        let local = local.ok_or_else(|| {
            format!(
                "'{}' doesn't match the date pattern. Use try_to_timestamp to get NULL instead.",
                excerpt(text)
            )
        })?;
        Ok(reading.zone.filter(|_| applies_zone).map_or(local, |zone| zone.instant(local)))
    }
}

/// How often a letter may be repeated; 0 for those that Spark refuses or we lack.
fn longest(letter: char) -> usize {
    match letter {
        'S' => 9,
        'y' => 6,
        'X' | 'x' => 5,
        'M' | 'L' | 'E' | 'Q' | 'q' => 4,
        'D' | 'Z' | 'z' | 'G' => 3,
        'd' | 'H' | 'h' | 'k' | 'K' | 'm' | 's' | 'V' => 2,
        'a' => 1,
        _ => 0,
    }
}

fn write_parts(parts: &[Part], time: NaiveDateTime, text: &mut String) {
    for part in parts {
        match part {
            Part::Literal(character) => text.push(*character),
            Part::Field(letter, count) => text.push_str(&field_text(*letter, *count, time)),
            Part::Optional(parts) => write_parts(parts, time, text),
        }
    }
}

fn field_text(letter: char, count: usize, time: NaiveDateTime) -> String {
    let name = |names: &[&str], index: u32| {
        let name = names.get(index as usize).copied().unwrap_or_default();
        name.get(..3).filter(|_| count < 4).unwrap_or(name).to_owned()
    };
    let number = match (letter, count) {
        ('y', 2) => time.year().unsigned_abs() % 100,
        ('y', _) => {
            let is_long = count >= 4 && time.year() >= 10_i32.pow(count as u32);
            let sign = if time.year() < 0 { "-" } else { ["", "+"][usize::from(is_long)] };
            return format!("{sign}{:0count$}", time.year().unsigned_abs());
        }
        ('M', 3..) => return name(&MONTHS, time.month0()),
        ('E', _) => return name(&WEEKDAYS, time.weekday().num_days_from_monday()),
        ('Q' | 'q', 3) => return format!("Q{}", time.quarter()),
        ('Q' | 'q', 4) => {
            let ordinal = ["1st", "2nd", "3rd", "4th"];
            return format!("{} quarter", name(&ordinal, time.quarter() - 1));
        }
        ('Q' | 'q', _) => time.quarter(),
        ('M', _) => time.month(),
        ('D', _) => time.ordinal(),
        ('d', _) => time.day(),
        ('H', _) => time.hour(),
        ('h', _) => time.hour12().1,
        ('k', _) => (time.hour() + 23) % 24 + 1,
        ('K', _) => time.hour() % 12,
        ('m', _) => time.minute(),
        ('s', _) => time.second(),
        ('S', _) => time.nanosecond() / 10_u32.pow(9 - count as u32),
        ('a', _) => return name(&["AM", "PM"], time.hour() / 12),
        ('G', _) => return name(&["BC", "AD"], u32::from(time.year() > 0)),
        ('X', _) => return "Z".to_owned(),
        ('x', 1) => return "+00".to_owned(),
        ('x', 3 | 5) => return "+00:00".to_owned(),
        ('x' | 'Z', _) => return "+0000".to_owned(),
        _ => return "UTC".to_owned(),
    };
    format!("{number:0count$}")
}

/// Text that is partly read, and the fields found so far.
#[derive(Clone)]
struct Reading<'a> {
    rest: &'a str,
    fields: HashMap<char, u32>,
    zone: Option<Zone>,
}

impl<'a> Reading<'a> {
    fn read_parts(&mut self, parts: &[Part]) -> Option<()> {
        let mut parts = parts.iter();
        while let Some(part) = parts.next() {
            match part {
                Part::Literal(literal) => {
                    self.rest =
                        self.rest.strip_prefix(|c: char| c.eq_ignore_ascii_case(literal))?;
                }
                Part::Optional(section) => {
                    let mut attempt = self.clone();
                    if attempt.read_parts(section).is_some() {
                        *self = attempt;
                    }
                }
                Part::Field('X' | 'x' | 'Z' | 'z' | 'V', _) => self.read_zone(part)?,
                Part::Field(letter, count) => {
                    // A field of varying width leaves its digits to fixed ones that follow.
                    let reserved = parts.clone().map_while(fixed_width).sum();
                    let value = self.read_field(*letter, *count, reserved)?;
                    (*self.fields.entry(*letter).or_insert(value) == value).then_some(())?;
                }
            }
        }
        Some(())
    }

    fn read_field(&mut self, letter: char, count: usize, reserved: usize) -> Option<u32> {
        let digits = self.rest.bytes().take_while(u8::is_ascii_digit).count();
        let width = match (letter, count) {
            ('M', 3) => return self.read_name(MONTHS.iter().filter_map(|name| name.get(..3))),
            ('M', 4) => return self.read_name(MONTHS),
            ('a', _) => return self.read_name(["AM", "PM"]),
            ('S', _) => {
                let fraction = self.take(digits.min(count)).filter(|digits| !digits.is_empty())?;
                return Some(calendar::fraction_micros(fraction) as u32);
            }
            (_, 1) | ('y', 3) | ('D', 2) => digits.saturating_sub(reserved).max(count),
            _ => count,
        };
        let value = calendar::number(self.take(width)?, 1..=9)?;
        Some(if (letter, count) == ('y', 2) { 2000 + value } else { value })
    }

    /// Reads one of `names`, and gives its position from 1.
    fn read_name(&mut self, names: impl IntoIterator<Item = &'static str>) -> Option<u32> {
        let starts =
            |name: &str| self.rest.get(..name.len()).is_some_and(|s| s.eq_ignore_ascii_case(name));
        let (name, position) = names.into_iter().zip(1..).find(|(name, _)| starts(name))?;
        self.take(name.len()).map(|_| position)
    }

    fn read_zone(&mut self, part: &Part) -> Option<()> {
        let offset_digits = self.rest.bytes().skip(1).take_while(u8::is_ascii_digit).count();
        let is_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"/_+-:".contains(byte);
        let length = match part {
            Part::Field('z' | 'V', _) => self.rest.bytes().take_while(is_name).count(),
            Part::Field('X', _) if self.rest.starts_with('Z') => 1,
            _ if !self.rest.starts_with(['+', '-']) => return None,
            Part::Field('X' | 'x', 1) if offset_digits == 2 => 3,
            Part::Field('X' | 'x', 3 | 5) if offset_digits == 2 => 6,
            Part::Field('X' | 'x', 1 | 2 | 4) | Part::Field('Z', _) if offset_digits == 4 => 5,
            _ => return None,
        };
        self.zone = Some(self.take(length)?.parse().ok()?);
        Some(())
    }

    fn take(&mut self, length: usize) -> Option<&'a str> {
        let (taken, rest) = self.rest.split_at_checked(length)?;
        self.rest = rest;
        Some(taken)
    }

    fn time(&self) -> Option<NaiveDateTime> {
        let field = |letter| self.fields.get(&letter).copied();
        let year = i32::try_from(field('y').unwrap_or(1970)).ok()?;
        let date = match field('D') {
            Some(ordinal) => NaiveDate::from_yo_opt(year, ordinal)?,
            None => {
                NaiveDate::from_ymd_opt(year, field('M').unwrap_or(1), field('d').unwrap_or(1))?
            }
        };
        let afternoon = if field('a') == Some(2) { 12 } else { 0 };
        let hour = match (field('H'), field('k'), field('h'), field('K')) {
            (Some(hour), ..) => hour,
            (_, Some(hour @ 1..=24), ..) => hour % 24,
            (_, None, Some(hour @ 1..=12), _) | (_, None, None, Some(hour @ 0..=11)) => {
                hour % 12 + afternoon
            }
            (_, None, None, None) => afternoon,
            _ => return None,
        };
        let found = [('M', date.month()), ('d', date.day()), ('a', hour / 12 + 1)];
        let agrees = found.iter().all(|(letter, value)| field(*letter).is_none_or(|v| v == *value));
        let [minute, second, micro] = ['m', 's', 'S'].map(|letter| field(letter).unwrap_or(0));
        date.and_hms_micro_opt(hour, minute, second, micro).filter(|_| agrees)
    }
}

fn fixed_width(part: &Part) -> Option<usize> {
    match part {
        Part::Field('M' | 'd' | 'H' | 'h' | 'k' | 'K' | 'm' | 's' | 'y', 2) => Some(2),
        _ => None,
    }
}
