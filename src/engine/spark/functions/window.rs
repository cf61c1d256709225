//! Functions that only run over a window.

use std::sync::Arc;

use datafusion::arrow::datatypes::DataType;
use datafusion::functions_window::{cume_dist, lead_lag, nth_value, ntile, rank, row_number};
use datafusion::logical_expr::expr::{NullTreatment, WindowFunction, WindowFunctionParams};
use datafusion::logical_expr::{Expr, WindowFunctionDefinition, WindowUDF, lit};

use super::{Call, Function, MANY, Modifiers};
use crate::engine::spark::Typed;
use crate::engine::spark::cast::{OnFault, cast};
use crate::engine::spark::error::{PlanError, Result};
use crate::engine::spark::predicate::case;

/// As in Spark, the ranks take arguments and go by their window's order alone.
pub const FUNCTIONS: &[Function] = &[
    Function::planned("row_number", 0..=0, |call| {
        number(call, row_number::row_number_udwf(), None)
    }),
    Function::planned("rank", 0..=MANY, |call| number(call, rank::rank_udwf(), None)),
    Function::planned("dense_rank", 0..=MANY, |call| number(call, rank::dense_rank_udwf(), None)),
    Function::planned("ntile", 1..=1, |call| {
        let buckets = positive(&call, 0)?;
        number(call, ntile::ntile_udwf(), Some(buckets))
    }),
    Function::planned("percent_rank", 0..=MANY, |call| {
        typed(call, rank::percent_rank_udwf(), Vec::new(), DataType::Float64)
    }),
    Function::planned("cume_dist", 0..=0, |call| {
        typed(call, cume_dist::cume_dist_udwf(), Vec::new(), DataType::Float64)
    }),
    Function::planned("lag lead", 1..=3, shifted),
    Function::planned("nth_value", 2..=2, |call| {
        let (value, position) = (call.arg(0), positive(&call, 1)?);
        typed(call, nth_value::nth_value_udwf(), vec![value.expr, position], value.ty)
    }),
];

/// The call of `function` with the OVER clause in `modifiers`.
pub(super) fn over(
    function: WindowFunctionDefinition,
    args: Vec<Expr>,
    modifiers: Modifiers,
) -> Result<Expr> {
    let over = modifiers.over.ok_or_else(|| PlanError::new(format!("{function} needs OVER.")))?;
    let params = WindowFunctionParams {
        args,
        partition_by: over.partition_by,
        order_by: over.order_by,
        window_frame: over.frame,
        filter: modifiers.filter.map(Box::new),
        null_treatment: modifiers.ignores_nulls.then_some(NullTreatment::IgnoreNulls),
        distinct: modifiers.distinct,
    };
    Ok(WindowFunction { fun: function, params }.into())
}

pub(super) fn first_or_last(call: Call, is_last: bool) -> Result<Typed> {
    let function =
        if is_last { nth_value::last_value_udwf() } else { nth_value::first_value_udwf() };
    let value = call.arg(0);
    typed(call, function, vec![value.expr], value.ty)
}

fn typed(call: Call, function: Arc<WindowUDF>, args: Vec<Expr>, ty: DataType) -> Result<Typed> {
    Ok(Typed { expr: over(function.into(), args, call.modifiers)?, ty })
}

/// A row's number or rank, which DataFusion counts unsigned.
fn number(call: Call, function: Arc<WindowUDF>, arg: Option<Expr>) -> Result<Typed> {
    Ok(typed(call, function, Vec::from_iter(arg), DataType::UInt64)?.arrow_cast(&DataType::Int32))
}

fn positive(call: &Call, index: usize) -> Result<Expr> {
    match call.constant(index, Typed::constant_integer)? {
        count @ 1.. => Ok(lit(count)),
        count => Err(PlanError::new(format!("{} needs a number above 0, not {count}.", call.name))),
    }
}

/// `lag` and `lead`.
fn shifted(call: Call) -> Result<Typed> {
    let function = if call.name == "lag" { lead_lag::lag_udwf() } else { lead_lag::lead_udwf() };
    let offset = if call.args.len() > 1 { call.constant(1, Typed::constant_integer)? } else { 1 };
    let (value, ty) = (call.arg(0), call.type_of(0));
    let default = cast(call.arg(2), &ty, OnFault::Fail)?;
    if let Some(default) = default.constant() {
        return typed(call, function, vec![value.expr, lit(offset), lit(default)], ty);
    }
    // DataFusion only takes a constant default, so ask separately whether there is such a row.
    let is_present = match call.modifiers.ignores_nulls {
        true => value.expr.clone(),
        false => lit(true),
    };
    let args = vec![is_present, lit(offset)];
    let is_missing = over(Arc::clone(&function).into(), args, call.modifiers.clone())?.is_null();
    case(vec![(is_missing, default)], typed(call, function, vec![value.expr, lit(offset)], ty)?)
}
