//! Builds a column of one of Spark's scalar types from the text of its values.

use std::str::FromStr;
use std::sync::Arc;

use chrono::{DateTime, Utc};
use datafusion::arrow::array::{
    ArrayRef, ArrowPrimitiveType, BinaryArray, BooleanBuilder, PrimitiveBuilder, StringBuilder,
};
use datafusion::arrow::compute::kernels::cast_utils::string_to_datetime;
use datafusion::arrow::datatypes::{self as types, DataType, Field, TimeUnit};

use crate::engine::spark::type_name;

pub(super) struct Column<'a> {
    field: &'a Field,
    values: Values,
}

enum Values {
    Text(StringBuilder),
    Parsed(Box<dyn Parsed>),
}

impl<'a> Column<'a> {
    pub(super) fn new(field: &'a Field) -> Result<Self, String> {
        let values = match *field.data_type() {
            DataType::Utf8 | DataType::Binary => Values::Text(StringBuilder::new()),
            DataType::Boolean => Values::Parsed(Box::new(BooleanBuilder::new())),
            DataType::Int8 => number::<types::Int8Type>(field),
            DataType::Int16 => number::<types::Int16Type>(field),
            DataType::Int32 => number::<types::Int32Type>(field),
            DataType::Int64 => number::<types::Int64Type>(field),
            DataType::Float32 => number::<types::Float32Type>(field),
            DataType::Float64 => number::<types::Float64Type>(field),
            DataType::Decimal128(precision, scale) => {
                primitive::<types::Decimal128Type>(field, move |text| {
                    Numeral::parse(text)?.to_decimal(precision, scale)
                })
            }
            DataType::Date32 => primitive::<types::Date32Type>(field, |text| {
                // The day as written, whatever the zone that may follow.
                parse_instant(text.get(..10)?)
                    .filter(|_| text.len() == 10 || parse_instant(text).is_some())
                    .map(|midnight| types::Date32Type::from_naive_date(midnight.date_naive()))
            }),
            DataType::Timestamp(TimeUnit::Microsecond, _) => {
                primitive::<types::TimestampMicrosecondType>(field, |text| {
                    Some(parse_instant(text)?.timestamp_micros())
                })
            }
            _ => return Err(format!("Text can't be read as the type of {:?}.", field.name())),
        };
        Ok(Self { field, values })
    }

    /// Adds a value. Text that is not of the column's type adds NULL and is an error.
    #[inline]
    pub(super) fn push(&mut self, text: Option<&str>) -> Result<(), String> {
        match &mut self.values {
            Values::Text(values) => values.append_option(text),
            Values::Parsed(values) => {
                let text = text.map(str::trim_ascii).filter(|text| !text.is_empty());
                if !values.push(text)
                    && let Some(text) = text
                {
                    return Err(mismatch(text, self.field));
                }
            }
        }
        Ok(())
    }

    pub(super) fn finish(self) -> ArrayRef {
        match (self.values, self.field.data_type()) {
            (Values::Text(mut values), DataType::Binary) => {
                Arc::new(BinaryArray::from(values.finish()))
            }
            (Values::Text(mut values), _) => Arc::new(values.finish()),
            (Values::Parsed(mut values), _) => values.finish(),
        }
    }
}

/// Says that a value is not of its column's type.
#[cold]
pub(super) fn mismatch(text: &str, field: &Field) -> String {
    const LONGEST: usize = 60;
    let shown: String = text.chars().take(LONGEST).collect();
    let cut = if shown.len() < text.len() { "…" } else { "" };
    let (name, data_type) = (field.name(), type_name(field.data_type()));
    format!("{shown:?}{cut} in the column {name:?} is not a valid {data_type}.")
}

trait Parsed {
    /// Adds the value, or else NULL, and says which.
    fn push(&mut self, text: Option<&str>) -> bool;
    fn finish(&mut self) -> ArrayRef;
}

