//! Functions that take dates and times apart, put them together, and move them.

use chrono::{Datelike, NaiveDate};
use datafusion::arrow::datatypes::DataType;
use datafusion::common::ScalarValue;

use super::Param::*;
use super::{Call, Function};
use crate::engine::spark::Typed;
use crate::engine::spark::calendar::{
    self, DAY, HOUR, MINUTE, SECOND, Unit, out_of_range, zone_named,
};
use crate::engine::spark::data_type::{UTC, is_text};
use crate::engine::spark::date_pattern::WEEKDAYS;
use crate::engine::spark::error::{PlanError, Result};
use crate::engine::spark::kernel::{Outcome, Row};
use crate::engine::spark::value::{Fault, Value};

macro_rules! date_field {
    ($names:literal, $field:expr) => {
        Function::rows($names, &[Date], Int, |row| {
            Ok($field(&calendar::date(row.integer(0)?)?).into())
        })
    };
}

/// Counts whole `$unit`s since 1970, starting again after each `$cycle` of microseconds.
macro_rules! time_field {
    ($names:literal, $unit:expr, $cycle:expr) => {
        Function::rows($names, &[Timestamp], Int, |row| {
            Ok((row.integer(0)?.rem_euclid($cycle) / $unit).into())
        })
    };
}

pub const FUNCTIONS: &[Function] = &[
    Function::planned("current_timestamp now getdate", 0..=0, |call| {
        Ok(Typed::literal(ScalarValue::TimestampMicrosecond(Some(call.now), Some(UTC.into()))))
    }),
    Function::planned("localtimestamp", 0..=0, |call| {
        Ok(Typed::literal(ScalarValue::TimestampMicrosecond(Some(call.now), None)))
    }),
    Function::planned("current_date curdate", 0..=0, |call| {
        Ok(Typed::literal(ScalarValue::Date32(Some(call.now.div_euclid(DAY) as i32))))
    }),
    Function::planned("current_timezone", 0..=0, |_| Ok(Typed::literal(UTC))),
    date_field!("year", NaiveDate::year),
    date_field!("quarter", NaiveDate::quarter),
    date_field!("month", NaiveDate::month),
    date_field!("day dayofmonth", NaiveDate::day),
    date_field!("dayofyear", NaiveDate::ordinal),
    date_field!("dayofweek", |date: &NaiveDate| date.weekday().number_from_sunday()),
    date_field!("weekday", |date: &NaiveDate| date.weekday().num_days_from_monday()),
    date_field!("weekofyear", |date: &NaiveDate| date.iso_week().week()),
    time_field!("hour", HOUR, DAY),
    time_field!("minute", MINUTE, HOUR),
    time_field!("second", SECOND, MINUTE),
    Function::planned("extract date_part datepart", 2..=2, extract),
    Function::rows("make_date", &[Int, Int, Int], Date, |row| Ok(make_date(row)?.into())),
    Function::planned("make_timestamp try_make_timestamp", 6..=6, make_timestamp),
    Function::planned("date_add dateadd timestampadd", 2..=3, |call| match call.args.len() {
        2 => add_days(call, 1),
        _ => add_units(call),
    }),
    Function::planned("date_sub", 2..=2, |call| add_days(call, -1)),
    Function::rows("add_months", &[Date, Int], Date, |row| {
        Ok(calendar::add_months(row.integer(0)?, row.integer(1)?)?.into())
    }),
    Function::planned("datediff date_diff timestampdiff", 2..=3, |call| match call.args.len() {
        2 => Ok((call.taking(&[Date])?.kernel(DataType::Int32))
            .rows(|row| Ok((row.integer(0)? - row.integer(1)?).into()))),
        _ => count_units(call),
    }),
    Function::rows("months_between", &[Timestamp, Timestamp, Boolean], Double, months_between)
        .optional(1),
    Function::rows("last_day", &[Date], Date, |row| {
        let date = calendar::date(row.integer(0)?)?;
        Ok(date.with_day(date.num_days_in_month().into()).map(calendar::days).into())
    }),
    Function::rows("next_day", &[Date, Text], Date, next_day),
    Function::rows("trunc", &[Date, Text], Date, |row| {
        Ok(truncate_date(row.integer(0)?, &row.text(1)?.to_lowercase())?.into())
    }),
    Function::rows("date_trunc", &[Text, Timestamp], Timestamp, truncate_time),
    Function::rows("from_utc_timestamp", &[Timestamp, Text], Timestamp, |row| {
        Ok(zone_named(row.text(1)?)?.local(row.integer(0)?).into())
    }),
    Function::rows("to_utc_timestamp", &[Timestamp, Text], Timestamp, |row| {
        Ok(zone_named(row.text(1)?)?.instant(row.integer(0)?).into())
    }),
    Function::rows("unix_date", &[Date], Int, |row| Ok(row.integer(0)?.into())),
    Function::rows("date_from_unix_date", &[Int], Date, |row| Ok(row.integer(0)?.into())),
    Function::planned("unix_seconds unix_millis unix_micros", 1..=1, |call| {
        let unit = unit_in_name(&call);
        let kernel = call.taking(&[Timestamp])?.kernel(DataType::Int64);
        Ok(kernel.rows(move |row| Ok(row.integer(0)?.div_euclid(unit).into())))
    }),
    Function::planned("timestamp_seconds", 1..=1, |call| {
        let call = if is_text(&call.type_of(0)) { call.taking(&[Double])? } else { call };
        Ok(call.casting(0, &Timestamp.data_type())?.arg(0))
    }),
    Function::planned("timestamp_millis timestamp_micros", 1..=1, |call| {
        let unit = unit_in_name(&call);
        let kernel = call.taking(&[Long])?.kernel(Timestamp.data_type());
        Ok(kernel.rows(move |row| {
            Ok(row.integer(0)?.checked_mul(unit).ok_or_else(out_of_range)?.into())
        }))
    }),
];

