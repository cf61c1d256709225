//! Values out of JSON text.

use std::borrow::Cow;
use std::fmt;
use std::sync::LazyLock;

use datafusion::arrow::datatypes::DataType;
use regex::Regex;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::Param::*;
use super::json::quoted;
use super::{Call, Function};
use crate::engine::spark::Typed;
use crate::engine::spark::cast::convert;
use crate::engine::spark::cast::print::{excerpt, to_text};
use crate::engine::spark::data_type::{arrow_type, is_datetime, is_number, map_parts, struct_of};
use crate::engine::spark::error::PlanError;
use crate::engine::spark::kernel::Outcome;
use crate::engine::spark::value::{Fault, Value};
use crate::sql::parse_columns;

const DEEPEST: usize = 100;

pub const FUNCTIONS: &[Function] = &[
    Function::planned("get_json_object", 2..=2, |call: Call| {
        let call = call.taking(&[Text])?;
        let path = call.pattern(1, compile_path)?;
        Ok(call.kernel(DataType::Utf8).rows(move |row| {
            let (text, path) = (with_double_quotes(row.text(0)?), path.of(row)?);
            let found = Json::parse(&text).zip(path.as_deref());
            found
                .and_then(|(json, path)| follow(json, path))
                .map_or(Ok(Value::Null), Json::into_text)
        }))
    }),
    Function::planned("from_json", 2..=2, from_json),
    Function::rows("json_array_length", &[Text], Int, |row| {
        match Json::parse(&with_double_quotes(row.text(0)?)) {
            Some(Json::Array(items)) => Ok(items.len().into()),
            _ => Ok(Value::Null),
        }
    }),
    Function::rows("json_object_keys", &[Text], Texts, |row| {
        match Json::parse(&with_double_quotes(row.text(0)?)) {
            Some(Json::Object(members)) => {
                Ok(Value::list(members.into_iter().map(|(name, _)| name)))
            }
            _ => Ok(Value::Null),
        }
    }),
];

/// What is malformed, or doesn't suit its type, is NULL. A struct is then all NULLs.
fn from_json(call: Call) -> Result<Typed, PlanError> {
    let schema = call.constant(1, Typed::constant_text)?;
    let ty = match parse_columns(&format!("value {schema}")).as_deref() {
        Ok([only])
            if let Some(ty) = arrow_type(&only.data_type).ok().filter(DataType::is_nested) =>
        {
            ty
        }
        _ => {
            let columns = parse_columns(&schema).map_err(|error| {
                PlanError::new(format!("The schema of from_json is not valid. {error}."))
            })?;
            let fields =
                columns.into_iter().map(|column| Ok((column.name, arrow_type(&column.data_type)?)));
            struct_of(fields.collect::<Result<Vec<_>, PlanError>>()?)
        }
    };
    if !is_readable(&ty) {
        return Err(PlanError::unsupported(
            "from_json with binary, or with map keys that aren't strings,",
        ));
    }
    Ok(call.taking(&[Text])?.kernel(ty.clone()).rows(move |row| {
        let text = with_double_quotes(row.text(0)?);
        let text = with_quoted_nan(&text);
        let value = match (Json::parse(&text), &ty) {
            _ if text.trim().is_empty() => return Ok(Value::Null),
            (Some(object @ Json::Object(_)), DataType::List(element)) => {
                object.into_type(element.data_type()).map(|only| Value::list([only]))
            }
            (json, _) => json.and_then(|json| json.into_type(&ty)).filter(|value| !value.is_null()),
        };
        Ok(value
            .or_else(|| matches!(ty, DataType::Struct(_)).then(|| Value::List(Vec::new())))
            .into())
    }))
}

fn is_readable(ty: &DataType) -> bool {
    match (ty, map_parts(ty)) {
        (_, Some((key, value))) => *key == DataType::Utf8 && is_readable(value),
        (DataType::List(element), _) => is_readable(element.data_type()),
        (DataType::Struct(fields), _) => fields.iter().all(|field| is_readable(field.data_type())),
        _ => *ty != DataType::Binary,
    }
}

