//! Aggregate functions, over a group or a window.

use std::sync::Arc;

use datafusion::arrow::array::AsArray;
use datafusion::arrow::compute::{CastOptions, cast_with_options};
use datafusion::arrow::datatypes::{DataType, Float64Type, Int64Type};
use datafusion::functions_aggregate::{
    array_agg, average, bool_and_or, count, first_last, grouping, min_max, stddev, sum, variance,
};
use datafusion::logical_expr::expr::{AggregateFunction, NullTreatment};
use datafusion::logical_expr::utils::{COUNT_STAR_EXPANSION, conjunction};
use datafusion::logical_expr::{AggregateUDF, Expr};

use super::Param::*;
use super::array::{distinct, with_element};
use super::map::make_struct;
use super::{Call, Function, MANY, Modifiers, sliding, vector, window};
use crate::engine::spark::arithmetic::{Operation, as_number};
use crate::engine::spark::cast::{OnFault, cast};
use crate::engine::spark::data_type::{array_of, is_binary};
use crate::engine::spark::error::{PlanError, Result};
use crate::engine::spark::kernel::{Kernel, Outcome, Row};
use crate::engine::spark::predicate::guard;
use crate::engine::spark::value::{Value, one_nan, overflow};
use crate::engine::spark::{Mode, Typed, decimal};

macro_rules! on_doubles {
    ($names:literal, $function:path) => {
        Function::planned($names, 1..=1, |call| call.taking(&[Double])?.aggregate($function()))
    };
}

