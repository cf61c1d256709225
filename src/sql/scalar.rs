//! How Spark spells scalars as text, in a cast and in a result alike.

use std::fmt::{Display, LowerExp, Result, Write};

use chrono::{Datelike, Days, NaiveDate};

pub const SECOND: i128 = 1_000_000_000;
const MINUTE: i128 = 60 * SECOND;
const HOUR: i128 = 60 * MINUTE;
pub const DAY: i128 = 24 * HOUR;

/// As Java prints it: plain from 0.001 to under ten million, otherwise `1.0E10`.
pub fn float<F: Display + LowerExp + Into<f64> + Copy>(value: F, out: &mut String) -> Result {
    let wide: f64 = value.into();
    if wide.is_nan() {
        out.write_str("NaN")
    } else if wide.is_infinite() {
        out.write_str(if wide < 0.0 { "-Infinity" } else { "Infinity" })
    } else if wide == 0.0 || (1e-3..1e7).contains(&wide.abs()) {
        write!(out, "{value}{}", if wide.fract() == 0.0 { ".0" } else { "" })
    } else {
        let scientific = format!("{value:e}");
        let (digits, exponent) = scientific.split_once('e').unwrap_or((&scientific, "0"));
        write!(out, "{digits}{}E{exponent}", if digits.contains('.') { "" } else { ".0" })
    }
}

/// `[00 FF]`
pub fn binary(bytes: &[u8], out: &mut String) -> Result {
    out.push('[');
    for (index, byte) in bytes.iter().enumerate() {
        write!(out, "{}{byte:02X}", if index == 0 { "" } else { " " })?;
    }
    out.write_char(']')
}

/// The date that falls `nanos` after 1970.
pub fn date(nanos: i128, out: &mut String) -> Result {
    // The calendar repeats every 400 years, which carries chrono past the end of its range.
    const CYCLE: i128 = 146_097;
    let days = nanos.div_euclid(DAY);
    let date = NaiveDate::default() + Days::new(days.rem_euclid(CYCLE) as u64);
    let year = i128::from(date.year()) + 400 * days.div_euclid(CYCLE);
    match year {
        0..=9999 => write!(out, "{year:04}")?,
        _ => write!(out, "{year:+05}")?,
    }
    write!(out, "-{:02}-{:02}", date.month(), date.day())
}

/// `2024-01-01 10:00:00.5`, in UTC.
pub fn timestamp(nanos: i128, out: &mut String) -> Result {
    date(nanos, out)?;
    out.push(' ');
    time(nanos, out)
}

/// `10:00:00.5`
pub fn time(nanos: i128, out: &mut String) -> Result {
    let nanos = nanos.rem_euclid(DAY);
    let (hours, minutes, seconds) = (nanos / HOUR, nanos % HOUR / MINUTE, nanos % MINUTE / SECOND);
    write!(out, "{hours:02}:{minutes:02}:{seconds:02}")?;
    fraction(nanos, out)
}

pub(super) fn fraction(nanos: i128, out: &mut String) -> Result {
    match nanos.abs() % SECOND {
        0 => Ok(()),
        part => write!(out, ".{}", format!("{part:09}").trim_end_matches('0')),
    }
}

/// `1 years 2 months 3 days 4.5 seconds`
pub fn calendar_interval(months: i32, days: i32, nanos: i128, out: &mut String) -> Result {
    let parts = [
        (i128::from(months / 12), "years"),
        (i128::from(months % 12), "months"),
        (i128::from(days), "days"),
        (nanos / HOUR, "hours"),
        (nanos % HOUR / MINUTE, "minutes"),
    ];
    let mut gap = "";
    for (amount, unit) in parts.into_iter().filter(|(amount, _)| *amount != 0) {
        write!(out, "{gap}{amount} {unit}")?;
        gap = " ";
    }
    let rest = nanos % MINUTE;
    if rest != 0 || gap.is_empty() {
        write!(out, "{gap}{}{}", minus(rest), rest.abs() / SECOND)?;
        fraction(rest, out)?;
        out.push_str(" seconds");
    }
    Ok(())
}

fn minus(number: i128) -> &'static str {
    if number < 0 { "-" } else { "" }
}
