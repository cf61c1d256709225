//! Functions that apply a lambda, such as `x -> x + 1`, to each element of an array.
//!
//! A lambda's body is compiled here, over a batch with one row for each element. What it uses of
//! the row around it becomes a plain argument, so the optimizer never sees inside a lambda.

use std::sync::Arc;

use datafusion::arrow::array::{
    Array, ArrayRef, AsArray, Int32Array, ListArray, RecordBatch, UInt32Array,
};
use datafusion::arrow::buffer::OffsetBuffer;
use datafusion::arrow::compute::take;
use datafusion::arrow::datatypes::{DataType, Field, Schema};
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{Column, DFSchema, exec_err};
use datafusion::error::Result as RunResult;
use datafusion::logical_expr::Expr;

use super::Call;
use super::array::with_element;
use crate::engine::spark::Typed;
use crate::engine::spark::data_type::array_of;
use crate::engine::spark::error::{PlanError, Result, describe_error};
use crate::engine::spark::kernel::{Kernel, Operand};
use crate::engine::spark::predicate::condition;
use crate::engine::spark::typed::compile;
use crate::engine::spark::value::Value;

pub const NAMES: [&str; 4] = ["transform", "filter", "exists", "forall"];

/// Plans a call of one of [`NAMES`]. `body` plans the lambda, given the element and its index as
/// columns with the names in `variables`, which nothing else may have.
pub fn plan(
    name: &str,
    array: Typed,
    variables: [String; 2],
    body: impl FnOnce([Typed; 2]) -> Result<Typed>,
) -> Result<Typed> {
    let (call, element) = with_element(Call::of(name, vec![array]))?;
    let (array, variables) = (call.arg(0), variables.map(Column::from_name));
    let [item, index] = variables.clone().map(Expr::Column);
    let body =
        body([Typed { expr: item, ty: element }, Typed { expr: index, ty: DataType::Int32 }])?;
    if name == "transform" {
        return transform(array, &variables, body);
    }
    let tests = transform(array.clone(), &variables, Typed::boolean(condition(body, name)?))?;
    if name == "filter" {
        let ty = array.ty.clone();
        return Ok(Kernel::new(name, vec![array, tests], ty).rows(|row| {
            let kept =
                row.items(0).iter().zip(row.items(1)).filter(|(_, test)| **test == true.into());
            Ok(Value::list(kept.map(|(item, _)| item.clone())))
        }));
    }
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

fn transform(array: Typed, variables: &[Column; 2], body: Typed) -> Result<Typed> {
    if body.expr.is_volatile() {
        return Err(PlanError::unsupported("A random value in a lambda"));
    }
    // The body's columns by position: the element, its index, and what it captures.
    let mut inputs = variables.clone().map(Expr::Column).to_vec();
    let numbered = body.expr.transform_down(|expr| {
        let is_input = matches!(
            expr,
            Expr::Column(_)
                | Expr::OuterReferenceColumn(..)
                | Expr::AggregateFunction(_)
                | Expr::WindowFunction(_)
                | Expr::ScalarSubquery(_)
                | Expr::Exists(_)
                | Expr::InSubquery(_)
        );
        if !is_input {
            return Ok(Transformed::no(expr));
        }
        let position = inputs.iter().position(|known| *known == expr).unwrap_or(inputs.len());
        if position == inputs.len() {
            inputs.push(expr);
        }
        Ok(Transformed::new(
            Column::from_name(position.to_string()).into(),
            true,
            TreeNodeRecursion::Jump,
        ))
    });
    let (numbered, result) = (numbered?.data, body.ty);
    // A kernel takes arguments of any type, so theirs needn't be known.
    let captured =
        inputs.into_iter().skip(variables.len()).map(|expr| Typed { expr, ty: DataType::Null });
    let args = [array].into_iter().chain(captured).collect();
    let kernel = Kernel::new(format!("transform[{numbered}]"), args, array_of(result.clone()));
    Ok(kernel.columns(move |operands, rows| {
        apply(&numbered, &result, operands, rows).map_err(|error| describe_error(&error))
    }))
}

fn apply(body: &Expr, result: &DataType, operands: &[Operand], rows: usize) -> RunResult<ArrayRef> {
    let (Some((list, captured)), DataType::List(element)) =
        (operands.split_first(), array_of(result.clone()))
    else {
        return exec_err!("A lambda has no array.");
    };
    let lists = list.array.as_list::<i32>();
    let is_present = |row| lists.is_valid(list.index(row));
    let range = |row| match lists.value_offsets().get(list.index(row)..) {
        Some(&[start, end, ..]) if is_present(row) => start as u32..end as u32,
        _ => 0..0,
    };
    let indexes = (0..rows).flat_map(|row| 0..range(row).len() as i32);
    let mut columns = vec![
        take(lists.values(), &UInt32Array::from_iter_values((0..rows).flat_map(range)), None)?,
        Arc::new(Int32Array::from_iter_values(indexes)),
    ];
    for operand in captured {
        let owners = (0..rows).flat_map(|row| range(row).map(move |_| operand.index(row) as u32));
        columns.push(take(&operand.array, &UInt32Array::from_iter_values(owners), None)?);
    }
    let fields = columns.iter().enumerate();
    let fields = fields.map(|(position, column)| {
        Field::new(position.to_string(), column.data_type().clone(), true)
    });
    let schema = DFSchema::try_from(Schema::new(fields.collect::<Vec<_>>()))?;
    let elements = RecordBatch::try_new(Arc::clone(schema.inner()), columns)?;
    let values = compile(body, &schema)?.evaluate(&elements)?.into_array(elements.num_rows())?;
    let offsets = OffsetBuffer::from_lengths((0..rows).map(|row| range(row).len()));
    let nulls = Some((0..rows).map(is_present).collect());
    Ok(Arc::new(ListArray::try_new(element, offsets, values, nulls)?))
}
