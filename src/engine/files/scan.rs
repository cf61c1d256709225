//! The scan of every format but Parquet.

use std::ops::ControlFlow;
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions};
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::common::{DataFusionError, Result, ScalarValue};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::stream::RecordBatchReceiverStream;
use datafusion::physical_plan::streaming::PartitionStream;

use super::chunks::Chunk;
use super::listing::{DataFile, Ignored};
use super::partitions::Constant;
use super::reader::Reader;
use super::{FileError, binary};

/// One partition, which is parsed on several threads and yet gives rows in the files' order.
#[derive(Clone, Debug)]
pub(super) struct Scan {
    pub files: Arc<[DataFile]>,
    pub reader: Reader,
    pub ignored: Ignored,
    pub schema: SchemaRef,
    /// How many stored columns there are, and those to read.
    pub width: usize,
    pub stored: Vec<usize>,
    /// For each column of the result its constant, or `None` for the next stored column.
    pub outputs: Vec<Option<Constant>>,
    pub threads: usize,
}

impl Scan {
    fn run(
        &self,
        mut send: impl FnMut(Result<RecordBatch>) -> ControlFlow<()>,
    ) -> Result<(), FileError> {
        if let Reader::Text(text, format, bad_records) = &self.reader {
            let format = format.as_ref();
            let work = |file: &DataFile, chunk: &Chunk| {
                let (stored, rows) =
                    bad_records.read(format, (file, chunk), &self.stored, self.width)?;
                Ok(self.batch(chunk.file, stored, rows))
            };
            return text.for_each_chunk(format, self.threads, work, send);
        }
        for (index, file) in self.files.iter().enumerate() {
            let row = self.ignored.unless_covered(binary::read(file, &self.stored).map(Some))?;
            if row.is_some_and(|stored| send(self.batch(index, stored, 1)).is_break()) {
                break;
            }
        }
        Ok(())
    }

    fn batch(&self, file: usize, stored: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch> {
        let mut stored = stored.into_iter();
        let columns = self.outputs.iter().filter_map(|output| match output {
            Some(constant) => Some(
                ScalarValue::try_from_array(&constant.by_file, file)
                    .and_then(|value| value.to_array_of_size(rows)),
            ),
            None => stored.next().map(Ok),
        });
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        let columns = columns.collect::<Result<_>>()?;
        Ok(RecordBatch::try_new_with_options(self.schema.clone(), columns, &options)?)
    }
}

impl PartitionStream for Scan {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn execute(&self, _: Arc<TaskContext>) -> SendableRecordBatchStream {
        let mut stream = RecordBatchReceiverStream::builder(self.schema.clone(), 2);
        let (sender, scan) = (stream.tx(), self.clone());
        stream.spawn_blocking(move || {
            // Sending fails once the stream is dropped, and that stops the reading.
            let send = |batch| match sender.blocking_send(batch) {
                Ok(()) => ControlFlow::Continue(()),
                Err(_) => ControlFlow::Break(()),
            };
            scan.run(send).map_err(|error| DataFusionError::External(Box::new(error)))
        });
        stream.build()
    }
}
