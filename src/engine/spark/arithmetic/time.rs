//! The operators on dates, timestamps and intervals.

use datafusion::arrow::datatypes::{DataType, i256};

use super::Operation::{self, *};
use super::{DIVISION_BY_ZERO, as_number};
use crate::engine::spark::calendar::{self, DAY, out_of_range, zone_of};
use crate::engine::spark::cast::{OnFault, cast};
use crate::engine::spark::coercion::common_type;
use crate::engine::spark::data_type::{
    CALENDAR_INTERVAL, DAY_INTERVAL, TIME, TIME_INTERVAL, TIMESTAMP_NTZ, is_datetime, is_interval,
    is_number, is_text, timestamp,
};
use crate::engine::spark::error::Result;
use crate::engine::spark::functions::time::within_a_day;
use crate::engine::spark::interval::Span;
use crate::engine::spark::kernel::{Kernel, Outcome};
use crate::engine::spark::value::{Value, overflow};
use crate::engine::spark::{Mode, Typed, decimal};
use crate::sql::interval::{Field, Fields};

impl Operation {
    /// These fail on overflow outside ANSI mode too.
    pub(super) fn on_time(self, left: Typed, right: Typed, lenient: bool) -> Result<Typed> {
        let is_point = |ty: &DataType| is_datetime(ty) || is_text(ty);
        let is_factor = |ty: &DataType| is_number(ty) || is_text(ty) || ty.is_null();
        let (l, r) = (&left.ty, &right.ty);
        match self {
            Add if *r == TIME && *l != TIME => self.on_time(right, left, lenient),
            _ if *l == TIME => self.on_time_of_day(left, right, lenient),
            Add if is_point(r) && (is_interval(l) || l.is_signed_integer() || l.is_null()) => {
                self.on_time(right, left, lenient)
            }
            Multiply if is_factor(l) => self.on_time(right, left, lenient),
            Multiply | Divide if is_interval(l) && is_factor(r) => {
                self.scale(left, as_number(right, "An interval's factor")?, lenient)
            }
            Add | Subtract if *l == DataType::Date32 && r.is_signed_integer() => {
                let kernel = self.exact_kernel(vec![left, right], DataType::Date32, lenient);
                Ok(kernel.rows(move |row| {
                    let days = row.integer(1)?.saturating_mul(self.sign());
                    let moved = i32::try_from(row.integer(0)?.saturating_add(days));
                    Ok(moved.map_err(|_| out_of_range())?.into())
                }))
            }
            Add if is_datetime(l) && r.is_null() => {
                self.shift(left, right.arrow_cast(&TIME_INTERVAL), lenient)
            }
            Add | Subtract if is_point(l) && is_interval(r) => self.shift(left, right, lenient),
            _ => self.on_like_types(left, right, lenient),
        }
    }

    /// A `TIME` moved within its day, or the distance between two.
    fn on_time_of_day(self, time: Typed, other: Typed, lenient: bool) -> Result<Typed> {
        let is_span = Fields::of(&other.ty).is_some_and(|fields| !fields.counts_months());
        let (other, ty) = match self {
            Add | Subtract if is_span => (cast(other, &TIME_INTERVAL, OnFault::Fail)?, TIME),
            Subtract if other.ty == TIME => {
                (other, Fields { first: Field::Hour, last: Field::Second }.data_type())
            }
            _ => return Err(self.mismatch(&time, &other)),
        };
        Ok(self.exact_kernel(vec![time, other], ty, lenient).rows(move |row| {
            let micros =
                row.integer(0)?.saturating_add(row.integer(1)?.saturating_mul(self.sign()));
            if is_span { within_a_day(micros) } else { Ok(micros.into()) }
        }))
    }

    fn sign(self) -> i64 {
        if self == Subtract { -1 } else { 1 }
    }

    fn exact_kernel(self, args: Vec<Typed>, returns: DataType, lenient: bool) -> Kernel {
        self.kernel(args, returns, lenient).null_on_fault(lenient)
    }

    /// A date, a timestamp or the text of one, moved by an interval.
    fn shift(self, point: Typed, interval: Typed, lenient: bool) -> Result<Typed> {
        let (given, span_type) = (point.ty.clone(), interval.ty.clone());
        let fields = Fields::of(&span_type);
        let has_time = fields.is_some_and(|it| !it.counts_months()) && span_type != DAY_INTERVAL;
        let becomes_time = is_text(&given) || (given == DataType::Date32 && has_time);
        let ty = if becomes_time { timestamp() } else { given.clone() };
        let args = vec![cast(point, &ty, OnFault::Fail)?, interval];
        let (zone, is_ansi) = (zone_of(&ty), Mode::current().is_ansi);
        let moved = self.exact_kernel(args, ty.clone(), lenient).rows(move |row| {
            let span = Span::of(row.value(1), &span_type).times(self.sign());
            let (start, span) = (row.integer(0)?, span.ok_or_else(out_of_range)?);
            Ok(Value::from(match span.micros {
                _ if ty != DataType::Date32 => span.after(start, zone)?,
                0 => calendar::add_months(start, span.months)? + span.days,
                _ if is_ansi => return Err("A date can move only by whole days.".to_owned()),
                _ => zone
                    .local(span.after(calendar::start_of_day(start, zone)?, zone)?)
                    .div_euclid(DAY),
            }))
        });
        if is_text(&given) { cast(moved, &given, OnFault::Fail) } else { Ok(moved) }
    }

