//! Numbers to and from text by a format such as `S9,999.00`, in `to_char` and `to_number`.

use datafusion::arrow::datatypes::DataType;

use super::Param::*;
use super::character::digit_value;
use super::{Call, Function, encoding};
use crate::engine::spark::cast::print::excerpt;
use crate::engine::spark::data_type::is_binary;
use crate::engine::spark::error::{PlanError, Result};
use crate::engine::spark::value::Value;
use crate::engine::spark::{Typed, decimal};

pub const FUNCTIONS: &[Function] = &[Function::planned("to_number try_to_number", 2..=2, |call| {
    let call = call.taking(&[Text])?;
    let Some(format) = NumberFormat::of(&call)? else {
        return Ok(Typed::null().arrow_cast(&DataType::Decimal128(10, 0)));
    };
    let precision = format.whole_digits() + format.scale;
    if precision > decimal::MAX_PRECISION.into() {
        return Err(PlanError::new("The format has more digits than a decimal's 38."));
    }
    let ty = decimal::bounded(precision as i32, format.scale as i32);
    Ok(call.kernel(ty).needing_guard(true).rows(move |row| {
        let (text, written) = (row.text(0)?, row.text(1)?);
        format.parse(text).map(Value::Decimal).ok_or_else(|| {
            format!("'{}' doesn't match the format '{}'.", excerpt(text), excerpt(written))
        })
    }))
})];

/// `to_char` of anything but a date or time.
pub(super) fn to_char(call: Call) -> Result<Typed> {
    let ty = match call.type_of(0) {
        ty if is_binary(&ty) => return encoding::to_char(&call),
        DataType::Float32 => DataType::Decimal128(14, 7),
        DataType::Float64 => DataType::Decimal128(30, 15),
        ty => decimal::digits(&ty).map_or(DataType::Decimal128(38, 18), |(digits, scale)| {
            decimal::bounded(digits, scale)
        }),
    };
    let scale = decimal::digits(&ty).map_or(0, |(_, scale)| scale);
    let call = call.casting(0, &ty)?.taking(&[Any, Text])?;
    let Some(format) = NumberFormat::of(&call)? else {
        return Ok(Typed::null().arrow_cast(&DataType::Utf8));
    };
    Ok(call.kernel(DataType::Utf8).rows(move |row| match row.value(0) {
        Value::Decimal(digits) => Ok(format.print(*digits, scale).into()),
        _ => Ok(Value::Null),
    }))
}

#[derive(Clone, Copy, PartialEq)]
enum Sign {
    /// `S`
    Always,
    /// `MI`
    Minus,
    /// `PR`, as in `<1>`.
    Brackets,
}

struct NumberFormat {
    leading_sign: Option<Sign>,
    has_dollar: bool,
    /// How many digits stand between separators, and whether they must all be written.
    groups: Vec<(usize, bool)>,
    has_point: bool,
    scale: usize,
    trailing_sign: Option<Sign>,
}

impl NumberFormat {
    /// The second argument, unless that is NULL.
    fn of(call: &Call) -> Result<Option<Self>> {
        call.constant(1, Typed::constant)?;
        let compile = |format: String| {
            Self::compile(&format).ok_or_else(|| {
                PlanError::new(format!(
                    "'{}' is not a number format. Try one such as 'S$9,999.00'.",
                    excerpt(&format)
                ))
            })
        };
        call.arg(1).constant_text().map(compile).transpose()
    }

    fn compile(format: &str) -> Option<Self> {
        let format = format.to_ascii_uppercase().replace('G', ",").replace('D', ".");
        let signs = [("S", Sign::Always), ("MI", Sign::Minus), ("PR", Sign::Brackets)];
        let mut rest = format.as_str();
        let leading_sign = signs.iter().take(2).find(|(mark, _)| eat(&mut rest, mark));
        let has_dollar = eat(&mut rest, "$");
        let trailing =
            signs.iter().find_map(|(mark, sign)| Some((rest.strip_suffix(mark)?, *sign)));
        let (leading_sign, trailing_sign) = (leading_sign.map(|it| it.1), trailing.map(|it| it.1));
        let digits = trailing.map_or(rest, |(digits, _)| digits);
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        let groups: Vec<_> = whole.split(',').filter(|_| !whole.is_empty()).collect();
        let is_digits = |run: &str| run.bytes().all(|byte| matches!(byte, b'0' | b'9'));
        let is_valid = groups.iter().all(|run| !run.is_empty() && is_digits(run))
            && is_digits(fraction)
            && whole.len() + fraction.len() > 0
            && (leading_sign.is_none() || leading_sign != trailing_sign);
        is_valid.then(|| Self {
            leading_sign,
            has_dollar,
            groups: groups.iter().map(|run| (run.len(), run.starts_with('0'))).collect(),
            has_point: digits.contains('.'),
            scale: fraction.len(),
            trailing_sign,
        })
    }

