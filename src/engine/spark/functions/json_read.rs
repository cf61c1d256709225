//! Typed values out of JSON text, and the schema that suits it.

use datafusion::arrow::datatypes::{DataType, Fields};

use super::Param::*;
use super::encoding::from_base64;
use super::json_tree::{Dialect, Json};
use super::record_options::{BadRecords, Options, Times, schema, spell_schema};
use super::{Call, Function};
use crate::engine::spark::cast::convert;
use crate::engine::spark::cast::print::excerpt;
use crate::engine::spark::coercion::common_type;
use crate::engine::spark::data_type::{
    array_of, is_datetime, is_interval, is_number, map_parts, struct_of, type_name,
};
use crate::engine::spark::error::{PlanError, Result};
use crate::engine::spark::value::Value;
use crate::engine::spark::{Typed, decimal};

pub const FUNCTIONS: &[Function] = &[
    Function::planned("from_json", 2..=3, from_json),
    Function::planned("schema_of_json", 1..=2, schema_of_json),
];

/// What is malformed, or doesn't suit its type, is NULL. A struct is then all NULLs.
fn from_json(call: Call) -> Result<Typed> {
    let (ty, mut options) = (schema(&call)?, Options::of(&call, 2)?);
    if !has_text_keys(&ty) {
        return Err(PlanError::new(format!("In JSON, keys are strings: {}.", type_name(&ty))));
    }
    let (dialect, times) = (Dialect::new(&mut options)?, Times::for_reading(&mut options)?);
    let bad_records = BadRecords::new(&mut options, &ty)?;
    options.finish()?;
    Ok(call.taking(&[Text, Any])?.kernel(ty.clone()).rows(move |row| {
        let text = row.text(0)?;
        let mut reader = Reader { times: &times, has_lost_a_field: false };
        let value = match (Json::parse(text, dialect)?, &ty) {
            _ if text.trim().is_empty() => return Ok(Value::Null),
            (Some(object @ Json::Object(_)), DataType::List(element))
                if matches!(element.data_type(), DataType::Struct(_)) =>
            {
                reader.read(&object, element.data_type()).map(|only| Value::list([only]))
            }
            (json, _) => json.and_then(|json| reader.read(&json, &ty)).filter(|it| !it.is_null()),
        };
        let is_bad = value.is_none() || reader.has_lost_a_field;
        let no_fields = || matches!(ty, DataType::Struct(_)).then(|| Value::List(Vec::new()));
        bad_records.settle(value.or_else(no_fields).into(), text, is_bad)
    }))
}

fn has_text_keys(ty: &DataType) -> bool {
    match (ty, map_parts(ty)) {
        (_, Some((key, value))) => *key == DataType::Utf8 && has_text_keys(value),
        (DataType::List(element), _) => has_text_keys(element.data_type()),
        (DataType::Struct(fields), _) => fields.iter().all(|it| has_text_keys(it.data_type())),
        _ => true,
    }
}

struct Reader<'t> {
    times: &'t Times,
    has_lost_a_field: bool,
}

impl Reader<'_> {
    /// `None` if the value doesn't suit `ty`. That spoils arrays and maps up to the nearest struct.
    fn read<'a>(&mut self, json: &Json<'a>, ty: &DataType) -> Option<Value<'a>> {
        let cast = |text: &'a str| convert(&text.into(), &DataType::Utf8, ty, false).ok();
        match (json, ty) {
            (Json::Null, _) => Some(Value::Null),
            (_, DataType::Utf8) => Some(json.text().into()),
            (Json::Object(members), DataType::Struct(fields)) => {
                let mut values = vec![Value::Null; fields.len()];
                for (name, member) in members {
                    let Some((index, field)) = fields.find(name) else { continue };
                    match self.read(member, field.data_type()) {
                        Some(value) => *values.get_mut(index)? = value,
                        None => self.has_lost_a_field = true,
                    }
                }
                Some(Value::List(values))
            }
            (Json::Object(members), _) if let Some((_, ty)) = map_parts(ty) => {
                let entries = members.iter().map(|(name, member)| {
                    Some(Value::list([name.clone().into(), self.read(member, ty)?]))
                });
                entries.collect::<Option<_>>().map(Value::List)
            }
            (Json::Array(items), DataType::List(element)) => {
                let items = items.iter().map(|item| self.read(item, element.data_type()));
                items.collect::<Option<_>>().map(Value::List)
            }
            (Json::Boolean(flag), DataType::Boolean) => Some((*flag).into()),
            (Json::Integer(number) | Json::Float(number), _) if is_number(ty) => cast(number),
            (Json::Integer(seconds), DataType::Timestamp(_, Some(_))) => {
                convert(&seconds.parse::<i64>().ok()?.into(), &DataType::Int64, ty, false).ok()
            }
            (Json::String(text), DataType::Decimal128(..)) => {
                convert(&text.replace(',', "").into(), &DataType::Utf8, ty, false).ok()
            }
            (Json::String(text), _) if is_interval(ty) => {
                convert(&text.clone().into(), &DataType::Utf8, ty, false).ok()
            }
            (Json::String(text), DataType::Binary) => from_base64(text).map(Value::from),
            (Json::String(text), _) if is_datetime(ty) => self.times.read(text, ty),
            (Json::String(text), _) if ty.is_floating() => {
                let words = ["NaN", "Infinity", "+Infinity", "-Infinity", "+INF", "-INF"];
                cast(words.into_iter().find(|word| word == text)?)
            }
            _ => None,
        }
    }
}

