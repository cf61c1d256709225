//! Rows of any kind as named columns, and those as Parquet files.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::sync::Arc;

use chrono::{NaiveDate, NaiveTime};
use datafusion::arrow::array::{
    Array, ArrayRef, BinaryArray, BooleanArray, Decimal128Array, Int32Array, Int64Array,
    RecordBatch, StringArray, TimestampMicrosecondArray,
};
use datafusion::arrow::datatypes::DataType;
use datafusion::parquet::arrow::ArrowWriter;
use datafusion::parquet::basic::Compression;
use datafusion::parquet::file::properties::WriterProperties;

pub(super) struct Columns<'a, R> {
    rows: &'a [R],
    columns: Vec<(&'static str, ArrayRef, bool)>,
}

impl<'a, R> Columns<'a, R> {
    pub(super) fn of(rows: &'a [R]) -> Self {
        Self { rows, columns: Vec::new() }
    }

    pub(super) fn int(self, name: &'static str, value: impl Fn(&'a R) -> i32) -> Self {
        self.add(name, |rows| Int32Array::from_iter_values(rows.map(value)))
    }

    pub(super) fn long(self, name: &'static str, value: impl Fn(&'a R) -> i64) -> Self {
        self.add(name, |rows| Int64Array::from_iter_values(rows.map(value)))
    }

    pub(super) fn flag(self, name: &'static str, value: impl Fn(&'a R) -> bool) -> Self {
        self.add(name, |rows| BooleanArray::from_iter(rows.map(value).map(Some)))
    }

    pub(super) fn text<S: AsRef<str>>(
        self,
        name: &'static str,
        value: impl Fn(&'a R) -> S,
    ) -> Self {
        self.add(name, |rows| StringArray::from_iter_values(rows.map(value)))
    }

    /// The values count units of the last digit: cents, at a scale of 2.
    pub(super) fn decimal(
        self,
        name: &'static str,
        scale: i8,
        value: impl Fn(&'a R) -> i64,
    ) -> Self {
        self.add(name, |rows| {
            Decimal128Array::from_iter_values(rows.map(value).map(i128::from))
                .with_data_type(DataType::Decimal128(18, scale))
        })
    }

    /// The source keeps its dates as timestamps at midnight.
    pub(super) fn day(
        self,
        name: &'static str,
        value: impl Fn(&'a R) -> Option<NaiveDate>,
    ) -> Self {
        let midnight = |date: NaiveDate| date.and_time(NaiveTime::MIN).and_utc().timestamp_micros();
        self.add(name, |rows| {
            TimestampMicrosecondArray::from_iter(rows.map(|row| value(row).map(midnight)))
                .with_timezone("UTC")
        })
    }

    /// As in the source, the column is there and holds no picture.
    pub(super) fn photo(self) -> Self {
        self.add("Photo", |rows| BinaryArray::new_null(rows.len()))
    }

    pub(super) fn finish(self) -> io::Result<RecordBatch> {
        RecordBatch::try_from_iter_with_nullable(self.columns).map_err(io::Error::other)
    }

    fn add<A: Array + 'static>(
        mut self,
        name: &'static str,
        values: impl FnOnce(std::slice::Iter<'a, R>) -> A,
    ) -> Self {
        self.columns.push((name, Arc::new(values(self.rows.iter())), true));
        self
    }
}

/// Writes one file of a table's folder.
pub(super) fn write_part(
    folder: &Path,
    part: u32,
    mut batches: impl Iterator<Item = io::Result<RecordBatch>>,
) -> io::Result<()> {
    let Some(first) = batches.next().transpose()? else { return Ok(()) };
    fs::create_dir_all(folder)?;
    let file = File::create_new(folder.join(format!("part-{part:05}.snappy.parquet")))?;
    let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
    let mut writer = ArrowWriter::try_new(file, first.schema(), Some(properties))?;
    for batch in [Ok(first)].into_iter().chain(batches) {
        writer.write(&batch?)?;
    }
    writer.into_inner()?.sync_all()
}
