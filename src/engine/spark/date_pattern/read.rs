//! Reads a time by a pattern.

use std::collections::HashMap;

use chrono::{Datelike, NaiveDate, NaiveDateTime, Utc};

use super::{DatePattern, MONTHS, Part, WEEKDAYS};
use crate::engine::spark::cast::print::excerpt;
use crate::engine::spark::value::Fault;
use crate::engine::spark::{Mode, calendar};
use crate::sql::Zone;

/// The names of standard and summer time that the letter `z` reads, and the region of each.
const ZONE_NAMES: [([&str; 2], &str); 5] = [
    (["PST", "PDT"], "America/Los_Angeles"),
    (["MST", "MDT"], "America/Denver"),
    (["CST", "CDT"], "America/Chicago"),
    (["EST", "EDT"], "America/New_York"),
    (["CET", "CEST"], "Europe/Paris"),
];

impl DatePattern {
    /// The microseconds that `text` stands for. Missing fields are those of 1970-01-01.
    pub fn parse(&self, text: &str, applies_zone: bool) -> Result<i64, Fault> {
        let (local, zone) = self.local_time(text)?;
        let zone = zone.unwrap_or_else(|| Mode::current().zone);
        Ok(if applies_zone { zone.instant(local) } else { local })
    }

    /// What the clock shows, and the zone if the text names one.
    pub fn local_time(&self, text: &str) -> Result<(i64, Option<Zone>), Fault> {
        let mut reading = Reading {
            pattern: self,
            rest: text,
            fields: HashMap::new(),
            is_year_negative: false,
            zone: None,
        };
        let is_read = reading.read_parts(&self.parts).is_some()
            && (reading.rest.is_empty() || self.is_legacy);
        let local = is_read.then(|| reading.time()).flatten().map(calendar::micros);
        let local = local.ok_or_else(|| {
            format!(
                "'{}' doesn't match the date pattern. Use try_to_timestamp to get NULL instead.",
                excerpt(text)
            )
        })?;
        Ok((local, reading.zone))
    }
}

/// Text that is partly read, and the fields found so far.
#[derive(Clone)]
struct Reading<'a> {
    pattern: &'a DatePattern,
    rest: &'a str,
    fields: HashMap<char, u32>,
    is_year_negative: bool,
    zone: Option<Zone>,
}

impl<'a> Reading<'a> {
    fn read_parts(&mut self, parts: &[Part]) -> Option<()> {
        let is_legacy = self.pattern.is_legacy;
        let mut parts = parts.iter();
        while let Some(part) = parts.next() {
            if is_legacy && matches!(part, Part::Field(..)) {
                self.rest = self.rest.trim_start_matches([' ', '\t']);
            }
            match *part {
                Part::Literal(literal) => {
                    let is_it =
                        |c: char| c == literal || (!is_legacy && c.eq_ignore_ascii_case(&literal));
                    self.rest = self.rest.strip_prefix(is_it)?;
                }
                Part::Optional(ref section) => {
                    let mut attempt = self.clone();
                    if attempt.read_parts(section).is_some() {
                        *self = attempt;
                    }
                }
                Part::Field(letter @ ('X' | 'x' | 'Z' | 'z' | 'V' | 'O'), count) => {
                    self.zone = Some(self.read_zone(letter, count)?);
                }
                Part::Field(letter, count) if is_legacy => {
                    let abuts = parts.clone().next().is_some_and(is_numeric);
                    let value = self.read_legacy_field(letter, count, abuts)?;
                    self.fields.insert(letter, value);
                }
                Part::Field(letter, count) => {
                    // A field of varying width leaves its digits to fixed ones that follow.
                    let reserved = parts.clone().map_while(fixed_width).sum();
                    let value = self.read_field(letter, count, reserved)?;
                    (*self.fields.entry(letter).or_insert(value) == value).then_some(())?;
                }
            }
        }
        Some(())
    }

    fn digits(&self) -> usize {
        self.rest.bytes().take_while(u8::is_ascii_digit).count()
    }

    fn read_field(&mut self, letter: char, count: usize, reserved: usize) -> Option<u32> {
        let width = match (letter, count) {
            ('M', 3) => return self.read_name(abbreviated(&MONTHS)),
            ('M', 4) => return self.read_name(MONTHS),
            ('y', 1 | 3..) => return self.read_year(count, reserved),
            ('a', _) => return self.read_name(["AM", "PM"]),
            ('G', 4) => return self.read_name(["Before Christ", "Anno Domini"]),
            ('G', _) => return self.read_name(["BC", "AD"]),
            ('S', _) => {
                let fraction = self.take(self.digits().min(count)).filter(|it| !it.is_empty())?;
                return Some(calendar::fraction_micros(fraction) as u32);
            }
            (_, 1) | ('D', 2) => self.digits().saturating_sub(reserved).max(count),
            _ => count,
        };
        let value = calendar::number(self.take(width)?, 1..=9)?;
        Some(if (letter, count) == ('y', 2) { 2000 + value } else { value })
    }

    /// From `yyyy` on, a year that is longer than its pattern needs a sign.
    fn read_year(&mut self, count: usize, reserved: usize) -> Option<u32> {
        let sign = self.take(usize::from(self.rest.starts_with(['+', '-'])))?;
        let width = self.digits().saturating_sub(reserved).max(count);
        self.is_year_negative = sign == "-";
        let needs_plus = count >= 4 && width > count;
        let is_valid = self.is_year_negative || needs_plus == (sign == "+");
        calendar::number(self.take(width)?, 1..=9).filter(|_| is_valid)
    }

