//! Casts one value.

use std::borrow::Cow;

use datafusion::arrow::datatypes::{DataType, Field, i256};

use super::{legacy, parse, print};
use crate::engine::spark::calendar::{self, DAY, SECOND, zone_of};
use crate::engine::spark::data_type::{is_binary, is_text, type_name};
use crate::engine::spark::decimal;
use crate::engine::spark::interval::{Span, read_count};
use crate::engine::spark::kernel::Outcome;
use crate::engine::spark::value::Value;
use crate::sql::interval::Fields;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Rules {
    /// Those of ANSI mode.
    Strict,
    /// The same, but each part that fails is NULL.
    Try,
    /// Those outside ANSI mode.
    Legacy,
}

/// Casts `value`, or says why not in a clause. With `lenient`, each part that fails is NULL.
pub fn convert<'a>(
    value: &Value<'a>,
    from: &DataType,
    to: &DataType,
    lenient: bool,
) -> Outcome<'a> {
    convert_by(if lenient { Rules::Try } else { Rules::Strict }, value, from, to)
}

pub fn convert_by<'a>(
    rules: Rules,
    value: &Value<'a>,
    from: &DataType,
    to: &DataType,
) -> Outcome<'a> {
    let part = |value, from: &Field, to: &Field| {
        let part = convert_by(rules, value, from.data_type(), to.data_type())?;
        if part.is_null() && !to.is_nullable() {
            return Err(format!("the part {} can't be NULL", to.name()));
        }
        Ok(part)
    };
    let converted = match (value, from, to) {
        (Value::Null, ..) | (Value::Text(_), _, DataType::Utf8 | DataType::Utf8View) => {
            Ok(value.clone())
        }
        _ if is_text(to) && rules == Rules::Legacy => {
            print::to_legacy_text(value, from).map(Value::from)
        }
        _ if is_text(to) => print::to_text(value, from).map(Value::from),
        (Value::List(items), DataType::List(from), DataType::List(to))
        | (Value::List(items), DataType::Map(from, _), DataType::Map(to, _)) => {
            items.iter().map(|item| part(item, from, to)).collect::<Result<_, _>>().map(Value::List)
        }
        (Value::List(fields), DataType::Struct(from), DataType::Struct(to)) => {
            let fields = fields.iter().zip(from).zip(to);
            let fields = fields.map(|((field, from), to)| part(field, from, to));
            fields.collect::<Result<_, _>>().map(Value::List)
        }
        _ if rules == Rules::Legacy
            && let Some(value) = legacy::convert(value, from, to) =>
        {
            Ok(value)
        }
        (Value::Text(text), ..) => from_text(text, to)
            .ok_or_else(|| format!("'{}' is not a valid {}", print::excerpt(text), type_name(to))),
        _ => from_atom(value, from, to).ok_or_else(|| {
            let value = print::to_text(value, from).unwrap_or_else(|_| "the value".to_owned());
            format!("{value} doesn't fit {}", type_name(to))
        }),
    };
    converted.or_else(|fault| {
        // Intervals came with ANSI mode, and have no other rules.
        let has_interval = Fields::of(from).or(Fields::of(to)).is_some();
        let fails = rules == Rules::Strict || (rules == Rules::Legacy && has_interval);
        if fails { Err(fault) } else { Ok(Value::Null) }
    })
}

fn from_text(text: &str, to: &DataType) -> Option<Value<'static>> {
    if is_binary(to) {
        return Some(Value::Bytes(Cow::Owned(text.into())));
    }
    let text = parse::trimmed(text);
    match to {
        DataType::Boolean => parse::boolean(text).map(Value::from),
        DataType::Float32 => parse::float::<f32>(text).map(|float| f64::from(float).into()),
        DataType::Float64 => parse::float::<f64>(text).map(Value::from),
        DataType::Decimal128(..) => to_decimal(decimal::parse(text)?, to),
        DataType::Date32 => parse::date(text).map(Value::from),
        DataType::Time64(_) => parse::time(text).map(Value::from),
        DataType::Timestamp(_, None) => parse::timestamp(text, false).map(Value::from),
        DataType::Timestamp(..) => {
            parse::timestamp(text, true).or_else(|| parse::time_today(text)).map(Value::from)
        }
        _ if let Some(fields) = Fields::of(to) => to_interval(read_count(text, fields)?.into(), to),
        DataType::Interval(_) => Some(Span::read(text).and_then(|(span, _)| span.value(to)).into()),
        _ => to_integer(text.parse::<i64>().ok()?.into(), to),
    }
}

