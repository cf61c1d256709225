//! The format `binaryFile`: a row for each file, with its bytes.

use std::io::Read;
use std::sync::Arc;

use datafusion::arrow::array::{
    ArrayRef, BinaryArray, Int64Array, StringArray, TimestampMicrosecondArray,
};
use datafusion::arrow::buffer::OffsetBuffer;
use datafusion::arrow::datatypes::{DataType, Field, Fields};

use super::FileError;
use super::listing::DataFile;
use crate::engine::spark::data_type::timestamp;

pub(super) fn fields() -> Fields {
    let columns = [
        ("path", DataType::Utf8),
        ("modificationTime", timestamp()),
        ("length", DataType::Int64),
        ("content", DataType::Binary),
    ];
    columns.into_iter().map(|(name, data_type)| Field::new(name, data_type, true)).collect()
}

/// Some columns of the file's row. It is opened only for its content.
pub(super) fn read(file: &DataFile, columns: &[usize]) -> Result<Vec<ArrayRef>, FileError> {
    let value = |column: &usize| -> Result<ArrayRef, FileError> {
        Ok(match column {
            0 => Arc::new(StringArray::from(vec![file.url()])),
            1 => Arc::new(
                TimestampMicrosecondArray::from(vec![file.modified_micros()]).with_timezone("UTC"),
            ),
            2 => Arc::new(Int64Array::from(vec![file.size as i64])),
            _ => Arc::new(content(file)?),
        })
    };
    columns.iter().map(value).collect()
}

fn content(file: &DataFile) -> Result<BinaryArray, FileError> {
    if i32::try_from(file.size).is_err() {
        return Err(FileError::file(&file.path, "a BINARY value must be smaller than 2 GiB."));
    }
    let mut bytes = Vec::with_capacity(file.size as usize);
    file.open()?.take(file.size).read_to_end(&mut bytes).map_err(FileError::io(&file.path))?;
    Ok(BinaryArray::new(OffsetBuffer::from_lengths([bytes.len()]), bytes.into(), None))
}
