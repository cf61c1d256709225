//! An aggregate whose groups are stored with the view, so that a change can be added to them.
//!
//! A stored group is its keys and its accumulators, of which the first counts its rows.

use std::sync::Arc;

use datafusion::{
    arrow::datatypes::{DataType, Field, Schema, SchemaRef},
    common::{DFSchema, DFSchemaRef},
    functions_aggregate::{
        average::avg_udaf,
        bool_and_or::{bool_and_udaf, bool_or_udaf},
        count::count_udaf,
        expr_fn::count,
        min_max::{max_udaf, min_udaf},
        sum::sum_udaf,
    },
    logical_expr::{
        Aggregate, AggregateUDF, Distinct, Expr, ExprSchemable, LogicalPlan, LogicalPlanBuilder,
        cast, expr::AggregateFunction, ident, lit, when,
    },
};

use super::{
    View,
    derivative::{Changes, Side, shaped, union_all, with_inputs},
    obstacle::{Obstacle, Stop},
};
use crate::{
    engine::{Result, spark::type_name},
    ops,
};

pub(super) struct Totals {
    /// From the query's top to the aggregate, by the indexes of inputs.
    path: Vec<usize>,
    input: Arc<LogicalPlan>,
    keys: Vec<Expr>,
    accumulators: Vec<Accumulator>,
    /// The aggregate's own columns, and their values from those of a stored group.
    schema: DFSchemaRef,
    results: Vec<Expr>,
}

struct Accumulator {
    /// Over the input's rows.
    call: Expr,
    /// Makes one value from those of several parts of a group.
    combine: Arc<AggregateUDF>,
    /// What to call it, if rows can't be taken out of it exactly.
    only_adds: Option<&'static str>,
}

impl Totals {
    /// `None` if the step is no aggregate.
    pub(super) fn of(plan: &LogicalPlan, path: &[usize]) -> Result<Option<Self>, Stop> {
        let (input, keys, calls) = match plan {
            LogicalPlan::Aggregate(it) => (&it.input, it.group_expr.clone(), it.aggr_expr.clone()),
            LogicalPlan::Distinct(Distinct::All(input)) => (
                input,
                input.schema().columns().into_iter().map(Expr::Column).collect(),
                Vec::new(),
            ),
            _ => return Ok(None),
        };
        if keys.iter().any(|key| matches!(key, Expr::GroupingSet(_))) {
            return Err(Obstacle::Unsupported("ROLLUP, CUBE or GROUPING SETS".to_owned()).into());
        }
        let mut totals = Self {
            path: path.to_vec(),
            input: input.clone(),
            results: (0..keys.len()).map(key).collect(),
            keys,
            accumulators: Vec::new(),
            schema: plan.schema().clone(),
        };
        totals.accumulate(count(lit(1_i64)), sum_udaf(), None);
        for call in calls {
            let result = totals.result_of(call.unalias())?;
            totals.results.push(result);
        }
        match plan.schema().fields().iter().find(|it| !is_storable(it.data_type())) {
            Some(field) => {
                let what = format!("groups that hold a {}", type_name(field.data_type()));
                Err(Obstacle::Unsupported(what).into())
            }
            None => Ok(Some(totals)),
        }
    }

    pub(super) fn input(&self) -> &LogicalPlan {
        &self.input
    }

