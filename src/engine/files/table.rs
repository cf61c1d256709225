//! Files as a table that DataFusion scans.

use std::ops::ControlFlow;
use std::sync::Arc;

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use datafusion::arrow::array::{
    Array, ArrayRef, Int64Array, RecordBatch, RecordBatchOptions, StringArray, StructArray,
    TimestampMicrosecondArray,
};
use datafusion::arrow::datatypes::{Field, Fields, Schema, SchemaRef};
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::{DataFusionError, Result, ScalarValue};
use datafusion::datasource::source_as_provider;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::{Expr, LogicalPlan, TableType};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::stream::RecordBatchReceiverStream;
use datafusion::physical_plan::streaming::{PartitionStream, StreamingTableExec};

use super::chunks::{Chunk, Fault, TextFiles, TextFormat};
use super::listing::DataFile;
use super::parquet;
use super::partitions::Constant;

/// Files that have been listed and given a schema. Its columns are those stored in the files, then
/// those that are constant within a file: partitions, and `_metadata` on request.
#[derive(Clone, Debug)]
pub struct FileTable {
    files: Arc<[DataFile]>,
    reader: Reader,
    stored: Fields,
    constants: Vec<Constant>,
    has_metadata: bool,
}

#[derive(Clone, Debug)]
pub(super) enum Reader {
    Text(TextFiles, Arc<dyn TextFormat>),
    Parquet { rows: usize },
}

impl FileTable {
    const METADATA_COLUMN: &str = "_metadata";

    pub(super) fn new(
        files: Arc<[DataFile]>,
        reader: Reader,
        stored: Fields,
        constants: Vec<Constant>,
    ) -> Self {
        Self { files, reader, stored, constants, has_metadata: false }
    }

    /// Adds the struct `_metadata` as the last column, unless the files have one of that name.
    pub fn with_metadata_column(mut self) -> Self {
        let is_taken =
            |field: &Arc<Field>| field.name().eq_ignore_ascii_case(Self::METADATA_COLUMN);
        if !self.schema().fields().iter().any(is_taken) {
            let by_file = metadata(&self.files);
            let field = Field::new(Self::METADATA_COLUMN, by_file.data_type().clone(), true);
            self.constants.push(Constant { field: Arc::new(field), by_file: Arc::new(by_file) });
            self.has_metadata = true;
        }
        self
    }

    /// Whether the plan is a scan of files whose last column is the added `_metadata`.
    pub fn ends_in_metadata(plan: &LogicalPlan) -> bool {
        let LogicalPlan::TableScan(scan) = plan else { return false };
        source_as_provider(&scan.source)
            .is_ok_and(|table| table.downcast_ref::<Self>().is_some_and(|files| files.has_metadata))
    }
}

fn metadata(files: &[DataFile]) -> StructArray {
    let paths = files.iter().map(|file| format!("file:{}", file.path.display()));
    let sizes = Int64Array::from_iter_values(files.iter().map(|file| file.size as i64));
    let times = files.iter().map(|file| DateTime::<Utc>::from(file.modified).timestamp_micros());
    let times = TimestampMicrosecondArray::from_iter_values(times).with_timezone("UTC");
    let columns: [(&str, ArrayRef); 6] = [
        ("file_path", Arc::new(StringArray::from_iter_values(paths))),
        ("file_name", Arc::new(StringArray::from_iter_values(files.iter().map(DataFile::name)))),
        ("file_size", Arc::new(sizes.clone())),
        ("file_block_start", Arc::new(Int64Array::from_value(0, files.len()))),
        ("file_block_length", Arc::new(sizes)),
        ("file_modification_time", Arc::new(times)),
    ];
    let named = |(name, values): (&str, ArrayRef)| {
        (Arc::new(Field::new(name, values.data_type().clone(), true)), values)
    };
    StructArray::from(Vec::from(columns.map(named)))
}

#[async_trait]
impl TableProvider for FileTable {
    fn schema(&self) -> SchemaRef {
        let fields = self.stored.iter().chain(self.constants.iter().map(|column| &column.field));
        Arc::new(Schema::new(fields.cloned().collect::<Fields>()))
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    async fn scan(
        &self,
        state: &dyn Session,
        projection: Option<&Vec<usize>>,
        _filters: &[Expr],
        limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let Self { files, stored, constants, .. } = self;
        let (text, format) = match self.reader.clone() {
            Reader::Text(text, format) => (text, format),
            Reader::Parquet { rows } => {
                return parquet::scan(files, rows, stored, constants, projection, limit);
            }
        };
        let all = self.schema();
        let projection = projection.cloned().unwrap_or_else(|| (0..all.fields().len()).collect());
        let schema = Arc::new(all.project(&projection)?);
        let constant = |index: &usize| constants.get(index.checked_sub(stored.len())?).cloned();
        let scan = TextScan {
            text,
            format,
            schema: schema.clone(),
            stored: projection.iter().copied().filter(|index| *index < stored.len()).collect(),
            outputs: projection.iter().map(constant).collect(),
            threads: state.config().target_partitions(),
        };
        Ok(Arc::new(StreamingTableExec::try_new(
            schema,
            vec![Arc::new(scan)],
            None,
            [],
            false,
            limit,
        )?))
    }
}

/// One partition, which is parsed on several threads and yet gives rows in the files' order.
#[derive(Clone, Debug)]
struct TextScan {
    text: TextFiles,
    format: Arc<dyn TextFormat>,
    schema: SchemaRef,
    /// The stored columns to read.
    stored: Vec<usize>,
    /// For each column of the result its constant, or `None` for the next stored column.
    outputs: Vec<Option<Constant>>,
    threads: usize,
}

impl TextScan {
    fn batch(&self, chunk: &Chunk) -> Result<RecordBatch, Fault> {
        let (stored, rows) = self.format.read(chunk, &self.stored)?;
        let mut stored = stored.into_iter();
        let columns = self.outputs.iter().filter_map(|output| match output {
            Some(constant) => Some(
                ScalarValue::try_from_array(&constant.by_file, chunk.file)
                    .and_then(|value| value.to_array_of_size(rows)),
            ),
            None => stored.next().map(Ok),
        });
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        let batch = columns.collect::<Result<_>>().and_then(|columns| {
            Ok(RecordBatch::try_new_with_options(self.schema.clone(), columns, &options)?)
        });
        batch.map_err(|error| Fault::new(0, error.to_string()))
    }
}

impl PartitionStream for TextScan {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn execute(&self, _: Arc<TaskContext>) -> SendableRecordBatchStream {
        let mut stream = RecordBatchReceiverStream::builder(self.schema.clone(), 2);
        let (sender, scan) = (stream.tx(), self.clone());
        stream.spawn_blocking(move || {
            // Sending fails once the stream is dropped, and that stops the reading.
            let send = |batch| match sender.blocking_send(Ok(batch)) {
                Ok(()) => ControlFlow::Continue(()),
                Err(_) => ControlFlow::Break(()),
            };
            (scan.text)
                .for_each_chunk(scan.format.as_ref(), scan.threads, |c| scan.batch(c), send)
                .map_err(|error| DataFusionError::External(Box::new(error)))
        });
        stream.build()
    }
}
