//! Mathematical and bitwise functions.

use datafusion::arrow::datatypes::DataType;
use datafusion::functions::math;

use super::Param::*;
use super::{Call, Function};
use crate::engine::spark::Typed;
use crate::engine::spark::arithmetic::{Operation, as_number, change_sign, negate};
use crate::engine::spark::error::Result;
use crate::engine::spark::kernel::{Outcome, Row};
use crate::engine::spark::value::Value;

macro_rules! on_double {
    ($names:literal, $function:expr) => {
        Function::rows($names, &[Double], Double, |row| Ok($function(row.float(0)?).into()))
    };
}

macro_rules! operator {
    ($names:literal, $operation:ident . $form:ident) => {
        Function::planned($names, 2..=2, |call| {
            Operation::$operation.$form(call.arg(0), call.arg(1))
        })
    };
}

pub const FUNCTIONS: &[Function] = &[
    Function::planned("abs", 1..=1, |call| change_sign("abs", call.arg(0), |negative| negative)),
    Function::planned("negative", 1..=1, |call| negate(call.arg(0))),
    Function::planned("positive", 1..=1, |call| as_number(call.arg(0), "positive")),
    operator!("mod", Remainder.apply),
    operator!("pmod", PositiveRemainder.apply),
    operator!("try_add", Add.attempt),
    operator!("try_subtract", Subtract.attempt),
    operator!("try_multiply", Multiply.attempt),
    operator!("try_divide", Divide.attempt),
    operator!("try_mod", Remainder.attempt),
    on_double!("sign signum", |x: f64| if x == 0.0 { x } else { x.signum() }),
    on_double!("sqrt", f64::sqrt),
    on_double!("cbrt", f64::cbrt),
    on_double!("exp", f64::exp),
    on_double!("ln", |x| positive(x).map(f64::ln)),
    on_double!("log10", |x| positive(x).map(f64::log10)),
    on_double!("log2", |x| positive(x).map(|x| x.ln() / std::f64::consts::LN_2)),
    on_double!("log1p", |x: f64| positive(x + 1.0).map(|_| x.ln_1p())),
    on_double!("sin", f64::sin),
    on_double!("cos", f64::cos),
    on_double!("tan", f64::tan),
    on_double!("asin", f64::asin),
    on_double!("acos", f64::acos),
    on_double!("atan", f64::atan),
    on_double!("degrees", f64::to_degrees),
    on_double!("radians", f64::to_radians),
    on_double!("rint", f64::round_ties_even),
    Function::rows("log", &[Double, Double], Double, logarithm).optional(1),
    Function::rows("pow power", &[Double, Double], Double, |row| {
        let (base, exponent) = (row.float(0)?, row.float(1)?);
        // Where C says that 1 to any power is 1, Java says NaN.
        let is_undefined = base.abs() == 1.0 && !exponent.is_finite();
        Ok(if is_undefined { f64::NAN } else { base.powf(exponent) }.into())
    }),
    Function::rows("atan2", &[Double, Double], Double, |row| {
        Ok((row.float(0)? + 0.0).atan2(row.float(1)? + 0.0).into())
    }),
    Function::planned("pi", 0..=0, |_| Ok(Typed::literal(std::f64::consts::PI))),
    Function::planned("e", 0..=0, |_| Ok(Typed::literal(std::f64::consts::E))),
    Function::planned("rand random", 0..=0, |call| call.delegate(math::random())),
    Function::planned("&", 2..=2, |call| bitwise(call, |left, right| left & right)),
    Function::planned("|", 2..=2, |call| bitwise(call, |left, right| left | right)),
    Function::planned("^", 2..=2, |call| bitwise(call, |left, right| left ^ right)),
    Function::planned("~", 1..=1, |call| bitwise(call, |value, _| !value)),
    Function::planned("shiftleft shiftright", 2..=2, shift),
];

/// The logarithm of zero or less is NULL.
fn positive(x: f64) -> Option<f64> {
    (x > 0.0 || x.is_nan()).then_some(x)
}

fn logarithm<'a>(row: &Row<'a>) -> Outcome<'a> {
    let first = positive(row.float(0)?).map(f64::ln);
    Ok(match row.value(1).as_float() {
        Some(x) => first.zip(positive(x)).map(|(base, x)| x.ln() / base),
        None => first,
    }
    .into())
}

fn bitwise(call: Call, operate: fn(i64, i64) -> i64) -> Result<Typed> {
    let call = call.unified()?;
    let ty = call.type_of(0);
    if !ty.is_integer() {
        return Err(call.wrong_type(0, "an integer"));
    }
    Ok(call.kernel(ty).rows(move |row| Ok(operate(row.integer(0)?, row.integer_or(1, 0)).into())))
}

fn shift(call: Call) -> Result<Typed> {
    let (is_long, is_left) = (call.type_of(0) == DataType::Int64, call.name == "shiftleft");
    let param = if is_long { Long } else { Int };
    Ok(call.taking(&[param, Int])?.kernel(param.data_type()).rows(move |row| {
        let (value, bits) = (row.integer(0)?, row.integer(1)? as u32);
        Ok(match (is_long, is_left) {
            (true, true) => Value::from(value.wrapping_shl(bits)),
            (true, false) => value.wrapping_shr(bits).into(),
            (false, true) => (value as i32).wrapping_shl(bits).into(),
            (false, false) => (value as i32).wrapping_shr(bits).into(),
        })
    }))
}