impl Parsed for BooleanBuilder {
    fn push(&mut self, text: Option<&str>) -> bool {
        let value = text.and_then(parse_boolean);
        self.append_option(value);
        value.is_some()
    }

    fn finish(&mut self) -> ArrayRef {
        Arc::new(BooleanBuilder::finish(self))
    }
}

impl<T: ArrowPrimitiveType, F: Fn(&str) -> Option<T::Native>> Parsed for (PrimitiveBuilder<T>, F) {
    fn push(&mut self, text: Option<&str>) -> bool {
        let value = text.and_then(&self.1);
        self.0.append_option(value);
        value.is_some()
    }

    fn finish(&mut self) -> ArrayRef {
        Arc::new(self.0.finish())
    }
}

fn number<T: ArrowPrimitiveType<Native: FromStr>>(field: &Field) -> Values {
    primitive::<T>(field, |text| text.parse().ok())
}

fn primitive<T: ArrowPrimitiveType>(
    field: &Field,
    parse: impl Fn(&str) -> Option<T::Native> + 'static,
) -> Values {
    let builder = PrimitiveBuilder::<T>::new().with_data_type(field.data_type().clone());
    Values::Parsed(Box::new((builder, parse)))
}

pub(super) fn parse_boolean(text: &str) -> Option<bool> {
    let is_true = text.eq_ignore_ascii_case("true");
    (is_true || text.eq_ignore_ascii_case("false")).then_some(is_true)
}

/// An ISO 8601 date, with or without a time, seconds and a zone. The default zone is UTC.
pub(super) fn parse_instant(text: &str) -> Option<DateTime<Utc>> {
    match text.as_bytes() {
        [_, _, _, _, b'-', .., b':', _, _] if text.len() == "2024-01-01 10:00".len() => {
            string_to_datetime(&Utc, &format!("{text}:00")).ok()
        }
        // Arrow would also take `2024-01-01 100000`, which is more likely a code than a time.
        [_, _, _, _, b'-', _, _, b'-', _, _] => string_to_datetime(&Utc, text).ok(),
        bytes if bytes.get(13) == Some(&b':') => string_to_datetime(&Utc, text).ok(),
        _ => None,
    }
}

/// A decimal number as it is written: `-12.50e3`.
pub(super) struct Numeral<'a> {
    is_negative: bool,
    pub whole: &'a str,
    pub fraction: &'a str,
    pub exponent: Option<i16>,
}

impl<'a> Numeral<'a> {
    pub(super) fn parse(text: &'a str) -> Option<Self> {
        let digits = |text: &'a str| {
            text.split_at_checked(text.bytes().take_while(u8::is_ascii_digit).count())
        };
        let (whole, rest) = digits(text.strip_prefix(['-', '+']).unwrap_or(text))?;
        let (fraction, rest) = match rest.strip_prefix('.') {
            Some(rest) => digits(rest).filter(|(fraction, _)| !fraction.is_empty())?,
            None if whole.is_empty() => return None,
            None => ("", rest),
        };
        let exponent = match rest {
            "" => None,
            _ => Some(rest.strip_prefix(['e', 'E'])?.parse().ok()?),
        };
        Some(Self { is_negative: text.starts_with('-'), whole, fraction, exponent })
    }

    /// Rounded half up, as in Spark; Arrow's parser cuts digits off. `None` if it doesn't fit.
    fn to_decimal(&self, precision: u8, scale: i8) -> Option<i128> {
        let kept =
            self.whole.len() as i64 + i64::from(self.exponent.unwrap_or(0)) + i64::from(scale);
        let mut digits = self.whole.bytes().chain(self.fraction.bytes()).map(|digit| digit - b'0');
        let mut value: i128 = 0;
        for _ in 0..kept {
            value = value.checked_mul(10)?.checked_add(digits.next().unwrap_or(0).into())?;
        }
        value = value.checked_add((kept >= 0 && digits.next() >= Some(5)).into())?;
        let fits = value < 10_i128.checked_pow(precision.into())?;
        fits.then_some(if self.is_negative { -value } else { value })
    }
}
