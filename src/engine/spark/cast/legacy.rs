//! The casts that give another value outside ANSI mode. Any other that fails there gives NULL.

use datafusion::arrow::datatypes::DataType;

use super::parse;
use crate::engine::spark::data_type::{is_binary, is_number, timestamp};
use crate::engine::spark::decimal;
use crate::engine::spark::value::{Value, wrapped};

/// The casts that exist only outside ANSI mode.
pub fn can_cast(from: &DataType, to: &DataType) -> bool {
    match (from, to) {
        (DataType::Date32, _) => is_number(to) || *to == DataType::Boolean,
        (DataType::Boolean, time) | (time, DataType::Boolean) => *time == timestamp(),
        _ => from.is_signed_integer() && is_binary(to),
    }
}

/// `None` where the rule of ANSI mode holds.
pub fn convert(value: &Value, from: &DataType, to: &DataType) -> Option<Value<'static>> {
    let to_integer = to.is_signed_integer();
    Some(match *value {
        _ if *from == DataType::Date32 && can_cast(from, to) => Value::Null,
        Value::Boolean(flag) if *to == timestamp() => i64::from(flag).into(),
        Value::Integer(micros) if *to == DataType::Boolean => (micros != 0).into(),
        Value::Integer(integer) if from.is_signed_integer() && is_binary(to) => {
            integer.to_be_bytes().get(8 - from.primitive_width()?..)?.to_vec().into()
        }
        Value::Integer(integer) if from.is_signed_integer() && to_integer => {
            wrapped(integer, to).into()
        }
        Value::Decimal(digits) if to_integer => {
            let whole = digits / 10_i128.pow(decimal::digits(from)?.1.unsigned_abs());
            wrapped(whole as i64, to).into()
        }
        // Java stops at the largest long or int, and then cuts an int down to a narrower type.
        Value::Float(float) if *to == DataType::Int64 => (float as i64).into(),
        Value::Float(float) if to_integer => wrapped((float as i32).into(), to).into(),
        Value::Float(float) if *to == timestamp() && float.is_finite() => {
            ((float * 1e6) as i64).into()
        }
        Value::Text(ref text) if to_integer => {
            let (whole, fraction) = parse::trimmed(text).split_once('.')?;
            let whole = if ["", "+", "-"].contains(&whole) { 0 } else { whole.parse().ok()? };
            let is_number = fraction.bytes().all(|byte| byte.is_ascii_digit());
            (is_number && wrapped(whole, to) == whole).then_some(whole).into()
        }
        _ => return None,
    })
}
