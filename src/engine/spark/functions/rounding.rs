//! Rounding, which Spark does on decimal digits even for doubles.

use datafusion::arrow::datatypes::{DataType, i256};

use super::Param::*;
use super::{Call, Function};
use crate::engine::spark::arithmetic::as_number;
use crate::engine::spark::error::Result;
use crate::engine::spark::kernel::Kernel;
use crate::engine::spark::value::{Value, overflow, wrapped};
use crate::engine::spark::{Mode, Typed, decimal};

pub const FUNCTIONS: &[Function] = &[
    Function::planned("round", 1..=2, |call| round(call, Rounding::HalfUp)),
    Function::planned("bround", 1..=2, |call| round(call, Rounding::HalfEven)),
    Function::planned("ceil ceiling", 1..=2, |call| round_toward(call, Rounding::Ceiling)),
    Function::planned("floor", 1..=2, |call| round_toward(call, Rounding::Floor)),
    Function::planned("format_number", 2..=2, format_number),
];

#[derive(Clone, Copy)]
enum Rounding {
    HalfUp,
    HalfEven,
    Ceiling,
    Floor,
}

impl Rounding {
    /// Drops the last `count` digits.
    fn drop_digits(self, digits: i256, count: i32) -> Option<i256> {
        // No value has this many digits, so dropping more changes nothing.
        let factor = decimal::shift(i256::ONE, count.min(60))?;
        let (quotient, rest) = (digits.checked_div(factor)?, digits.checked_rem(factor)?);
        let against_half = rest.wrapping_abs().wrapping_mul(i256::from_i128(2)).cmp(&factor);
        let is_odd = quotient & i256::ONE == i256::ONE;
        let moves_away = match self {
            Self::HalfUp => against_half.is_ge(),
            Self::HalfEven => against_half.is_gt() || (against_half.is_eq() && is_odd),
            Self::Ceiling => rest.is_positive(),
            Self::Floor => rest.is_negative(),
        };
        quotient.checked_add(if moves_away { rest.signum() } else { i256::ZERO })
    }

    /// Rounds digits of a scale to at most `places` after the point.
    fn apply(self, (digits, scale): (i256, i32), places: i32) -> Option<(i256, i32)> {
        let places = places.min(scale);
        Some((self.drop_digits(digits, scale - places)?, places))
    }
}

fn places(call: &Call) -> Result<i32> {
    if call.args.len() == 1 {
        return Ok(0);
    }
    let places = call.clone().taking(&[Any, Int])?.constant(1, Typed::constant_integer)?;
    Ok(places.clamp(-1000, 1000) as i32)
}

fn round(call: Call, rounding: Rounding) -> Result<Typed> {
    let (value, places) = (as_number(call.arg(0), &call.name)?, places(&call)?);
    let digits = decimal::digits(&value.ty);
    let scale = digits.map_or(0, |(_, scale)| scale);
    let ty = match digits.filter(|_| !value.ty.is_integer()) {
        Some((precision, _)) if places < 0 => {
            decimal::bounded((precision - scale).max(-places) + 1, 0)
        }
        Some((precision, _)) => {
            decimal::bounded(precision - scale + 1 + scale.min(places), scale.min(places))
        }
        None => value.ty.clone(),
    };
    let is_ansi = Mode::current().is_ansi;
    let kernel = Kernel::new(call.name, vec![value, Typed::literal(places)], ty.clone());
    Ok(kernel.rows(move |row| {
        let exact = |digits: i128| {
            let (digits, scale) = rounding.apply((i256::from_i128(digits), scale), places)?;
            decimal::rescale(digits, scale, decimal::digits(&ty)?)
        };
        let rounded = match *row.value(0) {
            Value::Float(float) if float.is_finite() => decimal::from_float(float)
                .and_then(|number| rounding.apply(number, places))
                .and_then(|(digits, scale)| {
                    Some(decimal::to_float(digits.to_i128()?, scale).into())
                }),
            Value::Decimal(digits) => exact(digits).map(Value::Decimal),
            Value::Integer(integer) => {
                let rounded = rounding.apply((integer.into(), 0), places);
                rounded.and_then(|(digits, scale)| {
                    let whole = decimal::shift(digits, -scale)?;
                    let narrowed = wrapped(whole.as_i128() as i64, &ty);
                    (!is_ansi || whole == narrowed.into()).then_some(narrowed.into())
                })
            }
            ref other => Some(other.clone()),
        };
        rounded.ok_or_else(|| overflow(&ty))
    }))
}

