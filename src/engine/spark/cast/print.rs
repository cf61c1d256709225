//! Values as text, as a cast to string writes them.

use std::fmt::LowerExp;

use datafusion::arrow::datatypes::{DataType, IntervalUnit};

use crate::engine::spark::calendar::{self, DAY, HOUR, MINUTE, SECOND};
use crate::engine::spark::data_type::map_parts;
use crate::engine::spark::decimal;
use crate::engine::spark::value::{Fault, Value};

pub fn to_text(value: &Value, ty: &DataType) -> Result<String, Fault> {
    Ok(match (value, ty) {
        (Value::Null, _) => "null".to_owned(),
        (Value::Boolean(flag), _) => flag.to_string(),
        (Value::Text(text), _) => text.to_string(),
        (Value::Bytes(bytes), _) => String::from_utf8_lossy(bytes).into_owned(),
        (Value::Float(float), DataType::Float32) => java_float(*float as f32),
        (Value::Float(float), _) => java_float(*float),
        (Value::Decimal(digits), _) => {
            decimal::print(*digits, decimal::digits(ty).map_or(0, |(_, scale)| scale))
        }
        (Value::Integer(days), DataType::Date32) => calendar::date(*days)?.to_string(),
        (Value::Integer(micros), DataType::Timestamp(..)) => {
            let date = calendar::date(micros.div_euclid(DAY))?;
            format!("{date} {}", clock(micros.rem_euclid(DAY)))
        }
        (Value::Integer(count), DataType::Interval(_) | DataType::Duration(_)) => {
            interval(*count, ty)
        }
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

/// Java always writes a fraction, and uses an exponent outside 0.001 to 10,000,000.
fn java_float<T: LowerExp + ToString + Copy + Into<f64>>(float: T) -> String {
    let size = float.into().abs();
    let with_fraction = |digits: &str| match digits.contains('.') {
        true => digits.to_owned(),
        false => format!("{digits}.0"),
    };
    if size == 0.0 || (1e-3..1e7).contains(&size) {
        return with_fraction(&float.to_string());
    }
    let text = format!("{float:e}");
    match text.split_once('e') {
        Some((digits, exponent)) => format!("{}E{exponent}", with_fraction(digits)),
        None => text.replace("inf", "Infinity"),
    }
}

fn clock(micros: i64) -> String {
    let (hour, minute, second) = (micros / HOUR, micros % HOUR / MINUTE, micros % MINUTE / SECOND);
    let fraction = format!(".{:06}", micros % SECOND);
    let fraction = fraction.trim_end_matches('0').trim_end_matches('.');
    format!("{hour:02}:{minute:02}:{second:02}{fraction}")
}

fn interval(count: i64, ty: &DataType) -> String {
    let (sign, size) = (if count < 0 { "-" } else { "" }, count.saturating_abs());
    match ty {
        DataType::Interval(IntervalUnit::YearMonth) => {
            format!("INTERVAL '{sign}{}-{}' YEAR TO MONTH", size / 12, size % 12)
        }
        DataType::Interval(_) => format!("INTERVAL '{count}' DAY"),
        _ => format!("INTERVAL '{sign}{} {}' DAY TO SECOND", size / DAY, clock(size % DAY)),
    }
}