    pub(super) fn only_adds(&self) -> Option<&'static str> {
        self.accumulators.iter().find_map(|it| it.only_adds)
    }

    /// Stores the groups of all rows. Gives the file's name, and a scan of it.
    pub(super) async fn computed(&self, view: View<'_>) -> Result<(String, LogicalPlan)> {
        keep(view, &self.groups_of(self.input().clone())?).await
    }

    /// Like [`Self::computed`], from the groups in `file` and the changes since.
    pub(super) async fn advanced(
        &self,
        view: View<'_>,
        file: String,
        changes: &Changes<'_>,
    ) -> Result<(String, LogicalPlan), Stop> {
        let schema = self.stored_schema()?;
        let stored =
            ops::kept_rows(&view.target.table, std::slice::from_ref(&file), schema.clone())?;
        let schema = DFSchema::try_from(schema)?;
        let keys = || (0..self.keys.len()).map(key);
        let mut parts = Vec::new();
        if let Some(added) = changes.of(&self.input, Side::Added)? {
            parts.push(self.groups_of(added)?);
        }
        if let Some(removed) = changes.of(&self.input, Side::Removed)? {
            if let Some(call) = self.only_adds() {
                return Err(Obstacle::Removal(call).into());
            }
            let negated = (0..self.accumulators.len()).map(|index| -total(index));
            parts.push(shaped(&schema, keys().chain(negated), self.groups_of(removed)?)?);
        }
        if parts.is_empty() {
            return Ok((file, stored));
        }
        parts.push(stored.clone());
        let combined = self.accumulators.iter().enumerate();
        let combined = combined.map(|(index, it)| it.combine.call(vec![total(index)]));
        let parts = union_all(&schema, parts)?.unwrap_or(stored);
        let groups = grouped(parts, keys().collect(), combined.collect(), &schema)?;
        // With no GROUP BY there is one group, even of no rows.
        let has_rows = total(0).gt(lit(0_i64)).or(lit(self.keys.is_empty()));
        Ok(keep(view, &LogicalPlanBuilder::from(groups).filter(has_rows)?.build()?).await?)
    }

    /// The query, with the stored `groups` in the place of its aggregate.
    pub(super) fn put_into(&self, query: LogicalPlan, groups: LogicalPlan) -> Result<LogicalPlan> {
        replaced(query, &self.path, &shaped(&self.schema, self.results.clone(), groups)?)
    }

    /// Adds the accumulators that a call needs, and gives its value from them.
    fn result_of(&mut self, call: Expr) -> Result<Expr, Stop> {
        let unsupported = || Stop::from(Obstacle::Unsupported(call_name(&call)));
        let Expr::AggregateFunction(function) = &call else { return Err(unsupported()) };
        let AggregateFunction { func, params } = function;
        let ([value], false, []) = (&params.args[..], params.distinct, &params.order_by[..]) else {
            return Err(unsupported());
        };
        let of = |func, value: &Expr| {
            let mut params = params.clone();
            params.args = vec![value.clone()];
            Expr::AggregateFunction(AggregateFunction { func, params })
        };
        if let Some(name) = extreme(func) {
            return Ok(self.accumulate(call.clone(), func.clone(), Some(name)));
        } else if ![count_udaf(), sum_udaf(), avg_udaf()].contains(func) {
            return Err(unsupported());
        }
        let is_average = *func == avg_udaf();
        let whole = is_average.then(|| self.whole_number_in(value)).flatten();
        let counted = whole.unwrap_or(value);
        let count = self.accumulate(of(count_udaf(), counted), sum_udaf(), None);
        if *func == count_udaf() {
            return Ok(count);
        }
        // An average of integers is a double, but their sum can be kept exactly.
        let value = whole.map_or(value.clone(), |it| cast(it.clone(), DataType::Decimal128(20, 0)));
        let is_rounded = value.get_type(self.input.schema())?.is_floating();
        let only_adds = is_rounded.then_some("a floating-point sum");
        let mut result = self.accumulate(of(sum_udaf(), &value), sum_udaf(), only_adds);
        if is_average {
            result = cast(result, DataType::Float64) / cast(count.clone(), DataType::Float64);
        }
        Ok(when(count.gt(lit(0_i64)), result).end()?)
    }

    /// The integer that `value` is a cast of.
    fn whole_number_in<'a>(&self, value: &'a Expr) -> Option<&'a Expr> {
        let inner = match value {
            Expr::Cast(cast) => &cast.expr,
            Expr::ScalarFunction(call) if call.name().starts_with("cast_to_") => {
                call.args.first()?
            }
            _ => return None,
        };
        inner.get_type(self.input.schema()).ok()?.is_integer().then_some(inner)
    }

    /// Gives the accumulator's column.
    fn accumulate(
        &mut self,
        call: Expr,
        combine: Arc<AggregateUDF>,
        only_adds: Option<&'static str>,
    ) -> Expr {
        total(self.accumulators.iter().position(|it| it.call == call).unwrap_or_else(|| {
            self.accumulators.push(Accumulator { call, combine, only_adds });
            self.accumulators.len() - 1
        }))
    }

    fn groups_of(&self, rows: LogicalPlan) -> Result<LogicalPlan> {
        let calls = self.accumulators.iter().map(|it| it.call.clone()).collect();
        grouped(rows, self.keys.clone(), calls, &DFSchema::try_from(self.stored_schema()?)?)
    }

    fn stored_schema(&self) -> Result<SchemaRef> {
        let keys = self.keys.iter().enumerate().map(|(index, it)| (key(index), it));
        let totals = self.accumulators.iter().enumerate().map(|(at, it)| (total(at), &it.call));
        let fields = keys.chain(totals).map(|(column, value)| {
            Ok(Field::new(column.qualified_name().1, value.get_type(self.input.schema())?, true))
        });
        Ok(Arc::new(Schema::new(fields.collect::<Result<Vec<_>>>()?)))
    }
}

