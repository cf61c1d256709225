//! How files spell dates and times: as ISO 8601 does, unless an option gives a pattern.

use std::sync::LazyLock;

use chrono::NaiveDate;

use super::FileError;
use super::options::Options;
use crate::engine::spark::calendar::{DAY, HOUR, MINUTE, SECOND, fraction_micros};
use crate::engine::spark::cast::parse;
use crate::engine::spark::date_pattern::DatePattern;
use crate::sql::Zone;

/// Other spellings that can mean only one day. A column that is declared a date takes them too.
static UNAMBIGUOUS: LazyLock<Vec<DatePattern>> = LazyLock::new(|| {
    let dates =
        "yyyy/M/d|yyyy.M.d|yyyyMMdd|d-MMM-yyyy|d MMM yyyy|d MMMM yyyy|MMM d, yyyy|MMMM d, yyyy";
    let with_time = |date| DatePattern::compile_for_parsing(&format!("{date}[ H:mm[:ss]]")).ok();
    dates.split('|').filter_map(with_time).collect()
});

#[derive(Debug)]
pub(super) struct Spelling {
    date: Option<DatePattern>,
    timestamp: Option<DatePattern>,
    timestamp_ntz: Option<DatePattern>,
    /// Of times that name none.
    zone: Zone,
}

impl Spelling {
    pub(super) const ISO: Self = Self::in_zone(Zone::UTC);

    pub(super) const fn in_zone(zone: Zone) -> Self {
        Self { date: None, timestamp: None, timestamp_ntz: None, zone }
    }

    pub(super) fn new(options: &mut Options) -> Result<Self, FileError> {
        let zone = options.zone;
        let mut pattern = |name| {
            let compiled = options.text(name).map(|text| DatePattern::compile_for_parsing(&text));
            let invalid = |cause| FileError::Option(format!("In the option `{name}`: {cause}"));
            compiled.transpose().map_err(invalid)
        };
        Ok(Self {
            date: pattern("dateFormat")?,
            timestamp: pattern("timestampFormat")?,
            timestamp_ntz: pattern("timestampNTZFormat")?,
            zone,
        })
    }

    /// Whether inference may take the text for a date, which loses nothing of it.
    #[inline]
    pub(super) fn is_date(&self, text: &str) -> bool {
        self.exact_date(text).is_some()
    }

    #[inline]
    pub(super) fn is_timestamp(&self, text: &str) -> bool {
        match &self.timestamp {
            Some(pattern) => pattern.local_time(text).is_ok(),
            None => iso_time(text).is_some(),
        }
    }

    /// Days since 1970.
    #[inline]
    pub(super) fn date(&self, text: &str) -> Option<i32> {
        let loosely = || {
            let cast = parse::date(text).filter(|_| !is_serial(text));
            cast.or_else(|| Some(unambiguous(text)?.0.div_euclid(DAY)))
        };
        let days = self.exact_date(text).or_else(|| self.date.is_none().then(loosely)?);
        days?.try_into().ok()
    }

    /// Microseconds since 1970: of an instant, or else of what a clock shows.
    #[inline]
    pub(super) fn timestamp(&self, text: &str, is_instant: bool) -> Option<i64> {
        let midnight = || Some((self.exact_date(text)?.checked_mul(DAY)?, None));
        let (local, zone) = match if is_instant { &self.timestamp } else { &self.timestamp_ntz } {
            Some(pattern) => pattern.local_time(text).ok().or_else(midnight),
            None => (iso_time(text).or_else(midnight))
                .or_else(|| parse::local_time(text).filter(|_| !is_serial(text)))
                .or_else(|| unambiguous(text)),
        }?;
        Some(if is_instant { zone.unwrap_or(self.zone).instant(local) } else { local })
    }

    #[inline]
    fn exact_date(&self, text: &str) -> Option<i64> {
        match &self.date {
            Some(pattern) => Some(pattern.local_time(text).ok()?.0.div_euclid(DAY)),
            None => iso_date(text.as_bytes()),
        }
    }
}

