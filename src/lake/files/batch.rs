//! Batches of rows on their way to and from files: their size, and their shape.

use std::sync::Arc;

use datafusion::arrow::{
    array::{
        Array, ArrayData, ArrayRef, AsArray, GenericByteViewArray, MAX_INLINE_VIEW_LEN,
        RecordBatch, RecordBatchOptions, make_array,
    },
    datatypes::{ByteViewType, DataType},
    error::ArrowError,
};

pub const BATCH_ROWS: usize = 8192;

/// About the memory that holding the batch costs. A page that several batches share counts in part.
pub fn held_bytes(batch: &RecordBatch) -> usize {
    fn view_bytes<T: ByteViewType>(array: &GenericByteViewArray<T>) -> usize {
        size_of::<u128>() * array.len() + used_bytes(array).min(buffer_bytes(array))
    }
    let column_bytes = |column: &ArrayRef| match column.data_type() {
        DataType::Utf8View => view_bytes(column.as_string_view()),
        DataType::BinaryView => view_bytes(column.as_binary_view()),
        _ => column.to_data().get_slice_memory_size().unwrap_or(column.get_array_memory_size()),
    };
    batch.columns().iter().map(column_bytes).sum()
}

/// Copies text out of buffers that the batch uses little of, so that it doesn't keep them alive.
pub fn compact(batch: &RecordBatch) -> Result<RecordBatch, ArrowError> {
    /// A full batch that was read from a file uses at least this share of its pages.
    const SPARSE: usize = 16;
    fn compact_views<T: ByteViewType>(array: &GenericByteViewArray<T>) -> Option<ArrayRef> {
        let is_sparse = used_bytes(array) * SPARSE < buffer_bytes(array);
        is_sparse.then(|| Arc::new(array.gc()) as _)
    }
    let columns = batch.columns().iter().map(|column| {
        let compacted = match column.data_type() {
            DataType::Utf8View => compact_views(column.as_string_view()),
            DataType::BinaryView => compact_views(column.as_binary_view()),
            _ => None,
        };
        compacted.unwrap_or_else(|| column.clone())
    });
    let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    RecordBatch::try_new_with_options(batch.schema(), columns.collect(), &options)
}

/// The text that the views point to, judged from a few of them: this is asked of every batch.
fn used_bytes<T: ByteViewType>(array: &GenericByteViewArray<T>) -> usize {
    const SAMPLED: usize = 64;
    let step = array.len().div_ceil(SAMPLED).max(1);
    let lengths = array.views().iter().step_by(step).map(|view| *view as u32);
    lengths
        .filter(|length| *length > MAX_INLINE_VIEW_LEN)
        .map(|length| length as usize * step)
        .sum()
}

fn buffer_bytes<T: ByteViewType>(array: &GenericByteViewArray<T>) -> usize {
    array.data_buffers().iter().map(|buffer| buffer.len()).sum()
}

/// The same values under other names for nested fields, which is how column mapping stores them.
pub(super) fn rename_nested(array: &ArrayRef, to: &DataType) -> Result<ArrayRef, ArrowError> {
    fn rename(data: ArrayData, to: &DataType) -> Result<ArrayData, ArrowError> {
        let child_types: Vec<_> = match to {
            DataType::Struct(fields) => fields.iter().map(|field| field.data_type()).collect(),
            DataType::List(child) | DataType::Map(child, _) => vec![child.data_type()],
            _ => return Ok(data),
        };
        let children = data.child_data().iter().zip(child_types);
        let children =
            children.map(|(child, to)| rename(child.clone(), to)).collect::<Result<_, _>>()?;
        data.into_builder().data_type(to.clone()).child_data(children).build()
    }
    if array.data_type() == to {
        Ok(array.clone())
    } else {
        Ok(make_array(rename(array.to_data(), to)?))
    }
}
