//! Aggregate functions, over a group or a window.

use std::sync::Arc;

use datafusion::arrow::array::AsArray;
use datafusion::arrow::compute::{CastOptions, cast_with_options};
use datafusion::arrow::datatypes::{DataType, Float64Type, Int64Type};
use datafusion::functions_aggregate::{
    array_agg, average, bool_and_or, correlation, count, covariance, first_last, grouping, min_max,
    stddev, sum, variance,
};
use datafusion::logical_expr::expr::{AggregateFunction, NullTreatment};
use datafusion::logical_expr::utils::{COUNT_STAR_EXPANSION, conjunction};
use datafusion::logical_expr::{AggregateUDF, Expr};

use super::Param::*;
use super::array::sorted;
use super::map::make_struct;
use super::{Call, Function, MANY, sliding, window};
use crate::engine::spark::arithmetic::{Operation, as_number};
use crate::engine::spark::cast::{OnFault, cast};
use crate::engine::spark::data_type::array_of;
use crate::engine::spark::error::{PlanError, Result};
use crate::engine::spark::kernel::Kernel;
use crate::engine::spark::predicate::guard;
use crate::engine::spark::value::{Value, one_nan, overflow};
use crate::engine::spark::{Typed, decimal};

macro_rules! on_doubles {
    ($names:literal, $count:literal, $function:path) => {
        Function::planned($names, $count..=$count, |call| {
            call.taking(&[Double])?.aggregate($function())
        })
    };
}

pub const FUNCTIONS: &[Function] = &[
    Function::planned("count", 0..=MANY, count),
    Function::planned("count_if", 1..=1, |call| {
        let condition = call.clone().taking(&[Boolean])?.arg(0);
        count(call.with_args([Call::of("nullif", vec![condition, Typed::literal(false)]).apply()?]))
    }),
    Function::planned("sum", 1..=1, sum),
    Function::planned("avg mean", 1..=1, average),
    Function::planned("min max", 1..=1, extreme),
    Function::planned("min_by max_by", 2..=2, |mut call| {
        let (key, value) = (call.arg(1).expr, call.arg(0));
        call.modifiers.order_by = vec![key.clone().sort(call.name == "min_by", false)];
        call.only_where(key.is_not_null())
            .with_args([value])
            .aggregate(first_last::first_value_udaf())
    }),
    Function::planned("first first_value any_value last last_value", 1..=2, first_or_last),
    Function::planned("bool_and every", 1..=1, |call| {
        call.taking(&[Boolean])?.aggregate(bool_and_or::bool_and_udaf())
    }),
    Function::planned("bool_or any some", 1..=1, |call| {
        call.taking(&[Boolean])?.aggregate(bool_and_or::bool_or_udaf())
    }),
    on_doubles!("stddev stddev_samp std", 1, stddev::stddev_udaf),
    on_doubles!("stddev_pop", 1, stddev::stddev_pop_udaf),
    on_doubles!("variance var_samp", 1, variance::var_samp_udaf),
    on_doubles!("var_pop", 1, variance::var_pop_udaf),
    on_doubles!("covar_samp", 2, covariance::covar_samp_udaf),
    on_doubles!("covar_pop", 2, covariance::covar_pop_udaf),
    on_doubles!("corr", 2, correlation::corr_udaf),
    Function::planned("collect_list array_agg", 1..=1, collect),
    Function::planned("collect_set", 1..=1, |call| {
        Call::of("array_distinct", vec![collect(call)?]).apply()
    }),
    Function::planned("median", 1..=1, |call| {
        let value = call.arg(0);
        percentile(call.with_args([value, Typed::literal(0.5)]))
    }),
    Function::planned("percentile", 2..=2, percentile),
    Function::planned("percentile_approx approx_percentile", 2..=3, nearest_rank),
    Function::planned("string_agg listagg", 1..=2, |call| {
        let call = call.taking(&[Text])?;
        let separator = if call.args.len() == 2 {
            call.constant(1, Typed::constant_text)?
        } else {
            String::new()
        };
        let value = call.arg(0);
        let args = vec![collect(call.with_args([value]))?, Typed::literal(separator.as_str())];
        Ok(Kernel::new("string_agg", args, DataType::Utf8).rows(|row| {
            let texts: Vec<_> = row.items(0).iter().filter_map(Value::as_text).collect();
            Ok((!texts.is_empty()).then_some(texts.join(row.text(1)?)).into())
        }))
    }),
    Function::planned("grouping", 1..=1, |call| {
        cast(call.aggregate(grouping::grouping_udaf())?, &DataType::Int8, OnFault::Fail)
    }),
];

