//! The windows of time that rows are grouped by.

use datafusion::arrow::datatypes::DataType;

use super::Param::*;
use super::{Call, Function, map};
use crate::engine::spark::Typed;
use crate::engine::spark::calendar::out_of_range;
use crate::engine::spark::data_type::{TIME_INTERVAL, array_of, struct_of};
use crate::engine::spark::error::{PlanError, Result};
use crate::engine::spark::interval::Span;
use crate::engine::spark::value::Value;

/// How many windows may overlap.
const MOST_WINDOWS: i64 = 100_000;

pub const FUNCTIONS: &[Function] = &[
    Function::planned("window", 2..=4, windows),
    Function::planned("window_time", 1..=1, |call| {
        let end = map::field(call.arg(0), "end")?;
        if !matches!(end.ty, DataType::Timestamp(..)) {
            return Err(call.wrong_type(0, "a window"));
        }
        let ty = end.ty.clone();
        let kernel = Call::of(&call.name, vec![end]).kernel(ty);
        Ok(kernel.rows(|row| Ok(row.integer(0)?.saturating_sub(1).into())))
    }),
];

/// The array of all windows that hold a time. The planner makes a row of each.
fn windows(call: Call) -> Result<Typed> {
    let length = micros(&call, 1)?;
    let slide = if call.args.len() > 2 { micros(&call, 2)? } else { length };
    let offset = if call.args.len() > 3 { micros(&call, 3)? } else { 0 };
    if !(1..=length).contains(&slide) || offset.unsigned_abs() >= slide.unsigned_abs() {
        return Err(PlanError::new(
            "A window slides by more than nothing and at most its length, and starts within a slide.",
        ));
    } else if length / slide > MOST_WINDOWS {
        return Err(PlanError::new(format!("At most {MOST_WINDOWS} windows may overlap.")));
    }
    let call = call.taking(&[AnyTimestamp, Any])?;
    let ty = array_of(struct_of(["start", "end"].map(|name| (name.to_owned(), call.type_of(0)))));
    Ok(call.kernel(ty).rows(move |row| {
        let time = row.integer(0)?;
        let latest = time.checked_sub(offset).ok_or_else(out_of_range)?.rem_euclid(slide);
        let windows = (latest..length).step_by(slide as usize).map(|elapsed| {
            let start = time.checked_sub(elapsed)?;
            Some(Value::list([start, start.checked_add(length)?]))
        });
        windows.collect::<Option<_>>().map(Value::List).ok_or_else(out_of_range)
    }))
}

/// An argument such as `'5 minutes'`.
fn micros(call: &Call, index: usize) -> Result<i64> {
    let span = Span::read(&call.constant(index, Typed::constant_text)?).map(|(span, _)| span);
    let micros = span.filter(|span| span.months == 0).and_then(|span| span.value(&TIME_INTERVAL));
    micros.as_ref().and_then(Value::as_integer).ok_or_else(|| {
        PlanError::new("A window takes lengths such as '5 minutes', in weeks or smaller units.")
    })
}
