//! Writes a time by a pattern.

use chrono::{Datelike, NaiveDate, NaiveDateTime, TimeDelta, TimeZone, Timelike};

use super::{DatePattern, MONTHS, Part, WEEKDAYS};
use crate::engine::spark::value::Fault;
use crate::engine::spark::{Mode, calendar};
use crate::sql::Zone;

impl DatePattern {
    /// An instant, as the session's clocks show it.
    pub fn format(&self, instant: i64) -> Result<String, Fault> {
        self.format_in(instant, Mode::current().zone)
    }

    pub fn format_in(&self, instant: i64, zone: Zone) -> Result<String, Fault> {
        let time = calendar::time(zone.local(instant))?;
        let mut text = String::new();
        Writing { pattern: self, instant, zone, time }.write(&self.parts, &mut text)?;
        Ok(text)
    }
}

struct Writing<'a> {
    pattern: &'a DatePattern,
    instant: i64,
    zone: Zone,
    time: NaiveDateTime,
}

impl Writing<'_> {
    fn write(&self, parts: &[Part], text: &mut String) -> Result<(), Fault> {
        for part in parts {
            match *part {
                Part::Literal(character) => text.push(character),
                Part::Field(letter, _) if self.is_julian() && "YwWDEu".contains(letter) => {
                    return Err(format!(
                        "The legacy pattern {letter} is not supported before 1583."
                    ));
                }
                Part::Field('z', count) => text.push_str(&self.zone_name(count)?),
                Part::Field('V', _) => text.push_str(&self.zone.to_string()),
                Part::Field(letter @ ('X' | 'x' | 'Z' | 'O'), count) => {
                    text.push_str(&self.offset(letter, count));
                }
                Part::Field(letter, count) => match self.legacy_number(letter, count) {
                    Some(number) => text.push_str(&format!("{number:0count$}")),
                    None => text.push_str(&self.field(letter, count)),
                },
                Part::Optional(ref parts) => self.write(parts, text)?,
            }
        }
        Ok(())
    }

    /// `SimpleDateFormat` counts the weeks and days of early dates by the Julian calendar.
    fn is_julian(&self) -> bool {
        self.pattern.is_legacy && self.time.year() < 1583
    }

    fn field(&self, letter: char, count: usize) -> String {
        let time = self.time;
        let name = |names: &[&str], index: u32| {
            let name = names.get(index as usize).copied().unwrap_or_default();
            name.get(..3).filter(|_| count < 4).unwrap_or(name).to_owned()
        };
        let (is_common_era, year_of_era) = time.date().year_ce();
        let year = if self.pattern.has_era() { year_of_era as i32 } else { time.year() };
        let number = match (letter, count) {
            ('y', 2) => year.unsigned_abs() % 100,
            ('y', _) => {
                let is_long = count >= 4 && year >= 10_i32.pow(count as u32);
                let sign = if year < 0 { "-" } else { ["", "+"][usize::from(is_long)] };
                return format!("{sign}{:0count$}", year.unsigned_abs());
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
            ('F', _) => time.day0() % 7 + 1,
            ('H', _) => time.hour(),
            ('h', _) => time.hour12().1,
            ('k', _) => (time.hour() + 23) % 24 + 1,
            ('K', _) => time.hour() % 12,
            ('m', _) => time.minute(),
            ('s', _) => time.second(),
            ('S', _) => time.nanosecond() / 10_u32.pow(9 - count as u32),
            ('a', _) => return name(&["AM", "PM"], time.hour() / 12),
            (_, 4) if !self.pattern.is_legacy => {
                return name(&["Before Christ", "Anno Domini"], is_common_era.into());
            }
            _ => return name(&["BC", "AD"], is_common_era.into()),
        };
        format!("{number:0count$}")
    }

    /// The fields that `SimpleDateFormat` alone has, or has otherwise. Its weeks start on Sunday,
    /// and the first holds 1 January.
    fn legacy_number(&self, letter: char, count: usize) -> Option<u32> {
        let date = Some(self.time.date()).filter(|_| self.pattern.is_legacy)?;
        let days_left = 6 - date.weekday().num_days_from_sunday();
        let saturday = date.checked_add_signed(TimeDelta::days(days_left.into()))?;
        let year = |date: NaiveDate| date.year_ce().1 % if count == 2 { 100 } else { u32::MAX };
        Some(match letter {
            'y' => year(date),
            'Y' => year(saturday),
            'w' => saturday.ordinal0() / 7 + 1,
            'W' => (date.day0() + days_left) / 7 + 1,
            'F' => date.day0() / 7 + 1,
            'u' => date.weekday().number_from_monday(),
            'S' => self.time.nanosecond() / 1_000_000,
            _ => return None,
        })
    }

    fn offset(&self, letter: char, count: usize) -> String {
        let offset = self.zone.offset_at(self.instant);
        let (sign, size) = (if offset < 0 { '-' } else { '+' }, offset.abs());
        let (hours, minutes, seconds) = (size / 3600, size / 60 % 60, size % 60);
        let (letter, count) = match (letter, count) {
            ('Z', 4) if !self.pattern.is_legacy => ('O', 4),
            ('Z', 5) if !self.pattern.is_legacy => ('X', 5),
            ('Z', _) => ('x', 2),
            other => other,
        };
        let (prefix, width) = if letter == 'O' { ("GMT", count.min(2)) } else { ("", 2) };
        let colon = if letter == 'O' || matches!(count, 3 | 5) { ":" } else { "" };
        let has_seconds = seconds != 0 && (letter == 'O' || count > 3);
        let has_minutes = count > 1 || has_seconds || (minutes != 0 && !self.pattern.is_legacy);
        match letter {
            'X' if offset == 0 => return "Z".to_owned(),
            'O' if offset == 0 => return prefix.to_owned(),
            _ => {}
        }
        let parts = [(has_minutes, minutes), (has_seconds, seconds)].into_iter();
        let rest = parts.filter(|(is_shown, _)| *is_shown).map(|(_, it)| format!("{colon}{it:02}"));
        format!("{prefix}{sign}{hours:0width$}{}", rest.collect::<String>())
    }

    /// Java has names of its own. They are the zone tables' where those are words and still in use.
    fn zone_name(&self, count: usize) -> Result<String, Fault> {
        let name = match (self.zone, count) {
            (Zone::UTC, 4..) => Some("Coordinated Universal Time".to_owned()),
            (Zone::Fixed { .. }, _) if !self.pattern.is_legacy => Some(self.zone.to_string()),
            (Zone::UTC, _) => Some(self.zone.to_string()),
            (Zone::Region(zone), ..4) => {
                let name = |time| zone.offset_from_utc_datetime(&time).to_string();
                let seasons = [1, 7].map(|month| NaiveDate::from_ymd_opt(2025, month, 1));
                let mut in_use = seasons.into_iter().flatten().map(|day| name(day.into()));
                Some(name(calendar::time(self.instant)?)).filter(|name| {
                    name.starts_with(char::is_alphabetic) && in_use.any(|it| it == *name)
                })
            }
            _ => None,
        };
        name.ok_or_else(|| {
            format!("This name of the zone {} is not supported. Use VV or XXX.", self.zone)
        })
    }
}
