//! Builds a column of one of Spark's scalar types from the text of its values.

use std::ops::Range;
use std::str::FromStr;
use std::sync::Arc;

use chrono::{DateTime, NaiveDate, NaiveTime, Utc};
use datafusion::arrow::array::{
    ArrayRef, ArrowPrimitiveType, BinaryArray, BooleanBuilder, PrimitiveBuilder, StringBuilder,
    StringViewBuilder,
};
use datafusion::arrow::compute::kernels::cast_utils::string_to_datetime;
use datafusion::arrow::datatypes::{self as types, DataType, Field, TimeUnit};

use crate::engine::spark::cast::{parse, print::excerpt};
use crate::engine::spark::{decimal, type_name};
use crate::lake::BATCH_ROWS;

const TEXT_BLOCK_BYTES: u32 = 64 << 10;

pub(super) struct Column<'a> {
    field: &'a Field,
    values: Values,
}

enum Values {
    Text(StringBuilder),
    Views(Box<StringViewBuilder>),
    Parsed(Box<dyn Parsed>),
}

impl<'a> Column<'a> {
    pub(super) fn new(field: &'a Field) -> Result<Self, String> {
        let values = match *field.data_type() {
            DataType::Utf8 | DataType::Binary => Values::Text(StringBuilder::new()),
            DataType::Utf8View => Values::Views(Box::new(
                StringViewBuilder::with_capacity(BATCH_ROWS)
                    .with_fixed_block_size(TEXT_BLOCK_BYTES),
            )),
            DataType::Boolean => Values::Parsed(Box::new(BooleanBuilder::new())),
            DataType::Int8 => number::<types::Int8Type>(field),
            DataType::Int16 => number::<types::Int16Type>(field),
            DataType::Int32 => number::<types::Int32Type>(field),
            DataType::Int64 => number::<types::Int64Type>(field),
            DataType::Float32 => number::<types::Float32Type>(field),
            DataType::Float64 => number::<types::Float64Type>(field),
            DataType::Decimal128(precision, scale) => {
                primitive::<types::Decimal128Type>(field, move |text| {
                    let (digits, from) = decimal::parse(text)?;
                    decimal::rescale(digits, from, (precision.into(), scale.into()))
                })
            }
            // The ISO forms are tried first only because that is faster than a cast's rules.
            DataType::Date32 => primitive::<types::Date32Type>(field, |text| {
                let day = Some(text).filter(|text| text.len() == 10).and_then(parse_instant);
                day.map(|midnight| types::Date32Type::from_naive_date(midnight.date_naive()))
                    .or_else(|| parse::date(text)?.try_into().ok())
            }),
            DataType::Timestamp(TimeUnit::Microsecond, ref zone) => {
                let has_zone = zone.is_some();
                primitive::<types::TimestampMicrosecondType>(field, move |text| {
                    let instant = Some(text).filter(|_| has_zone).and_then(parse_instant);
                    let micros = instant.map(|instant| instant.timestamp_micros());
                    micros.or_else(|| parse::timestamp(text, has_zone))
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
            Values::Views(values) => values.append_option(text),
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
            (Values::Views(mut values), _) => Arc::new(values.finish()),
            (Values::Parsed(mut values), _) => values.finish(),
        }
    }
}

/// Says that a value is not of its column's type.
#[cold]
pub(super) fn mismatch(text: &str, field: &Field) -> String {
    let (name, data_type) = (field.name(), type_name(field.data_type()));
    format!("{:?} in the column {name:?} is not a valid {data_type}.", excerpt(text))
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
        // The two usual shapes. Arrow's parser would take a quarter of the time of reading a file.
        [_, _, _, _, b'-', _, _, b'-', _, _] => {
            Some(plain_date(text)?.and_time(NaiveTime::MIN).and_utc())
        }
        [_, _, _, _, b'-', _, _, b'-', _, _, b' ' | b'T', _, _, b':', _, _, b':', _, _] => {
            let time = NaiveTime::from_hms_opt(
                digits(text, 11..13)?,
                digits(text, 14..16)?,
                digits(text, 17..19)?,
            )?;
            Some(plain_date(text)?.and_time(time).and_utc())
        }
        // Arrow would also take `2024-01-01 100000`, which is more likely a code than a time.
        bytes if bytes.get(13) == Some(&b':') => string_to_datetime(&Utc, text).ok(),
        _ => None,
    }
}

#[inline]
fn plain_date(text: &str) -> Option<NaiveDate> {
    NaiveDate::from_ymd_opt(
        digits(text, 0..4)?.cast_signed(),
        digits(text, 5..7)?,
        digits(text, 8..10)?,
    )
}

#[inline]
fn digits(text: &str, place: Range<usize>) -> Option<u32> {
    text.as_bytes()
        .get(place)?
        .iter()
        .try_fold(0, |number, byte| Some(number * 10 + char::from(*byte).to_digit(10)?))
}