pub const FUNCTIONS: &[Function] = &[
    Function::planned("count", 0..=MANY, count),
    Function::planned("count_if", 1..=1, |call| {
        let condition = call.clone().taking(&[Boolean])?.arg(0);
        count(call.with_args([Call::of("nullif", vec![condition, Typed::literal(false)]).apply()?]))
    }),
    // The exact answer to what Spark estimates, so any accuracy that is asked for is met.
    Function::planned("approx_count_distinct", 1..=2, |mut call| {
        call = call.taking(&[Any, Double])?;
        call.args.truncate(1);
        call.modifiers.distinct = true;
        count(call)
    }),
    Function::planned("sum try_sum", 1..=1, sum),
    Function::planned("avg mean try_avg", 1..=1, average),
    Function::planned("min max", 1..=1, extreme),
    Function::planned("min_by max_by", 2..=3, |mut call| {
        if call.args.len() == 3 || call.modifiers.over.is_some() {
            return extremes_by(call);
        }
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
    on_doubles!("stddev stddev_samp std", stddev::stddev_udaf),
    on_doubles!("stddev_pop", stddev::stddev_pop_udaf),
    on_doubles!("variance var_samp", variance::var_samp_udaf),
    on_doubles!("var_pop", variance::var_pop_udaf),
    Function::planned("collect_list array_agg", 1..=1, collect),
    Function::planned("collect_set", 1..=1, |call| {
        Call::of("array_distinct", vec![collect(call)?]).apply()
    }),
    Function::planned("collect_union", 1..=1, |call| {
        let call = with_element(call)?.0;
        let ty = call.type_of(0);
        call.of_collected(Vec::new(), ty, |row| {
            let elements = row.items(0).iter().flat_map(Value::items);
            Ok(distinct(&Value::list(elements.filter(|it| !it.is_null()).cloned())))
        })
    }),
    Function::planned("vector_sum vector_avg", 1..=1, |call| {
        let (ty, is_average) = (call.type_of(0), call.name == "vector_avg");
        vector::with_vector(call, 0)?
            .of_collected(Vec::new(), ty, move |row| vector::combine(row.items(0), is_average))
    }),
    Function::planned("string_agg listagg", 1..=2, join),
    Function::planned("grouping", 1..=1, |call| {
        cast(call.aggregate(grouping::grouping_udaf())?, &DataType::Int8, OnFault::Fail)
    }),
    Function::planned("grouping_id", 0..=MANY, |call| {
        if call.modifiers != Modifiers::default() {
            return Err(PlanError::new("grouping_id takes no DISTINCT, FILTER or OVER."));
        }
        let keys = call.args.into_iter().map(|key| key.expr).collect();
        let id = Typed { expr: grouping::grouping_udaf().call(keys), ty: DataType::Int32 };
        Ok(id.arrow_cast(&DataType::Int64))
    }),
];

impl Call {
    pub(super) fn with_args(self, args: impl Into<Vec<Typed>>) -> Self {
        Self { args: args.into(), ..self }
    }

    pub(super) fn only_where(mut self, condition: Expr) -> Self {
        self.modifiers.filter = conjunction(self.modifiers.filter.into_iter().chain([condition]));
        self
    }

    /// Computes from the array of a group's first arguments, and from `others` that are constant.
    pub(super) fn of_collected(
        self,
        others: Vec<Typed>,
        ty: DataType,
        compute: impl for<'a> Fn(&Row<'a>) -> Outcome<'a> + Send + Sync + 'static,
    ) -> Result<Typed> {
        let (name, value) = (self.name.clone(), self.arg(0));
        let args = [collect(self.with_args([value]))?].into_iter().chain(others).collect();
        Ok(Kernel::new(name, args, ty).seeing_nulls().rows(compute))
    }

    pub(super) fn aggregate(self, function: Arc<AggregateUDF>) -> Result<Typed> {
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
            let cannot_subtract = ty == DataType::Boolean
                || function.name().starts_with("bit")
                || (is_inexact && function.name() != "count");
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
    let (value, is_try) = (as_number(call.arg(0), &call.name)?, call.is_try());
    let (wide, ty) = match value.ty {
        DataType::Int64 if is_try || Mode::current().is_ansi => {
            (DataType::Decimal128(20, 0), DataType::Int64)
        }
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
    let name = if is_try { "sum_or_null" } else { "checked_sum" };
    Ok(Kernel::new(name, vec![total], ty.clone()).columns(move |operands, _| {
        let strict = CastOptions { safe: is_try || !Mode::current().is_ansi, ..Default::default() };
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
    let is_try = call.is_try();
    Ok(Operation::Divide.decimal_kernel(vec![sum(call)?, count], ty, i32::MAX, is_try))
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

/// `min_by` and `max_by` over a window, or with a count of values to give.
fn extremes_by(call: Call) -> Result<Typed> {
    let count = (call.args.len() == 3).then(|| call.constant(2, Typed::constant_integer));
    let count = count.transpose()?;
    if count.is_some_and(|count| !(1..=100_000).contains(&count)) {
        return Err(PlanError::new(format!("{} gives 1 to 100000 values.", call.name)));
    }
    let ty = if count.is_some() { array_of(call.type_of(0)) } else { call.type_of(0) };
    let pair = make_struct(vec!["value".into(), "key".into()], vec![call.arg(0), call.arg(1)]);
    let (is_max, others) = (call.name == "max_by", vec![call.arg(2)]);
    call.with_args([pair]).of_collected(others, ty, move |row| {
        let mut pairs: Vec<_> = row.items(0).iter().filter(|it| !it.item(1).is_null()).collect();
        pairs.sort_by(|a, b| {
            if is_max { b.item(1).compare(a.item(1)) } else { a.item(1).compare(b.item(1)) }
        });
        let mut values = pairs.iter().map(|pair| pair.item(0).clone());
        Ok(match count {
            Some(count) if !pairs.is_empty() => Value::list(values.take(count as usize)),
            _ => values.next().into(),
        })
    })
}

/// `string_agg`. Distinct values come in order, unless another is given.
fn join(call: Call) -> Result<Typed> {
    let is_bytes = is_binary(&call.type_of(0));
    let param = if is_bytes { Binary } else { Text };
    let mut call = call.taking(&[param])?;
    if call.args.len() == 2 {
        call.constant(1, Typed::constant)?;
    }
    if call.modifiers.distinct && call.modifiers.order_by.is_empty() {
        call.modifiers.order_by = vec![call.arg(0).expr.sort(true, true)];
    }
    let separator = call.arg(1);
    call.of_collected(vec![separator], param.data_type(), move |row| {
        let items = row.items(0).iter();
        Ok(match is_bytes {
            _ if items.len() == 0 => Value::Null,
            true => {
                let parts = items
                    .filter_map(|it| if let Value::Bytes(it) = it { Some(&**it) } else { None });
                parts.collect::<Vec<_>>().join(row.bytes(1).unwrap_or_default()).into()
            }
            false => {
                items.filter_map(Value::as_text).collect::<Vec<_>>().join(row.text_or(1, "")).into()
            }
        })
    })
}