fn from_atom<'a>(value: &Value<'a>, from: &DataType, to: &DataType) -> Option<Value<'a>> {
    match (value, from, to) {
        _ if from == to || is_binary(to) => Some(value.clone()),
        (Value::Integer(days), DataType::Date32, _) => {
            calendar::start_of_day(*days, zone_of(to)).ok().map(Value::from)
        }
        (Value::Integer(count), ..) if let Some(fields) = Fields::of(from) => {
            let unit = fields.last.size();
            match to {
                DataType::Decimal128(..) if unit == SECOND => from_exact((*count).into(), 6, to),
                _ if Fields::of(to).is_some() => to_interval((*count).into(), to),
                _ => from_exact((count / unit).into(), 0, to),
            }
        }
        (Value::Integer(micros), DataType::Timestamp(..), _) => match to {
            DataType::Timestamp(..) => {
                Some(zone_of(to).instant(zone_of(from).local(*micros)).into())
            }
            DataType::Date32 => Some(zone_of(from).local(*micros).div_euclid(DAY).into()),
            DataType::Float32 | DataType::Float64 => Some((*micros as f64 / SECOND as f64).into()),
            _ if to.is_integer() => to_integer(micros.div_euclid(SECOND).into(), to),
            _ => from_exact((*micros).into(), 6, to),
        },
        (Value::Boolean(flag), ..) => from_exact((*flag).into(), 0, to),
        (Value::Integer(seconds), _, DataType::Timestamp(..)) => {
            Some(seconds.saturating_mul(SECOND).into())
        }
        (Value::Integer(integer), ..) => from_exact((*integer).into(), 0, to),
        (Value::Decimal(digits), ..) => from_exact(*digits, decimal::digits(from)?.1, to),
        (Value::Float(float), ..) => from_float(*float, to),
        _ => None,
    }
}

fn from_exact(digits: i128, scale: i32, to: &DataType) -> Option<Value<'static>> {
    let one = || 10_i128.checked_pow(scale.unsigned_abs());
    match to {
        DataType::Boolean => Some((digits != 0).into()),
        // By way of a double, it would be rounded twice.
        DataType::Float32 => from_text(&decimal::print(digits, scale), to),
        DataType::Float64 => Some(decimal::to_float(digits, scale).into()),
        DataType::Decimal128(..) => to_decimal((i256::from_i128(digits), scale), to),
        DataType::Timestamp(..) => {
            // Spark multiplies with 34 significant digits, and keeps the low 64 bits.
            let excess = (digits.unsigned_abs().checked_ilog10().unwrap_or(0) as i32 - 33).max(0);
            let micros =
                decimal::shift(decimal::shift(i256::from_i128(digits), -excess)?, excess + 6)?;
            Some((micros.checked_div(i256::from_i128(one()?))?.as_i128() as i64).into())
        }
        _ if let Some(fields) = Fields::of(to) => {
            let count = i256::from_i128(digits).wrapping_mul(fields.last.size().into());
            // What is less than the last field is kept, though it isn't printed.
            to_integer(decimal::shift(count, -scale)?.to_i128()?, to)
        }
        _ => to_integer(digits / one()?, to),
    }
}

fn from_float(float: f64, to: &DataType) -> Option<Value<'static>> {
    match to {
        DataType::Boolean => Some((float != 0.0).into()),
        DataType::Float32 | DataType::Float64 => Some(float.into()),
        DataType::Decimal128(..) if !float.is_finite() => Some(Value::Null),
        DataType::Decimal128(..) => to_decimal(decimal::from_float(float)?, to),
        _ if !float.is_finite() => None,
        DataType::Timestamp(..) => to_integer((float * SECOND as f64) as i128, to),
        // The largest bigint rounds up to this double, and Spark lets it round back.
        DataType::Int64 if float == i64::MAX as f64 => Some(i64::MAX.into()),
        _ => to_integer(float as i128, to),
    }
}

fn to_decimal((digits, scale): (i256, i32), to: &DataType) -> Option<Value<'static>> {
    decimal::rescale(digits, scale, decimal::digits(to)?).map(Value::Decimal)
}

/// Drops what is less than the type's last field. Seconds keep their fraction.
fn to_interval(count: i128, to: &DataType) -> Option<Value<'static>> {
    let unit = Some(Fields::of(to)?.last.size()).filter(|unit| *unit != SECOND).unwrap_or(1);
    to_integer(count - count % i128::from(unit), to)
}

fn to_integer(integer: i128, to: &DataType) -> Option<Value<'static>> {
    let limit = 1_i128 << (to.primitive_width()?.min(8) * 8 - 1);
    (-limit..limit).contains(&integer).then_some(Value::Integer(integer as i64))
}