impl Call {
    fn with_args(self, args: impl Into<Vec<Typed>>) -> Self {
        Self { args: args.into(), ..self }
    }

    fn only_where(mut self, condition: Expr) -> Self {
        self.modifiers.filter = conjunction(self.modifiers.filter.into_iter().chain([condition]));
        self
    }

    fn aggregate(self, function: Arc<AggregateUDF>) -> Result<Typed> {
        let (args, fields) = Typed::fit_signature(self.args, function.as_ref())?;
        let ty = function.return_field(&fields)?.data_type().clone();
        let modifiers = self.modifiers;
        let args =
            args.into_iter().map(|arg| guard(arg, modifiers.filter.as_slice(), Expr::is_true));
        let args = args.collect::<Result<_>>()?;
        let expr = if modifiers.over.is_none() {
            let nulls = modifiers.ignores_nulls.then_some(NullTreatment::IgnoreNulls);
            let (distinct, filter) = (modifiers.distinct, modifiers.filter.map(Box::new));
            Expr::AggregateFunction(AggregateFunction::new_udf(
                function,
                args,
                distinct,
                filter,
                modifiers.order_by,
                nulls,
            ))
        } else if modifiers.order_by.is_empty() {
            let slides =
                modifiers.over.as_ref().is_some_and(|over| !over.frame.start_bound.is_unbounded());
            let is_inexact = fields.iter().any(|field| field.data_type().is_floating());
            let cannot_subtract =
                ty == DataType::Boolean || (is_inexact && function.name() != "count");
            let function =
                if slides && cannot_subtract { sliding::recomputed(function) } else { function };
            window::over(function.into(), args, modifiers)?
        } else {
            return Err(PlanError::unsupported(format!("{} over a window", self.name)));
        };
        Ok(Typed { expr, ty })
    }
}

/// Counts the rows in which no argument is NULL; without arguments, all rows.
fn count(call: Call) -> Result<Typed> {
    let call = match call.args.len() {
        0 => call.with_args([Typed::literal(COUNT_STAR_EXPANSION)]),
        1 => call,
        _ => {
            let args = call.args.clone();
            let call =
                args.iter().fold(call, |call, arg| call.only_where(arg.expr.clone().is_not_null()));
            let names = (0..args.len()).map(|index| index.to_string()).collect();
            call.with_args([make_struct(names, args)])
        }
    };
    call.aggregate(count::count_udaf())
}

/// DataFusion mishandles NaN and infinity in groups, so floats are compared as integers.
fn extreme(call: Call) -> Result<Typed> {
    let function = if call.name == "min" { min_max::min_udaf() } else { min_max::max_udaf() };
    let value = call.arg(0);
    if !value.ty.is_floating() {
        return call.aggregate(function);
    }
    // Flipping all but the sign of a negative float's bits puts them in order, and undoes itself.
    let flip = |bits: i64| bits ^ (bits >> 63 & i64::MAX);
    let ty = value.ty.clone();
    let ordered =
        Kernel::new("ordered_bits", vec![value.arrow_cast(&DataType::Float64)], DataType::Int64);
    let ordered = ordered.columns(move |operands, _| {
        let floats =
            operands.first().and_then(|operand| operand.array.as_primitive_opt::<Float64Type>());
        let bits = |float| flip(one_nan(float).to_bits() as i64);
        Ok(Arc::new(floats.ok_or("A double is missing.")?.unary::<_, Int64Type>(bits)))
    });
    Ok(Kernel::new("from_ordered_bits", vec![call.with_args([ordered]).aggregate(function)?], ty)
        .rows(move |row| Ok(f64::from_bits(flip(row.integer(0)?) as u64).into())))
}

