//! The narrowest of Spark's types that holds every value of a column unchanged.

use datafusion::arrow::datatypes::{DECIMAL128_MAX_PRECISION, DataType};

use super::column::parse_boolean;
use super::spelling::Spelling;
use crate::engine::spark::data_type::timestamp;

const TEXT: u16 = 1;
const BOOLEAN: u16 = 1 << 1;
const DATE: u16 = 1 << 2;
const TIMESTAMP: u16 = 1 << 3;
const NUMBER: u16 = 1 << 4;
// What a number rules out.
const NOT_INT: u16 = 1 << 5;
const NOT_BIGINT: u16 = 1 << 6;
const NOT_WHOLE: u16 = 1 << 7;
const NOT_DOUBLE: u16 = 1 << 8;
const NOT_DECIMAL: u16 = 1 << 9;
/// Its point is surely no mark between thousands, as that of `1.250` could be.
const NOT_GROUPED: u16 = 1 << 10;

/// Any decimal number of this many digits survives being a double.
const DOUBLE_DIGITS: usize = 15;

/// What has been seen in a column. Guesses from parts of a file merge in any order.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Guess {
    seen: u16,
    whole_digits: usize,
    scale: usize,
}

impl Guess {
    pub(super) const TEXT: Self = Self::of(TEXT);
    pub(super) const BOOLEAN: Self = Self::of(BOOLEAN);
    pub(super) const TIMESTAMP: Self = Self::of(TIMESTAMP);

    const fn of(seen: u16) -> Self {
        Self { seen, whole_digits: 0, scale: 0 }
    }

    /// Takes in text that carries no type of its own: a CSV field, or a folder's name.
    #[inline]
    pub(super) fn see(&mut self, text: &str, spelling: &Spelling) {
        if self.seen & TEXT == 0
            && let text = text.trim_ascii()
            && !text.is_empty()
        {
            self.merge(Self::of_text(text, spelling));
        }
    }

    /// A JSON number. Spark makes these BIGINT at the least.
    pub(super) fn of_json_number(text: &str) -> Self {
        let guess = Numeral::parse(text).map_or(Self::TEXT, |parts| Self::of_number(text, &parts));
        Self { seen: guess.seen | NOT_INT, ..guess }
    }

    pub(super) fn merge(&mut self, other: Self) {
        self.seen |= other.seen;
        self.whole_digits = self.whole_digits.max(other.whole_digits);
        self.scale = self.scale.max(other.scale);
    }

    pub(super) fn is_empty(&self) -> bool {
        self.seen == 0
    }

    /// Whether there are points, and every one could be a mark between thousands.
    pub(super) fn may_be_grouped(&self) -> bool {
        self.seen & (NOT_WHOLE | NOT_GROUPED) == NOT_WHOLE
    }

    pub(super) fn data_type(&self) -> DataType {
        let allows = |ruled_out: u16| self.seen & ruled_out == 0;
        let precision = self.whole_digits + self.scale;
        match self.seen & (TEXT | BOOLEAN | DATE | TIMESTAMP | NUMBER) {
            BOOLEAN => DataType::Boolean,
            DATE => DataType::Date32,
            kinds if kinds & !DATE == TIMESTAMP => timestamp(),
            NUMBER if allows(NOT_WHOLE | NOT_INT) => DataType::Int32,
            NUMBER if allows(NOT_WHOLE | NOT_BIGINT) => DataType::Int64,
            NUMBER if allows(NOT_DOUBLE) => DataType::Float64,
            NUMBER if allows(NOT_DECIMAL) && precision <= DECIMAL128_MAX_PRECISION.into() => {
                DataType::Decimal128(precision as u8, self.scale as i8)
            }
            _ => DataType::Utf8,
        }
    }

    fn of_text(text: &str, spelling: &Spelling) -> Self {
        if let Some(parts) = Numeral::parse(text) {
            // `007`, `+4420` and `12E4` are codes, which would not survive as numbers.
            let is_padded = parts.whole.len() > 1 && parts.whole.starts_with('0');
            let is_bare_power = parts.exponent.is_some() && !text.contains(['.', '+', '-']);
            let is_code = is_padded || is_bare_power || text.starts_with('+');
            return if is_code { Self::TEXT } else { Self::of_number(text, &parts) };
        }
        Self::of(match text {
            _ if spelling.is_date(text) => DATE,
            _ if spelling.is_timestamp(text) => TIMESTAMP,
            _ if parse_boolean(text).is_some() => BOOLEAN,
            "NaN" | "Infinity" | "-Infinity" | "inf" | "-inf" | "Inf" | "-Inf" => {
                NUMBER | NOT_WHOLE | NOT_DECIMAL
            }
            _ => TEXT,
        })
    }

    fn of_number(text: &str, parts: &Numeral<'_>) -> Self {
        let (whole_digits, scale) = (parts.whole.len(), parts.fraction.len());
        let mut seen = NUMBER;
        if scale > 0 || parts.exponent.is_some() {
            seen |= NOT_WHOLE | parts.exponent.map_or(0, |_| NOT_DECIMAL);
            let is_grouped = scale == 3 && whole_digits <= 3 && !matches!(parts.whole, "" | "0");
            seen |= if is_grouped { 0 } else { NOT_GROUPED };
            let is_short = whole_digits + scale <= DOUBLE_DIGITS && parts.exponent.is_none();
            seen |= if is_short || survives_as_double(text, parts) { 0 } else { NOT_DOUBLE };
        } else if whole_digits >= 10 {
            seen |= text.parse::<i32>().map_or(NOT_INT, |_| 0);
            seen |= text.parse::<i64>().map_or(NOT_BIGINT, |_| 0);
            seen |= if whole_digits > DOUBLE_DIGITS { NOT_DOUBLE } else { 0 };
        }
        Self { seen, whole_digits, scale }
    }
}

/// Whether the nearest double prints with the same digits.
fn survives_as_double(text: &str, parts: &Numeral<'_>) -> bool {
    let printed = text.parse::<f64>().map(|value| format!("{value:e}")).unwrap_or_default();
    let digits = |parts: &Numeral<'_>| [parts.whole, parts.fraction].concat();
    Numeral::parse(&printed)
        .is_some_and(|double| digits(&double).trim_matches('0') == digits(parts).trim_matches('0'))
}

/// A decimal number as it is written: `-12.50e3`.
struct Numeral<'a> {
    whole: &'a str,
    fraction: &'a str,
    exponent: Option<i16>,
}

impl<'a> Numeral<'a> {
    fn parse(text: &'a str) -> Option<Self> {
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
        Some(Self { whole, fraction, exponent })
    }
}
