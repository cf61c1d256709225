//! The flow's data: tasks, and the order between them.

use std::{ops::Range, path::PathBuf};

use sha2::{Digest, Sha256};

use crate::{engine::Session, lake::Layer};

/// The tasks of a workspace, in order of notebook and cell. Indexes refer to `tasks`.
#[derive(Debug, Clone, Default)]
pub struct Flow {
    pub tasks: Vec<Task>,
}

/// A cell that writes.
#[derive(Debug, Clone)]
pub struct Task {
    /// The table it writes if there is just one, else the cell's title or place.
    pub label: String,
    pub kind: TaskKind,
    pub layer: Option<Layer>,
    pub notebook: PathBuf,
    /// Counted from 0 over all the notebook's cells.
    pub cell: usize,
    pub title: String,
    pub source: String,
    /// Tables and files, as the user would name them.
    pub reads: Vec<String>,
    pub writes: Vec<String>,
    /// Every task that must succeed first. There is no cycle here.
    pub after: Vec<usize>,
    /// Those of `after` whose rows this one reads: the edges of the diagram.
    pub inputs: Vec<usize>,
    /// Why the task can't run: bad SQL, an unreadable notebook, or a cycle.
    pub problem: Option<Problem>,
    /// As the `USE`, `SET` and temporary views above the cell leave it.
    pub session: Session,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum TaskKind {
    /// Only makes, alters or drops lakehouses, schemas and empty tables.
    Setup,
    /// Only runs OPTIMIZE or VACUUM.
    Maintenance,
    /// Writes rows or defines a view.
    Load,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Problem {
    pub message: String,
    /// The bytes of the cell to point at.
    pub span: Option<Range<usize>>,
}

impl Task {
    /// Stands for the cell's text in the history of runs, so it is the same in every build.
    pub fn fingerprint(&self) -> u64 {
        Sha256::digest(&self.source).first_chunk().map_or(0, |bytes| u64::from_be_bytes(*bytes))
    }
}