fn schema_of_json(call: Call) -> Result<Typed> {
    let (text, mut options) = (call.constant(0, Typed::constant_text)?, Options::of(&call, 1)?);
    let dialect = Dialect::new(&mut options)?;
    let inference = Inference {
        prefers_decimal: options.flag("prefersDecimal", false)?,
        prefers_text: options.flag("primitivesAsString", false)?,
    };
    options.finish()?;
    let ty = match Json::parse(&text, dialect).map_err(PlanError::new)? {
        Some(json) => inference.type_of(&json),
        None if text.trim().is_empty() => DataType::Null,
        None => return Err(PlanError::new(format!("'{}' is not JSON.", excerpt(&text)))),
    };
    let or_empty = |ty| without_empty_structs(ty).unwrap_or(DataType::Struct(Fields::empty()));
    let ty = match &ty {
        DataType::List(element) if matches!(element.data_type(), DataType::Struct(_)) => {
            array_of(or_empty(element.data_type()))
        }
        DataType::Struct(_) => or_empty(&ty),
        _ => without_empty_structs(&ty).unwrap_or(DataType::Null),
    };
    Ok(Typed::literal(spell_schema(&ty).as_str()))
}

struct Inference {
    prefers_decimal: bool,
    prefers_text: bool,
}

impl Inference {
    fn type_of(&self, json: &Json) -> DataType {
        match json {
            Json::Null => DataType::Null,
            Json::String(text) if text.is_empty() => DataType::Null,
            Json::Array(items) => {
                array_of(items.iter().fold(DataType::Null, |ty, it| merged(&ty, &self.type_of(it))))
            }
            Json::Object(members) => sorted_struct(
                members.iter().map(|(name, it)| (name.to_string(), self.type_of(it))).collect(),
            ),
            Json::String(text) if self.prefers_decimal => {
                exact_type(&text.replace(',', "")).unwrap_or(DataType::Utf8)
            }
            Json::String(_) => DataType::Utf8,
            _ if self.prefers_text => DataType::Utf8,
            Json::Boolean(_) => DataType::Boolean,
            Json::Integer(digits) if digits.parse::<i64>().is_ok() => DataType::Int64,
            Json::Float(_) if !self.prefers_decimal => DataType::Float64,
            Json::Integer(digits) | Json::Float(digits) => {
                exact_type(digits).unwrap_or(DataType::Float64)
            }
        }
    }
}

/// The narrowest decimal type that holds the number.
pub(super) fn exact_type(number: &str) -> Option<DataType> {
    let (digits, scale) = decimal::parse(number)?;
    let precision = (digits.wrapping_abs().to_string().len() as i32).max(scale);
    (scale >= 0 && precision <= decimal::MAX_PRECISION.into())
        .then(|| decimal::bounded(precision, scale))
}

/// The type for values of both types. Text holds anything.
fn merged(left: &DataType, right: &DataType) -> DataType {
    match (left, right) {
        (DataType::Null, ty) | (ty, DataType::Null) => ty.clone(),
        (DataType::List(left), DataType::List(right)) => {
            array_of(merged(left.data_type(), right.data_type()))
        }
        (DataType::Struct(left), DataType::Struct(right)) => {
            let mut fields = indexmap::IndexMap::new();
            for field in left.iter().chain(right) {
                let ty = fields.entry(field.name().clone()).or_insert(DataType::Null);
                *ty = merged(ty, field.data_type());
            }
            sorted_struct(fields.into_iter().collect())
        }
        _ if left == right || (is_number(left) && is_number(right)) => {
            common_type(left, right).unwrap_or(DataType::Utf8)
        }
        _ => DataType::Utf8,
    }
}

fn sorted_struct(mut fields: Vec<(String, DataType)>) -> DataType {
    fields.sort_by(|(left, _), (right, _)| left.encode_utf16().cmp(right.encode_utf16()));
    struct_of(fields)
}

fn without_empty_structs(ty: &DataType) -> Option<DataType> {
    match ty {
        DataType::List(element) => without_empty_structs(element.data_type()).map(array_of),
        DataType::Struct(fields) => {
            let named = fields.iter().filter(|field| !field.name().is_empty());
            let kept: Vec<_> = named
                .filter_map(|it| Some((it.name().clone(), without_empty_structs(it.data_type())?)))
                .collect();
            (!kept.is_empty()).then(|| struct_of(kept))
        }
        _ => Some(ty.clone()),
    }
}
