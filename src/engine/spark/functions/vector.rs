//! Vectors, which are arrays of floats. A NULL element makes the result NULL.

use datafusion::arrow::datatypes::DataType;

use super::{Call, Function};
use crate::engine::spark::Typed;
use crate::engine::spark::data_type::array_of;
use crate::engine::spark::error::Result;
use crate::engine::spark::kernel::Row;
use crate::engine::spark::value::{Fault, Value};

pub const FUNCTIONS: &[Function] = &[
    Function::planned("vector_inner_product", 2..=2, |call| of_two(call, |a, b| Some(dot(a, b)))),
    Function::planned("vector_cosine_similarity", 2..=2, |call| {
        of_two(call, |a, b| {
            let lengths = (dot(a, a) * dot(b, b)).sqrt();
            (lengths != 0.0).then(|| dot(a, b) / lengths)
        })
    }),
    Function::planned("vector_l2_distance", 2..=2, |call| {
        of_two(call, |a, b| Some(total(a.iter().zip(b).map(|(a, b)| (a - b) * (a - b))).sqrt()))
    }),
    Function::planned("vector_norm", 1..=2, |call| {
        let kernel =
            with_vector(call, 0)?.casting(1, &DataType::Float32)?.kernel(DataType::Float32);
        Ok(kernel.rows(|row| Ok(floats(row.value(0)).map(|it| norm(&it, row)).transpose()?.into())))
    }),
    Function::planned("vector_normalize", 1..=2, |call| {
        let call = with_vector(call, 0)?.casting(1, &DataType::Float32)?;
        Ok(call.kernel(array_of(DataType::Float32)).rows(|row| {
            let Some(vector) = floats(row.value(0)) else { return Ok(Value::Null) };
            let norm = norm(&vector, row)?;
            let scaled = Value::list(vector.iter().map(|element| element / norm));
            Ok((norm != 0.0 || vector.is_empty()).then_some(scaled).into())
        }))
    }),
];

/// `vector_sum` and `vector_avg`, which pass over a vector that has a NULL.
pub(super) fn combine(vectors: &[Value], is_average: bool) -> Result<Value<'static>, Fault> {
    let mut vectors = vectors.iter().filter_map(floats);
    let Some(mut sums) = vectors.next() else { return Ok(Value::Null) };
    let mut count = 1.0;
    for vector in vectors {
        check_dimensions(&sums, &vector)?;
        sums.iter_mut().zip(vector).for_each(|(sum, element)| *sum += element);
        count += if is_average { 1.0 } else { 0.0 };
    }
    Ok(Value::list(sums.into_iter().map(|sum| sum / count)))
}

pub(super) fn with_vector(call: Call, index: usize) -> Result<Call> {
    match call.type_of(index) {
        DataType::List(element) if *element.data_type() == DataType::Float32 => Ok(call),
        _ => Err(call.wrong_type(index, "array<float>")),
    }
}

fn of_two(call: Call, measure: fn(&[f64], &[f64]) -> Option<f64>) -> Result<Typed> {
    Ok(with_vector(with_vector(call, 0)?, 1)?.kernel(DataType::Float32).rows(move |row| {
        check_dimensions(row.items(0), row.items(1))?;
        let vectors = floats(row.value(0)).zip(floats(row.value(1)));
        Ok(vectors.and_then(|(left, right)| measure(&left, &right)).into())
    }))
}

fn check_dimensions<T>(left: &[T], right: &[T]) -> Result<(), Fault> {
    let (left, right) = (left.len(), right.len());
    let unequal = || format!("Vectors must be equally long, but have {left} and {right} elements.");
    (left == right).then_some(()).ok_or_else(unequal)
}

fn floats(vector: &Value) -> Option<Vec<f64>> {
    vector.items().iter().map(Value::as_float).collect()
}

fn norm(vector: &[f64], row: &Row) -> Result<f64, Fault> {
    let sizes = vector.iter().map(|element| element.abs());
    match row.value(1).as_float().unwrap_or(2.0) {
        1.0 => Ok(total(sizes)),
        2.0 => Ok(dot(vector, vector).sqrt()),
        f64::INFINITY => Ok(sizes.max_by(f64::total_cmp).unwrap_or(0.0)),
        degree => Err(format!("The degree of a norm is 1, 2 or infinity, not {degree}.")),
    }
}

fn dot(left: &[f64], right: &[f64]) -> f64 {
    total(left.iter().zip(right).map(|(left, right)| left * right))
}

/// Rust's empty sum is -0.0.
fn total(terms: impl Iterator<Item = f64>) -> f64 {
    terms.sum::<f64>() + 0.0
}
