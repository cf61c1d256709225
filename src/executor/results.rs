//! Results that a grid pages through. A query runs only as far as it is read, and the pages that
//! have been read wait on disk, so a result of any size takes little memory.

use std::{
    collections::{HashMap, VecDeque},
    fs::File,
    io::{self, BufReader, BufWriter, Seek, SeekFrom, Write},
    sync::{
        Arc, Mutex,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use datafusion::{
    arrow::{array::RecordBatch, datatypes::Field},
    execution::SendableRecordBatchStream,
};
use futures::TryStreamExt;
use serde::Deserialize;

use super::{Column, Ending, Failure, Page, ResultId, ResultSet, lock};
use crate::{
    engine::{Rows, Session, spark::type_name},
    output::Formatter,
    sql::Statement,
};

type Cells = Vec<Vec<Option<String>>>;

#[derive(Default)]
pub(super) struct Results {
    cursors: Mutex<HashMap<ResultId, Arc<tokio::sync::Mutex<Cursor>>>>,
    /// What gave each result.
    origins: Mutex<HashMap<ResultId, (Session, Statement)>>,
    last_id: AtomicU64,
}

pub(super) struct Cursor {
    /// `None` once the query has ended.
    stream: Option<SendableRecordBatchStream>,
    /// Why it ended early, for everyone who asks for more.
    failure: Option<Ending>,
    unpaged: VecDeque<RecordBatch>,
    rows_read: usize,
    first_page: Cells,
    /// The later pages, and where each starts.
    spool: Option<File>,
    offsets: Vec<u64>,
}

/// A result this small is read to its end, which frees its query and gives the grid a total.
const READ_AHEAD_ROWS: usize = 20_000;
const READ_AHEAD_TIME: Duration = Duration::from_millis(30);

impl Results {
    pub(super) async fn open(
        &self,
        Rows { stream, read }: Rows,
        origin: (Session, Statement),
    ) -> Result<ResultSet, Ending> {
        let columns =
            stream.schema().fields().iter().map(|field| Column::of(field, true)).collect();
        let (failure, unpaged, rows_read, first_page, spool, offsets) = Default::default();
        let mut cursor = Cursor {
            stream: Some(stream),
            failure,
            unpaged,
            rows_read,
            first_page,
            spool,
            offsets,
        };
        cursor.read_up_to(Page::ROWS + 1).await?;
        tokio::time::timeout(READ_AHEAD_TIME, cursor.read_up_to(READ_AHEAD_ROWS))
            .await
            .unwrap_or(Ok(()))?;
        cursor.first_page = cursor.cut_page()?;
        let first_page = cursor.page(0).await?;
        let id = ResultId(self.last_id.fetch_add(1, Ordering::Relaxed));
        lock(&self.cursors).insert(id, Arc::new(cursor.into()));
        lock(&self.origins).insert(id, origin);
        Ok(ResultSet { id, columns, first_page, read })
    }

    pub(super) async fn page(&self, result: ResultId, index: usize) -> Result<Page, Ending> {
        let cursor = lock(&self.cursors).get(&result).cloned().ok_or(Ending::Cancelled)?;
        cursor.lock().await.page(index).await
    }

    pub(super) fn origin(&self, result: ResultId) -> Result<(Session, Statement), Ending> {
        lock(&self.origins).get(&result).cloned().ok_or(Ending::Cancelled)
    }

    pub(super) fn remove(&self, result: ResultId) -> impl Send + use<> {
        lock(&self.origins).remove(&result);
        lock(&self.cursors).remove(&result)
    }
}

impl Cursor {
    /// A page past the end is empty.
    async fn page(&mut self, index: usize) -> Result<Page, Ending> {
        while self.offsets.len() < index {
            self.read_up_to((self.offsets.len() + 2) * Page::ROWS + 1).await?;
            let cells = self.cut_page()?;
            if cells.is_empty() {
                break;
            }
            self.store(&cells).map_err(spool_failure)?;
            tokio::task::yield_now().await;
        }
        let rows = match index.checked_sub(1) {
            Some(later) => self.load(later).map_err(spool_failure)?,
            None => self.first_page.clone(),
        };
        let has_ended = self.stream.is_none() && self.failure.is_none();
        Ok(Page { index, rows, total_rows: has_ended.then_some(self.rows_read) })
    }

    async fn read_up_to(&mut self, rows: usize) -> Result<(), Ending> {
        while let Some(stream) = self.stream.as_mut().filter(|_| self.rows_read < rows) {
            match stream.try_next().await {
                Ok(Some(batch)) => {
                    self.rows_read += batch.num_rows();
                    self.unpaged.push_back(batch);
                }
                Ok(None) => self.stream = None,
                Err(error) => (self.stream, self.failure) = (None, Some(error.into())),
            }
        }
        self.failure.clone().map_or(Ok(()), Err)
    }

    fn cut_page(&mut self) -> Result<Cells, Ending> {
        let mut cells = Cells::new();
        while cells.len() < Page::ROWS
            && let Some(batch) = self.unpaged.pop_front()
        {
            let count = batch.num_rows().min(Page::ROWS - cells.len());
            if count < batch.num_rows() {
                self.unpaged.push_front(batch.slice(count, batch.num_rows() - count));
            }
            let formatters = batch
                .columns()
                .iter()
                .map(|column| Formatter::new(column))
                .collect::<Result<Vec<_>, _>>()?;
            cells.extend((0..count).map(|row| formatters.iter().map(|it| it.value(row)).collect()));
        }
        Ok(cells)
    }

    fn store(&mut self, cells: &Cells) -> io::Result<()> {
        let spool = match self.spool.take() {
            Some(spool) => spool,
            None => tempfile::tempfile()?,
        };
        let spool = self.spool.insert(spool);
        self.offsets.push(spool.seek(SeekFrom::End(0))?);
        let mut out = BufWriter::new(spool);
        serde_json::to_writer(&mut out, cells)?;
        out.flush()
    }

    fn load(&mut self, stored: usize) -> io::Result<Cells> {
        let (Some(spool), Some(offset)) = (&mut self.spool, self.offsets.get(stored)) else {
            return Ok(Cells::new());
        };
        spool.seek(SeekFrom::Start(*offset))?;
        Ok(Cells::deserialize(&mut serde_json::Deserializer::from_reader(BufReader::new(spool)))?)
    }
}

fn spool_failure(error: io::Error) -> Ending {
    Ending::Failed(Failure::of(format!(
        "Can't keep the result's pages in the temporary folder: {error}"
    )))
}

impl Column {
    pub(super) fn of(field: &Field, is_nullable: bool) -> Self {
        let data_type = field.data_type();
        Self {
            name: field.name().clone(),
            type_name: type_name(data_type),
            is_numeric: data_type.is_numeric(),
            is_nullable,
        }
    }
}
