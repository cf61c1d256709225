//! The values and types of literals.

use datafusion::arrow::datatypes::DataType;
use datafusion::common::ScalarValue;

use super::cast::{OnFault, cast, print::excerpt};
use super::data_type::type_name;
use super::error::{PlanError, Result};
use super::interval::Span;
use super::value::{Value, build};
use super::{Typed, decimal};
use crate::sql::interval::Fields;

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
    value.filter(|value| !value.is_null()).map(Typed::literal).ok_or_else(|| {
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
    let literal = || {
        let (span, named) = Span::read(text)?;
        let ty = Fields::new(*named.iter().min()?, *named.iter().max()?)?.data_type();
        constant(span.value(&ty)?, &ty)
    };
    literal().ok_or_else(|| invalid(text))
}

/// An interval with a range of fields, such as `'1 02:03' DAY TO MINUTE`.
pub fn interval_between(text: &str, first: &str, last: &str) -> Result<Typed> {
    let literal = || {
        let fields = Fields::named(&format!("{first} TO {last}"))?;
        constant(fields.read(text.trim())?.into(), &fields.data_type())
    };
    literal().ok_or_else(|| invalid(text))
}

fn constant(value: Value, ty: &DataType) -> Option<Typed> {
    ScalarValue::try_from_array(&build(vec![value], ty).ok()?, 0).ok().map(Typed::literal)
}

fn invalid(text: &str) -> PlanError {
    PlanError::new(format!(
        "'{}' is not a valid interval. Give either years and months, or days and smaller units.",
        excerpt(text)
    ))
}