/// DataFusion's sums wrap around, so each is taken in a type too wide for that, then narrowed.
fn sum(call: Call) -> Result<Typed> {
    let value = as_number(call.arg(0), &call.name)?;
    let (wide, ty) = match value.ty {
        DataType::Int64 => (DataType::Decimal128(20, 0), DataType::Int64),
        DataType::Decimal128(precision, scale) if precision > 28 => {
            (DataType::Decimal256(precision, scale), DataType::Decimal128(38, scale))
        }
        DataType::Decimal128(precision, scale) => {
            (value.ty.clone(), DataType::Decimal128(precision + 10, scale))
        }
        _ if value.ty.is_integer() => (DataType::Int64, DataType::Int64),
        _ => (DataType::Float64, DataType::Float64),
    };
    let total = call.with_args([value.arrow_cast(&wide)]).aggregate(sum::sum_udaf())?;
    if total.ty == ty {
        return Ok(total);
    }
    Ok(Kernel::new("checked_sum", vec![total], ty.clone()).columns(move |operands, _| {
        let strict = CastOptions { safe: false, ..Default::default() };
        let total = &operands.first().ok_or_else(|| overflow(&ty))?.array;
        cast_with_options(total, &ty, &strict).map_err(|_| overflow(&ty))
    }))
}

/// DataFusion cuts a decimal average short where Spark rounds it.
fn average(call: Call) -> Result<Typed> {
    let DataType::Decimal128(precision, scale) = call.type_of(0) else {
        return call.taking(&[Double])?.aggregate(average::avg_udaf());
    };
    let ty = decimal::bounded(i32::from(precision) + 4, i32::from(scale) + 4);
    let count = count(call.clone())?.arrow_cast(&DataType::Decimal128(20, 0));
    Ok(Operation::Divide.decimal_kernel(vec![sum(call)?, count], ty, i32::MAX, false))
}

fn first_or_last(mut call: Call) -> Result<Typed> {
    if call.args.len() == 2 {
        call.modifiers.ignores_nulls = call.constant(1, Typed::constant)? == true.into();
        call.args.truncate(1);
    }
    let is_last = call.name.starts_with("last");
    match (call.modifiers.over.is_some(), is_last) {
        (true, _) => window::first_or_last(call, is_last),
        (false, true) => call.aggregate(first_last::last_value_udaf()),
        (false, false) => call.aggregate(first_last::first_value_udaf()),
    }
}

/// The values that aren't NULL. Without any, the array is empty.
fn collect(call: Call) -> Result<Typed> {
    let ty = array_of(call.type_of(0));
    let all = call.aggregate(array_agg::array_agg_udaf())?;
    Ok(Kernel::new("collected", vec![all], ty)
        .seeing_nulls()
        .rows(|row| Ok(Value::list(row.items(0).iter().filter(|item| !item.is_null()).cloned()))))
}

fn percentile(call: Call) -> Result<Typed> {
    at_fractions(call.taking(&[Double, Any])?, |values, fraction| {
        let position = fraction * values.len().saturating_sub(1) as f64;
        let (below, above) = (position.floor(), position.ceil());
        let at = |index: f64| values.get(index as usize).and_then(Value::as_float);
        Value::from(at(below).zip(at(above)).map(|(low, high)| match low == high {
            true => low,
            false => (above - position) * low + (position - below) * high,
        }))
    })
}

/// The exact answer to what Spark estimates, so any accuracy that is asked for is met.
fn nearest_rank(call: Call) -> Result<Typed> {
    let args = [as_number(call.arg(0), &call.name)?, call.arg(1)];
    at_fractions(call.with_args(args), |values, fraction| {
        let rank = (fraction * values.len() as f64).ceil() as usize;
        values.get(rank.saturating_sub(1)).cloned().into()
    })
}

/// Picks from the sorted values at the second argument: one fraction, or an array of them.
fn at_fractions(call: Call, pick: for<'a> fn(&[Value<'a>], f64) -> Value<'a>) -> Result<Typed> {
    let is_many = matches!(call.type_of(1), DataType::List(_));
    let shaped = |ty| if is_many { array_of(ty) } else { ty };
    let call = call.casting(1, &shaped(DataType::Float64))?;
    call.constant(1, Typed::constant)?;
    let (name, value, fractions) = (call.name.clone(), call.arg(0), call.arg(1));
    let ty = shaped(value.ty.clone());
    Ok(Kernel::new(name, vec![collect(call.with_args([value]))?, fractions], ty).rows(move |row| {
        let values = sorted(row.items(0));
        let at = |fraction: &Value| match fraction.as_float() {
            Some(fraction @ 0.0..=1.0) => Ok(pick(&values, fraction)),
            _ => Err("A percentile must be between 0 and 1.".to_owned()),
        };
        match row.value(1) {
            _ if values.is_empty() => Ok(Value::Null),
            Value::List(fractions) => {
                fractions.iter().map(at).collect::<Result<_, _>>().map(Value::List)
            }
            fraction => at(fraction),
        }
    }))
}
