//! Functions on the bits of integers, their digits in other bases, and bitmaps.

use datafusion::arrow::datatypes::DataType;

use super::Param::*;
use super::{Call, Function};
use crate::engine::spark::error::Result;
use crate::engine::spark::kernel::{Outcome, Row};
use crate::engine::spark::value::Value;
use crate::engine::spark::{Mode, Typed};

pub(super) const BITMAP_BITS: i64 = 32_768;

pub const FUNCTIONS: &[Function] = &[
    Function::planned("shiftrightunsigned", 2..=2, |call| {
        let is_long = call.type_of(0) == DataType::Int64;
        let param = if is_long { Long } else { Int };
        Ok(call.taking(&[param, Int])?.kernel(param.data_type()).rows(move |row| {
            let (value, bits) = (row.integer(0)?, row.integer(1)? as u32);
            Ok(match is_long {
                true => Value::from((value as u64).wrapping_shr(bits) as i64),
                false => ((value as u32).wrapping_shr(bits) as i32).into(),
            })
        }))
    }),
    Function::planned("bit_count", 1..=1, |call| {
        let call = if call.type_of(0) == DataType::Boolean { call } else { integer_first(call)? };
        // Spark counts in 64 bits, whatever the type.
        let kernel = call.casting(0, &DataType::Int64)?.kernel(DataType::Int32);
        Ok(kernel.rows(|row| Ok(row.integer(0)?.count_ones().into())))
    }),
    Function::planned("bit_get getbit", 2..=2, bit_get),
    Function::rows("bin", &[Long], Text, |row| Ok(format!("{:b}", row.integer(0)?).into())),
    Function::rows("conv", &[Text, Int, Int], Text, change_base),
    Function::rows("bitmap_bit_position", &[Long], Long, |row| {
        let value = row.integer(0)?;
        Ok((if value > 0 { value - 1 } else { value.wrapping_neg() } % BITMAP_BITS).into())
    }),
    Function::rows("bitmap_bucket_number", &[Long], Long, |row| {
        let value = row.integer(0)?;
        Ok(if value > 0 { 1 + (value - 1) / BITMAP_BITS } else { value / BITMAP_BITS }.into())
    }),
    Function::rows("bitmap_count", &[Binary], Long, |row| {
        Ok(row.bytes(0)?.iter().map(|byte| i64::from(byte.count_ones())).sum::<i64>().into())
    }),
];

/// Checks that the first argument is an integer, of any width.
pub(super) fn integer_first(call: Call) -> Result<Call> {
    match call.type_of(0) {
        DataType::Null => call.casting(0, &DataType::Int32),
        ty if ty.is_integer() => Ok(call),
        _ => Err(call.wrong_type(0, "an integer")),
    }
}

fn bit_get(call: Call) -> Result<Typed> {
    let call = integer_first(call)?.taking(&[Any, Int])?;
    let width = 8 * call.type_of(0).primitive_width().unwrap_or(8) as i64;
    Ok(call.kernel(DataType::Int8).rows(move |row| match row.integer(1)? {
        position if (0..width).contains(&position) => Ok((row.integer(0)? >> position & 1).into()),
        position => Err(format!("There is no bit {position} in an integer of {width} bits.")),
    }))
}

/// Reads digits for as long as there are any. The number is unsigned, unless the new base is
/// negative.
fn change_base<'a>(row: &Row<'a>) -> Outcome<'a> {
    let (text, from, to) = (row.text(0)?.trim_matches(' '), row.integer(1)?, row.integer(2)?);
    if text.is_empty() || !(2..=36).contains(&from) || !(2..=36).contains(&to.abs()) {
        return Ok(Value::Null);
    }
    let unsigned = text.strip_prefix('-');
    let mut digits = unsigned.unwrap_or(text).chars().map_while(|it| it.to_digit(from as u32));
    let number = digits
        .try_fold(0_u64, |number, digit| number.checked_mul(from as u64)?.checked_add(digit.into()))
        .or((!Mode::current().is_ansi).then_some(u64::MAX))
        .ok_or("Arithmetic overflow: the number in conv doesn't fit 64 bits.")?;
    let (has_minus, has_top_bit) = (unsigned.is_some(), number.leading_zeros() == 0);
    let number = match (to < 0, has_minus, has_top_bit) {
        (false, true, true) => u64::MAX,
        (false, true, false) | (true, _, true) => number.wrapping_neg(),
        _ => number,
    };
    let base = to.unsigned_abs();
    let rests = std::iter::successors(Some(number), |rest| (*rest >= base).then(|| rest / base));
    let digits = rests.filter_map(|rest| char::from_digit((rest % base) as u32, 36));
    let backwards: String =
        digits.chain((to < 0 && (has_minus || has_top_bit)).then_some('-')).collect();
    Ok(backwards.chars().rev().map(|it| it.to_ascii_uppercase()).collect::<String>().into())
}
