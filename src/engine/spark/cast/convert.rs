//! Casts one value.

use std::borrow::Cow;

use datafusion::arrow::datatypes::{DataType, Field, i256};

use super::{parse, print};
use crate::engine::spark::calendar::{DAY, SECOND};
use crate::engine::spark::data_type::{is_binary, is_text, type_name};
use crate::engine::spark::decimal;
use crate::engine::spark::kernel::Outcome;
use crate::engine::spark::value::Value;

/// Casts `value`, or says why not in a clause. With `lenient`, each part that fails is NULL.
pub fn convert<'a>(
    value: &Value<'a>,
    from: &DataType,
    to: &DataType,
    lenient: bool,
) -> Outcome<'a> {
    let part = |value, from: &Field, to: &Field| {
        convert(value, from.data_type(), to.data_type(), lenient && to.is_nullable())
    };
    let converted = match (value, from, to) {
        (Value::Null, ..) | (Value::Text(_), _, DataType::Utf8 | DataType::Utf8View) => {
            Ok(value.clone())
        }
        (_, _, to) if is_text(to) => print::to_text(value, from).map(Value::from),
        (Value::List(items), DataType::List(from), DataType::List(to))
        | (Value::List(items), DataType::Map(from, _), DataType::Map(to, _)) => {
            items.iter().map(|item| part(item, from, to)).collect::<Result<_, _>>().map(Value::List)
        }
        (Value::List(fields), DataType::Struct(from), DataType::Struct(to)) => {
            let fields = fields.iter().zip(from).zip(to);
            let fields = fields.map(|((field, from), to)| part(field, from, to));
            fields.collect::<Result<_, _>>().map(Value::List)
        }
        (Value::Text(text), ..) => from_text(text, to)
            .ok_or_else(|| format!("'{}' is not a valid {}", print::excerpt(text), type_name(to))),
        _ => from_atom(value, from, to).ok_or_else(|| {
            let value = print::to_text(value, from).unwrap_or_else(|_| "the value".to_owned());
            format!("{value} doesn't fit {}", type_name(to))
        }),
    };
    if lenient { converted.or(Ok(Value::Null)) } else { converted }
}

fn from_text(text: &str, to: &DataType) -> Option<Value<'static>> {
    if is_binary(to) {
        return Some(Value::Bytes(Cow::Owned(text.into())));
    }
    let text = text.trim_matches(|character: char| character <= ' ' || character == '\x7f');
    match to {
        DataType::Boolean => parse::boolean(text).map(Value::from),
        DataType::Float32 => parse::float::<f32>(text).map(|float| f64::from(float).into()),
        DataType::Float64 => parse::float::<f64>(text).map(Value::from),
        DataType::Decimal128(..) => to_decimal(decimal::parse(text)?, to),
        DataType::Date32 => parse::date(text).map(Value::from),
        DataType::Timestamp(_, zone) => parse::timestamp(text, zone.is_some()).map(Value::from),
        _ => to_integer(text.parse::<i64>().ok()?.into(), to),
    }
}

fn from_atom<'a>(value: &Value<'a>, from: &DataType, to: &DataType) -> Option<Value<'a>> {
    match (value, from, to) {
        _ if from == to || is_binary(to) => Some(value.clone()),
        (_, DataType::Timestamp(..), DataType::Timestamp(..)) => Some(value.clone()),
        (Value::Integer(days), DataType::Date32 | DataType::Interval(_), _) if !to.is_integer() => {
            days.checked_mul(DAY).map(Value::from)
        }
        (Value::Integer(micros), DataType::Timestamp(..), _) => match to {
            DataType::Date32 => Some(micros.div_euclid(DAY).into()),
            _ if to.is_integer() => to_integer(micros.div_euclid(SECOND).into(), to),
            _ => from_exact((*micros).into(), 6, to),
        },
        (Value::Boolean(flag), ..) => from_exact((*flag).into(), 0, to),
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
        DataType::Float32 | DataType::Float64 => Some(decimal::to_float(digits, scale).into()),
        DataType::Decimal128(..) => to_decimal((i256::from_i128(digits), scale), to),
        DataType::Timestamp(..) => to_integer(digits.checked_mul(SECOND.into())? / one()?, to),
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

fn to_integer(integer: i128, to: &DataType) -> Option<Value<'static>> {
    let limit = 1_i128 << (to.primitive_width()?.min(8) * 8 - 1);
    (-limit..limit).contains(&integer).then_some(Value::Integer(integer as i64))
}
