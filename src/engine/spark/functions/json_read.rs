//! Values out of JSON text.

use std::borrow::Cow;
use std::fmt;

use datafusion::arrow::datatypes::DataType;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::Param::*;
use super::json::quoted;
use super::{Call, Function};
use crate::engine::spark::cast::convert;
use crate::engine::spark::cast::print::{excerpt, to_text};
use crate::engine::spark::kernel::Outcome;
use crate::engine::spark::value::{Fault, Value};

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
