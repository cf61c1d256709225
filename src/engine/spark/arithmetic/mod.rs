//! `+ - * / % DIV` on numbers, dates and intervals.
//!
//! Overflow and division by zero are errors. Outside ANSI mode integers wrap around, and the rest
//! are NULL.

mod amount;
mod time;

use std::cmp::max;

use datafusion::arrow::array::{Array, ArrayRef, AsArray};
use datafusion::arrow::compute::kernels::numeric;
use datafusion::arrow::datatypes::{DataType, Float32Type, Float64Type, i256};

use super::cast::{OnFault, cast};
use super::coercion::common_type;
use super::data_type::{
    CALENDAR_INTERVAL, TIME, is_datetime, is_interval, is_number, is_text, type_name,
};
use super::error::{PlanError, Result};
use super::interval::Span;
use super::kernel::{Kernel, Operand, Outcome};
use super::value::{Fault, Value, overflow, wrapped};
use super::{Mode, Typed, decimal};

const DIVISION_BY_ZERO: &str = "Division by zero. Use try_divide or nullif to get NULL instead.";

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Operation {
    Add,
    Subtract,
    Multiply,
    Divide,
    IntegerDivide,
    Remainder,
    /// `pmod`: a negative remainder has the divisor added.
    PositiveRemainder,
}
use Operation::*;

impl Operation {
    pub fn apply(self, left: Typed, right: Typed) -> Result<Typed> {
        self.plan(left, right, false)
    }

    /// The `try_` form, which gives NULL where [`Self::apply`] fails on a row.
    pub fn attempt(self, left: Typed, right: Typed) -> Result<Typed> {
        self.plan(left, right, true)
    }

    fn plan(self, left: Typed, right: Typed, lenient: bool) -> Result<Typed> {
        let is_time = |ty| is_datetime(ty) || is_interval(ty) || *ty == TIME;
        if is_time(&left.ty) || is_time(&right.ty) {
            return self.on_time(left, right, lenient);
        }
        let wraps = !lenient && !Mode::current().is_ansi;
        let common = match common_type(&left.ty, &right.ty) {
            Some(DataType::Null) => DataType::Float64,
            Some(ty) if is_text(&ty) && self != IntegerDivide => DataType::Float64,
            Some(ty) if is_number(&ty) && !(self == IntegerDivide && ty.is_floating()) => ty,
            _ => return Err(self.mismatch(&left, &right)),
        };
        let ty = match (self, common) {
            (Divide, _) if left.ty.is_null() => DataType::Float64,
            (_, ty @ DataType::Decimal128(..)) => {
                let general = self.on_decimals(
                    as_decimal(left.clone(), &ty)?,
                    as_decimal(right.clone(), &ty)?,
                    lenient,
                )?;
                let quick = (self == Multiply).then(|| amount::of(left, right, &general.ty));
                return Ok(quick.flatten().unwrap_or(general));
            }
            (Divide, _) => DataType::Float64,
            (IntegerDivide, _) => DataType::Int64,
            (_, ty) => ty,
        };
        let is_null_on_bad_text = lenient && Mode::current().is_ansi;
        let on_fault = if is_null_on_bad_text { OnFault::Null } else { OnFault::Fail };
        let args = vec![cast(left, &ty, on_fault.clone())?, cast(right, &ty, on_fault)?];
        Ok(self.kernel(args, ty.clone(), lenient).rows_unless(
            move |operands, _| self.with_arrow(operands),
            Box::new(move |row| match (row.value(0), row.value(1)) {
                (Value::Float(left), Value::Float(right)) => self.on_floats(*left, *right),
                _ => self.on_integers(row.integer(0)?, row.integer(1)?, &ty, wraps),
            }),
        ))
    }

    fn kernel(self, args: Vec<Typed>, returns: DataType, lenient: bool) -> Kernel {
        let name = format!("{}{self:?}", if lenient { "try_" } else { "" }).to_lowercase();
        Kernel::new(name, args, returns)
            .null_on_fault(lenient)
            .null_unless_ansi()
            .needing_guard(self.divides())
    }

    fn mismatch(self, left: &Typed, right: &Typed) -> PlanError {
        let symbol = match self {
            Add => "+",
            Subtract => "-",
            Multiply => "*",
            Divide => "/",
            IntegerDivide => "DIV",
            Remainder | PositiveRemainder => "%",
        };
        let (left, right) = (type_name(&left.ty), type_name(&right.ty));
        PlanError::new(format!("Can't compute {left} {symbol} {right}."))
    }

