//! Kinds of characters, and `mask`, which hides each by its kind.

use std::sync::LazyLock;

use datafusion::arrow::datatypes::DataType;
use regex::RegexSet;

use super::Function;
use super::Param::*;
use crate::engine::spark::kernel::{Outcome, Row};
use crate::engine::spark::value::Value;

pub const FUNCTIONS: &[Function] = &[Function::planned("mask", 1..=5, |call| {
    Ok(call.taking(&[Text])?.kernel(DataType::Utf8).seeing_nulls().rows(mask))
})];

/// Unicode's capitals, small letters and digits, which are narrower than the tests on `char`.
static CATEGORIES: LazyLock<Option<RegexSet>> =
    LazyLock::new(|| RegexSet::new([r"\p{Lu}", r"\p{Ll}", r"\d"]).ok());

/// The value of a digit in any script. Unicode keeps each script's digits in order, from zero.
pub(super) fn digit_value(character: char) -> Option<u32> {
    if character.is_ascii() {
        return character.to_digit(10);
    }
    let run = ('0'..=character).rev().take_while(|each| category(*each) == Some(2)).count();
    Some(run.checked_sub(1)? as u32 % 10)
}

/// Which of [`CATEGORIES`] the character is in.
fn category(character: char) -> Option<usize> {
    CATEGORIES.as_ref()?.matches(character.encode_utf8(&mut [0; 4])).iter().next()
}

fn mask<'a>(row: &Row<'a>) -> Outcome<'a> {
    let Some(text) = row.value(0).as_text() else { return Ok(Value::Null) };
    // A replacement that is NULL leaves its characters as they are.
    let replacement = |index, default| match row.values().get(index).map(Value::as_text) {
        None => Ok(default),
        Some(None) => Ok(None),
        Some(Some(text)) if text.chars().count() == 1 => Ok(text.chars().next()),
        Some(Some(_)) => Err("Each replacement in mask must be one character.".to_owned()),
    };
    let (upper, lower) = (replacement(1, Some('X'))?, replacement(2, Some('x'))?);
    let (digit, other) = (replacement(3, Some('n'))?, replacement(4, None)?);
    let masked = text.chars().map(|character| match character {
        'A'..='Z' => upper.unwrap_or(character),
        'a'..='z' => lower.unwrap_or(character),
        '0'..='9' => digit.unwrap_or(character),
        ..='\x7f' => other.unwrap_or(character),
        _ => {
            let listed = category(character).and_then(|it| [upper, lower, digit].get(it).copied());
            listed.unwrap_or(other).unwrap_or(character)
        }
    });
    Ok(masked.collect::<String>().into())
}
