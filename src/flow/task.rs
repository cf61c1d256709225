//! The flow's data: tasks, and the order between them.

use std::{ops::Range, path::PathBuf, sync::Arc};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::Staleness;
use crate::{
    engine::Session,
    lake::{Layer, TableName},
    sql::Statement,
};

/// The tasks of a workspace, in order of notebook and cell. Indexes refer to `tasks`.
#[derive(Debug, Clone, Default)]
pub struct Flow {
    pub tasks: Vec<Task>,
}

/// A declared dataset, a CREATE FLOW, or the other statements of a cell if they write.
#[derive(Debug, Clone)]
pub struct Task {
    pub id: TaskId,
    /// A flow's name, else the table it writes if there is just one, else the cell's title or place.
    pub label: String,
    pub kind: TaskKind,
    /// `None` for plain statements. The kind of all others is `Load`.
    pub dataset: Option<DatasetRole>,
    pub layer: Option<Layer>,
    pub notebook: PathBuf,
    /// Counted from 0 over all the notebook's cells.
    pub cell: usize,
    pub title: String,
    /// The whole cell, which may hold other tasks too. Every span refers to this.
    pub source: Arc<str>,
    /// The bytes of the cell that are this task.
    pub span: Range<usize>,
    pub statements: Arc<[Statement]>,
    pub fingerprint: Fingerprint,
    /// Tables and files, as the user would name them.
    pub reads: Vec<String>,
    pub writes: Vec<String>,
    /// The table of a dataset or flow, in folded case.
    pub table: Option<TableName>,
    /// Every task that must succeed first. There is no cycle here.
    pub after: Vec<usize>,
    /// Those of `after` whose rows this one reads: the edges of the diagram.
    pub inputs: Vec<usize>,
    /// Why the task can't run: bad SQL, an unreadable notebook, a repeated name, or a cycle.
    pub problem: Option<Problem>,
    /// `None` if nothing has changed since it last ran, or if nobody has asked [`super::Records`].
    pub staleness: Option<Staleness>,
    /// As the `USE`, `SET` and temporary views above the task leave it.
    pub session: Session,
}

/// The same from one plan to the next: a dataset's or flow's name, or else the task's place.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct TaskId(pub(super) String);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum TaskKind {
    /// Only makes, alters or drops lakehouses, schemas and empty tables.
    Setup,
    /// Only runs OPTIMIZE or VACUUM.
    Maintenance,
    /// Writes rows or defines a view.
    Load,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DatasetRole {
    StreamingTable,
    MaterializedView,
    /// CREATE FLOW or APPLY CHANGES. The streaming table that it fills is among its `inputs`.
    Flow,
}

/// Digests that are the same in every build.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint {
    /// Of the task's text and its temporary views, as typed.
    pub typed: u64,
    /// Of the same, with the values of parameters in place.
    pub resolved: u64,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Problem {
    pub message: String,
    /// The bytes of the cell to point at.
    pub span: Option<Range<usize>>,
}

impl Task {
    /// Stands for the task's text and its parameters' values in the history of runs.
    pub fn fingerprint(&self) -> u64 {
        self.fingerprint.resolved
    }

    /// `loads.sql, cell 2`
    pub fn place(&self) -> String {
        let file = self.notebook.file_name().unwrap_or_default();
        format!("{}, cell {}", file.display(), self.cell + 1)
    }
}

impl DatasetRole {
    pub fn name(self) -> &'static str {
        match self {
            Self::StreamingTable => "streaming table",
            Self::MaterializedView => "materialized view",
            Self::Flow => "flow",
        }
    }
}

/// The same in every build.
pub fn digest(text: &str) -> u64 {
    Sha256::digest(text).first_chunk().map_or(0, |bytes| u64::from_be_bytes(*bytes))
}
