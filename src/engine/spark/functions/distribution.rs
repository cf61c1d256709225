//! Aggregates that look at all of a group's values at once: percentiles, the mode, histograms.

use datafusion::arrow::datatypes::DataType;

use super::Param::*;
use super::array::sorted;
use super::map::make_struct;
use super::{Call, Function};
use crate::engine::spark::arithmetic::as_number;
use crate::engine::spark::data_type::{array_of, is_datetime, is_interval, struct_of};
use crate::engine::spark::error::{PlanError, Result};
use crate::engine::spark::kernel::{Outcome, Row};
use crate::engine::spark::value::{Fault, Value};
use crate::engine::spark::{Typed, decimal};
use crate::sql::interval::Fields;

pub const FUNCTIONS: &[Function] = &[
    Function::planned("median", 1..=1, |call| {
        let value = call.arg(0);
        percentile(call.with_args([value, Typed::literal(0.5)]), false, between)
    }),
    Function::planned("percentile", 2..=3, |call| percentile(call, false, between)),
    Function::planned("percentile_cont percentile_disc", 1..=2, |mut call| {
        let Some(is_descending) = within_group(&mut call)?.filter(|_| call.args.len() == 2) else {
            let name = call.name;
            return Err(PlanError::new(format!("Write {name}(0.5) WITHIN GROUP (ORDER BY x).")));
        };
        call.args.reverse();
        let pick = if call.name == "percentile_cont" { between } else { nearest };
        percentile(call, is_descending, pick)
    }),
    // The exact answer to what Spark estimates, so any accuracy that is asked for is met.
    Function::planned("percentile_approx approx_percentile", 2..=3, |call| {
        let value = match call.arg(0) {
            value if is_datetime(&value.ty) || is_interval(&value.ty) => value,
            value => as_number(value, &call.name)?,
        };
        let args = [value, call.arg(1)];
        at_fractions(call.with_args(args), false, nearest)
    }),
    Function::planned("mode", 1..=2, mode),
    Function::planned("histogram_numeric", 2..=2, histogram),
];

/// Whether `WITHIN GROUP` orders downwards, if there is one. Its key is the last argument.
fn within_group(call: &mut Call) -> Result<Option<bool>> {
    match std::mem::take(&mut call.modifiers.order_by).as_slice() {
        [] => Ok(None),
        [key] => Ok(Some(!key.asc)),
        _ => Err(PlanError::new(format!("{} orders by one value.", call.name))),
    }
}

/// Sorted values, each with the count of rows up to and including its own.
struct Ranked<'a>(Vec<(Value<'a>, u64)>);

impl<'a> Ranked<'a> {
    /// An item is a value, or a pair of a value and how often it counts.
    fn new(items: &[Value<'a>], is_descending: bool) -> Result<Self, Fault> {
        let mut items = sorted(items);
        if is_descending {
            items.reverse();
        }
        let (mut ranked, mut rows) = (Vec::with_capacity(items.len()), 0_u64);
        for item in items {
            let (value, count) = match item.items() {
                [value, count] => (value.clone(), count.as_integer().unwrap_or(0)),
                _ => (item, 1),
            };
            let count = u64::try_from(count).map_err(|_| "A frequency can't be negative.")?;
            if !value.is_null() {
                rows = rows.saturating_add(count);
                ranked.push((value, rows));
            }
        }
        Ok(Self(ranked))
    }

    fn rows(&self) -> f64 {
        self.0.last().map_or(0.0, |(_, rows)| *rows as f64)
    }

    /// The value of the row at `index`, from 0.
    fn at(&self, index: f64) -> Value<'a> {
        let found = self.0.partition_point(|(_, rows)| *rows <= index as u64);
        self.0.get(found).map(|(value, _)| value.clone()).unwrap_or_default()
    }
}

type Pick = for<'a> fn(&Ranked<'a>, f64) -> Value<'a>;

fn between<'a>(values: &Ranked<'a>, fraction: f64) -> Value<'a> {
    let position = fraction * (values.rows() - 1.0);
    let (below, above) = (position.floor(), position.ceil());
    let mix = |low: f64, high: f64| low + (position - below) * (high - low);
    match (values.at(below), values.at(above)) {
        (Value::Float(low), Value::Float(high)) if low != high && below != above => {
            mix(low, high).into()
        }
        (Value::Integer(low), Value::Integer(high)) if low != high => {
            (mix(low as f64, high as f64) as i64).into()
        }
        (low, _) => low,
    }
}

fn nearest<'a>(values: &Ranked<'a>, fraction: f64) -> Value<'a> {
    values.at((fraction * values.rows()).ceil() - 1.0)
}

