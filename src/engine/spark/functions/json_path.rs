//! Parts of JSON text, by a path or by its shape.

use std::borrow::Cow;

use datafusion::arrow::datatypes::DataType;

use super::Function;
use super::Param::*;
use super::json_tree::{Dialect, Json};
use crate::engine::spark::value::Value;

pub const FUNCTIONS: &[Function] = &[
    Function::planned("get_json_object", 2..=2, |call| {
        let call = call.taking(&[Text])?;
        let path = call.pattern(1, |path| Ok(compile(path)))?;
        Ok(call.kernel(DataType::Utf8).rows(move |row| {
            let (json, path) = (Json::parse(row.text(0)?, Dialect::of_paths())?, path.of(row)?);
            let mut found = Vec::new();
            let is_found = (json.zip(path.as_deref()))
                .is_some_and(|(json, path)| follow(&json, path, Style::Raw, &mut found));
            Ok(found.pop().filter(|_| is_found).into())
        }))
    }),
    Function::rows("json_array_length", &[Text], Int, |row| {
        match Json::parse(row.text(0)?, Dialect::of_paths())? {
            Some(Json::Array(items)) => Ok(items.len().into()),
            _ => Ok(Value::Null),
        }
    }),
    Function::rows("json_object_keys", &[Text], Texts, |row| {
        match Json::parse(row.text(0)?, Dialect::of_paths())? {
            Some(Json::Object(members)) => {
                Ok(Value::list(members.into_iter().map(|(name, _)| name)))
            }
            _ => Ok(Value::Null),
        }
    }),
];

#[derive(Clone)]
enum Step {
    Member(String),
    Element(usize),
    EveryElement,
}

/// Reads a path such as `$.a[0]['b c'][*]`. One that is malformed matches nothing, and in Spark
/// neither does `.*`.
fn compile(path: &str) -> Option<Vec<Step>> {
    let (mut rest, mut steps) = (path.trim_start().strip_prefix('$')?, Vec::new());
    let member = |name: &str| {
        let name = name.trim_start();
        (!name.is_empty() && name != "*").then(|| Step::Member(name.to_owned()))
    };
    while !rest.is_empty() {
        let (step, after) = if let Some(bare) = rest.strip_prefix('.') {
            let (name, after) =
                bare.split_at_checked(bare.find(['.', '[']).unwrap_or(bare.len()))?;
            (member(name)?, after)
        } else if let Some(quoted) = rest.strip_prefix("['") {
            let (name, after) = quoted.split_once("']")?;
            (member(name)?, after)
        } else {
            match rest.strip_prefix('[')?.split_once(']')? {
                ("*", after) => (Step::EveryElement, after),
                (index, after) => (Step::Element(index.trim().parse().ok()?), after),
            }
        };
        steps.push(step);
        rest = after.trim_start();
    }
    Some(steps)
}

/// How what a path leads to is written.
#[derive(Clone, Copy, PartialEq)]
enum Style {
    /// A string has no quotes, and the only match of `[*]` no brackets.
    Raw,
    Quoted,
    /// After `[*][*]`, arrays within arrays lose their brackets.
    Flattened,
}

/// Adds what the path leads to, as text, and tells whether there was anything.
fn follow<'a>(json: &Json<'a>, path: &[Step], style: Style, found: &mut Vec<Cow<'a, str>>) -> bool {
    use Step::*;
    let each = |items: &[Json<'a>], path, style, found: &mut Vec<_>| {
        items.iter().filter(|item| follow(item, path, style, found)).count()
    };
    match (json, path) {
        (Json::Array(items), []) if style == Style::Flattened => {
            each(items, path, style, found) > 0
        }
        (_, []) => {
            found.push(if style == Style::Raw { json.text() } else { json.compact().into() });
            true
        }
        (Json::Object(members), [Member(sought), rest @ ..]) => {
            members.iter().any(|(name, value)| {
                name == sought && !matches!(value, Json::Null) && follow(value, rest, style, found)
            })
        }
        (Json::Array(items), [Element(index), rest @ ..]) => {
            let style = if matches!(rest, [EveryElement, ..]) { Style::Quoted } else { style };
            items.get(*index).is_some_and(|item| follow(item, rest, style, found))
        }
        (Json::Array(items), [EveryElement, rest @ ..]) => {
            let (rest, inner, is_always_array) = match (rest, style) {
                ([EveryElement, rest @ ..], _) => (rest, Style::Flattened, true),
                (_, Style::Flattened) => (rest, style, false),
                _ => (rest, Style::Quoted, style == Style::Quoted),
            };
            let mut parts = Vec::new();
            let count = each(items, rest, inner, &mut parts);
            if is_always_array || count > 1 {
                found.push(format!("[{}]", parts.join(",")).into());
            } else if count == 1 {
                found.push(parts.join(",").into());
            }
            count > 0
        }
        _ => false,
    }
}
