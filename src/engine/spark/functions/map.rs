//! Maps and structs, and taking a part out of any nested value.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray, StructArray, UInt32Array, make_array};
use datafusion::arrow::compute::{is_null, nullif, take};
use datafusion::arrow::datatypes::{DataType, Fields};
use datafusion::arrow::error::ArrowError;

use super::Param::*;
use super::array::{distinct, nth, with_element};
use super::{Call, Function, MANY};
use crate::engine::spark::coercion::common_type_of;
use crate::engine::spark::data_type::{array_of, map_of, map_parts, struct_of, type_name};
use crate::engine::spark::error::{PlanError, Result};
use crate::engine::spark::kernel::{Kernel, Operand, Outcome, Row};
use crate::engine::spark::value::{Fault, Value};
use crate::engine::spark::{Mode, Typed};
use crate::sql::same_name;

pub const FUNCTIONS: &[Function] = &[
    Function::planned("struct", 0..=MANY, |call| {
        let label = |index: usize| call.labels.get(index).cloned().flatten();
        let name = |index| label(index).unwrap_or_else(|| format!("col{}", index + 1));
        Ok(make_struct((0..call.args.len()).map(name).collect(), call.args))
    }),
    Function::planned("named_struct", 0..=MANY, |call| {
        let indexes = (0..pair_count(&call)?).map(|pair| pair * 2);
        let names = indexes.map(|index| call.constant(index, Typed::constant_text));
        Ok(make_struct(
            names.collect::<Result<_>>()?,
            call.args.into_iter().skip(1).step_by(2).collect(),
        ))
    }),
    Function::planned("map", 0..=MANY, make_map),
    Function::planned("map_from_arrays", 2..=2, |call| {
        let value = with_element(Call::of(&call.name, vec![call.arg(1)]))?.1;
        let (call, key) = with_element(call)?;
        Ok(call.kernel(map_of(key, value)).rows(|row| {
            if row.items(0).len() != row.items(1).len() {
                return Err("A map needs as many values as keys.".to_owned());
            }
            checked_map(row.items(0).iter().zip(row.items(1)))
        }))
    }),
    Function::planned("map_from_entries", 1..=1, |call| match with_element(call)? {
        (call, DataType::Struct(ref fields)) if let [key, value] = &fields[..] => {
            let ty = map_of(key.data_type().clone(), value.data_type().clone());
            Ok(call.kernel(ty).rows(|row| match row.items(0) {
                entries if entries.iter().any(Value::is_null) => Ok(Value::Null),
                entries => checked_map(entries.iter().map(|it| (it.item(0), it.item(1)))),
            }))
        }
        (call, _) => Err(call.wrong_type(0, "an array of structs with two fields")),
    }),
    Function::planned("map_concat", 0..=MANY, |call| {
        if call.args.is_empty() {
            return Ok(Kernel::new(
                "empty_map",
                Vec::new(),
                map_of(DataType::Utf8, DataType::Utf8),
            )
            .rows(|_| Ok(Value::List(Vec::new()))));
        }
        let call = call.unified()?;
        let (key, value) = parts(&call)?;
        Ok(call.kernel(map_of(key, value)).rows(|row| {
            let entries = row.values().iter().flat_map(Value::items);
            checked_map(entries.map(|entry| (entry.item(0), entry.item(1))))
        }))
    }),
    Function::planned("map_keys", 1..=1, |call| Ok(each_part(call.arg(0), 0, parts(&call)?.0))),
    Function::planned("map_values", 1..=1, |call| Ok(each_part(call.arg(0), 1, parts(&call)?.1))),
    Function::planned("map_entries", 1..=1, |call| {
        let (key, value) = parts(&call)?;
        let entry = struct_of([("key".to_owned(), key), ("value".to_owned(), value)]);
        Ok(call.kernel(array_of(entry)).rows(|row| Ok(row.value(0).clone())))
    }),
    Function::planned("map_contains_key", 2..=2, |call| {
        Ok(with_key(call)?.kernel(DataType::Boolean).rows(|row| Ok(look_up(row).is_some().into())))
    }),
    Function::planned("element_at try_element_at", 2..=2, element_at),
];

/// `value.name`: a struct's field, a map's value, or that field of each struct in an array.
pub fn field(value: Typed, name: &str) -> Result<Typed> {
    let find = |fields: &Fields| {
        let found = fields.iter().enumerate().find(|(_, field)| same_name(field.name(), name));
        found.map(|(index, field)| (index, field.data_type().clone())).ok_or_else(|| {
            PlanError::new(format!("No field \"{name}\" in {}.", type_name(&value.ty)))
                .suggest(name, fields.iter().map(|field| field.name().as_str()))
        })
    };
    match &value.ty {
        DataType::Struct(fields) => {
            let (index, ty) = find(fields)?;
            let kernel = Kernel::new(format!("field_{index}"), vec![value], ty);
            Ok(kernel.columns(move |operands, _| struct_column(operands, index)))
        }
        DataType::List(element) if let DataType::Struct(fields) = element.data_type() => {
            let (index, ty) = find(fields)?;
            Ok(each_part(value, index, ty))
        }
        DataType::Map(..) => subscript(value, Typed::literal(name)),
        ty => Err(PlanError::new(format!(
            "A value of the type {} has no field \"{name}\".",
            type_name(ty)
        ))),
    }
}

/// `value[index]`.
pub fn subscript(value: Typed, index: Typed) -> Result<Typed> {
    if let DataType::Map(..) = value.ty {
        return Call::of("element_at", vec![value, index]).apply();
    }
    if let Some(name) = index.constant_text() {
        return field(value, &name);
    }
    let (call, element) = with_element(Call::of("[]", vec![value, index]).taking(&[Array, Int])?)?;
    Ok(call.kernel(element).null_unless_ansi().needing_guard(true).rows(|row| {
        let item = usize::try_from(row.integer(1)?).ok().and_then(|index| row.items(0).get(index));
        item.cloned().ok_or_else(|| out_of_bounds(row, "get"))
    }))
}

