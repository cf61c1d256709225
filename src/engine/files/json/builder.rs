//! Builds columns of any nesting from JSON values.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, ListArray, MapArray, NullBufferBuilder, StructArray};
use datafusion::arrow::buffer::OffsetBuffer;
use datafusion::arrow::datatypes::{DataType, Field, FieldRef, Fields};
use datafusion::arrow::error::ArrowError;
use serde_json::value::RawValue;

use super::{Members, Value, repeated, text};
use crate::engine::files::column::{Column, mismatch};
use crate::engine::files::names::Names;

/// The columns of a table or a struct. A key that is not among them is passed over.
pub(super) struct ObjectBuilder<'a> {
    keys: Names,
    /// Each column, and whether the object in hand has given it a value.
    columns: Vec<(Builder<'a>, bool)>,
}

impl<'a> ObjectBuilder<'a> {
    pub(super) fn new(fields: impl Iterator<Item = &'a FieldRef> + Clone) -> Result<Self, String> {
        let keys = fields.clone().map(|field| field.name()).collect();
        let columns = fields.map(|field| Ok((Builder::new(field)?, false)));
        Ok(Self { keys, columns: columns.collect::<Result<_, String>>()? })
    }

    pub(super) fn push(&mut self, members: &Members<'_>) -> Result<(), String> {
        for (key, value) in &members.0 {
            match self.keys.position(key).and_then(|position| self.columns.get_mut(position)) {
                Some((_, true)) => return Err(repeated(key)),
                Some((column, is_given)) => {
                    *is_given = true;
                    column.push(value)?;
                }
                None => {}
            }
        }
        for (column, is_given) in &mut self.columns {
            if !std::mem::take(is_given) {
                column.push(RawValue::NULL)?;
            }
        }
        Ok(())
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
    fn new(field: &'a Field) -> Result<Self, String> {
        let lengths = Vec::new();
        let inside = match field.data_type() {
            DataType::Struct(fields) => {
                Inside::Struct { fields, columns: ObjectBuilder::new(fields.iter())? }
            }
            DataType::List(item) => Inside::List { item, lengths, items: Self::new(item)? },
            DataType::Map(entry, _)
                if let DataType::Struct(pair) = entry.data_type()
                    && let [key, value] = &pair[..] =>
            {
                Inside::Map {
                    entry,
                    pair,
                    lengths,
                    keys: Column::new(key)?,
                    values: Self::new(value)?,
                }
            }
            _ => return Ok(Self::Scalar(Column::new(field)?)),
        };
        Ok(Self::Nested { field, nulls: NullBufferBuilder::new(0), inside: Box::new(inside) })
    }

    fn push(&mut self, raw: &RawValue) -> Result<(), String> {
        let (field, nulls, inside) = match self {
            Self::Scalar(column) => return column.push(text(raw)?.as_deref()),
            Self::Nested { field, nulls, inside } => (field, nulls, inside.as_mut()),
        };
        let value = Value::parse(raw)?;
        nulls.append(!matches!(value, Value::Null));
        match (inside, value) {
            (Inside::Struct { columns, .. }, Value::Null) => columns.push(&Members::default())?,
            (Inside::Struct { columns, .. }, Value::Object(members)) => columns.push(&members)?,
            (Inside::List { lengths, .. } | Inside::Map { lengths, .. }, Value::Null) => {
                lengths.push(0);
            }
            (Inside::List { lengths, items, .. }, Value::Array(values)) => {
                lengths.push(values.len());
                values.into_iter().try_for_each(|value| items.push(value))?;
            }
            (Inside::Map { lengths, keys, values, .. }, Value::Object(members)) => {
                lengths.push(members.0.len());
                for (key, value) in members.0 {
                    keys.push(Some(&key))?;
                    values.push(value)?;
                }
            }
            _ => return Err(mismatch(raw.get(), field)),
        }
        Ok(())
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
