//! The type that holds all the JSON values seen in one place.

use datafusion::arrow::datatypes::{DataType, Field, Fields};
use serde_json::value::RawValue;

use super::value::{Members, Value, repeated, text};
use crate::engine::files::MOST_COLUMNS;
use crate::engine::files::infer::Guess;
use crate::engine::files::names::Names;
use crate::engine::files::spelling::Spelling;
use crate::engine::spark::data_type::array_of;

const DEEPEST_NESTING: usize = 32;

#[derive(Clone, Copy)]
pub(super) struct Inference<'a> {
    pub keeps_scalars_as_text: bool,
    /// Given if strings may be timestamps.
    pub timestamps: Option<&'a Spelling>,
}

/// Values of different kinds make a text column, which holds each as it was written.
enum Shape {
    Scalar(Guess),
    Array(Box<Shape>),
    Object(ObjectShape),
}

#[derive(Default)]
pub(super) struct ObjectShape {
    keys: Names,
    /// For each key its shape, and the number of the last object that had it.
    members: Vec<(Shape, u64)>,
    objects: u64,
}

impl ObjectShape {
    /// Without an inference, only the keys are noted.
    pub(super) fn see(
        &mut self,
        members: &Members<'_>,
        inference: Option<Inference<'_>>,
        depth: usize,
    ) -> Result<(), String> {
        self.objects += 1;
        let object = self.objects;
        for (key, value) in &members.0 {
            let (shape, last_object) = self.member(key)?;
            if std::mem::replace(last_object, object) == object {
                return Err(repeated(key));
            }
            if let Some(inference) = inference {
                shape.see(value, inference, depth)?;
            }
        }
        Ok(())
    }

    pub(super) fn merge(&mut self, other: Self) -> Result<(), String> {
        let mut members = other.keys.iter().zip(other.members);
        members.try_for_each(|(key, (shape, _))| self.member(key)?.0.merge(shape))
    }

    pub(super) fn fields(&self) -> Fields {
        let mut members: Vec<_> = self.keys.iter().zip(&self.members).collect();
        members.sort_by_key(|(key, _)| *key);
        members.iter().map(|(key, (shape, _))| Field::new(*key, shape.data_type(), true)).collect()
    }

    fn member(&mut self, key: &str) -> Result<&mut (Shape, u64), String> {
        let position = self.keys.insert(key);
        if position == self.members.len() && position < MOST_COLUMNS {
            self.members.push((Shape::Scalar(Guess::default()), 0));
        }
        self.members.get_mut(position).ok_or_else(|| {
            format!("an object has over {MOST_COLUMNS} different keys. Give a `schema`.")
        })
    }
}

impl Shape {
    fn see(
        &mut self,
        raw: &RawValue,
        inference: Inference<'_>,
        depth: usize,
    ) -> Result<(), String> {
        if matches!(self, Self::Scalar(guess) if *guess == Guess::TEXT) {
            return Ok(());
        }
        if depth > DEEPEST_NESTING {
            return Err(format!("values nest more than {DEEPEST_NESTING} deep."));
        }
        match (Value::parse(raw)?, &mut *self) {
            (Value::Null, _) => Ok(()),
            (Value::Boolean | Value::Number, _) if inference.keeps_scalars_as_text => {
                self.merge(Self::Scalar(Guess::TEXT))
            }
            (Value::String, _)
                if let Some(spelling) = inference.timestamps
                    && text(raw)?.is_some_and(|text| spelling.is_timestamp(&text)) =>
            {
                self.merge(Self::Scalar(Guess::TIMESTAMP))
            }
            (Value::Boolean, _) => self.merge(Self::Scalar(Guess::BOOLEAN)),
            (Value::Number, _) => self.merge(Self::Scalar(Guess::of_json_number(raw.get()))),
            (Value::Array(items), Self::Array(shape)) => {
                items.into_iter().try_for_each(|item| shape.see(item, inference, depth + 1))
            }
            (Value::Object(members), Self::Object(shape)) => {
                shape.see(&members, Some(inference), depth + 1)
            }
            (value @ (Value::Array(_) | Value::Object(_)), Self::Scalar(guess))
                if guess.is_empty() =>
            {
                *self = match value {
                    Value::Array(_) => Self::Array(Box::new(Self::Scalar(Guess::default()))),
                    _ => Self::Object(ObjectShape::default()),
                };
                self.see(raw, inference, depth)
            }
            _ => self.merge(Self::Scalar(Guess::TEXT)),
        }
    }

    fn merge(&mut self, other: Self) -> Result<(), String> {
        match (&mut *self, other) {
            (Self::Scalar(ours), Self::Scalar(theirs)) => ours.merge(theirs),
            (Self::Array(ours), Self::Array(theirs)) => ours.merge(*theirs)?,
            (Self::Object(ours), Self::Object(theirs)) => ours.merge(theirs)?,
            (_, Self::Scalar(theirs)) if theirs.is_empty() => {}
            (Self::Scalar(ours), theirs) if ours.is_empty() => *self = theirs,
            _ => *self = Self::Scalar(Guess::TEXT),
        }
        Ok(())
    }

    fn data_type(&self) -> DataType {
        match self {
            Self::Scalar(guess) => guess.data_type(),
            Self::Array(item) => array_of(item.data_type()),
            // Parquet can't store a struct without fields.
            Self::Object(object) if object.members.is_empty() => DataType::Utf8,
            Self::Object(object) => DataType::Struct(object.fields()),
        }
    }
}
