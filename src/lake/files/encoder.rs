//! Encoding one column of one row group, apart from its file, so that columns can go in parallel.

use std::{io, sync::Arc};

use datafusion::{
    arrow::{
        array::{ArrayRef, AsArray},
        datatypes::{DataType, FieldRef, Schema},
    },
    parquet::{
        arrow::{
            ArrowSchemaConverter,
            arrow_writer::{ArrowColumnWriter, ArrowRowGroupWriterFactory, compute_leaves},
        },
        basic::Encoding,
        file::{properties::EnabledStatistics, writer::SerializedFileWriter},
    },
};

use super::{Chunk, Destination, RowGroup, batch::rename_nested, text_bounds::TextBounds};
use crate::lake::{LakeError, Result};

pub struct ColumnEncoder {
    name: String,
    field: FieldRef,
    /// One for each leaf.
    writers: Vec<ArrowColumnWriter>,
    text_bounds: Option<TextBounds>,
}

impl ColumnEncoder {
    /// For new values of a column of `group`. A dictionary that didn't pay there isn't tried again.
    pub fn replacing(destination: &Destination, group: &RowGroup, column: usize) -> Result<Self> {
        let had_no_use_for_dictionary = matches!(group.chunks(column), [chunk]
            if chunk.page_encoding_stats_mask().is_some_and(|pages| pages.is_set(Encoding::PLAIN)));
        let field = destination.definition.columns().get(column).map(|it| it.stored.clone());
        let field =
            field.ok_or_else(|| LakeError::Refused(format!("The table has no column {column}")))?;
        Self::new(
            destination,
            column,
            field,
            !had_no_use_for_dictionary || destination.suits_direct_lake,
        )
    }

    pub(super) fn new(
        destination: &Destination,
        column: usize,
        field: FieldRef,
        try_dictionary: bool,
    ) -> Result<Self> {
        let schema = Arc::new(Schema::new(vec![field.clone()]));
        let text_bounds = (*field.data_type() == DataType::Utf8View).then(TextBounds::default);
        let statistics =
            if text_bounds.is_some() { EnabledStatistics::None } else { EnabledStatistics::Page };
        let properties = destination
            .writer_properties()
            .set_dictionary_enabled(try_dictionary)
            .set_statistics_enabled(statistics)
            .build();
        // The parquet crate makes column writers only for a file, so here is one that goes nowhere.
        let root = ArrowSchemaConverter::new().convert(&schema)?.root_schema_ptr();
        let file = SerializedFileWriter::new(io::sink(), root, Arc::new(properties))?;
        let writers = ArrowRowGroupWriterFactory::new(&file, schema).create_column_writers(0)?;
        let name = destination
            .definition
            .columns()
            .get(column)
            .map_or(field.name(), |it| &it.name)
            .clone();
        Ok(Self { name, field, writers, text_bounds })
    }

    pub fn write(&mut self, values: &ArrayRef) -> Result<()> {
        if !self.field.is_nullable() && values.null_count() > 0 {
            return Err(LakeError::NullNotAllowed(self.name.clone()));
        }
        if let (Some(bounds), Some(texts)) = (&mut self.text_bounds, values.as_string_view_opt()) {
            bounds.add(texts);
        }
        // The types differ only in names and in where NULL may be, so only a NULL can be at fault.
        let stored = rename_nested(values, self.field.data_type());
        let leaves = compute_leaves(
            &self.field,
            &stored.map_err(|_| LakeError::NestedNullNotAllowed(self.name.clone()))?,
        )?;
        Ok(self
            .writers
            .iter_mut()
            .zip(&leaves)
            .try_for_each(|(writer, leaf)| writer.write(leaf))?)
    }

    pub fn finish(self) -> Result<Chunk> {
        let mut leaves: Vec<_> =
            self.writers.into_iter().map(ArrowColumnWriter::close).collect::<Result<_, _>>()?;
        if let (Some(bounds), [leaf]) = (self.text_bounds, leaves.as_mut_slice()) {
            bounds.describe(leaf.close_mut())?;
        }
        Ok(Chunk::Encoded(leaves))
    }

    pub(super) fn encoded_bytes(&self) -> usize {
        self.writers.iter().map(ArrowColumnWriter::get_estimated_total_bytes).sum()
    }

    pub(super) fn held_bytes(&self) -> usize {
        self.writers.iter().map(ArrowColumnWriter::memory_size).sum()
    }
}
