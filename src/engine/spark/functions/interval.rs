//! Functions that make intervals, take them apart, and aggregate them.

use datafusion::arrow::datatypes::DataType;

use super::Param::*;
use super::date::SECONDS;
use super::{Call, Function};
use crate::engine::spark::arithmetic::Operation;
use crate::engine::spark::calendar::{DAY, HOUR, MINUTE, Unit};
use crate::engine::spark::data_type::{CALENDAR_INTERVAL, MONTH_INTERVAL, TIME_INTERVAL, array_of};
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
    let fields = Fields::of(&call.args.first()?.ty)?;
    let of_counts = |name: &str, ty: Option<DataType>| {
        let mut call = Call { name: name.to_owned(), ..call.clone() };
        if let Some(interval) = call.args.first_mut() {
            *interval = recounted(interval.clone(), DataType::Int64);
        }
        // A sum of intervals never wraps around.
        let result = Mode { is_ansi: true, ..Mode::current() }.within(|| call.apply())?;
        Ok(match (ty, &result.ty) {
            (Some(ty), DataType::List(_)) => recounted(result, array_of(ty)),
            (Some(ty), _) => recounted(result, ty),
            (None, _) => result,
        })
    };
    let (same, widest) = (Some(fields.data_type()), Some(fields.widest().data_type()));
    let average =
        |sum| Operation::Divide.apply(of_counts(sum, same.clone())?, of_counts("count", None)?);
    Some(match call.name.as_str() {
        "sum" | "try_sum" | "percentile_approx" | "approx_percentile" => {
            of_counts(&call.name, same.clone())
        }
        "avg" | "mean" => average("sum"),
        "try_avg" => average("try_sum"),
        "median" | "percentile" | "percentile_cont" | "percentile_disc" => {
            of_counts(&call.name, widest)
        }
        "sign" | "signum" => of_counts(&call.name, None),
        _ => return None,
    })
}

/// The same counts in another type, without their fractions.
fn recounted(value: Typed, ty: DataType) -> Typed {
    fn whole<'a>(value: &Value<'a>) -> Value<'a> {
        match value {
            Value::Float(float) => (*float as i64).into(),
            Value::List(items) => Value::list(items.iter().map(whole)),
            other => other.clone(),
        }
    }
    Kernel::new("recounted", vec![value], ty).rows(|row| Ok(whole(row.value(0))))
}
