//! A quantity times a price, which nearly every gold query has.
//!
//! Arrow would check each quantity as it makes it a decimal, and then each product. Where the types
//! leave room for any product, neither can fail.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray};
use datafusion::arrow::compute::binary;
use datafusion::arrow::datatypes::{DECIMAL128_MAX_PRECISION, DataType, Decimal128Type, Int64Type};

use crate::engine::spark::Typed;
use crate::engine::spark::kernel::{Kernel, Operand};
use crate::engine::spark::value::{Value, overflow};

const BIGINT_DIGITS: u8 = 19;

/// `None` unless one operand is an integer and the other a decimal, and `ty` holds their product.
pub(super) fn of(left: Typed, right: Typed, ty: &DataType) -> Option<Typed> {
    let (quantity, price) = if left.ty.is_signed_integer() { (left, right) } else { (right, left) };
    let (&DataType::Decimal128(digits, scale), &DataType::Decimal128(_, result_scale)) =
        (&price.ty, ty)
    else {
        return None;
    };
    let has_room = scale == result_scale && digits + BIGINT_DIGITS <= DECIMAL128_MAX_PRECISION;
    if !quantity.ty.is_signed_integer() || !has_room {
        return None;
    }
    let (args, ty) = (vec![quantity.arrow_cast(&DataType::Int64), price], ty.clone());
    Some(Kernel::new("multiply", args, ty.clone()).rows_unless(
        of_columns,
        Box::new(move |row| match row.value(1) {
            Value::Decimal(price) => Ok(Value::Decimal(price.wrapping_mul(row.integer(0)?.into()))),
            _ => Err(overflow(&ty)),
        }),
    ))
}

fn of_columns(operands: &[Operand], ty: &DataType) -> Option<ArrayRef> {
    let [quantity, price] = operands else { return None };
    let quantities = quantity.array.as_primitive_opt::<Int64Type>()?;
    let prices = price.array.as_primitive_opt::<Decimal128Type>()?;
    let times = |quantity: i64, price: i128| price.wrapping_mul(quantity.into());
    let amounts = match (quantity.is_constant, price.is_constant) {
        (true, false) => {
            quantities.iter().next()?.map(|it| prices.unary(|price| times(it, price)))?
        }
        (false, true) => {
            prices.iter().next()?.map(|it| quantities.unary(|quantity| times(quantity, it)))?
        }
        _ => binary::<_, _, _, Decimal128Type>(quantities, prices, times).ok()?,
    };
    Some(Arc::new(amounts.with_data_type(ty.clone())))
}
