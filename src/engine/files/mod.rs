//! `read_files`: CSV, JSON and Parquet files as a table.
//!
//! Opening lists the files and settles the schema; a scan reads them again. Text is cut into
//! chunks of whole records by one reader, parsed on several threads, and put back in order.

mod chunks;
mod column;
mod csv;
mod infer;
mod json;
mod listing;
mod marks;
mod names;
mod options;
mod parallel;
mod parquet;
mod partitions;
mod table;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, FieldRef, Fields};

use self::chunks::TextFiles;
pub use self::listing::DataFile;
use self::options::{Format, Options};
use self::partitions::Partitions;
pub use self::table::FileTable;
use self::table::Reader;
use crate::lake::{LakeError, Monitor};

/// Files that have been found and not yet read, with the options to read them by.
pub struct Listing {
    path: PathBuf,
    options: Options,
    files: Vec<DataFile>,
}

/// The files at an absolute path, which names a file or a folder or holds a glob. A folder may
/// have none. This blocks, but opens no file.
pub fn list(path: &Path, options: &[(String, String)]) -> Result<Listing, FileError> {
    let mut options = Options::new(options)?;
    let files = listing::list(path, &mut options)?;
    Ok(Listing { path: path.to_owned(), options, files })
}

/// All the files at a path as a table: [`list`], then [`Listing::open`].
pub fn open(
    path: &Path,
    options: &[(String, String)],
    monitor: &Monitor,
) -> Result<FileTable, FileError> {
    list(path, options)?.open(monitor)
}

impl Listing {
    /// In order of path.
    pub fn files(&self) -> &[DataFile] {
        &self.files
    }

    pub fn retain(&mut self, keep: impl FnMut(&DataFile) -> bool) {
        self.files.retain(keep);
    }

    /// The files as a table. Having none is an error.
    ///
    /// This blocks. To infer types it reads every record, since a sample could miss the one value
    /// that a narrower type would change. The monitor can cancel that pass.
    pub fn open(self, monitor: &Monitor) -> Result<FileTable, FileError> {
        let Self { path, options, files } = self;
        if files.is_empty() {
            return Err(FileError::file(&path, "there are no files to read."));
        }
        read(&path, options, files.into(), monitor)
    }
}

fn read(
    path: &Path,
    mut options: Options,
    files: Arc<[DataFile]>,
    monitor: &Monitor,
) -> Result<FileTable, FileError> {
    let format = options.format(&files)?;
    let partitions = Partitions::find(&files);
    let declared = options.schema()?;
    let stored: Option<Fields> = declared
        .as_ref()
        .map(|fields| fields.iter().filter(|f| !partitions.has(f.name())).cloned().collect());
    let infers_types = options.flag("inferColumnTypes")?.unwrap_or(true);

    let (fields, reader) = match format {
        Format::Csv => {
            let text = TextFiles { files: files.clone(), encoding: options.encoding()? };
            let settings = csv::Settings::new(&mut options)?;
            options.finish(format)?;
            let (fields, csv) = csv::open(&text, settings, stored, infers_types, monitor)?;
            (fields, Reader::Text(text, Arc::new(csv)))
        }
        Format::Json => {
            let text = TextFiles { files: files.clone(), encoding: options.encoding()? };
            options.finish(format)?;
            let fields = stored.map_or_else(|| json::infer(&text, infers_types, monitor), Ok)?;
            (fields.clone(), Reader::Text(text, Arc::new(json::Json { fields })))
        }
        Format::Parquet => {
            options.finish(format)?;
            let (fields, rows) = parquet::open(&files, stored)?;
            (with_views(&fields), Reader::Parquet { rows })
        }
    };
    let constants = partitions.columns(&files, &fields, declared.as_ref(), infers_types)?;
    if fields.is_empty() && constants.is_empty() {
        return Err(FileError::file(
            path,
            "this is empty, so only a `schema` can give it columns.",
        ));
    }
    Ok(FileTable::new(files, reader, fields, constants))
}

/// Text columns as string views, which joins and writers take without copying the text.
fn with_views(fields: &Fields) -> Fields {
    let with_view = |field: &FieldRef| match field.data_type() {
        DataType::Utf8 => Arc::new(field.as_ref().clone().with_data_type(DataType::Utf8View)),
        _ => field.clone(),
    };
    fields.iter().map(with_view).collect()
}

/// A table has at most this many columns, and a struct this many fields.
const MOST_COLUMNS: usize = 10_000;

#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error("Nothing is at {}.{hint}", path.display())]
    Missing { path: PathBuf, hint: String },
    #[error("Can't read {}: {source}", path.display())]
    Io { path: PathBuf, source: io::Error },
    #[error(transparent)]
    Cancelled(LakeError),
    #[error("{0}")]
    Option(String),
    #[error("{}: {message}", path.display())]
    File { path: PathBuf, message: String },
    #[error("{}, line {line}: {message}", path.display())]
    Record { path: PathBuf, line: u64, message: String },
}

impl FileError {
    fn file(path: &Path, message: impl Into<String>) -> Self {
        Self::File { path: path.to_owned(), message: message.into() }
    }

    fn io(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io { path: path.to_owned(), source }
    }
}
