//! Functions that make intervals, take them apart, and aggregate them.

use datafusion::arrow::datatypes::DataType;

use super::Param::*;
use super::date::SECONDS;
use super::{Call, Function};
use crate::engine::spark::arithmetic::Operation;
use crate::engine::spark::calendar::{DAY, HOUR, MINUTE, Unit};
use crate::engine::spark::data_type::{CALENDAR_INTERVAL, MONTH_INTERVAL, TIME_INTERVAL};
use crate::engine::spark::error::Result;
use crate::engine::spark::interval::Span;
use crate::engine::spark::kernel::Kernel;
use crate::engine::spark::value::{Value, overflow};
use crate::engine::spark::{Mode, Typed};
use crate::sql::interval::{Field, Fields};

const UNITS: [Unit; 7] = [
    Unit::Months(12),
    Unit::Months(1),
    Unit::Micros(7 * DAY),
    Unit::Micros(DAY),
    Unit::Micros(HOUR),
    Unit::Micros(MINUTE),
    Unit::Micros(1),
];

pub const FUNCTIONS: &[Function] = &[
    Function::planned("make_interval try_make_interval", 0..=7, |call| {
        make(call, 0, CALENDAR_INTERVAL)
    }),
    Function::planned("make_ym_interval", 0..=2, |call| make(call, 0, MONTH_INTERVAL)),
    Function::planned("make_dt_interval", 0..=4, |call| make(call, 3, TIME_INTERVAL)),
];

/// Adds up amounts of the units from the one at `first` on.
fn make(call: Call, first: usize, ty: DataType) -> Result<Typed> {
    let mut params = vec![Int; UNITS.len() - 1 - first];
    params.push(Any);
    let call = call.taking(&params)?.casting(params.len() - 1, &DataType::Decimal128(18, 6))?;
    let kernel = call.kernel(ty.clone());
    let kernel = if ty == CALENDAR_INTERVAL { kernel.null_unless_ansi() } else { kernel };
    Ok(kernel.rows(move |row| {
        let mut amounts = row.values().iter().zip(UNITS.into_iter().skip(first));
        let total = amounts.try_fold(Span::default(), |total, (amount, unit)| {
            let amount = match *amount {
                Value::Decimal(micros) => micros as i64,
                _ => amount.as_integer()?,
            };
            total.plus(Span::from(unit).times(amount)?)
        });
        total.and_then(|total| total.value(&ty)).ok_or_else(|| overflow(&ty))
    }))
}

/// One field of an interval, or `None` if its type lacks that field.
pub(super) fn extract(field: Field, interval: Typed) -> Option<Typed> {
    let from = interval.ty.clone();
    if Fields::of(&from).is_some_and(|fields| fields.iter().all(|it| it != field)) {
        return None;
    }
    let ty = match field {
        Field::Year | Field::Day => DataType::Int32,
        Field::Second => SECONDS,
        _ => DataType::Int8,
    };
    Some(Kernel::new(format!("interval_{field:?}"), vec![interval], ty).rows(move |row| {
        let Span { months, days, micros } = Span::of(row.value(0), &from);
        Ok(match field {
            Field::Year => (months / 12).into(),
            Field::Month => (months % 12).into(),
            Field::Day => (days + micros / DAY).into(),
            Field::Hour => (micros % DAY / HOUR).into(),
            Field::Minute => (micros % HOUR / MINUTE).into(),
            Field::Second => Value::Decimal((micros % MINUTE).into()),
        })
    }))
}

/// Plans a function that takes intervals as it takes their counts of months or microseconds.
/// `None` for any other call.
pub(super) fn on_counts(call: &Call) -> Option<Result<Typed>> {
    let ty = Fields::of(&call.args.first()?.ty)?.data_type();
    let of_counts = |name: &str| {
        let counts = Kernel::new("counts", call.args.clone(), DataType::Int64);
        let args = vec![counts.rows(|row| Ok(row.value(0).clone()))];
        let call = Call { name: name.to_owned(), args, ..call.clone() };
        // A sum of intervals never wraps around.
        Mode { is_ansi: true, ..Mode::current() }.within(|| call.apply())
    };
    let sum = || {
        let total = of_counts(if call.is_try() { "try_sum" } else { "sum" })?;
        let total = Kernel::new(call.name.clone(), vec![total], ty.clone());
        Ok(total
            .null_on_fault(call.is_try())
            .rows(move |row| Span::of(row.value(0), &ty).value(&ty).ok_or_else(|| overflow(&ty))))
    };
    Some(match call.name.trim_start_matches("try_") {
        "sum" => sum(),
        "avg" | "mean" => sum().and_then(|sum| Operation::Divide.apply(sum, of_counts("count")?)),
        "sign" | "signum" => of_counts("sign"),
        _ => return None,
    })
}
