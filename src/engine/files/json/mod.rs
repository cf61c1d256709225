//! JSON files: objects one after another, on a line each or indented, or in an array.

mod builder;
mod shape;

use std::borrow::Cow;
use std::fmt;

use datafusion::arrow::array::ArrayRef;
use datafusion::arrow::datatypes::Fields;
use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use self::builder::ObjectBuilder;
use self::shape::ObjectShape;
use super::FileError;
use super::chunks::{Chunk, Fault, TextFiles, TextFormat};
use super::marks::Marks;
use crate::lake::Monitor;

#[derive(Debug)]
pub(super) struct Json {
    pub fields: Fields,
}

/// Every key of every record, in order of name as Spark has them.
pub(super) fn infer(
    text: &TextFiles,
    infers_types: bool,
    monitor: &Monitor,
) -> Result<Fields, FileError> {
    let mut shape = ObjectShape::default();
    let survey = |chunk: &Chunk| {
        let mut shape = ObjectShape::default();
        for_each_record(chunk, |members| shape.see(members, infers_types, 1))?;
        Ok(shape)
    };
    let mut merged = Ok(());
    text.survey(&Json { fields: Fields::empty() }, monitor, survey, |more| {
        merged = merged.clone().and_then(|()| shape.merge(more));
    })?;
    merged.map_err(|cause| FileError::Option(format!("In these JSON files {cause}")))?;
    Ok(shape.fields())
}

impl TextFormat for Json {
    fn start(&self, _: usize) -> usize {
        0
    }

    fn whole_records(&self, _: usize, text: &str) -> usize {
        let (mut length, mut depth, mut in_string, mut escaped) = (0, 0_usize, false, None);
        for (at, byte) in Marks::new(text, *b"{}\"\\\\") {
            match byte {
                _ if escaped == Some(at) => {}
                b'"' => in_string = !in_string,
                b'\\' => escaped = Some(at + 1),
                _ if in_string => {}
                b'{' => depth += 1,
                _ => {
                    depth = depth.saturating_sub(1);
                    length = if depth == 0 { at + 1 } else { length };
                }
            }
        }
        length
    }

    fn read(&self, chunk: &Chunk, columns: &[usize]) -> Result<(Vec<ArrayRef>, usize), Fault> {
        let fields = columns.iter().filter_map(|index| self.fields.get(*index));
        let mut builder = ObjectBuilder::new(fields).map_err(|message| Fault::new(0, message))?;
        let mut rows = 0;
        for_each_record(chunk, |members| {
            rows += 1;
            builder.push(members)
        })?;
        Ok((builder.finish().map_err(|error| Fault::new(0, error.to_string()))?, rows))
    }
}

fn for_each_record(
    chunk: &Chunk,
    mut visit: impl FnMut(&Members<'_>) -> Result<(), String>,
) -> Result<(), Fault> {
    let is_array = chunk.opening == Some('[');
    let is_between = |c: char| c.is_ascii_whitespace() || is_array && matches!(c, '[' | ',' | ']');
    let mut rest = chunk.text.trim_start_matches(is_between);
    while !rest.is_empty() {
        let at = chunk.text.len() - rest.len();
        if !rest.starts_with('{') {
            return Err(Fault::new(at, "a record must be a JSON object, which starts with `{`."));
        }
        let mut stream = serde_json::Deserializer::from_str(rest).into_iter::<Members<'_>>();
        let Some(members) = stream.next() else { break };
        let visited = members.map_err(invalid).and_then(|members| visit(&members));
        visited.map_err(|message| Fault::new(at, message))?;
        rest = rest.get(stream.byte_offset()..).unwrap_or("").trim_start_matches(is_between);
    }
    let content = chunk.text.trim_end();
    if is_array && chunk.is_last && !content.ends_with(']') {
        return Err(Fault::new(content.len(), "the array is never closed. Is the file cut short?"));
    }
    Ok(())
}

/// serde_json counts lines from the start of the record, so its own position would mislead.
fn invalid(error: serde_json::Error) -> String {
    let text = error.to_string();
    let cause = text.rsplit_once(" at line ").map_or(text.as_str(), |(cause, _)| cause);
    match error.line() {
        0 | 1 => format!("the record is not valid JSON: {cause}."),
        line => format!("the record is not valid JSON: {cause}, on its line {line}."),
    }
}

/// A value, parsed one level deep. Numbers stay text, so that no digit is lost on the way.
enum Value<'a> {
    Null,
    Boolean,
    Number,
    String,
    Array(Vec<&'a RawValue>),
    Object(Members<'a>),
}

impl<'a> Value<'a> {
    fn parse(raw: &'a RawValue) -> Result<Self, String> {
        Ok(match raw.get().bytes().next() {
            Some(b'{') => Self::Object(serde_json::from_str(raw.get()).map_err(invalid)?),
            Some(b'[') => Self::Array(serde_json::from_str(raw.get()).map_err(invalid)?),
            Some(b'"') => Self::String,
            Some(b't' | b'f') => Self::Boolean,
            Some(b'n') | None => Self::Null,
            Some(_) => Self::Number,
        })
    }
}

/// What a string says, or any other value as it is written. `None` for null.
fn text(raw: &RawValue) -> Result<Option<Cow<'_, str>>, String> {
    Ok(match raw.get() {
        "null" => None,
        json if json.starts_with('"') => {
            Some(serde_json::from_str::<Text>(json).map_err(invalid)?.0)
        }
        json => Some(json.into()),
    })
}

fn repeated(key: &str) -> String {
    format!("the key {key:?} stands twice in one object. Keys match whatever their case.")
}

#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

/// An object's members in order. A map would quietly drop a repeated key.
#[derive(Default)]
struct Members<'a>(Vec<(Cow<'a, str>, &'a RawValue)>);

impl<'a> Deserialize<'a> for Members<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::with_capacity(16)))
    }
}

impl<'a> Visitor<'a> for Members<'a> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((Text(key), value)) = map.next_entry()? {
            self.0.push((key, value));
        }
        Ok(self)
    }
}
