//! The values and types of literals.

use datafusion::arrow::datatypes::{DataType, IntervalDayTime};
use datafusion::common::ScalarValue;

use super::calendar::{DAY, HOUR, MINUTE, SECOND, Unit};
use super::cast::{OnFault, cast, print::excerpt};
use super::data_type::type_name;
use super::error::{PlanError, Result};
use super::{Typed, decimal};

/// A number as written, with its sign and a suffix such as `L` or `BD`.
pub fn number(text: &str) -> Result<Typed> {
    let digits = text.trim_end_matches(char::is_alphabetic);
    let suffix = text.strip_prefix(digits).unwrap_or_default().to_uppercase();
    let double = || digits.parse().ok().filter(|float: &f64| float.is_finite()).map(Into::into);
    let value: Option<ScalarValue> = match suffix.as_str() {
        "Y" => digits.parse::<i8>().ok().map(Into::into),
        "S" => digits.parse::<i16>().ok().map(Into::into),
        "L" => digits.parse::<i64>().ok().map(Into::into),
        "F" => digits.parse().ok().filter(|float: &f32| float.is_finite()).map(Into::into),
        "D" => double(),
        "BD" => exact(digits),
        "" if digits.contains(['e', 'E']) => double(),
        "" => (digits.parse::<i32>().map(Into::into).ok())
            .or_else(|| digits.parse::<i64>().map(Into::into).ok())
            .or_else(|| exact(digits)),
        _ => None,
    };
    let out_of_range = || PlanError::new(format!("The number {} is out of range.", excerpt(text)));
    value.map(Typed::literal).ok_or_else(out_of_range)
}

fn exact(text: &str) -> Option<ScalarValue> {
    let (digits, written_scale) = decimal::parse(text)?;
    let scale = written_scale.max(0);
    let digits = decimal::shift(digits, scale - written_scale)?.to_i128()?;
    let precision = (digits.unsigned_abs().to_string().len() as i32).max(scale);
    let precision = u8::try_from(precision).ok().filter(|p| *p <= decimal::MAX_PRECISION)?;
    Some(ScalarValue::Decimal128(Some(digits), precision, scale as i8))
}

/// A literal such as `DATE '2024-02-29'`.
pub fn typed(text: &str, ty: &DataType) -> Result<Typed> {
    let value = cast(Typed::literal(text), ty, OnFault::Fail)?.constant();
    value.map(Typed::literal).ok_or_else(|| {
        PlanError::new(format!("'{}' is not a valid {}.", excerpt(text), type_name(ty)))
    })
}

/// The bytes of `X'CAFE'`.
pub fn bytes(hex: &str) -> Result<Typed> {
    let bytes = unhex(hex)
        .ok_or_else(|| PlanError::new(format!("'{}' is not hexadecimal.", excerpt(hex))))?;
    Ok(Typed::literal(ScalarValue::Binary(Some(bytes))))
}

/// Reads hexadecimal digits. An odd one out comes first.
pub(super) fn unhex(hex: &str) -> Option<Vec<u8>> {
    let digit = |byte: &u8| char::from(*byte).to_digit(16).map(|digit| digit as u8);
    let byte = |pair: &[u8]| pair.iter().try_fold(0, |byte, next| Some(byte << 4 | digit(next)?));
    hex.as_bytes().rchunks(2).rev().map(byte).collect()
}

/// An interval of amounts and units, such as `1 day -2 hours`.
pub fn interval(text: &str) -> Result<Typed> {
    let words: Vec<_> = text.split_whitespace().collect();
    let parts = words.chunks(2).map(|part| match part {
        [amount, unit] => Some((*amount, Unit::named(unit)?)),
        _ => None,
    });
    parts
        .collect::<Option<Vec<_>>>()
        .and_then(|parts| total(&parts, 1))
        .ok_or_else(|| invalid(text))
}

/// An interval with a range of fields, such as `'1 02:03' DAY TO MINUTE`.
pub fn interval_between(text: &str, first: &str, last: &str) -> Result<Typed> {
    const FIELDS: [Unit; 6] = [
        Unit::Months(12),
        Unit::Months(1),
        Unit::Micros(DAY),
        Unit::Micros(HOUR),
        Unit::Micros(MINUTE),
        Unit::Micros(SECOND),
    ];
    let position = |name| FIELDS.iter().position(|unit| Some(*unit) == Unit::named(name));
    let units = position(first).zip(position(last)).and_then(|(from, to)| FIELDS.get(from..=to));
    let sign = if text.starts_with('-') { -1 } else { 1 };
    let amounts: Vec<_> = text.trim_start_matches(['-', '+']).split(['-', ' ', ':']).collect();
    let units = units.filter(|units| units.len() == amounts.len()).ok_or_else(|| invalid(text))?;
    let parts: Vec<_> = amounts.into_iter().zip(units.iter().copied()).collect();
    total(&parts, sign).ok_or_else(|| invalid(text))
}

fn total(parts: &[(&str, Unit)], sign: i64) -> Option<Typed> {
    let (mut months, mut micros) = (None::<i64>, None::<i64>);
    for (amount, unit) in parts {
        let (sum, amount, size) = match unit {
            Unit::Micros(SECOND) => {
                let (digits, scale) = decimal::parse(amount)?;
                (&mut micros, decimal::rescale(digits, scale, (18, 6))? as i64, &1)
            }
            Unit::Micros(size) => (&mut micros, amount.parse().ok()?, size),
            Unit::Months(size) => (&mut months, amount.parse().ok()?, size),
        };
        *sum = Some(sum.unwrap_or(0).checked_add(amount.checked_mul(size * sign)?)?);
    }
    let is_days = parts.iter().all(|(_, unit)| matches!(unit, Unit::Micros(DAY..)));
    Some(Typed::literal(match (months, micros) {
        (Some(months), None) => ScalarValue::IntervalYearMonth(Some(months.try_into().ok()?)),
        (None, Some(micros)) if is_days => {
            ScalarValue::IntervalDayTime(Some(IntervalDayTime::new((micros / DAY) as i32, 0)))
        }
        (None, Some(micros)) => ScalarValue::DurationMicrosecond(Some(micros)),
        _ => return None,
    }))
}

fn invalid(text: &str) -> PlanError {
    PlanError::new(format!(
        "'{}' is not a valid interval. Give either years and months, or days and smaller units.",
        excerpt(text)
    ))
}