/// The first call whose value depends on the order in which rows arrive, or may.
pub(super) fn unrepeatable_call(aggregate: &Aggregate) -> Option<String> {
    aggregate.aggr_expr.iter().map(|call| call.clone().unalias()).find_map(|call| {
        let Expr::AggregateFunction(AggregateFunction { func, .. }) = &call else { return None };
        let is_rounded = call.get_type(aggregate.input.schema()).is_ok_and(|it| it.is_floating());
        match func.name() {
            "sum" | "avg" if is_rounded => Some("a nested floating-point sum".to_owned()),
            "sum" | "count" | "grouping" => None,
            _ => extreme(func).is_none().then(|| call_name(&call)),
        }
    })
}

/// The name of a function that picks one of its values.
fn extreme(function: &Arc<AggregateUDF>) -> Option<&'static str> {
    let all = [
        (min_udaf(), "min"),
        (max_udaf(), "max"),
        (bool_and_udaf(), "bool_and"),
        (bool_or_udaf(), "bool_or"),
    ];
    all.into_iter().find(|(known, _)| known == function).map(|(_, name)| name)
}

fn call_name(call: &Expr) -> String {
    match call {
        Expr::AggregateFunction(it) if it.params.distinct => "an aggregate of DISTINCT values",
        _ => "an aggregate other than count, sum, avg, min, max, bool_and and bool_or",
    }
    .to_owned()
}

/// Whether a Parquet file gives such values back as they were.
fn is_storable(kind: &DataType) -> bool {
    match kind {
        DataType::Struct(fields) => {
            !fields.is_empty() && fields.iter().all(|it| is_storable(it.data_type()))
        }
        DataType::List(item) => is_storable(item.data_type()),
        DataType::Interval(_) | DataType::Duration(_) => false,
        _ => !kind.is_nested(),
    }
}

/// With the keys and then the calls under the names and types of `schema`.
fn grouped(
    rows: LogicalPlan,
    keys: Vec<Expr>,
    calls: Vec<Expr>,
    schema: &DFSchema,
) -> Result<LogicalPlan> {
    // DataFusion's own names leave out casts, so different calls could share one.
    let calls = calls.into_iter().enumerate().map(|(at, it)| it.alias(format!("accumulator {at}")));
    let groups = Aggregate::try_new(rows.into(), keys, calls.collect())?;
    let columns = groups.schema.columns().into_iter().map(Expr::Column);
    Ok(shaped(schema, columns, LogicalPlan::Aggregate(groups))?)
}

async fn keep(view: View<'_>, groups: &LogicalPlan) -> Result<(String, LogicalPlan)> {
    let kept = ops::keep_rows(&view.attempt.context, &view.target.table, groups).await?;
    Ok((kept.name, kept.plan))
}

fn replaced(plan: LogicalPlan, path: &[usize], part: &LogicalPlan) -> Result<LogicalPlan> {
    let Some((step, rest)) = path.split_first() else { return Ok(part.clone()) };
    let inputs = plan.inputs().into_iter().cloned().enumerate();
    let inputs = inputs.map(|(at, it)| if at == *step { replaced(it, rest, part) } else { Ok(it) });
    Ok(with_inputs(&plan, inputs.collect::<Result<Vec<_>>>()?)?)
}

fn key(index: usize) -> Expr {
    ident(format!("key {index}"))
}

fn total(index: usize) -> Expr {
    ident(format!("total {index}"))
}