    /// `SimpleDateFormat` takes names of either length, and any digits unless a number `abuts`.
    fn read_legacy_field(&mut self, letter: char, count: usize, abuts: bool) -> Option<u32> {
        let names: &[&str] = match (letter, count) {
            ('M', 3..) => &MONTHS,
            ('E', _) => &WEEKDAYS,
            ('a' | 'G', _) => return self.read_field(letter, 1, 0),
            _ => &[],
        };
        if !names.is_empty() {
            return self
                .read_name(names.iter().copied())
                .or_else(|| self.read_name(abbreviated(names)));
        }
        let digits = self.take(if abuts { self.digits().min(count) } else { self.digits() })?;
        let value = calendar::number(digits, 1..=9)?;
        match (letter, count, digits.len()) {
            ('S', ..) => (value < 1000).then_some(value * 1000),
            // Two digits name a year at most 80 years ago.
            ('y', ..=2, 2) => {
                let earliest = Utc::now().year().unsigned_abs() - 80;
                Some(earliest + (value + 100 - earliest % 100) % 100)
            }
            _ => Some(value),
        }
    }

    /// Reads one of `names`, and gives its position from 1.
    fn read_name<'n>(&mut self, names: impl IntoIterator<Item = &'n str>) -> Option<u32> {
        let starts =
            |name: &str| self.rest.get(..name.len()).is_some_and(|s| s.eq_ignore_ascii_case(name));
        let (name, position) = names.into_iter().zip(1..).find(|(name, _)| starts(name))?;
        self.take(name.len()).map(|_| position)
    }

    fn read_zone(&mut self, letter: char, count: usize) -> Option<Zone> {
        let offset_digits = self.rest.bytes().skip(1).take_while(u8::is_ascii_digit).count();
        let is_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"/_+-:".contains(byte);
        let name_length = self.rest.bytes().take_while(is_name).count();
        let length = match (letter, count) {
            ('z' | 'V', _) => name_length,
            ('Z', _) if self.pattern.is_legacy && offset_digits == 0 => name_length,
            ('O', _) | ('Z', 4) if self.rest.starts_with("GMT") => name_length,
            ('X', _) | ('Z', 5) if self.rest.starts_with('Z') => 1,
            _ if !self.rest.starts_with(['+', '-']) => return None,
            ('X' | 'x', 4) if offset_digits == 6 => 7,
            ('X' | 'x' | 'Z', 5) if self.rest.get(6..7) == Some(":") && name_length >= 9 => 9,
            ('X' | 'x', 1) if offset_digits == 2 => 3,
            ('X' | 'x', 3 | 5) | ('Z', 5) if offset_digits == 2 => 6,
            ('X' | 'x', 1 | 2 | 4) | ('Z', ..4) if offset_digits == 4 => 5,
            _ => return None,
        };
        let name = self.take(length)?;
        let named = ZONE_NAMES.iter().find(|(names, _)| letter != 'V' && names.contains(&name));
        // As a name, `IST` is not the zone that has this id.
        let is_ambiguous = letter != 'V'
            && name.len() == 3
            && !["UTC", "GMT", "JST"].contains(&name)
            && !name.starts_with(['+', '-']);
        let Some((names, region)) = named else {
            return name.parse().ok().filter(|_| !is_ambiguous);
        };
        let region: Zone = region.parse().ok()?;
        // `SimpleDateFormat` takes a name for its offset, whatever the season.
        let summer = if names.last() == Some(&name) { 3600 } else { 0 };
        let fixed = Zone::Fixed { prefix: "", seconds: region.offset_at(0) + summer };
        Some(if self.pattern.is_legacy { fixed } else { region })
    }

    fn take(&mut self, length: usize) -> Option<&'a str> {
        let (taken, rest) = self.rest.split_at_checked(length)?;
        self.rest = rest;
        Some(taken)
    }

    fn time(&self) -> Option<NaiveDateTime> {
        let field = |letter| self.fields.get(&letter).copied();
        let year = i32::try_from(field('y').unwrap_or(1970)).ok()?;
        let year = match field('G') {
            _ if year == 0 && self.pattern.has_era() => return None,
            Some(1) => 1 - year,
            _ if self.is_year_negative => -year,
            _ => year,
        };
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
        let weekday = date.weekday().number_from_monday();
        let found = [('M', date.month()), ('d', date.day()), ('a', hour / 12 + 1), ('E', weekday)];
        let agrees = found.iter().all(|(letter, value)| field(*letter).is_none_or(|v| v == *value));
        let [minute, second, micro] = ['m', 's', 'S'].map(|letter| field(letter).unwrap_or(0));
        date.and_hms_micro_opt(hour, minute, second, micro).filter(|_| agrees)
    }
}

fn abbreviated<'n>(names: &[&'n str]) -> impl Iterator<Item = &'n str> {
    names.iter().filter_map(|name| name.get(..3))
}

fn is_numeric(part: &Part) -> bool {
    matches!(
        part,
        Part::Field('y' | 'd' | 'D' | 'H' | 'h' | 'k' | 'K' | 'm' | 's' | 'S', _)
            | Part::Field('M', ..3)
    )
}

fn fixed_width(part: &Part) -> Option<usize> {
    match part {
        Part::Field('M' | 'd' | 'H' | 'h' | 'k' | 'K' | 'm' | 's' | 'y', 2) => Some(2),
        Part::Field('D', 3) => Some(3),
        Part::Field('S', 1) => Some(1),
        _ => None,
    }
}