    /// Arrow's checked kernels, where they agree with Spark.
    fn with_arrow(self, operands: &[Operand]) -> Option<ArrayRef> {
        let [left, right] = operands else { return None };
        let is_integer = left.array.data_type().is_integer();
        let result = match self {
            Add => numeric::add(left, right).ok(),
            Subtract => numeric::sub(left, right).ok(),
            Multiply => numeric::mul(left, right).ok(),
            IntegerDivide if is_integer => numeric::div(left, right).ok(),
            Remainder if is_integer => numeric::rem(left, right).ok(),
            _ => None,
        }?;
        let has_nan = match result.data_type() {
            DataType::Float32 => {
                result.as_primitive::<Float32Type>().values().iter().any(|x| x.is_nan())
            }
            DataType::Float64 => {
                result.as_primitive::<Float64Type>().values().iter().any(|x| x.is_nan())
            }
            _ => false,
        };
        (!has_nan).then_some(result)
    }

    fn divides(self) -> bool {
        !matches!(self, Add | Subtract | Multiply)
    }

    fn check_divisor(self, is_zero: bool) -> Result<(), Fault> {
        if is_zero && self.divides() {
            return Err(DIVISION_BY_ZERO.into());
        }
        Ok(())
    }

    fn on_floats(self, left: f64, right: f64) -> Outcome<'static> {
        self.check_divisor(right == 0.0)?;
        Ok(Value::Float(match self {
            Add => left + right,
            Subtract => left - right,
            Multiply => left * right,
            Divide | IntegerDivide => left / right,
            PositiveRemainder if left % right < 0.0 => (left % right + right) % right,
            Remainder | PositiveRemainder => left % right,
        }))
    }

    fn on_integers(self, left: i64, right: i64, ty: &DataType, wraps: bool) -> Outcome<'static> {
        self.check_divisor(right == 0)?;
        let rest = || left.wrapping_rem(right);
        let (result, overflows) = match self {
            Add => left.overflowing_add(right),
            Subtract => left.overflowing_sub(right),
            Multiply => left.overflowing_mul(right),
            Divide | IntegerDivide => left.overflowing_div(right),
            // Java adds two ints as ints, and anything narrower as ints too.
            PositiveRemainder if rest() < 0 && *ty == DataType::Int32 => {
                (wrapped(rest() + right, ty) % right, false)
            }
            PositiveRemainder if rest() < 0 => (rest().wrapping_add(right) % right, false),
            Remainder | PositiveRemainder => (rest(), false),
        };
        let narrowed = wrapped(result, ty);
        let fits = !overflows && narrowed == result;
        if fits || wraps { Ok(narrowed.into()) } else { Err(overflow(ty)) }
    }

    fn on_decimals(self, left: Typed, right: Typed, lenient: bool) -> Result<Typed> {
        let digits = decimal::digits(&left.ty).zip(decimal::digits(&right.ty));
        let ((p1, s1), (p2, s2)) = digits.ok_or_else(|| self.mismatch(&left, &right))?;
        let (precision, scale) = match self {
            Add | Subtract => (max(p1 - s1, p2 - s2) + max(s1, s2) + 1, max(s1, s2)),
            Multiply => (p1 + p2 + 1, s1 + s2),
            Divide | IntegerDivide => (p1 - s1 + s2 + max(6, s1 + p2 + 1), max(6, s1 + p2 + 1)),
            Remainder | PositiveRemainder => ((p1 - s1).min(p2 - s2) + max(s1, s2), max(s1, s2)),
        };
        let ty = match self {
            IntegerDivide => DataType::Int64,
            _ => decimal::adjusted(precision, scale),
        };
        Ok(self.decimal_kernel(vec![left, right], ty, precision, lenient))
    }

    /// Computes on two decimals, given the result's type and the precision that would hold it all.
    pub(super) fn decimal_kernel(
        self,
        args: Vec<Typed>,
        ty: DataType,
        precision: i32,
        lenient: bool,
    ) -> Typed {
        let scale_of = |index| args.get(index).and_then(|arg: &Typed| decimal::digits(&arg.ty));
        let scales = [0, 1].map(|index| scale_of(index).map_or(0, |(_, scale)| scale));
        let wraps = !Mode::current().is_ansi;
        let is_exact = precision <= i32::from(decimal::MAX_PRECISION);
        self.kernel(args, ty.clone(), lenient).rows_unless(
            move |operands, ty| {
                let result = is_exact.then(|| self.with_arrow(operands))??;
                (result.data_type() == ty).then_some(result)
            },
            Box::new(move |row| {
                let [Value::Decimal(left), Value::Decimal(right)] = row.values() else {
                    return Err(overflow(&ty));
                };
                self.check_divisor(*right == 0)?;
                self.on_digits([*left, *right], scales, &ty, wraps).ok_or_else(|| overflow(&ty))
            }),
        )
    }

    fn on_digits(
        self,
        digits: [i128; 2],
        [s1, s2]: [i32; 2],
        ty: &DataType,
        wraps: bool,
    ) -> Option<Value<'static>> {
        let [left, right] = digits.map(i256::from_i128);
        let target = decimal::digits(ty)?;
        let scale = max(s1, s2);
        let aligned = || decimal::shift(left, scale - s1).zip(decimal::shift(right, scale - s2));
        let (result, scale) = match self {
            Multiply => (left.checked_mul(right)?, s1 + s2),
            Divide => {
                let exponent = target.1 + s2 - s1;
                let left = decimal::shift(left, exponent.max(0))?;
                (decimal::divide(left, decimal::shift(right, (-exponent).max(0))?)?, target.1)
            }
            IntegerDivide => {
                let quotient = aligned().and_then(|(left, right)| left.checked_div(right))?;
                let narrowed = quotient.as_i128() as i64;
                return (wraps || quotient == narrowed.into()).then_some(narrowed.into());
            }
            Add => (aligned().and_then(|(left, right)| left.checked_add(right))?, scale),
            Subtract => (aligned().and_then(|(left, right)| left.checked_sub(right))?, scale),
            Remainder | PositiveRemainder => {
                let (left, right) = aligned()?;
                let rest = left.checked_rem(right)?;
                let lifts = self == PositiveRemainder && rest.is_negative();
                (if lifts { rest.checked_add(right)?.checked_rem(right)? } else { rest }, scale)
            }
        };
        decimal::rescale(result, scale, target).map(Value::Decimal)
    }
}

