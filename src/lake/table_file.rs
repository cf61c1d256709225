//! A data file, as a snapshot lists it or as a commit names it.

use std::{collections::HashMap, fmt, sync::Arc};

use deltalake::kernel::{Action, Add, DeletionVectorDescriptor, LogicalFileView, Remove};
use serde::Deserialize;

#[derive(Clone)]
pub struct TableFile(Entry);

#[derive(Clone)]
enum Entry {
    Listed(LogicalFileView),
    Logged(Arc<Add>),
}

impl From<LogicalFileView> for TableFile {
    fn from(view: LogicalFileView) -> Self {
        Self(Entry::Listed(view))
    }
}

impl From<Add> for TableFile {
    fn from(add: Add) -> Self {
        Self(Entry::Logged(Arc::new(add)))
    }
}

impl TableFile {
    pub fn path(&self) -> String {
        match &self.0 {
            Entry::Listed(view) => view.path().into_owned(),
            Entry::Logged(add) => add.path.clone(),
        }
    }

    pub fn size(&self) -> u64 {
        match &self.0 {
            Entry::Listed(view) => view.size().unsigned_abs(),
            Entry::Logged(add) => add.size.unsigned_abs(),
        }
    }

    pub fn written_at_millis(&self) -> i64 {
        match &self.0 {
            Entry::Listed(view) => view.modification_time(),
            Entry::Logged(add) => add.modification_time,
        }
    }

    /// The rows that are still there, if the writer left statistics.
    pub fn rows(&self) -> Option<u64> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Statistics {
            num_records: u64,
        }
        let stored = match &self.0 {
            Entry::Listed(view) => view.num_records()? as u64,
            Entry::Logged(add) => {
                serde_json::from_str::<Statistics>(add.stats.as_ref()?).ok()?.num_records
            }
        };
        Some(stored.saturating_sub(self.deleted_rows()))
    }

    /// The rows that a deletion vector hides.
    pub fn deleted_rows(&self) -> u64 {
        self.vector().map_or(0, |vector| vector.cardinality.unsigned_abs())
    }

    /// Tells one file from another. With another deletion vector it is another.
    pub fn identity(&self) -> (String, Option<(String, Option<i32>)>) {
        (self.path(), self.vector().map(|it| (it.path_or_inline_dv, it.offset)))
    }

    /// By the columns' physical names.
    pub fn partition_values(&self) -> HashMap<String, Option<String>> {
        match &self.0 {
            Entry::Listed(view) => view.partition_values_map(),
            Entry::Logged(add) => add.partition_values.clone(),
        }
    }

    pub fn tag(&self, key: &str) -> Option<String> {
        self.to_add().tags?.remove(key)?
    }

    #[expect(deprecated, reason = "deltalake has no other way to a file's tags or whole action")]
    pub(crate) fn to_add(&self) -> Add {
        match &self.0 {
            Entry::Listed(view) => view.add_action(),
            Entry::Logged(add) => Add::clone(add),
        }
    }

    /// `changes_data` is false when the file's rows live on in other files.
    pub(crate) fn removal(&self, changes_data: bool) -> Action {
        Action::Remove(match &self.0 {
            Entry::Listed(view) => view.remove_action(changes_data),
            Entry::Logged(add) => Remove {
                path: add.path.clone(),
                data_change: changes_data,
                deletion_timestamp: Some(chrono::Utc::now().timestamp_millis()),
                deletion_vector: add.deletion_vector.clone(),
                ..Remove::default()
            },
        })
    }

    pub(super) fn vector(&self) -> Option<DeletionVectorDescriptor> {
        match &self.0 {
            Entry::Listed(view) => view.deletion_vector_descriptor(),
            Entry::Logged(add) => add.deletion_vector.clone(),
        }
    }
}

impl fmt::Debug for TableFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("TableFile").field(&self.path()).finish()
    }
}
