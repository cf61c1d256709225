//! Rows to new files: split by partition, encoded in parallel by column, cut at the target size.

use std::{collections::BTreeMap, mem, sync::Arc};

use datafusion::{
    arrow::{array::RecordBatch, compute::concat_batches},
    common::runtime::SpawnedTask,
};
use futures::{StreamExt, TryStreamExt, future::try_join_all, stream};

use super::{
    Chunk, ColumnEncoder, Destination, FileKind, FileWriter, Partition, WrittenFile, held_bytes,
};
use crate::lake::{LakeError, Result};

/// Writes one stream of rows, and keeps their order.
pub struct TableWriter {
    destination: Arc<Destination>,
    kind: FileKind,
    memory_limit: usize,
    /// Gathered before they are split, so that each partition gets more than a few at a time.
    unsplit: Buffer,
    partitions: BTreeMap<Partition, PartitionWriter>,
}

struct PartitionWriter {
    destination: Arc<Destination>,
    kind: FileKind,
    partition: Partition,
    waiting: Buffer,
    /// The open row group. Each encoder comes with the index of its column in the rows.
    encoders: Vec<(usize, ColumnEncoder)>,
    encoded_rows: usize,
    /// The size of the open file's row groups, the one that is being stored included.
    file_bytes: u64,
    /// A row group goes to the disk while the next is encoded.
    storing: Option<SpawnedTask<Result<Stored>>>,
}

#[derive(Default)]
struct Stored {
    open: Option<FileWriter>,
    finished: Vec<WrittenFile>,
}

#[derive(Default)]
struct Buffer {
    batches: Vec<RecordBatch>,
    rows: usize,
    bytes: usize,
}

/// Enough work to be worth a task for each column.
const STEP_ROWS: usize = 1 << 16;
const STEP_BYTES: usize = 32 << 20;
const CONCURRENT_FILES: usize = 8;

impl TableWriter {
    pub fn new(destination: &Arc<Destination>, kind: FileKind, memory_limit: usize) -> Self {
        let (unsplit, partitions) = Default::default();
        Self { destination: destination.clone(), kind, memory_limit, unsplit, partitions }
    }

    /// The rows have the schema of the table's definition.
    pub async fn write(&mut self, rows: RecordBatch) -> Result<()> {
        self.unsplit.push(rows);
        if !self.unsplit.is_worth_encoding() {
            return Ok(());
        }
        self.split()?;
        for writer in self.partitions.values_mut().filter(|it| it.waiting.is_worth_encoding()) {
            writer.encode().await?;
        }
        self.make_room().await
    }

    pub async fn finish(self) -> Result<Vec<WrittenFile>> {
        Self::finish_together(vec![self]).await
    }

    /// Finishes writers that ran side by side. What is too little for a file of its own in each of
    /// them goes into a shared one, so the number of files doesn't follow the number of cores.
    pub async fn finish_together(writers: Vec<Self>) -> Result<Vec<WrittenFile>> {
        let mut files = Vec::new();
        let mut closing: Vec<Vec<PartitionWriter>> = Vec::new();
        let mut sharing = BTreeMap::<_, Vec<_>>::new();
        for mut writer in writers {
            writer.split()?;
            for (partition, writer) in writer.partitions {
                match writer.file_bytes {
                    1.. => closing.push(vec![writer]),
                    0 => sharing.entry(partition).or_default().push(writer),
                }
            }
        }
        closing.extend(sharing.into_values());
        let tasks = closing
            .into_iter()
            .map(|writers| SpawnedTask::spawn(PartitionWriter::finish_together(writers)));
        let mut tasks = stream::iter(tasks).buffered(CONCURRENT_FILES).boxed();
        while let Some(finished) = tasks.try_next().await? {
            files.extend(finished?);
        }
        Ok(files)
    }

    fn split(&mut self) -> Result<()> {
        let batches = mem::take(&mut self.unsplit).batches;
        let definition = &self.destination.definition;
        let pieces = match batches.first() {
            Some(first) if definition.partition_columns().next().is_some() => {
                Partition::split(&concat_batches(first.schema_ref(), &batches)?, definition)?
            }
            _ => batches.into_iter().map(|rows| (Partition::default(), rows)).collect(),
        };
        for (partition, rows) in pieces {
            let writer =
                self.partitions.entry(partition).or_insert_with_key(|partition| PartitionWriter {
                    destination: self.destination.clone(),
                    kind: self.kind,
                    partition: partition.clone(),
                    waiting: Buffer::default(),
                    encoders: Vec::new(),
                    encoded_rows: 0,
                    file_bytes: 0,
                    storing: None,
                });
            writer.waiting.push(rows);
        }
        Ok(())
    }

    /// Ends the largest row groups early when memory is short, and their files if too many are open.
    async fn make_room(&mut self) -> Result<()> {
        const MAX_OPEN_FILES: usize = 64;
        let mut held: usize = self.partitions.values().map(PartitionWriter::held_bytes).sum();
        while held > self.memory_limit {
            let open_files = self.partitions.values().filter(|it| it.file_bytes > 0).count();
            let Some(largest) = self.partitions.values_mut().max_by_key(|it| it.held_bytes())
            else {
                break;
            };
            held = held.saturating_sub(largest.held_bytes().max(1));
            largest.encode().await?;
            largest.end_row_group(|_| open_files >= MAX_OPEN_FILES).await?;
            // Its memory is free only once it is stored.
            let stored = largest.stored().await?;
            largest.storing = Some(SpawnedTask::spawn(async { Ok(stored) }));
        }
        Ok(())
    }
}

