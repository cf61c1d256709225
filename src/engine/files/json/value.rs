//! JSON values, parsed only as deep as they are needed.

use std::borrow::Cow;
use std::fmt;

use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

/// serde_json counts lines from the start of the record, so its own position would mislead.
pub(super) fn invalid(error: serde_json::Error) -> String {
    let text = error.to_string();
    let cause = text.rsplit_once(" at line ").map_or(text.as_str(), |(cause, _)| cause);
    match error.line() {
        0 | 1 => format!("the record is not valid JSON: {cause}."),
        line => format!("the record is not valid JSON: {cause}, on its line {line}."),
    }
}

/// A value, parsed one level deep. Numbers stay text, so that no digit is lost on the way.
pub(super) enum Value<'a> {
    Null,
    Boolean,
    Number,
    String,
    Array(Vec<&'a RawValue>),
    Object(Members<'a>),
}

impl<'a> Value<'a> {
    pub(super) fn parse(raw: &'a RawValue) -> Result<Self, String> {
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
pub(super) fn text(raw: &RawValue) -> Result<Option<Cow<'_, str>>, String> {
    Ok(match raw.get() {
        "null" => None,
        json if json.starts_with('"') => {
            Some(serde_json::from_str::<Text>(json).map_err(invalid)?.0)
        }
        json => Some(json.into()),
    })
}

pub(super) fn repeated(key: &str) -> String {
    format!("the key {key:?} stands twice in one object. Keys match whatever their case.")
}

#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

/// An object's members in order. A map would quietly drop a repeated key.
#[derive(Default)]
pub(super) struct Members<'a>(pub Vec<(Cow<'a, str>, &'a RawValue)>);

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