    /// The distance between two times, or the sum, difference or quotient of two intervals.
    fn on_like_types(self, left: Typed, right: Typed, lenient: bool) -> Result<Typed> {
        let common = match (&left.ty, &right.ty) {
            (text, time) | (time, text) if is_text(text) && is_datetime(time) => Some(time.clone()),
            (DataType::Timestamp(..), &TIMESTAMP_NTZ)
            | (&TIMESTAMP_NTZ, DataType::Timestamp(..)) => Some(TIMESTAMP_NTZ),
            (left, right) => common_type(left, right),
        };
        let (from, ty) = match (self, common) {
            (Subtract, Some(from @ DataType::Date32)) => (from, DAY_INTERVAL),
            (Subtract, Some(from @ DataType::Timestamp(..))) => (from, TIME_INTERVAL),
            (Add | Subtract, Some(from)) if is_interval(&from) => (from.clone(), from),
            (IntegerDivide, Some(from)) if Fields::of(&from).is_some() => (from, DataType::Int64),
            _ => return Err(self.mismatch(&left, &right)),
        };
        let args = vec![cast(left, &from, OnFault::Fail)?, cast(right, &from, OnFault::Fail)?];
        if self == IntegerDivide {
            let kernel = self.kernel(args, ty.clone(), lenient);
            return Ok(kernel
                .rows(move |row| self.on_integers(row.integer(0)?, row.integer(1)?, &ty, false)));
        }
        let zone = zone_of(&from);
        Ok(self.exact_kernel(args, ty.clone(), lenient).rows(move |row| {
            let [left, right] = [row.value(0), row.value(1)].map(|value| {
                let count = value.as_integer().unwrap_or(0);
                match from {
                    DataType::Date32 => Span { days: count, ..Span::default() },
                    DataType::Timestamp(..) => Span::of(&zone.local(count).into(), &ty),
                    _ => Span::of(value, &ty),
                }
            });
            let total = right.times(self.sign()).and_then(|right| left.plus(right));
            total.and_then(|total| total.value(&ty)).ok_or_else(|| overflow(&ty))
        }))
    }

    /// An interval times or divided by a number, rounded half away from zero.
    fn scale(self, interval: Typed, factor: Typed, lenient: bool) -> Result<Typed> {
        let Some(fields) = Fields::of(&interval.ty) else {
            let args = vec![interval, cast(factor, &DataType::Float64, OnFault::Fail)?];
            let kernel = self.kernel(args, CALENDAR_INTERVAL, lenient);
            return Ok(kernel.rows(move |row| self.scale_parts(row.value(0), row.float(1)?)));
        };
        let ty = fields.widest().data_type();
        let scale = decimal::digits(&factor.ty).map_or(0, |(_, scale)| scale);
        Ok(self.exact_kernel(vec![interval, factor], ty.clone(), lenient).rows(move |row| {
            let count = row.integer(0)?;
            let exact =
                |digits: i256| match self {
                    Multiply => Ok(decimal::shift(digits.wrapping_mul(count.into()), -scale)),
                    _ if digits == i256::ZERO => Err(DIVISION_BY_ZERO),
                    _ => Ok(decimal::shift(count.into(), scale)
                        .and_then(|it| decimal::divide(it, digits))),
                };
            let scaled = match *row.value(1) {
                Value::Float(factor) => {
                    let scaled = self.on_floats(count as f64, factor)?.as_float();
                    scaled.filter(|it| it.is_finite()).map(|it| i256::from_i128(it.round() as i128))
                }
                Value::Decimal(digits) => exact(i256::from_i128(digits))?,
                _ => exact(row.integer(1)?.into())?,
            };
            let scaled = scaled.and_then(|it| i64::try_from(it.to_i128()?).ok());
            scaled.and_then(|it| Span::of(&it.into(), &ty).value(&ty)).ok_or_else(|| overflow(&ty))
        }))
    }

    /// A fraction of a month is dropped, and one of a day becomes time.
    fn scale_parts(self, interval: &Value, factor: f64) -> Outcome<'static> {
        self.check_divisor(factor == 0.0)?;
        let Span { months, days, micros } = Span::of(interval, &CALENDAR_INTERVAL);
        let [months, days, micros] = [months, days, micros]
            .map(|part| if self == Multiply { part as f64 * factor } else { part as f64 / factor });
        let micros = (micros + days.fract() * DAY as f64 + 0.5).floor() as i64;
        let scaled = Span { months: months as i64, days: days as i64, micros };
        scaled.value(&CALENDAR_INTERVAL).ok_or_else(|| overflow(&CALENDAR_INTERVAL))
    }
}