impl PartitionWriter {
    async fn finish_together(writers: Vec<Self>) -> Result<Vec<WrittenFile>> {
        let mut writers = writers.into_iter();
        let Some(mut first) = writers.next() else { return Ok(Vec::new()) };
        let mut finished = Vec::new();
        for mut next in writers {
            finished.extend(next.stored().await?.finished);
            if next.encoded_rows > 0 {
                first.encode().await?;
                first.end_row_group(|_| false).await?;
                (first.encoders, first.encoded_rows) = (next.encoders, next.encoded_rows);
            }
            next.waiting.batches.into_iter().for_each(|rows| first.waiting.push(rows));
        }
        first.encode().await?;
        first.end_row_group(|_| true).await?;
        finished.extend(first.stored().await?.finished);
        Ok(finished)
    }

    async fn encode(&mut self) -> Result<()> {
        let mut batches = mem::take(&mut self.waiting).batches;
        batches.reverse();
        while !batches.is_empty() {
            self.destination.staging.monitor.check()?;
            // Small files need small steps, or they would overshoot their size.
            let step = (self.destination.file_size / 256).clamp(1, 2 * STEP_ROWS as u64) as usize;
            let room = self.destination.row_group_rows.saturating_sub(self.encoded_rows).max(1);
            self.encode_step(take_rows(&mut batches, step.min(room))).await?;
            let encoded: usize = self.encoders.iter().map(|(_, it)| it.encoded_bytes()).sum();
            let file_size = self.destination.file_size;
            let is_file_full = self.file_bytes + encoded as u64 >= file_size;
            if is_file_full || self.encoded_rows >= self.destination.row_group_rows {
                // The estimate runs high, as the last pages aren't compressed yet.
                self.end_row_group(|bytes| is_file_full && bytes > file_size * 3 / 4).await?;
            }
        }
        Ok(())
    }

    async fn encode_step(&mut self, batches: Vec<RecordBatch>) -> Result<()> {
        if self.encoders.is_empty() {
            let fields = self.destination.stored_fields(self.kind).into_iter();
            let encoders = fields.map(|(at, field)| {
                Ok((at, ColumnEncoder::new(&self.destination, at, field, true)?))
            });
            self.encoders = encoders.collect::<Result<_>>()?;
        }
        self.encoded_rows += batches.iter().map(RecordBatch::num_rows).sum::<usize>();
        let batches = Arc::new(batches);
        let tasks = mem::take(&mut self.encoders).into_iter().map(|(at, mut encoder)| {
            let batches = batches.clone();
            SpawnedTask::spawn(async move {
                batches.iter().try_for_each(|rows| encoder.write(rows.column(at)))?;
                Ok::<_, LakeError>((at, encoder))
            })
        });
        self.encoders = try_join_all(tasks).await?.into_iter().collect::<Result<_>>()?;
        Ok(())
    }

    /// `ends_file` decides from the size that the file has with this row group.
    async fn end_row_group(&mut self, ends_file: impl FnOnce(u64) -> bool) -> Result<()> {
        let encoders = mem::take(&mut self.encoders).into_iter();
        let chunks = encoders.map(|(_, it)| it.finish()).collect::<Result<Vec<_>>>()?;
        self.encoded_rows = 0;
        let bytes = self.file_bytes + chunks.iter().map(Chunk::encoded_bytes).sum::<u64>();
        let ends_file = ends_file(bytes);
        self.file_bytes = if ends_file { 0 } else { bytes };

        let Stored { mut open, mut finished } = self.stored().await?;
        if open.is_none() && !chunks.is_empty() {
            open =
                Some(FileWriter::new(&self.destination, self.kind, self.partition.clone()).await?);
        }
        self.storing = Some(SpawnedTask::spawn(async move {
            if let Some(file) = open.as_mut().filter(|_| !chunks.is_empty()) {
                file.write_row_group::<LakeError>(stream::iter(chunks).map(Ok).boxed()).await?;
            }
            if let Some(file) = open.take_if(|_| ends_file) {
                finished.push(file.finish().await?);
            }
            Ok(Stored { open, finished })
        }));
        Ok(())
    }

    async fn stored(&mut self) -> Result<Stored> {
        match self.storing.take() {
            Some(storing) => storing.await?,
            None => Ok(Stored::default()),
        }
    }

    fn held_bytes(&self) -> usize {
        self.waiting.bytes + self.encoders.iter().map(|(_, it)| it.held_bytes()).sum::<usize>()
    }
}

impl Buffer {
    fn push(&mut self, rows: RecordBatch) {
        if rows.num_rows() > 0 {
            self.rows += rows.num_rows();
            self.bytes += held_bytes(&rows);
            self.batches.push(rows);
        }
    }

    fn is_worth_encoding(&self) -> bool {
        self.rows >= STEP_ROWS || self.bytes >= STEP_BYTES
    }
}

/// Takes up to `wanted` rows from batches that are in reverse order.
fn take_rows(reversed: &mut Vec<RecordBatch>, mut wanted: usize) -> Vec<RecordBatch> {
    let mut taken = Vec::new();
    while wanted > 0
        && let Some(rows) = reversed.pop()
    {
        let count = rows.num_rows().min(wanted);
        reversed
            .extend((count < rows.num_rows()).then(|| rows.slice(count, rows.num_rows() - count)));
        taken.push(rows.slice(0, count));
        wanted -= count;
    }
    taken
}
