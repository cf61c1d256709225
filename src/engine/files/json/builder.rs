//! Builds columns of any nesting from JSON values.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, ListArray, MapArray, NullBufferBuilder, StructArray};
use datafusion::arrow::buffer::OffsetBuffer;
use datafusion::arrow::datatypes::{DataType, Field, FieldRef, Fields};
use datafusion::arrow::error::ArrowError;
use serde_json::value::RawValue;

use super::value::{Members, Value, repeated, text};
use crate::engine::files::column::{Column, mismatch};
use crate::engine::files::names::Names;
use crate::engine::files::salvage::push_member;
use crate::engine::files::spelling::Spelling;

/// The values of a record that fit no column. One of the wrong type is read as NULL.
pub(super) struct Misfits {
    /// Whether builders give them back.
    pub are_kept: bool,
    /// What is wrong with the first of the wrong type.
    pub first: Option<String>,
}

impl Misfits {
    #[cold]
    fn note(&mut self, message: String, raw: &RawValue) -> Option<String> {
        self.first.get_or_insert(message);
        self.are_kept.then(|| raw.get().to_owned())
    }
}

/// The columns of a table or a struct.
pub(super) struct ObjectBuilder<'a> {
    keys: Names,
    /// Each column, and whether the object in hand has given it a value.
    columns: Vec<(Builder<'a>, bool)>,
}

impl<'a> ObjectBuilder<'a> {
    pub(super) fn new(
        fields: impl Iterator<Item = &'a FieldRef> + Clone,
        spelling: &'a Spelling,
    ) -> Result<Self, String> {
        let keys = fields.clone().map(|field| field.name()).collect();
        let columns = fields.map(|field| Ok((Builder::new(field, spelling)?, false)));
        Ok(Self { keys, columns: columns.collect::<Result<_, String>>()? })
    }

    /// Gives the members that are left over, as JSON without its braces.
    pub(super) fn push(
        &mut self,
        members: &Members<'_>,
        misfits: &mut Misfits,
    ) -> Result<String, String> {
        let mut leftovers = String::new();
        for (key, value) in &members.0 {
            match self.keys.position(key).and_then(|position| self.columns.get_mut(position)) {
                Some((_, true)) => return Err(repeated(key)),
                Some((column, is_given)) => {
                    *is_given = true;
                    if let Some(json) = column.push(value, misfits)? {
                        push_member(&mut leftovers, key, &json);
                    }
                }
                None if misfits.are_kept && value.get() != "null" => {
                    push_member(&mut leftovers, key, value.get());
                }
                None => {}
            }
        }
        for (column, is_given) in &mut self.columns {
            if !std::mem::take(is_given) {
                column.push(RawValue::NULL, misfits)?;
            }
        }
        Ok(leftovers)
    }

    pub(super) fn finish(self) -> Result<Vec<ArrayRef>, ArrowError> {
        self.columns.into_iter().map(|(column, _)| column.finish()).collect()
    }
}

enum Builder<'a> {
    Scalar(Column<'a>),
    Nested { field: &'a Field, nulls: NullBufferBuilder, inside: Box<Inside<'a>> },
}

enum Inside<'a> {
    Struct {
        fields: &'a Fields,
        columns: ObjectBuilder<'a>,
    },
    List {
        item: &'a FieldRef,
        lengths: Vec<usize>,
        items: Builder<'a>,
    },
    Map {
        entry: &'a FieldRef,
        pair: &'a Fields,
        lengths: Vec<usize>,
        keys: Column<'a>,
        values: Builder<'a>,
    },
}

impl<'a> Builder<'a> {
    fn new(field: &'a Field, spelling: &'a Spelling) -> Result<Self, String> {
        let lengths = Vec::new();
        let inside = match field.data_type() {
            DataType::Struct(fields) => {
                Inside::Struct { fields, columns: ObjectBuilder::new(fields.iter(), spelling)? }
            }
            DataType::List(item) => {
                Inside::List { item, lengths, items: Self::new(item, spelling)? }
            }
            DataType::Map(entry, _)
                if let DataType::Struct(pair) = entry.data_type()
                    && let [key, value] = &pair[..] =>
            {
                Inside::Map {
                    entry,
                    pair,
                    lengths,
                    keys: Column::new(key, spelling)?,
                    values: Self::new(value, spelling)?,
                }
            }
            _ => return Ok(Self::Scalar(Column::new(field, spelling)?)),
        };
        Ok(Self::Nested { field, nulls: NullBufferBuilder::new(0), inside: Box::new(inside) })
    }

    /// Gives what is left over as JSON. Of an array or a map with a misfit, that is all of it.
    fn push(&mut self, raw: &RawValue, misfits: &mut Misfits) -> Result<Option<String>, String> {
        let (field, nulls, inside) = match self {
            Self::Scalar(column) => {
                let pushed = column.push(text(raw)?.as_deref());
                return Ok(pushed.err().and_then(|message| misfits.note(message, raw)));
            }
            Self::Nested { field, nulls, inside } => (*field, nulls, inside.as_mut()),
        };
        let value = Value::parse(raw)?;
        let (is_null, mut has_misfit) = (matches!(value, Value::Null), false);
        match (inside, value) {
            (Inside::Struct { columns, .. }, Value::Null) => {
                drop(columns.push(&Members::default(), misfits)?)
            }
            (Inside::Struct { columns, .. }, Value::Object(members)) => {
                nulls.append_non_null();
                let leftovers = columns.push(&members, misfits)?;
                return Ok((!leftovers.is_empty()).then(|| format!("{{{leftovers}}}")));
            }
            (Inside::List { lengths, .. } | Inside::Map { lengths, .. }, Value::Null) => {
                lengths.push(0);
            }
            (Inside::List { lengths, items, .. }, Value::Array(values)) => {
                lengths.push(values.len());
                for value in values {
                    has_misfit |= items.push(value, misfits)?.is_some();
                }
            }
            (Inside::Map { lengths, keys, values, .. }, Value::Object(members)) => {
                lengths.push(members.0.len());
                for (key, value) in members.0 {
                    keys.push(Some(&key))?;
                    has_misfit |= values.push(value, misfits)?.is_some();
                }
            }
            _ => {
                self.push(RawValue::NULL, misfits)?;
                return Ok(misfits.note(mismatch(raw.get(), field), raw));
            }
        }
        nulls.append(!is_null);
        Ok(has_misfit.then(|| raw.get().to_owned()))
    }

    fn finish(self) -> Result<ArrayRef, ArrowError> {
        let (nulls, inside) = match self {
            Self::Scalar(column) => return Ok(column.finish()),
            Self::Nested { mut nulls, inside, .. } => (nulls.finish(), *inside),
        };
        Ok(match inside {
            Inside::Struct { fields, columns } => {
                Arc::new(StructArray::try_new(fields.clone(), columns.finish()?, nulls)?)
            }
            Inside::List { item, lengths, items } => {
                let offsets = OffsetBuffer::from_lengths(lengths);
                Arc::new(ListArray::try_new(item.clone(), offsets, items.finish()?, nulls)?)
            }
            Inside::Map { entry, pair, lengths, keys, values } => {
                let columns = vec![keys.finish(), values.finish()?];
                let entries = StructArray::try_new(pair.clone(), columns, None)?;
                let offsets = OffsetBuffer::from_lengths(lengths);
                Arc::new(MapArray::try_new(entry.clone(), offsets, entries, nulls, false)?)
            }
        })
    }
}