fn percentile(call: Call, is_descending: bool, pick: Pick) -> Result<Typed> {
    let call = match call.type_of(0) {
        ty if let Some(fields) = Fields::of(&ty) => {
            call.casting(0, &fields.widest().data_type())?
        }
        _ => call.taking(&[Double, Any])?,
    };
    at_fractions(call.taking(&[Any, Any, Long])?, is_descending, pick)
}

/// Picks at the second argument: one fraction, or an array of them. The third is a frequency.
fn at_fractions(call: Call, is_descending: bool, pick: Pick) -> Result<Typed> {
    let is_many = matches!(call.type_of(1), DataType::List(_));
    let shaped = |ty| if is_many { array_of(ty) } else { ty };
    let call = call.casting(1, &shaped(DataType::Float64))?;
    call.constant(1, Typed::constant)?;
    let (ty, others) = (shaped(call.type_of(0)), vec![call.arg(1), Typed::literal(is_descending)]);
    let item = match call.args.len() {
        3 => make_struct(vec!["value".into(), "count".into()], vec![call.arg(0), call.arg(2)]),
        _ => call.arg(0),
    };
    call.with_args([item]).of_collected(others, ty, move |row| {
        let values = Ranked::new(row.items(0), is_descending)?;
        let at = |fraction: &Value| match fraction.as_float() {
            Some(fraction @ 0.0..=1.0) => Ok(pick(&values, fraction)),
            _ => Err("A percentile must be between 0 and 1.".to_owned()),
        };
        match row.value(1) {
            _ if values.rows() == 0.0 => Ok(Value::Null),
            Value::List(fractions) => {
                fractions.iter().map(at).collect::<Result<_, _>>().map(Value::List)
            }
            fraction => at(fraction),
        }
    })
}

/// Of equally frequent values it gives the first in order, whether or not that is asked for.
fn mode(mut call: Call) -> Result<Typed> {
    let is_descending = within_group(&mut call)?;
    if is_descending.is_some() && call.args.len() > 1 {
        return Err(PlanError::new("With WITHIN GROUP, mode takes no arguments."));
    }
    let is_descending = is_descending == Some(true);
    let call = call.taking(&[Any, Boolean])?;
    let ty = call.type_of(0);
    call.of_collected(vec![Typed::literal(is_descending)], ty, move |row| {
        let values = sorted(row.items(0));
        let runs = values.chunk_by(|left, right| left.compare(right).is_eq());
        let length = |run: &&[Value]| run.len();
        let longest =
            if is_descending { runs.max_by_key(length) } else { runs.rev().max_by_key(length) };
        Ok(longest.and_then(<[_]>::first).cloned().into())
    })
}

fn histogram(call: Call) -> Result<Typed> {
    if call.constant(1, Typed::constant_integer)? < 2 {
        return Err(PlanError::new("A histogram needs 2 or more bins."));
    }
    let (value, bins) = (as_number(call.arg(0), &call.name)?, call.arg(1));
    let ty = value.ty.clone();
    let bin = struct_of([("x".to_owned(), ty.clone()), ("y".to_owned(), DataType::Float64)]);
    let call = call.with_args([value]).taking(&[Double])?;
    call.of_collected(vec![bins], array_of(bin), move |row| merge_into_bins(row, &ty))
}

/// Ben-Haim and Tom-Tov's streaming histogram: the two nearest bins merge when there are too many.
fn merge_into_bins<'a>(row: &Row<'a>, ty: &DataType) -> Outcome<'a> {
    let most = row.integer(1)? as usize;
    let mut bins: Vec<(f64, f64)> = Vec::new();
    for value in row.items(0).iter().filter_map(Value::as_float) {
        let at = bins.partition_point(|(centre, _)| *centre < value);
        match bins.get_mut(at) {
            Some((centre, height)) if *centre == value => *height += 1.0,
            _ => bins.insert(at, (value, 1.0)),
        }
        if bins.len() <= most {
            continue;
        }
        let pairs = bins.iter().zip(bins.iter().skip(1)).enumerate();
        let gaps = pairs.map(|(at, (&low, &high))| (high.0 - low.0, at, low, high));
        if let Some((_, at, low, high)) = gaps.min_by(|a, b| a.0.total_cmp(&b.0)) {
            let height = low.1 + high.1;
            let centre = low.0 * (low.1 / height) + high.0 / height * high.1;
            bins.splice(at..at + 2, [(centre, height)]);
        }
    }
    let typed = |centre: f64| match decimal::digits(ty) {
        _ if ty.is_integer() => Value::Integer(centre as i64),
        Some(to) => decimal::from_float(centre)
            .and_then(|(digits, scale)| decimal::rescale(digits, scale, to))
            .map_or(Value::Null, Value::Decimal),
        None => Value::Float(centre),
    };
    let listed =
        bins.iter().map(|(centre, height)| Value::list([typed(*centre), (*height).into()]));
    Ok((!bins.is_empty()).then(|| Value::list(listed)).into())
}
