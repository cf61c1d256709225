//! Values as text, as a cast to string writes them.

use std::fmt;

use datafusion::arrow::datatypes::DataType;

use crate::engine::spark::calendar::zone_of;
use crate::engine::spark::data_type::{CALENDAR_INTERVAL, map_parts};
use crate::engine::spark::decimal;
use crate::engine::spark::interval::Span;
use crate::engine::spark::value::{Fault, Value};
use crate::sql::interval::Fields;
use crate::sql::scalar;

pub fn to_text(value: &Value, ty: &DataType) -> Result<String, Fault> {
    to_text_with(value, ty, decimal::print)
}

/// As Java and a cast outside ANSI mode write it, with an exponent on a tiny decimal.
pub fn to_legacy_text(value: &Value, ty: &DataType) -> Result<String, Fault> {
    to_text_with(value, ty, decimal::print_as_java)
}

fn to_text_with(
    value: &Value,
    ty: &DataType,
    print_decimal: fn(i128, i32) -> String,
) -> Result<String, Fault> {
    let to_text = |part: &Value, ty: &DataType| to_text_with(part, ty, print_decimal);
    Ok(match (value, ty) {
        (Value::Null, _) => "null".to_owned(),
        (Value::Boolean(flag), _) => flag.to_string(),
        (Value::Text(text), _) => text.to_string(),
        (Value::Bytes(bytes), _) => String::from_utf8_lossy(bytes).into_owned(),
        (Value::Float(float), DataType::Float32) => spelled(*float as f32, scalar::float),
        (Value::Float(float), _) => spelled(*float, scalar::float),
        (Value::Decimal(digits), _) => {
            print_decimal(*digits, decimal::digits(ty).map_or(0, |(_, scale)| scale))
        }
        (Value::Integer(days), DataType::Date32) => {
            spelled(i128::from(*days) * scalar::DAY, scalar::date)
        }
        (Value::Integer(micros), DataType::Time64(_)) => spelled(nanos(*micros), scalar::time),
        (Value::Integer(micros), DataType::Timestamp(..)) => {
            let offset = i128::from(zone_of(ty).offset_at(*micros)) * scalar::SECOND;
            spelled(nanos(*micros) + offset, scalar::timestamp)
        }
        (Value::Integer(count), _) if let Some(fields) = Fields::of(ty) => {
            spelled(i128::from(*count), |count, out| fields.write(count, out))
        }
        (_, &CALENDAR_INTERVAL) => spelled(Span::of(value, ty), |span, out| {
            scalar::calendar_interval(span.months as i32, span.days as i32, nanos(span.micros), out)
        }),
        (Value::Integer(integer), _) => integer.to_string(),
        (Value::List(items), DataType::List(element)) => {
            format!("[{}]", join(items.iter().map(|item| to_text(item, element.data_type())))?)
        }
        (Value::List(values), DataType::Struct(fields)) => {
            let fields = values.iter().zip(fields);
            format!("{{{}}}", join(fields.map(|(value, field)| to_text(value, field.data_type())))?)
        }
        (Value::List(entries), _) => {
            let (key, value) = map_parts(ty).unwrap_or((ty, ty));
            let entries = entries.iter().map(|entry| {
                Ok(format!(
                    "{} -> {}",
                    to_text(entry.item(0), key)?,
                    to_text(entry.item(1), value)?
                ))
            });
            format!("{{{}}}", join(entries)?)
        }
    })
}

/// The start of a user's text, short enough for a message.
pub fn excerpt(text: &str) -> String {
    let mut characters = text.chars().map(|each| if each.is_control() { ' ' } else { each });
    let start: String = characters.by_ref().take(60).collect();
    if characters.next().is_some() { start + "…" } else { start }
}

fn join(parts: impl Iterator<Item = Result<String, Fault>>) -> Result<String, Fault> {
    Ok(parts.collect::<Result<Vec<_>, _>>()?.join(", "))
}

fn spelled<T>(value: T, write: impl Fn(T, &mut String) -> fmt::Result) -> String {
    let mut text = String::new();
    // Writing to a string can't fail.
    let _ = write(value, &mut text);
    text
}

fn nanos(micros: i64) -> i128 {
    i128::from(micros) * 1000
}