    fn whole_digits(&self) -> usize {
        self.groups.iter().map(|(count, _)| count).sum()
    }

    fn parse(&self, mut text: &str) -> Option<i128> {
        let is_bracketed = self.trailing_sign == Some(Sign::Brackets) && eat(&mut text, "<");
        let mut is_negative = is_bracketed ^ eat_sign(&mut text, self.leading_sign);
        if self.has_dollar && !eat(&mut text, "$") {
            return None;
        }
        let mut digits = eat_digits(&mut text, &self.groups)?;
        let has_point = self.has_point && eat(&mut text, ".");
        let fraction = match has_point && self.scale > 0 {
            true => eat_digits(&mut text, &[(self.scale, false)])?,
            false => Vec::new(),
        };
        is_negative ^= eat_sign(&mut text, self.trailing_sign);
        digits.extend(&fraction);
        if digits.is_empty() || text != if is_bracketed { ">" } else { "" } {
            return None;
        }
        digits.resize(digits.len() + self.scale - fraction.len(), 0);
        let number = digits.iter().fold(0, |number, digit| number * 10 + i128::from(*digit));
        Some(if is_negative { -number } else { number })
    }

    /// A number that doesn't fit the format is written as `#`.
    fn print(&self, digits: i128, scale: i32) -> String {
        let plain = decimal::print(digits.abs(), scale);
        let (whole, fraction) = plain.split_once('.').unwrap_or((&plain, ""));
        let (whole, fraction) = (whole.trim_start_matches('0'), fraction.trim_end_matches('0'));
        let (width, places) = (self.whole_digits(), self.scale);
        let (whole, fraction) = match whole.len() > width || fraction.len() > places {
            true => ("#".repeat(width), "#".repeat(places)),
            false => (
                " ".repeat(width - whole.len()) + whole,
                fraction.to_owned() + &"0".repeat(places - fraction.len()),
            ),
        };
        let is_bracketed = self.trailing_sign == Some(Sign::Brackets) && digits < 0;
        let mut text = String::from(if is_bracketed { "<" } else { "" });
        push_sign(&mut text, self.leading_sign, digits < 0);
        text.extend(self.has_dollar.then_some('$'));
        let mut whole = whole.chars();
        for (index, (count, is_padded)) in self.groups.iter().enumerate() {
            if index > 0 {
                let follows_digit = text.ends_with(|it: char| it.is_ascii_digit());
                push_digit(&mut text, if follows_digit { ',' } else { ' ' });
            }
            for digit in whole.by_ref().take(*count) {
                push_digit(&mut text, if digit == ' ' && *is_padded { '0' } else { digit });
            }
        }
        if self.has_point {
            if text.ends_with(' ') {
                text.pop();
                text.push('0');
            }
            text.push(if places == 0 { ' ' } else { '.' });
            text.push_str(&fraction);
        }
        push_sign(&mut text, self.trailing_sign, digits < 0);
        text
    }
}

fn eat(text: &mut &str, prefix: &str) -> bool {
    text.strip_prefix(prefix).map(|rest| *text = rest).is_some()
}

/// Whether there was a minus.
fn eat_sign(text: &mut &str, sign: Option<Sign>) -> bool {
    match sign {
        Some(Sign::Always) => !eat(text, "+") && eat(text, "-"),
        Some(Sign::Minus) => eat(text, "-"),
        Some(Sign::Brackets) | None => false,
    }
}

/// Reads digits in groups, which are matched from the right. White space among them is ignored.
fn eat_digits(text: &mut &str, groups: &[(usize, bool)]) -> Option<Vec<u32>> {
    if groups.is_empty() {
        return Some(Vec::new());
    }
    let rest = text.trim_start_matches(|it: char| {
        it == ',' || it.is_whitespace() || digit_value(it).is_some()
    });
    let written = text.strip_suffix(rest)?;
    *text = rest;
    let mut sizes = written.rsplit(',').map(|run| run.chars().filter_map(digit_value).count());
    let is_match = groups.iter().rev().all(|(most, is_padded)| {
        let size = sizes.next().unwrap_or(0);
        size == *most || (size < *most && !is_padded)
    });
    (is_match && sizes.next().is_none()).then(|| written.chars().filter_map(digit_value).collect())
}

/// A blank digit goes before the signs, so that they stay beside the number.
fn push_digit(text: &mut String, digit: char) {
    let at = if digit == ' ' { text.trim_end_matches(['+', '-', '<']).len() } else { text.len() };
    text.insert(at, digit);
}

fn push_sign(text: &mut String, sign: Option<Sign>, is_negative: bool) {
    let mark = match (sign, is_negative) {
        (None, _) => return,
        (Some(Sign::Minus), false) => return text.push(' '),
        (Some(Sign::Brackets), false) => return text.push_str("  "),
        (Some(Sign::Always), false) => '+',
        (Some(Sign::Brackets), true) => '>',
        (Some(_), true) => '-',
    };
    text.insert(text.trim_end_matches(' ').len(), mark);
}