/// `ceil` and `floor`, which give a decimal for a decimal or with places, and otherwise a bigint.
fn round_toward(call: Call, rounding: Rounding) -> Result<Typed> {
    let (ty, is_ansi) = (as_number(call.arg(0), &call.name)?.ty, Mode::current().is_ansi);
    match (decimal::digits(&ty), call.args.len()) {
        (digits, 2) => {
            let (precision, scale) = digits.unwrap_or(match call.type_of(0) {
                DataType::Float32 => (14, 7),
                DataType::Float64 => (30, 15),
                _ => (38, 18),
            });
            round(call.casting(0, &decimal::bounded(precision, scale))?, rounding)
        }
        _ if ty.is_integer() => Ok(call.taking(&[Long])?.arg(0)),
        (Some((_, 0)), _) => Ok(call.arg(0)),
        (Some(_), _) => round(call, rounding),
        (None, _) => Ok(call.taking(&[Double])?.kernel(DataType::Int64).rows(move |row| {
            let float = row.float(0)?;
            let whole =
                if matches!(rounding, Rounding::Ceiling) { float.ceil() } else { float.floor() };
            let fits = !is_ansi || whole.is_nan() || whole.abs() <= i64::MAX as f64;
            fits.then_some((whole as i64).into()).ok_or_else(|| overflow(&DataType::Int64))
        })),
    }
}

/// A number with thousands separators and a fixed count of decimals.
fn format_number(mut call: Call) -> Result<Typed> {
    if !call.type_of(1).is_integer() {
        return super::number_pattern::format_number(call.taking(&[Any, Text])?);
    }
    let (value, places) = (as_number(call.arg(0), &call.name)?, places(&call)?);
    let scale = decimal::digits(&value.ty).map_or(0, |(_, scale)| scale);
    call.args = vec![value, Typed::literal(places)];
    Ok(call.kernel(DataType::Utf8).rows(move |row| {
        let Ok(width) = usize::try_from(places) else { return Ok(Value::Null) };
        let exact = |digits: i128| {
            let (rounded, scale) =
                Rounding::HalfEven.apply((i256::from_i128(digits), scale), places)?;
            let sign = if digits < 0 { "-" } else { "" };
            Some(sign.to_owned() + &decimal::print(rounded.to_i128()?.abs(), scale))
        };
        let plain = match *row.value(0) {
            Value::Float(float) if float.is_finite() => {
                // Java fills up the shortest digits with zeros.
                let shortest = float.to_string();
                let is_cut = shortest.split_once('.').is_some_and(|(_, rest)| rest.len() > width);
                Some(if is_cut { format!("{float:.width$}") } else { shortest })
            }
            Value::Float(float) => return Ok(float.to_string().replace("inf", "∞").into()),
            Value::Decimal(digits) => exact(digits),
            _ => exact(row.integer(0)?.into()),
        };
        let plain = plain.ok_or_else(|| overflow(&DataType::Utf8))?;
        let (whole, fraction) = plain.split_once('.').unwrap_or((&plain, ""));
        let (sign, whole) = whole.strip_prefix('-').map_or(("", whole), |whole| ("-", whole));
        let point = if width > 0 { "." } else { "" };
        Ok(format!("{sign}{}{point}{fraction:0<width$}", super::number_pattern::grouped(whole, 3))
            .into())
    }))
}
