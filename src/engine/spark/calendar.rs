//! Dates and times between Arrow's counts and the calendar, and time zones.

use chrono::{DateTime, Datelike, Months, NaiveDate, NaiveDateTime, Offset, TimeDelta, TimeZone};
use datafusion::arrow::array::timezone::Tz;

use super::value::Fault;

pub const SECOND: i64 = 1_000_000;
pub const MINUTE: i64 = 60 * SECOND;
pub const HOUR: i64 = 60 * MINUTE;
pub const DAY: i64 = 24 * HOUR;

/// The date `days` after 1970-01-01.
pub fn date(days: i64) -> Result<NaiveDate, Fault> {
    i32::try_from(days).ok().and_then(NaiveDate::from_epoch_days).ok_or_else(out_of_range)
}

pub fn days(date: NaiveDate) -> i64 {
    i64::from(date.to_epoch_days())
}

/// The time `micros` after the start of 1970.
pub fn time(micros: i64) -> Result<NaiveDateTime, Fault> {
    DateTime::from_timestamp_micros(micros).map(|time| time.naive_utc()).ok_or_else(out_of_range)
}

pub fn micros(time: NaiveDateTime) -> i64 {
    time.and_utc().timestamp_micros()
}

pub fn out_of_range() -> Fault {
    "The date or time is out of range.".to_owned()
}

/// Moves by whole months, to the month's last day where it is shorter.
pub fn add_months(days: i64, months: i64) -> Result<i64, Fault> {
    let count = Months::new(u32::try_from(months.unsigned_abs()).map_err(|_| out_of_range())?);
    let start = date(days)?;
    let moved =
        if months < 0 { start.checked_sub_months(count) } else { start.checked_add_months(count) };
    moved.map(self::days).ok_or_else(out_of_range)
}

/// [`add_months`] for a time, which keeps its time of day.
pub fn add_months_to_time(micros: i64, months: i64) -> Result<i64, Fault> {
    Ok(add_months(micros.div_euclid(DAY), months)? * DAY + micros.rem_euclid(DAY))
}

/// Months since the year 0, for counting the months between dates.
pub fn month_number(date: NaiveDate) -> i64 {
    i64::from(date.year()) * 12 + i64::from(date.month0())
}

/// The length of a unit of time such as `hour` or `MONTHS`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Unit {
    Months(i64),
    Micros(i64),
}

impl Unit {
    pub fn named(name: &str) -> Option<Self> {
        let name = name.to_lowercase();
        Some(match name.strip_suffix('s').unwrap_or(&name) {
            "year" => Self::Months(12),
            "quarter" => Self::Months(3),
            "month" => Self::Months(1),
            "week" => Self::Micros(7 * DAY),
            "day" | "dayofyear" => Self::Micros(DAY),
            "hour" => Self::Micros(HOUR),
            "minute" => Self::Micros(MINUTE),
            "second" => Self::Micros(SECOND),
            "millisecond" => Self::Micros(1000),
            "microsecond" => Self::Micros(1),
            _ => return None,
        })
    }
}

/// A time zone, by region (`Europe/Paris`) or by offset (`+01:00`, `UTC+1`, `Z`).
#[derive(Debug, Clone, Copy)]
pub enum Zone {
    Offset(i64),
    Region(Tz),
}

impl Zone {
    pub fn named(name: &str) -> Result<Self, Fault> {
        let offset = ["UTC", "GMT", "UT", "Z"].iter().find_map(|zero| name.strip_prefix(zero));
        let zone = match offset.unwrap_or(name) {
            "" if offset.is_some() => Some(Self::Offset(0)),
            offset if offset.starts_with(['+', '-']) => parse_offset(offset).map(Self::Offset),
            _ => name.parse().ok().map(Self::Region),
        };
        zone.ok_or_else(|| {
            format!("'{name}' is not a time zone. Use a region such as Europe/Paris, or an offset.")
        })
    }

    /// What the zone's clocks show at an instant.
    pub fn local(self, instant: i64) -> Result<i64, Fault> {
        let offset = match self {
            Self::Offset(offset) => offset,
            Self::Region(zone) => {
                offset_micros(&zone.offset_from_utc_datetime(&within_rules(time(instant)?)))
            }
        };
        instant.checked_add(offset).ok_or_else(out_of_range)
    }

    /// When the zone's clocks show `local`. Around a change of offset, the earlier offset counts.
    pub fn instant(self, local: i64) -> Result<i64, Fault> {
        let offset = match self {
            Self::Offset(offset) => offset,
            Self::Region(zone) => {
                let shown = within_rules(time(local)?);
                let day_before = shown.checked_sub_signed(TimeDelta::days(1)).unwrap_or(shown);
                let offset = zone.offset_from_local_datetime(&shown).earliest();
                offset_micros(&offset.unwrap_or_else(|| zone.offset_from_utc_datetime(&day_before)))
            }
        };
        local.checked_sub(offset).ok_or_else(out_of_range)
    }
}

/// The zone tables end with 2099. A later time has the rules of an earlier year with its calendar.
fn within_rules(time: NaiveDateTime) -> NaiveDateTime {
    const LAST_YEAR: i32 = 2099;
    if time.year() <= LAST_YEAR {
        return time;
    }
    let mut earlier = (LAST_YEAR - 28..=LAST_YEAR).filter_map(|year| time.with_year(year));
    earlier.find(|earlier| earlier.weekday() == time.weekday()).unwrap_or(time)
}

fn offset_micros(offset: &impl Offset) -> i64 {
    i64::from(offset.fix().local_minus_utc()) * SECOND
}

/// Reads `+h`, `+hh`, `+hhmm` or `+h:mm`, as microseconds.
fn parse_offset(text: &str) -> Option<i64> {
    let (sign, rest) = text.split_at_checked(1)?;
    let (hours, minutes) = match rest.split_once(':') {
        Some(parts) => parts,
        None if rest.len() == 4 => rest.split_at_checked(2)?,
        None => (rest, "0"),
    };
    let minutes = number(minutes, 1..=2).filter(|minutes| *minutes < 60)?;
    let offset = i64::from(number(hours, 1..=2)?) * HOUR + i64::from(minutes) * MINUTE;
    (offset <= 18 * HOUR).then_some(if sign == "-" { -offset } else { offset })
}

/// Reads text that is nothing but an allowed number of digits.
pub fn number(text: &str, length: std::ops::RangeInclusive<usize>) -> Option<u32> {
    let is_digits = length.contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_digit());
    is_digits.then(|| text.parse().ok())?
}

/// The microseconds in the digits after a decimal point. Finer digits are dropped.
pub fn fraction_micros(digits: &str) -> i64 {
    let digits = digits.bytes().chain(std::iter::repeat(b'0')).take(6);
    digits.fold(0, |micros, digit| micros * 10 + i64::from(digit.saturating_sub(b'0')))
}
