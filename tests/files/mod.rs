//! Reading files. A case is files and options in, and a schema and rows or an error out.

mod bad_records;
mod csv;
mod folders;
mod json;
mod parquet;
mod plain;
mod xlsx;

use std::fs;
use std::sync::Arc;

use datafusion::prelude::SessionContext;
use lakebook::engine::files::{self, FileTable};
use lakebook::engine::spark::type_name;
use lakebook::lake::Monitor;
use lakebook::output::Formatter;
use tempfile::TempDir;

struct Folder(TempDir);

impl Folder {
    fn with(files: &[(&str, impl AsRef<[u8]>)]) -> Self {
        let folder = tempfile::Builder::new().prefix("[a b]#%41").tempdir().unwrap();
        for (name, bytes) in files {
            let path = folder.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, bytes).unwrap();
        }
        Self(folder)
    }

    /// Options are written `name=value&name=value`.
    fn open(&self, path: &str, options: &str) -> Result<FileTable, String> {
        let options = options.split('&').filter_map(|option| option.split_once('='));
        let options: Vec<_> = options.map(|(name, value)| (name.into(), value.into())).collect();
        files::open(&self.0.path().join(path), &options, &Monitor::default())
            .map_err(|error| error.to_string())
    }

    fn read(&self, path: &str, options: &str) -> Result<String, String> {
        query(self.open(path, options)?, "SELECT * FROM t")
    }
}

/// A line of names and types, then a line for each row, with `|` between values.
fn query(table: FileTable, sql: &str) -> Result<String, String> {
    let context = SessionContext::new();
    context.register_table("t", Arc::new(table)).unwrap();
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let frame = context.sql(sql).await.unwrap();
        let fields = frame.schema().fields().iter();
        let head: Vec<_> =
            fields.map(|f| format!("{} {}", f.name(), type_name(f.data_type()))).collect();
        let mut lines = vec![head.join("|")];
        for batch in frame.collect().await.map_err(|error| error.to_string())? {
            let columns: Vec<_> =
                batch.columns().iter().map(|c| Formatter::new(c).unwrap()).collect();
            for row in 0..batch.num_rows() {
                let values =
                    columns.iter().map(|column| column.value(row).unwrap_or("NULL".into()));
                lines.push(values.collect::<Vec<_>>().join("|"));
            }
        }
        Ok(lines.join("\n"))
    })
}

/// Each case is a file's content, options, and what is read.
#[track_caller]
fn check(name: &str, cases: &[(&str, &str, &str)]) {
    for (content, options, expected) in cases {
        let read = Folder::with(&[(name, content)]).read(name, options);
        assert_eq!(read.as_deref(), Ok(*expected), "{content:?} with {options:?}");
    }
}

/// Each case is a file's content, options, and a part of the error.
#[track_caller]
fn check_errors(name: &str, cases: &[(&str, &str, &str)]) {
    for (content, options, expected) in cases {
        refused(Folder::with(&[(name, content)]).read(name, options), expected);
    }
}

#[track_caller]
fn refused(read: Result<String, String>, expected: &str) {
    assert!(read.as_ref().is_err_and(|error| error.contains(expected)), "{expected}: {read:?}");
}
