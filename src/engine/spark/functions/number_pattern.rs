//! Java's patterns for numbers, such as `#,##0.00`, in `format_number`.

use datafusion::arrow::datatypes::DataType;
use datafusion::common::ScalarValue;

use super::Call;
use super::text::split_at;
use crate::engine::spark::Typed;
use crate::engine::spark::arithmetic::as_number;
use crate::engine::spark::cast::print::excerpt;
use crate::engine::spark::error::{PlanError, Result};
use crate::engine::spark::value::Fault;

/// `format_number` with a pattern, which dresses what it gives for a count of decimals.
pub(super) fn format_number(call: Call) -> Result<Typed> {
    call.constant(1, Typed::constant)?;
    let Some(written) = call.arg(1).constant_text() else {
        return Ok(Typed::null().arrow_cast(&DataType::Utf8));
    };
    let pattern = JavaPattern::compile(&written).map_err(PlanError::new)?;
    let mut value = as_number(call.arg(0), &call.name)?;
    if written.contains('%') {
        let hundred = Typed::literal(ScalarValue::Decimal128(Some(100), 3, 0));
        value = Call::of("try_multiply", vec![value, hundred]).apply()?;
    }
    let plain =
        Call::of("format_number", vec![value, Typed::literal(pattern.most_places)]).apply()?;
    let call = Call::of("number_pattern", vec![plain, call.arg(1)]);
    Ok(call.kernel(DataType::Utf8).rows(move |row| Ok(pattern.dress(row.text(0)?).into())))
}

struct JavaPattern {
    /// What stands before and after a positive number, and a negative one.
    affixes: [(String, String); 2],
    least_whole_digits: usize,
    group_size: usize,
    least_places: usize,
    most_places: i32,
    always_has_point: bool,
}

impl JavaPattern {
    fn compile(pattern: &str) -> Result<Self, Fault> {
        let pattern = if pattern.is_empty() { "#,##0" } else { pattern };
        let is_affix = |it: char| !matches!(it, '#' | '0' | ',' | '.');
        let split = |part: &str| {
            let digits = part.trim_matches(is_affix);
            let (prefix, suffix) = part.split_once(digits).unwrap_or_default();
            (digits.to_owned(), (prefix.to_owned(), suffix.to_owned()))
        };
        let (positive, negative) = pattern.split_once(';').unwrap_or((pattern, ""));
        let (digits, positive) = split(positive);
        let negative = match split(negative).1 {
            affixes if !negative.is_empty() && affixes != positive => affixes,
            _ => (format!("-{}", positive.0), positive.1.clone()),
        };
        let (whole, fraction) = digits.split_once('.').unwrap_or((&digits, ""));
        let is_valid = digits.contains(['#', '0'])
            && !pattern.contains(['\'', '‰', '¤'])
            && !positive.1.starts_with('E')
            && whole.trim_start_matches(['#', ',']).trim_start_matches(['0', ',']).is_empty()
            && !whole.ends_with(',')
            && fraction.trim_start_matches('0').trim_start_matches('#').is_empty();
        if !is_valid {
            return Err(format!("The number pattern '{}' is not supported.", excerpt(pattern)));
        }
        // Without any 0, Java takes the digit nearest the point for one.
        let implies_zero = digits.contains('.') && !digits.contains('0');
        let implied = |is_nearest: bool| usize::from(implies_zero && is_nearest);
        Ok(Self {
            affixes: [positive, negative],
            least_whole_digits: whole.matches('0').count() + implied(!whole.is_empty()),
            group_size: whole.rsplit_once(',').map_or(0, |(_, last)| last.len()),
            least_places: fraction.matches('0').count() + implied(whole.is_empty()),
            most_places: fraction.len() as i32,
            always_has_point: digits.starts_with('.') || digits.ends_with('.'),
        })
    }

    /// `plain` is a number such as `-1,234.50`.
    fn dress(&self, plain: &str) -> String {
        let [positive, negative] = &self.affixes;
        let (prefix, suffix) = if plain.starts_with('-') { negative } else { positive };
        let digits = plain.replace(['-', ','], "");
        match digits.as_str() {
            "NaN" => return digits,
            "∞" => return format!("{prefix}∞{suffix}"),
            _ => {}
        }
        let (whole, fraction) = digits.split_once('.').unwrap_or((&digits, ""));
        let places = fraction.trim_end_matches('0').len().max(self.least_places);
        let whole = whole.trim_start_matches('0');
        let width = self.least_whole_digits.max(usize::from(places == 0));
        let whole = "0".repeat(width.saturating_sub(whole.len())) + whole;
        let point = if places > 0 || self.always_has_point { "." } else { "" };
        let fraction = split_at(fraction, places as i64).0;
        format!("{prefix}{}{point}{fraction}{suffix}", grouped(&whole, self.group_size))
    }
}

/// The digits with a comma between groups of `size`, or with none if that is 0.
pub(super) fn grouped(digits: &str, size: usize) -> String {
    let groups = digits.as_bytes().rchunks(if size == 0 { usize::MAX } else { size }).rev();
    groups.map(String::from_utf8_lossy).collect::<Vec<_>>().join(",")
}