fn unit_in_name(call: &Call) -> i64 {
    match call.name.rsplit('_').next() {
        Some("seconds") => SECOND,
        Some("millis") => 1000,
        _ => 1,
    }
}

fn extract(call: Call) -> Result<Typed> {
    let field = call.constant(0, Typed::constant_text)?.to_lowercase();
    let of = |name| Call::of(name, vec![call.arg(1)]);
    let date_field = |compute: fn(NaiveDate) -> i64| {
        let kernel = of(&field).taking(&[Date])?.kernel(DataType::Int32);
        Ok(kernel.rows(move |row| Ok(compute(calendar::date(row.integer(0)?)?).into())))
    };
    match field.as_str() {
        "year" | "y" | "years" | "yr" | "yrs" => of("year").apply(),
        "quarter" | "qtr" => of("quarter").apply(),
        "month" | "mon" | "mons" | "months" => of("month").apply(),
        "week" | "w" | "weeks" => of("weekofyear").apply(),
        "day" | "d" | "days" => of("day").apply(),
        "dayofweek" | "dow" => of("dayofweek").apply(),
        "doy" => of("dayofyear").apply(),
        "hour" | "h" | "hours" | "hr" | "hrs" => of("hour").apply(),
        "minute" | "m" | "min" | "mins" | "minutes" => of("minute").apply(),
        "yearofweek" => date_field(|date| date.iso_week().year().into()),
        "dayofweek_iso" | "dow_iso" => {
            date_field(|date| date.weekday().number_from_monday().into())
        }
        "second" | "s" | "sec" | "seconds" | "secs" => {
            let kernel = of("seconds").taking(&[Timestamp])?.kernel(DataType::Decimal128(8, 6));
            Ok(kernel.rows(|row| Ok(Value::Decimal(row.integer(0)?.rem_euclid(MINUTE).into()))))
        }
        _ => Err(PlanError::new(format!("A date or time has no field \"{field}\"."))),
    }
}

fn make_date(row: &Row) -> Result<i64, Fault> {
    let (year, month, day) = (row.integer(0)?, row.integer(1)?, row.integer(2)?);
    let date = NaiveDate::from_ymd_opt(year as i32, month as u32, day as u32);
    date.map(calendar::days).ok_or_else(|| format!("There is no date {year}-{month}-{day}."))
}

fn make_timestamp(call: Call) -> Result<Typed> {
    let call =
        call.taking(&[Int, Int, Int, Int, Int, Any])?.casting(5, &DataType::Decimal128(16, 6))?;
    Ok(call.kernel(Timestamp.data_type()).rows(|row| {
        match (row.integer(3)?, row.integer(4)?, row.value(5)) {
            (hour @ 0..24, minute @ 0..60, Value::Decimal(micros @ 0..=60_000_000)) => {
                Ok((make_date(row)? * DAY + hour * HOUR + minute * MINUTE + *micros as i64).into())
            }
            _ => Err("The hour, minute or second is out of range.".to_owned()),
        }
    }))
}

fn add_days(call: Call, sign: i64) -> Result<Typed> {
    let kernel = call.taking(&[Date, Int])?.kernel(DataType::Date32);
    Ok(kernel.rows(move |row| Ok((row.integer(0)? + sign * row.integer(1)?).into())))
}

fn unit(call: &Call) -> Result<Unit> {
    let name = call.constant(0, Typed::constant_text)?;
    Unit::named(&name).ok_or_else(|| PlanError::new(format!("\"{name}\" is not a unit of time.")))
}