fn element_at(call: Call) -> Result<Typed> {
    if let DataType::Map(..) = call.type_of(0) {
        let value = parts(&call)?.1;
        return Ok(with_key(call)?.kernel(value).rows(|row| Ok(look_up(row).cloned().into())));
    }
    let is_try = call.is_try() || !Mode::current().is_ansi;
    let (call, element) = with_element(call.taking(&[Array, Int])?)?;
    Ok(call.kernel(element).null_on_fault(false).needing_guard(!is_try).rows(move |row| match nth(
        row.items(0),
        row.integer(1)?,
    )? {
        None if !is_try => Err(out_of_bounds(row, "try_element_at")),
        item => Ok(item.cloned().into()),
    }))
}

fn out_of_bounds(row: &Row, lenient: &str) -> Fault {
    let (index, length) = (row.integer_or(1, 0), row.items(0).len());
    format!("The index {index} is outside an array of {length}. Use {lenient} to get NULL instead.")
}

fn struct_column(operands: &[Operand], index: usize) -> Result<ArrayRef, Fault> {
    let structs = operands.first().and_then(|operand| operand.array.as_struct_opt());
    let (structs, column) = (structs
        .and_then(|structs| Some((structs, structs.columns().get(index)?))))
    .ok_or("A struct has other fields than were planned.")?;
    if column.data_type().is_null() {
        return Ok(make_array(column.to_data()));
    }
    // What a field holds where its struct is NULL is arbitrary.
    is_null(structs).and_then(|absent| nullif(column, &absent)).map_err(|error| error.to_string())
}

/// One field of each entry of a map or struct of an array.
pub(super) fn each_part(list: Typed, index: usize, ty: DataType) -> Typed {
    Kernel::new(format!("each_field_{index}"), vec![list], array_of(ty))
        .rows(move |row| Ok(Value::list(row.items(0).iter().map(|item| item.item(index).clone()))))
}

pub(super) fn make_struct(names: Vec<String>, values: Vec<Typed>) -> Typed {
    let ty = struct_of(names.into_iter().zip(values.iter().map(|value| value.ty.clone())));
    let fields = if let DataType::Struct(fields) = &ty { fields.clone() } else { Fields::empty() };
    Kernel::new("struct", values, ty).columns(move |operands, rows| {
        let column = |operand: &Operand| match operand.is_constant {
            true => take(&operand.array, &UInt32Array::from_value(0, rows), None),
            false => Ok(Arc::clone(&operand.array)),
        };
        let columns = operands.iter().map(column).collect::<Result<_, ArrowError>>();
        let structs = columns.and_then(|columns| {
            StructArray::try_new_with_length(fields.clone(), columns, None, rows)
        });
        Ok(Arc::new(structs.map_err(|error| error.to_string())?))
    })
}

fn pair_count(call: &Call) -> Result<usize> {
    let is_even = call.args.len().is_multiple_of(2);
    let odd = || PlanError::new(format!("{} takes an even number of arguments.", call.name));
    is_even.then_some(call.args.len() / 2).ok_or_else(odd)
}

fn make_map(mut call: Call) -> Result<Typed> {
    let common = |first, what| {
        common_type_of(call.args.iter().skip(first).step_by(2).map(|arg| &arg.ty), what)
    };
    let (key, value) = (common(0, "A map's keys")?, common(1, "A map's values")?);
    // Arrow has no keys of the NULL type, even in an empty map.
    let key = if key.is_null() { DataType::Utf8 } else { key };
    for pair in 0..pair_count(&call)? {
        call = call.casting(pair * 2, &key)?.casting(pair * 2 + 1, &value)?;
    }
    Ok(call.kernel(map_of(key, value)).seeing_nulls().rows(|row| {
        checked_map(row.values().as_chunks().0.iter().map(|[key, value]| (key, value)))
    }))
}

pub(super) fn checked_map<'a: 'b, 'b>(
    entries: impl Iterator<Item = (&'b Value<'a>, &'b Value<'a>)>,
) -> Outcome<'a> {
    let map = Value::list(entries.map(|(key, value)| Value::list([key.clone(), value.clone()])));
    let keys = distinct(&Value::list(map.items().iter().map(|entry| entry.item(0).clone())));
    if keys.items().iter().any(Value::is_null) {
        return Err("A map's key can't be NULL.".to_owned());
    }
    if keys.items().len() < map.items().len() {
        return Err("A map can't have the same key twice.".to_owned());
    }
    Ok(map)
}

/// The key and value types of the first argument, which must be a map.
pub(super) fn parts(call: &Call) -> Result<(DataType, DataType)> {
    let ty = call.type_of(0);
    let (key, value) = map_parts(&ty).ok_or_else(|| call.wrong_type(0, "a map"))?;
    Ok((key.clone(), value.clone()))
}

/// Gives a map's keys and the argument after it one type.
fn with_key(call: Call) -> Result<Call> {
    let (key, value) = parts(&call)?;
    let common = common_type_of([&key, &call.type_of(1)], "A map's keys and the key sought")?;
    let call = call.casting(1, &common)?;
    if common == key { Ok(call) } else { call.casting(0, &map_of(common, value)) }
}

fn look_up<'a, 'b>(row: &'b Row<'a>) -> Option<&'b Value<'a>> {
    let entry = row.items(0).iter().find(|entry| entry.item(0).compare(row.value(1)).is_eq());
    entry.map(|entry| entry.item(1))
}
