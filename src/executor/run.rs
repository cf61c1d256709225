//! The record of one run of the flow, live or from history.

use std::{path::PathBuf, time::Duration};

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::Failure;
use crate::lake::{Layer, Progress, Receipt};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Run {
    /// Counts up from 1 in each workspace.
    pub number: u64,
    pub started_at: DateTime<Utc>,
    /// `None` while it runs.
    pub elapsed: Option<Duration>,
    pub tasks: Vec<TaskRun>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TaskRun {
    pub label: String,
    pub layer: Option<Layer>,
    pub notebook: PathBuf,
    /// Counted from 0 over all the notebook's cells.
    pub cell: usize,
    /// Tells whether the cell has been edited since.
    #[serde(default)]
    pub fingerprint: u64,
    pub state: TaskState,
    /// How long after the run's start the task started.
    pub started_after: Option<Duration>,
    pub elapsed: Option<Duration>,
    /// One for each statement that wrote to a table, also those before a failure.
    pub receipts: Vec<Receipt>,
    /// What its other statements said.
    pub notices: Vec<String>,
    #[serde(skip)]
    pub progress: Option<Progress>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TaskState {
    Waiting,
    Running,
    Done,
    Failed(Failure),
    /// `failed` is the index of the task that stopped this one.
    Skipped {
        failed: usize,
    },
    Cancelled,
}

impl Run {
    pub fn count(&self, is_wanted: impl Fn(&TaskState) -> bool) -> usize {
        self.tasks.iter().filter(|task| is_wanted(&task.state)).count()
    }
}