/// A cast would take a spreadsheet's day number, such as 45292, for a year.
fn is_serial(text: &str) -> bool {
    text.len() > 4 && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn unambiguous(text: &str) -> Option<(i64, Option<Zone>)> {
    UNAMBIGUOUS.iter().find_map(|pattern| pattern.local_time(text).ok())
}

/// `2024-01-31 10:00[:00[.5]][zone]`, unless it is finer than a microsecond. This usual spelling has
/// a parser of its own, since a general one would take a tenth of a load.
#[inline]
fn iso_time(text: &str) -> Option<(i64, Option<Zone>)> {
    let (date, rest) = text.as_bytes().split_at_checked(10)?;
    let &[b' ' | b'T', h0, h1, b':', m0, m1, ref rest @ ..] = rest else { return None };
    let below = |digits, limit| two_digits(digits).filter(|it| *it < limit).map(i64::from);
    let (second, rest) = match rest {
        &[b':', s0, s1, ref rest @ ..] => (Some(below([s0, s1], 60)?), rest),
        _ => (None, rest),
    };
    let clock = below([h0, h1], 24)? * HOUR + below([m0, m1], 60)? * MINUTE;
    let mut local = iso_date(date)? * DAY + clock + second.unwrap_or(0) * SECOND;
    let mut rest = text.get(text.len() - rest.len()..)?;
    if let Some(after) = rest.strip_prefix('.').filter(|_| second.is_some()) {
        let length = after.bytes().take_while(u8::is_ascii_digit).count();
        let fraction = after.get(..length).filter(|it| it.bytes().skip(6).all(|b| b == b'0'))?;
        (local, rest) = (local + fraction_micros(fraction), after.get(length..)?);
    }
    let zone = match rest {
        "" => None,
        "Z" => Some(Zone::UTC),
        name => Some(name.trim_start().parse().ok()?),
    };
    Some((local, zone))
}

/// `2024-01-31` as days since 1970.
#[inline]
fn iso_date(text: &[u8]) -> Option<i64> {
    let &[y0, y1, y2, y3, b'-', m0, m1, b'-', d0, d1] = text else { return None };
    let year = two_digits([y0, y1])? * 100 + two_digits([y2, y3])?;
    let (month, day) = (two_digits([m0, m1])?, two_digits([d0, d1])?);
    let is_in_every_year = (1..=12).contains(&month) && (1..=28).contains(&day);
    if !is_in_every_year {
        NaiveDate::from_ymd_opt(year.cast_signed(), month, day)?;
    }
    // Years are counted from 1 March of the year -400, which puts each leap day last in its year.
    const DAYS_BEFORE_1970: i64 = 865_565;
    let (year, month) = if month > 2 { (year + 400, month - 3) } else { (year + 399, month + 9) };
    let days = year * 365 + year / 4 - year / 100 + year / 400 + (month * 153 + 2) / 5 + day - 1;
    Some(i64::from(days) - DAYS_BEFORE_1970)
}

#[inline]
fn two_digits(text: [u8; 2]) -> Option<u32> {
    let [tens, ones] = text.map(|byte| u32::from(byte.wrapping_sub(b'0')));
    (tens < 10 && ones < 10).then_some(tens * 10 + ones)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::spark::calendar;

    #[test]
    fn iso_dates_agree_with_chrono() {
        for year in [0, 1, 1899, 1900, 1969, 1970, 2000, 2023, 2024, 2100, 9999] {
            for (month, day) in (0..=13).flat_map(|month| (0..=32).map(move |day| (month, day))) {
                let text = format!("{year:04}-{month:02}-{day:02}");
                let expected = NaiveDate::from_ymd_opt(year, month, day).map(calendar::days);
                assert_eq!(iso_date(text.as_bytes()), expected, "{text}");
            }
        }
    }
}
