//! Functions that move dates and times, and measure between them.

use chrono::{Datelike, NaiveDate};
use datafusion::arrow::datatypes::DataType;

use super::Param::*;
use super::{Call, Function};
use crate::engine::spark::calendar::{
    self, DAY, HOUR, MINUTE, SECOND, Unit, out_of_range, zone_named, zone_of,
};
use crate::engine::spark::data_type::TIMESTAMP_NTZ;
use crate::engine::spark::date_pattern::WEEKDAYS;
use crate::engine::spark::error::{PlanError, Result};
use crate::engine::spark::interval::Span;
use crate::engine::spark::kernel::{Outcome, Row};
use crate::engine::spark::value::{Fault, Value};
use crate::engine::spark::{Mode, Typed};
use crate::sql::interval::Fields;

pub const FUNCTIONS: &[Function] = &[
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
    Function::planned("next_day", 2..=2, |call| {
        Ok(call.taking(&[Date, Text])?.kernel(DataType::Date32).null_unless_ansi().rows(next_day))
    }),
    Function::rows("trunc", &[Date, Text], Date, |row| {
        Ok(truncate_date(row.integer(0)?, &row.text(1)?.to_lowercase())?.into())
    }),
    Function::rows("date_trunc", &[Text, Timestamp], Timestamp, truncate_time),
    Function::planned("time_bucket", 2..=3, time_bucket),
    Function::rows("from_utc_timestamp", &[Timestamp, Text], Timestamp, |row| {
        Ok(zone_named(row.text(1)?)?.local(row.integer(0)?).into())
    }),
    Function::rows("to_utc_timestamp", &[Timestamp, Text], Timestamp, |row| {
        Ok(zone_named(row.text(1)?)?.instant(row.integer(0)?).into())
    }),
    Function::planned("convert_timezone", 2..=3, |mut call| {
        if call.args.len() == 2 {
            call.args.insert(0, Call::of("current_timezone", Vec::new()).apply()?);
        }
        Ok(call.taking(&[Text, Text, LocalTimestamp])?.kernel(TIMESTAMP_NTZ).rows(|row| {
            let instant = zone_named(row.text(0)?)?.instant(row.integer(2)?);
            Ok(zone_named(row.text(1)?)?.local(instant).into())
        }))
    }),
];

/// The start of the bucket of a given size, counted from an origin, that a time falls into.
fn time_bucket(call: Call) -> Result<Typed> {
    let size_type = call.type_of(0);
    if Fields::of(&size_type).is_none() {
        return Err(call.wrong_type(0, "an interval"));
    }
    let call = call.taking(&[Any, AnyTimestamp])?;
    let ty = call.type_of(1);
    let zone = zone_of(&ty);
    Ok(call.casting(2, &ty)?.kernel(ty).rows(move |row| {
        const MEAN_MONTH: i64 = 2_629_746 * SECOND;
        let (size, time) = (Span::of(row.value(0), &size_type), row.integer(1)?);
        let origin = row.integer_or(2, zone.instant(0));
        let length = size.months.saturating_mul(MEAN_MONTH) + size.days * DAY + size.micros;
        if length <= 0 {
            return Err("The size of a bucket must be positive.".to_owned());
        }
        let start = |index: i64| {
            let span = size.times(index).ok_or_else(out_of_range)?;
            let carried = if size.days == 0 { 0 } else { span.micros / DAY };
            Span { days: span.days + carried, micros: span.micros - carried * DAY, ..span }
                .after(origin, zone)
        };
        // Months and days vary in length, so this is only near.
        let mut index = time.checked_sub(origin).ok_or_else(out_of_range)?.div_euclid(length);
        while start(index)? > time {
            index -= 1;
        }
        while start(index + 1).is_ok_and(|next| next <= time) {
            index += 1;
        }
        Ok(start(index)?.into())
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
    let (unit, call) = (Span::from(unit(&call)?), call.taking(&[Text, Long, AnyTimestamp])?);
    let ty = call.type_of(2);
    let zone = zone_of(&ty);
    Ok(call.kernel(ty).rows(move |row| {
        let span = unit.times(row.integer(1)?).ok_or_else(out_of_range)?;
        Ok(span.after(row.integer(2)?, zone)?.into())
    }))
}

/// The whole units from the second argument to the third.
fn count_units(call: Call) -> Result<Typed> {
    let (unit, zone) = (unit(&call)?, Mode::current().zone);
    Ok(call.taking(&[Text, Timestamp])?.kernel(DataType::Int64).rows(move |row| {
        let shown = |index| calendar::time(zone.local(row.integer(index)?));
        let (start, end) = (shown(1)?, shown(2)?);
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
    let zone = Mode::current().zone;
    let date = |instant| calendar::date(zone.local(instant).div_euclid(DAY));
    let (last, first) = (date(end)?, date(start)?);
    let months = (calendar::month_number(last) - calendar::month_number(first)) as f64;
    let ends_month = |date: NaiveDate| date.day() == u32::from(date.num_days_in_month());
    if last.day() == first.day() || (ends_month(last) && ends_month(first)) {
        return Ok(months.into());
    }
    let seconds = |date: NaiveDate, time: i64| {
        (i64::from(date.day()) * DAY + time - zone.instant(calendar::days(date) * DAY)) / SECOND
    };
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
    let zone = Mode::current().zone;
    let local = zone.local(time);
    let size = match unit.as_str() {
        "day" | "dd" => DAY,
        "hour" => HOUR,
        "minute" => MINUTE,
        "second" => SECOND,
        "millisecond" => 1000,
        "microsecond" => 1,
        _ => {
            let day = truncate_date(local.div_euclid(DAY), &unit)?;
            return Ok(day.map(|day| calendar::start_of_day(day, zone)).transpose()?.into());
        }
    };
    Ok(zone.instant_from(time, local.saturating_sub(local.rem_euclid(size))).into())
}
