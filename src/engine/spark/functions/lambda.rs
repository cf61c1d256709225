//! Functions that take a lambda, such as `x -> x + 1`.

use std::collections::BTreeMap;

use datafusion::arrow::datatypes::DataType;

use super::Call;
use super::array::with_element;
use super::lambda_body::{Body, Lambda};
use super::map::{checked_map, make_struct, parts};
use crate::engine::spark::Typed;
use crate::engine::spark::cast::{OnFault, cast};
use crate::engine::spark::coercion::{common_type, common_type_of};
use crate::engine::spark::data_type::{array_of, map_of, struct_of, type_name};
use crate::engine::spark::error::{PlanError, Result};
use crate::engine::spark::kernel::{Kernel, Row};
use crate::engine::spark::predicate::condition;
use crate::engine::spark::value::Value;

pub const NAMES: [&str; 11] = [
    "transform",
    "filter",
    "exists",
    "forall",
    "aggregate",
    "reduce",
    "zip_with",
    "map_filter",
    "map_zip_with",
    "transform_keys",
    "transform_values",
];

/// Plans a call of one of [`NAMES`], or of `array_sort`. `call` has the arguments before the lambdas.
pub fn plan(call: Call, lambdas: &[Lambda]) -> Result<Typed> {
    let name = call.name.clone();
    let arities: Vec<_> = lambdas.iter().map(|lambda| lambda.variables.len()).collect();
    match (name.as_str(), call.args.len(), arities.as_slice(), lambdas) {
        ("transform", 1, [1 | 2], [lambda]) => each(call, lambda, |values| (lambda.body)(values)),
        ("filter", 1, [1 | 2], [lambda]) => filter(call, lambda),
        ("exists" | "forall", 1, [1], [lambda]) => quantify(call, lambda),
        ("aggregate" | "reduce", 2, [2] | [2, 1], [merge, finish @ ..]) => {
            aggregate(call, merge, finish.first())
        }
        ("array_sort", 1, [2], [lambda]) => sort(call, lambda),
        ("zip_with", 2, [2], [lambda]) => zip(call, lambda),
        ("map_zip_with", 2, [3], [lambda]) => zip_maps(call, lambda),
        ("map_filter" | "transform_keys" | "transform_values", 1, [2], [lambda]) => {
            over_entries(call, lambda)
        }
        _ => Err(PlanError::new(format!("Write {name}({}).", usage(&name)))),
    }
}

fn usage(name: &str) -> &'static str {
    match name {
        "transform" | "filter" | "exists" | "forall" => "array, element -> ..",
        "aggregate" | "reduce" => "array, start, (total, element) -> .. [, total -> ..]",
        "array_sort" => "array, (left, right) -> ..",
        "zip_with" => "array, array, (left, right) -> ..",
        "map_zip_with" => "map, map, (key, left, right) -> ..",
        _ => "map, (key, value) -> ..",
    }
}

/// What `body` gives for each element of the first argument, given that and its index.
fn each(
    call: Call,
    lambda: &Lambda,
    body: impl FnOnce(Vec<Typed>) -> Result<Typed>,
) -> Result<Typed> {
    let (call, element) = with_element(call)?;
    Ok(Body::new(lambda, [element, DataType::Int32], body)?.map(call.arg(0)))
}

/// For each struct of an array, its fields followed by what the lambda gives for them.
fn with_results(rows: Typed, lambda: &Lambda, is_test: bool) -> Result<(Typed, DataType)> {
    let mut ty = DataType::Null;
    let results = each(Call::of("transform", vec![rows]), lambda, |mut values| {
        values.truncate(1);
        let row = values.pop().unwrap_or_else(Typed::null);
        let field = |index: usize| super::map::field(row.clone(), &index.to_string());
        let mut fields = (0..lambda.variables.len()).map(field).collect::<Result<Vec<_>>>()?;
        let result = (lambda.body)(fields.clone())?;
        ty = result.ty.clone();
        fields.push(if is_test {
            Typed::boolean(condition(result, "map_filter")?)
        } else {
            result
        });
        Ok(numbered(fields))
    })?;
    Ok((results, ty))
}

fn numbered(fields: Vec<Typed>) -> Typed {
    make_struct((0..fields.len()).map(|index| index.to_string()).collect(), fields)
}

fn rows_of<const N: usize>(types: [DataType; N]) -> DataType {
    array_of(struct_of((0..).map(|index: usize| index.to_string()).zip(types)))
}

/// A map from the fields at these positions in each struct of the first argument.
fn to_map(rows: Typed, ty: DataType, key: usize, value: usize) -> Typed {
    Kernel::new(format!("map_of_{key}_{value}"), vec![rows], ty).rows(move |row| {
        checked_map(row.items(0).iter().map(|entry| (entry.item(key), entry.item(value))))
    })
}

/// The structs of the first argument whose field at `test` is true.
fn passing<'a, 'b>(row: &'b Row<'a>, test: usize) -> impl Iterator<Item = &'b Value<'a>> {
    row.items(0).iter().filter(move |entry| *entry.item(test) == true.into())
}

fn filter(call: Call, lambda: &Lambda) -> Result<Typed> {
    let ty = array_of(with_element(call.clone())?.1);
    let tested = each(call, lambda, |values| {
        let element = values.first().cloned().unwrap_or_else(Typed::null);
        Ok(numbered(vec![element, Typed::boolean(condition((lambda.body)(values)?, "filter")?)]))
    })?;
    Ok(Kernel::new("filter", vec![tested], ty)
        .rows(|row| Ok(Value::list(passing(row, 1).map(|pair| pair.item(0).clone())))))
}