fn add_units(call: Call) -> Result<Typed> {
    let (unit, call) = (unit(&call)?, call.taking(&[Text, Long, Timestamp])?);
    let ty = call.type_of(2);
    Ok(call.kernel(ty).rows(move |row| {
        let (count, time) = (row.integer(1)?, row.integer(2)?);
        Ok(Value::from(match unit {
            Unit::Months(size) => calendar::add_months_to_time(time, count.saturating_mul(size))?,
            Unit::Micros(size) => count
                .checked_mul(size)
                .and_then(|step| time.checked_add(step))
                .ok_or_else(out_of_range)?,
        }))
    }))
}

/// The whole units from the second argument to the third.
fn count_units(call: Call) -> Result<Typed> {
    let unit = unit(&call)?;
    Ok(call.taking(&[Text, Timestamp])?.kernel(DataType::Int64).rows(move |row| {
        let (start, end) = (calendar::time(row.integer(1)?)?, calendar::time(row.integer(2)?)?);
        Ok(Value::from(match unit {
            Unit::Micros(size) => (end - start).num_microseconds().ok_or_else(out_of_range)? / size,
            Unit::Months(size) => {
                // The last day counts only if it is whole.
                let toward_start = end.time().cmp(&start.time()) as i64;
                let is_partial = toward_start == start.date().cmp(&end.date()) as i64;
                let last = calendar::date(
                    calendar::days(end.date()) + i64::from(is_partial) * toward_start,
                )?;
                let position =
                    |date: NaiveDate| calendar::month_number(date) * 32 + i64::from(date.day());
                (position(last) - position(start.date())) / 32 / size
            }
        }))
    }))
}

fn months_between<'a>(row: &Row<'a>) -> Outcome<'a> {
    let (end, start) = (row.integer(0)?, row.integer(1)?);
    let (last, first) = (calendar::time(end)?.date(), calendar::time(start)?.date());
    let months = (calendar::month_number(last) - calendar::month_number(first)) as f64;
    let ends_month = |date: NaiveDate| date.day() == u32::from(date.num_days_in_month());
    if last.day() == first.day() || (ends_month(last) && ends_month(first)) {
        return Ok(months.into());
    }
    let seconds =
        |date: NaiveDate, time: i64| (i64::from(date.day()) * DAY + time.rem_euclid(DAY)) / SECOND;
    let exact =
        months + (seconds(last, end) - seconds(first, start)) as f64 / (31 * DAY / SECOND) as f64;
    let rounds = *row.value(2) != Value::Boolean(false);
    Ok(if rounds { (exact * 1e8 + 0.5).floor() / 1e8 } else { exact }.into())
}

fn next_day<'a>(row: &Row<'a>) -> Outcome<'a> {
    let (days, name) = (row.integer(0)?, row.text(1)?);
    let is_named = |day: &&str| {
        [day.get(..2), day.get(..3), Some(day)]
            .iter()
            .flatten()
            .any(|form| form.eq_ignore_ascii_case(name))
    };
    let wanted = WEEKDAYS.iter().position(is_named);
    let wanted = wanted.ok_or_else(|| format!("'{name}' is not a day of the week."))? as i64;
    let today = i64::from(calendar::date(days)?.weekday().num_days_from_monday());
    Ok((days + 1 + (wanted - today - 1).rem_euclid(7)).into())
}

/// The first day of the year, quarter, month or week; `None` for any other unit.
fn truncate_date(days: i64, unit: &str) -> Result<Option<i64>, Fault> {
    let date = calendar::date(days)?;
    let month = match unit {
        "year" | "yyyy" | "yy" => 1,
        "quarter" => date.quarter() * 3 - 2,
        "month" | "mon" | "mm" => date.month(),
        "week" => return Ok(Some(days - i64::from(date.weekday().num_days_from_monday()))),
        _ => return Ok(None),
    };
    Ok(NaiveDate::from_ymd_opt(date.year(), month, 1).map(calendar::days))
}

fn truncate_time<'a>(row: &Row<'a>) -> Outcome<'a> {
    let (unit, time) = (row.text(0)?.to_lowercase(), row.integer(1)?);
    let size = match unit.as_str() {
        "day" | "dd" => DAY,
        "hour" => HOUR,
        "minute" => MINUTE,
        "second" => SECOND,
        "millisecond" => 1000,
        "microsecond" => 1,
        _ => return Ok(truncate_date(time.div_euclid(DAY), &unit)?.map(|days| days * DAY).into()),
    };
    Ok(time.saturating_sub(time.rem_euclid(size)).into())
}
