//! Functions that choose between values, test them, or change their type.

use datafusion::arrow::datatypes::DataType;
use datafusion::logical_expr::Operator;

use super::Param::*;
use super::{Call, Function, MANY};
use crate::engine::spark::Typed;
use crate::engine::spark::cast::{OnFault, cast};
use crate::engine::spark::data_type::{is_text, timestamp, type_name};
use crate::engine::spark::error::Result;
use crate::engine::spark::predicate::{case, compare, condition};
use crate::engine::spark::value::Value;

pub const FUNCTIONS: &[Function] = &[
    Function::planned("coalesce", 1..=MANY, coalesce),
    Function::planned("nvl ifnull", 2..=2, coalesce),
    Function::planned("zeroifnull", 1..=1, |call| coalesce(with_zero(call))),
    Function::planned("nullif", 2..=2, null_if),
    Function::planned("nullifzero", 1..=1, |call| null_if(with_zero(call))),
    Function::planned("nvl2", 3..=3, |call| {
        case(vec![(call.arg(0).expr.is_not_null(), call.arg(1))], call.arg(2))
    }),
    Function::planned("if iff", 3..=3, |call| {
        case(vec![(condition(call.arg(0), &call.name)?, call.arg(1))], call.arg(2))
    }),
    Function::planned("isnull", 1..=1, |call| Ok(Typed::boolean(call.arg(0).expr.is_null()))),
    Function::planned("isnotnull", 1..=1, |call| {
        Ok(Typed::boolean(call.arg(0).expr.is_not_null()))
    }),
    Function::planned("equal_null", 2..=2, |call| {
        compare(call.arg(0), Operator::IsNotDistinctFrom, call.arg(1))
    }),
    Function::planned("isnan", 1..=1, |call| {
        let kernel = call.taking(&[Double])?.kernel(DataType::Boolean).seeing_nulls();
        Ok(kernel.rows(|row| Ok(row.value(0).as_float().is_some_and(f64::is_nan).into())))
    }),
    Function::planned("nanvl", 2..=2, |call| {
        let is_nan = Call::of("isnan", vec![call.arg(0)]).apply()?;
        let are_floats = call.type_of(0) == DataType::Float32
            && matches!(call.type_of(1), DataType::Float32 | DataType::Null);
        let call = if are_floats { call } else { call.taking(&[Double])? };
        case(vec![(is_nan.expr, call.arg(1))], call.arg(0))
    }),
    Function::planned("greatest least", 2..=MANY, extreme),
    Function::planned("typeof", 1..=1, |call| {
        Ok(Typed::literal(type_name(&call.type_of(0)).as_str()))
    }),
    Function::planned(
        "boolean tinyint smallint int bigint float double decimal string binary date timestamp",
        1..=1,
        cast_by_name,
    ),
    Function::planned("raise_error", 1..=1, |call| {
        let kernel =
            call.taking(&[Text])?.kernel(DataType::Null).seeing_nulls().needing_guard(true);
        Ok(kernel.rows(|row| Err(row.text_or(0, "An error was raised.").to_owned())))
    }),
    Function::planned("assert_true", 1..=2, |call| {
        let kernel = call
            .taking(&[Boolean, Text])?
            .kernel(DataType::Null)
            .seeing_nulls()
            .needing_guard(true);
        Ok(kernel.rows(|row| match row.value(0) {
            Value::Boolean(true) => Ok(Value::Null),
            _ => Err(row.text_or(1, "The condition of assert_true doesn't hold.").to_owned()),
        }))
    }),
];

fn with_zero(mut call: Call) -> Call {
    call.args.push(Typed::literal(0));
    call
}

fn coalesce(call: Call) -> Result<Typed> {
    let mut values = call.unified()?.args;
    let last = values.pop().unwrap_or_else(Typed::null);
    if values.is_empty() {
        return Ok(last);
    }
    case(values.into_iter().map(|value| (value.expr.clone().is_not_null(), value)).collect(), last)
}

fn null_if(call: Call) -> Result<Typed> {
    let are_equal = compare(call.arg(0), Operator::Eq, call.arg(1))?;
    case(vec![(are_equal.expr, Typed::null())], call.arg(0))
}

/// `greatest` and `least`, which pass over NULLs.
fn extreme(call: Call) -> Result<Typed> {
    let other = call.args.iter().position(|arg| !is_text(&arg.ty) && !arg.ty.is_null());
    let (unified, is_greatest) = (call.clone().unified()?, call.name == "greatest");
    let ty = unified.type_of(0);
    // Outside ANSI mode, numbers beside text would be put in the order of their text.
    if let Some(index) = other.filter(|_| is_text(&ty)) {
        return Err(call.wrong_type(index, "text, as another is"));
    }
    Ok(unified
        .kernel(ty)
        .seeing_nulls()
        .rows(move |row| Ok(pick_extreme(row.values(), is_greatest))))
}

pub(super) fn pick_extreme<'a>(values: &[Value<'a>], is_greatest: bool) -> Value<'a> {
    let present = values.iter().filter(|value| !value.is_null());
    let order = |a: &&Value, b: &&Value| if is_greatest { b.compare(a) } else { a.compare(b) };
    present.min_by(order).cloned().unwrap_or_default()
}

fn cast_by_name(call: Call) -> Result<Typed> {
    let ty = match call.name.as_str() {
        "boolean" => DataType::Boolean,
        "tinyint" => DataType::Int8,
        "smallint" => DataType::Int16,
        "int" => DataType::Int32,
        "bigint" => DataType::Int64,
        "float" => DataType::Float32,
        "double" => DataType::Float64,
        "decimal" => DataType::Decimal128(10, 0),
        "string" => DataType::Utf8,
        "binary" => DataType::Binary,
        "date" => DataType::Date32,
        _ => timestamp(),
    };
    cast(call.arg(0), &ty, OnFault::Fail)
}
