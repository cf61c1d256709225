//! What a write did, for the user to read.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Receipt {
    /// The table's name, or its path.
    pub table: String,
    /// As the table's history has it: `MERGE`, `WRITE`, `OPTIMIZE`, `CREATE TABLE`.
    pub operation: String,
    /// `None` when the statement made the table.
    pub version_before: Option<u64>,
    /// Equal to `version_before` when nothing changed, and so nothing was committed.
    pub version_after: u64,
    pub metrics: Metrics,
    /// Things the user should know, a sentence each.
    pub notices: Vec<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Metrics {
    pub rows_inserted: u64,
    /// Rows in which a value really changed.
    pub rows_updated: u64,
    pub rows_deleted: u64,
    pub files_before: u64,
    pub files_removed: u64,
    pub files_added: u64,
    pub bytes_added: u64,
}

impl Receipt {
    pub fn committed(&self) -> bool {
        self.version_before != Some(self.version_after)
    }
}
