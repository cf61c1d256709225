//! Mathematical and bitwise functions.

use datafusion::arrow::datatypes::DataType;

use super::Param::*;
use super::{Call, Function};
use crate::engine::spark::Typed;
use crate::engine::spark::arithmetic::{Operation, change_sign, negate};
use crate::engine::spark::coercion::common_type_of;
use crate::engine::spark::data_type::is_interval;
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
    Function::planned("positive", 1..=1, |call| change_sign("positive", call.arg(0), |_| false)),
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
    on_double!("cot", |x: f64| 1.0 / x.tan()),
    on_double!("sec", |x: f64| 1.0 / x.cos()),
    on_double!("csc", |x: f64| 1.0 / x.sin()),
    on_double!("sinh", f64::sinh),
    on_double!("cosh", f64::cosh),
    on_double!("tanh", f64::tanh),
    on_double!("asinh", f64::asinh),
    on_double!("acosh", f64::acosh),
    on_double!("atanh", |x: f64| 0.5 * (x.ln_1p() - (-x).ln_1p())),
    on_double!("expm1", f64::exp_m1),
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
    Function::rows("hypot", &[Double, Double], Double, |row| {
        Ok(row.float(0)?.hypot(row.float(1)?).into())
    }),
    Function::rows("factorial", &[Int], Long, |row| {
        let number = Some(row.integer(0)?).filter(|number| (0..=20).contains(number));
        Ok(number.map(|number| (1..=number).product::<i64>()).into())
    }),
    Function::planned("width_bucket", 4..=4, width_bucket),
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

/// Bucket 0 is for values before the range, and the one after the last for those past it.
fn width_bucket(call: Call) -> Result<Typed> {
    let call = match is_interval(&call.type_of(0)) {
        true => {
            let types = [0, 1, 2].map(|index| call.type_of(index));
            let ty = common_type_of(&types, "The value and the bounds of width_bucket")?;
            call.casting(0, &ty)?
                .casting(1, &ty)?
                .casting(2, &ty)?
                .taking(&[Any, Any, Any, Long])?
        }
        false => call.taking(&[Double, Double, Double, Long])?,
    };
    Ok(call.kernel(DataType::Int64).rows(|row| {
        let number = |index| row.value(index).as_float().unwrap_or(row.integer_or(index, 0) as f64);
        let ([value, from, to], count) = ([0, 1, 2].map(number), row.integer(3)?);
        let is_range = from != to && from.is_finite() && to.is_finite();
        if !is_range || value.is_nan() || !(1..i64::MAX).contains(&count) {
            return Ok(Value::Null);
        }
        let [value, from, to] = [value, from, to].map(|it| if from < to { it } else { -it });
        Ok(Value::Integer(match value {
            _ if value < from => 0,
            _ if value >= to => count + 1,
            _ => ((count as f64 * (value - from) / (to - from)) as i64).saturating_add(1),
        }))
    }))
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