/// An operand as a decimal. An integer literal has only the digits that it was written with.
fn as_decimal(value: Typed, fallback: &DataType) -> Result<Typed> {
    let written = value.expr.as_literal().and_then(|_| value.constant_integer());
    let ty = match (written, decimal::digits(&value.ty)) {
        (Some(integer), _) if value.ty != DataType::Int8 => {
            decimal::bounded(integer.unsigned_abs().to_string().len() as i32, 0)
        }
        (_, Some((precision, scale))) => decimal::bounded(precision, scale),
        _ => fallback.clone(),
    };
    cast(value, &ty, OnFault::Fail)
}

/// Unary minus.
pub fn negate(value: Typed) -> Result<Typed> {
    change_sign("negative", value, |_| true)
}

/// Flips the sign of the values for which `flips`, given whether they are negative, says so.
pub(super) fn change_sign(name: &str, value: Typed, flips: fn(bool) -> bool) -> Result<Typed> {
    // A calendar interval has no one sign.
    let has_sign = value.ty != CALENDAR_INTERVAL || flips(true) == flips(false);
    let value = if is_interval(&value.ty) && has_sign { value } else { as_number(value, name)? };
    let ty = value.ty.clone();
    let wraps = ty.is_integer() && !Mode::current().is_ansi;
    Ok(Kernel::new(name, vec![value], ty.clone()).rows(move |row| {
        Ok(match *row.value(0) {
            Value::Integer(integer) if flips(integer < 0) && wraps => {
                wrapped(integer.wrapping_neg(), &ty).into()
            }
            Value::List(_) if flips(false) => {
                let negated = Span::of(row.value(0), &ty).times(-1).and_then(|it| it.value(&ty));
                negated.ok_or_else(|| overflow(&ty))?
            }
            Value::Integer(integer) if flips(integer < 0) => {
                integer.checked_neg().ok_or_else(|| overflow(&ty))?.into()
            }
            Value::Float(float) if flips(float.is_sign_negative()) => Value::Float(-float),
            Value::Decimal(digits) if flips(digits < 0) => Value::Decimal(-digits),
            ref other => other.clone(),
        })
    }))
}

/// An operand that must be a number of any type. Text and NULL count as doubles.
pub fn as_number(value: Typed, what: &str) -> Result<Typed> {
    match &value.ty {
        ty if is_number(ty) => Ok(value),
        ty if is_text(ty) || ty.is_null() => cast(value, &DataType::Float64, OnFault::Fail),
        ty => Err(PlanError::new(format!("{what} needs a number, not {}.", type_name(ty)))),
    }
}