/// One level of a document. Unlike serde's tree it keeps long numbers and repeated names.
enum Json<'a> {
    Object(Vec<(String, &'a RawValue)>),
    Array(Vec<&'a RawValue>),
    String(String),
    /// A number, `true`, `false` or `null`, as written.
    Bare(&'a str),
}

impl<'a> Json<'a> {
    /// Reads the first value in `text`.
    fn parse(text: &'a str) -> Option<Self> {
        let mut parser = serde_json::Deserializer::from_str(text);
        match text.trim_start().chars().next()? {
            '{' => parser.deserialize_map(Members).ok().map(Self::Object),
            '[' => serde::Deserialize::deserialize(&mut parser).ok().map(Self::Array),
            '"' => serde::Deserialize::deserialize(&mut parser).ok().map(Self::String),
            _ => serde::Deserialize::deserialize(&mut parser)
                .ok()
                .map(|raw: &RawValue| Self::Bare(raw.get())),
        }
    }

    /// A string without its quotes, or anything else as compact JSON.
    fn into_text(self) -> Outcome<'static> {
        match self {
            Self::String(text) => Ok(text.into()),
            other => other.compact(0).map(Value::from),
        }
    }

    /// `None` if the value doesn't suit `ty`. That spoils arrays and maps up to the nearest struct.
    fn into_type(self, ty: &DataType) -> Option<Value<'static>> {
        let part = |raw: &RawValue, ty| Json::parse(raw.get())?.into_type(ty);
        let cast = |text: &str| convert(&text.to_owned().into(), &DataType::Utf8, ty, false).ok();
        match (self, ty) {
            (Self::Bare("null"), _) => Some(Value::Null),
            (json, DataType::Utf8) => json.into_text().ok(),
            (Self::Object(members), DataType::Struct(fields)) => {
                Some(Value::list(fields.iter().map(|field| {
                    let mut named = members.iter().rev().filter(|(name, _)| name == field.name());
                    named.find_map(|(_, raw)| part(raw, field.data_type()))
                })))
            }
            (Self::Object(members), _) if let Some((DataType::Utf8, ty)) = map_parts(ty) => {
                let entry =
                    |(name, raw): (String, _)| Some(Value::list([name.into(), part(raw, ty)?]));
                members.into_iter().map(entry).collect::<Option<_>>().map(Value::List)
            }
            (Self::Array(items), DataType::List(element)) => items
                .into_iter()
                .map(|raw| part(raw, element.data_type()))
                .collect::<Option<_>>()
                .map(Value::List),
            (Self::Bare(word @ ("true" | "false")), DataType::Boolean) => cast(word),
            (Self::Bare(number), _) if is_number(ty) => cast(number),
            (Self::Bare(seconds), DataType::Timestamp(_, Some(_))) => {
                convert(&seconds.parse::<i64>().ok()?.into(), &DataType::Int64, ty, false).ok()
            }
            (Self::String(text), DataType::Decimal128(..)) => cast(&text.replace(',', "")),
            (Self::String(text), _) if is_datetime(ty) => cast(&text),
            (Self::String(text), _) if ty.is_floating() && !text.contains(char::is_numeric) => {
                cast(&text)
            }
            _ => None,
        }
    }

    fn compact(self, depth: usize) -> Result<String, Fault> {
        if depth > DEEPEST {
            return Err(format!("JSON may be nested at most {DEEPEST} deep."));
        }
        let part = |raw: &RawValue| {
            Json::parse(raw.get()).unwrap_or(Json::Bare("null")).compact(depth + 1)
        };
        Ok(match self {
            Self::String(text) => quoted(&text),
            Self::Bare(number) if number.contains(['.', 'e', 'E']) && !number.ends_with('e') => {
                to_text(
                    &convert(&number.into(), &DataType::Utf8, &DataType::Float64, false)?,
                    &DataType::Float64,
                )?
            }
            Self::Bare(word) => word.to_owned(),
            Self::Array(items) => format!(
                "[{}]",
                items.into_iter().map(part).collect::<Result<Vec<_>, _>>()?.join(",")
            ),
            Self::Object(members) => {
                let members = members
                    .into_iter()
                    .map(|(name, raw)| Ok(format!("{}:{}", quoted(&name), part(raw)?)));
                format!("{{{}}}", members.collect::<Result<Vec<_>, Fault>>()?.join(","))
            }
        })
    }
}

struct Members;

impl<'a> Visitor<'a> for Members {
    type Value = Vec<(String, &'a RawValue)>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut object: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| object.next_entry().transpose()).collect()
    }
}

/// `from_json` also reads a bare NaN or Infinity, as Python writes them.
fn with_quoted_nan(text: &str) -> Cow<'_, str> {
    static WORDS: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r#""((?:\\.|[^"\\])*)"|(NaN|-?Infinity)"#).ok());
    let words = WORDS.as_ref().filter(|_| text.contains("NaN") || text.contains("Infinity"));
    words.map_or(text.into(), |words| words.replace_all(text, r#""$1$2""#))
}

/// Spark also reads strings in single quotes, as Python prints them.
fn with_double_quotes(text: &str) -> Cow<'_, str> {
    if !text.contains('\'') {
        return text.into();
    }
    let (mut json, mut open_quote) = (String::with_capacity(text.len()), None);
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        match (character, open_quote) {
            ('\\', _) => match characters.next() {
                Some('\'') => json.push('\''),
                escaped => json.extend([character].into_iter().chain(escaped)),
            },
            ('"', Some('\'')) => json.push_str("\\\""),
            ('\'' | '"', _) if open_quote.is_none_or(|open| open == character) => {
                open_quote = open_quote.xor(Some(character));
                json.push('"');
            }
            _ => json.push(character),
        }
    }
    json.into()
}

#[derive(Clone)]
enum Step {
    Member(String),
    Element(usize),
}

/// Reads a path such as `$.a[0]['b c']`. One that is malformed matches nothing.
fn compile_path(path: &str) -> Result<Option<Vec<Step>>, Fault> {
    if path.contains('*') || path.contains("..") {
        return Err(format!("Wildcards in the JSON path '{}' are not supported.", excerpt(path)));
    }
    let steps = || {
        let (mut rest, mut steps) = (path.strip_prefix('$')?, Vec::new());
        while !rest.is_empty() {
            let (step, after) = if let Some(member) = rest.strip_prefix('.') {
                let (name, after) =
                    member.split_at(member.find(['.', '[']).unwrap_or(member.len()));
                (Step::Member(name.to_owned()), after)
            } else if let Some(quoted) = rest.strip_prefix("['") {
                let (name, after) = quoted.split_once("']")?;
                (Step::Member(name.to_owned()), after)
            } else {
                let (index, after) = rest.strip_prefix('[')?.split_once(']')?;
                (Step::Element(index.parse().ok()?), after)
            };
            steps.push(step);
            rest = after;
        }
        Some(steps)
    };
    Ok(steps())
}

fn follow<'a>(json: Json<'a>, path: &[Step]) -> Option<Json<'a>> {
    path.iter().try_fold(json, |json, step| {
        let found = match (json, step) {
            (Json::Object(members), Step::Member(sought)) => {
                members.into_iter().find(|(name, raw)| name == sought && raw.get() != "null")?.1
            }
            (Json::Array(items), Step::Element(index)) => items.get(*index).copied()?,
            _ => return None,
        };
        Json::parse(found.get())
    })
}