fn quantify(call: Call, lambda: &Lambda) -> Result<Typed> {
    let name = call.name.clone();
    let tests =
        each(call, lambda, |values| condition((lambda.body)(values)?, &name).map(Typed::boolean))?;
    // One such result settles it. Without one, a NULL leaves the answer unknown.
    let decisive = name == "exists";
    Ok(Kernel::new(name, vec![tests], DataType::Boolean).rows(move |row| {
        Ok(match row.items(0) {
            tests if tests.contains(&decisive.into()) => decisive.into(),
            tests if tests.contains(&Value::Null) => Value::Null,
            _ => (!decisive).into(),
        })
    }))
}

fn aggregate(call: Call, merge: &Lambda, finish: Option<&Lambda>) -> Result<Typed> {
    let (call, element) = with_element(call)?;
    let (array, start) = (call.arg(0), call.arg(1));
    let step = Body::new(merge, [start.ty.clone(), element], |values| {
        let next = (merge.body)(values)?;
        let (given, wanted) = (type_name(&next.ty), type_name(&start.ty));
        if given != wanted && common_type(&next.ty, &start.ty).as_ref() != Some(&start.ty) {
            return Err(PlanError::new(format!(
                "The lambda of {} gives {given}, and its start is {wanted}. Cast one to the other.",
                call.name
            )));
        }
        cast(next, &start.ty, OnFault::Fail)
    })?;
    // An array of the one result, so that a NULL array is told apart from a NULL result.
    let mut totals = step.fold(array, start);
    if let Some(finish) = finish {
        totals = each(Call::of(&call.name, vec![totals]), finish, |values| (finish.body)(values))?;
    }
    Call::of("get", vec![totals, Typed::literal(0)]).apply()
}

fn sort(call: Call, lambda: &Lambda) -> Result<Typed> {
    let (call, element) = with_element(call)?;
    let order = Body::new(lambda, [element.clone(), element], |values| {
        let order = (lambda.body)(values)?;
        if order.ty != DataType::Int32 {
            let found = type_name(&order.ty);
            return Err(PlanError::new(format!(
                "The lambda of array_sort must give int, not {found}."
            )));
        }
        Ok(order)
    })?;
    Ok(order.sort(call.arg(0)))
}

fn zip(call: Call, lambda: &Lambda) -> Result<Typed> {
    let (left, left_type) = with_element(Call::of(&call.name, vec![call.arg(0)]))?;
    let (right, right_type) = with_element(Call::of(&call.name, vec![call.arg(1)]))?;
    let pairs =
        Kernel::new("pairs", vec![left.arg(0), right.arg(0)], rows_of([left_type, right_type]));
    let pairs = pairs.rows(|row| {
        let pair = |index| Value::list([0, 1].map(|side| row.value(side).item(index).clone()));
        Ok(Value::list((0..row.items(0).len().max(row.items(1).len())).map(pair)))
    });
    let (results, ty) = with_results(pairs, lambda, false)?;
    Ok(super::map::each_part(results, 2, ty))
}

fn zip_maps(call: Call, lambda: &Lambda) -> Result<Typed> {
    let (left_key, left) = parts(&call)?;
    let (right_key, right) = parts(&Call::of(&call.name, vec![call.arg(1)]))?;
    let key = common_type_of([&left_key, &right_key], "The keys of the two maps")?;
    let call = call.casting(0, &map_of(key.clone(), left.clone()))?;
    let call = call.casting(1, &map_of(key.clone(), right.clone()))?;
    let matched = call.kernel(rows_of([key.clone(), left, right])).rows(|row| {
        let mut others: BTreeMap<_, _> =
            row.items(1).iter().map(|it| (Key(it.item(0)), it.item(1))).collect();
        let mut matched = Vec::new();
        for entry in row.items(0) {
            let other = others.remove(&Key(entry.item(0))).unwrap_or(&Value::Null);
            matched.push([entry.item(0), entry.item(1), other]);
        }
        let unmatched =
            row.items(1).iter().filter(|entry| others.contains_key(&Key(entry.item(0))));
        matched.extend(unmatched.map(|entry| [entry.item(0), &Value::Null, entry.item(1)]));
        Ok(Value::list(matched.into_iter().map(|fields| Value::list(fields.map(Value::clone)))))
    });
    let (results, ty) = with_results(matched, lambda, false)?;
    Ok(to_map(results, map_of(key, ty), 0, 3))
}

fn over_entries(call: Call, lambda: &Lambda) -> Result<Typed> {
    let (key, value) = parts(&call)?;
    let entries = Kernel::new("entries", vec![call.arg(0)], rows_of([key.clone(), value.clone()]));
    let entries = entries.rows(|row| Ok(row.value(0).clone()));
    let (results, ty) = with_results(entries, lambda, call.name == "map_filter")?;
    Ok(match call.name.as_str() {
        "transform_keys" => to_map(results, map_of(ty, value), 2, 1),
        "transform_values" => to_map(results, map_of(key, ty), 0, 2),
        _ => Kernel::new("map_filter", vec![results], map_of(key, value))
            .rows(|row| checked_map(passing(row, 2).map(|entry| (entry.item(0), entry.item(1))))),
    })
}

/// A map's key, in SQL's order.
struct Key<'a, 'b>(&'b Value<'a>);

impl Ord for Key<'_, '_> {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        self.0.compare(other.0)
    }
}

impl PartialOrd for Key<'_, '_> {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Key<'_, '_> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Key<'_, '_> {}
