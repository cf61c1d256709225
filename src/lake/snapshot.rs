//! One version of a table, which never changes once it is read.

use std::{collections::HashMap, fmt, sync::Arc};

use datafusion::{
    catalog::TableProvider,
    common::pruning::PruningStatistics,
    object_store::{self, ObjectStoreExt},
};
use deltalake::{
    DeltaTable,
    delta_datafusion::{DeltaScanConfig, DeltaScanNext},
    kernel::{
        Action, Add, EagerSnapshot, LogicalFileView, Snapshot as LazySnapshot,
        transaction::PROTOCOL,
    },
    logstore::commit_uri_from_version,
    table::state::DeltaTableState,
};

use super::{Definition, LakeError, Result, Table};

#[derive(Debug, Clone)]
pub struct Snapshot {
    table: Table,
    definition: Arc<Definition>,
    version: u64,
    /// `None` for a table with no columns yet, whose files the kernel refuses to list.
    state: Option<EagerSnapshot>,
    /// Tells this version from the same version of a table that was dropped and made again.
    pub(super) commit_tag: Option<String>,
}

/// A data file, as the log lists it.
#[derive(Clone)]
pub struct TableFile(LogicalFileView);

impl Table {
    pub async fn snapshot(&self) -> Result<Snapshot> {
        self.load(None).await
    }

    pub(super) async fn load(&self, version: Option<u64>) -> Result<Snapshot> {
        if !self.exists() {
            return Err(LakeError::NotFound(format!("No Delta table at {self}")));
        }
        let (state, metadata, protocol, version) =
            match EagerSnapshot::try_new(self.log.as_ref(), version).await {
                Ok(it) => {
                    (Some(it.clone()), it.metadata().clone(), it.protocol().clone(), it.version())
                }
                Err(error) => match LazySnapshot::try_new(self.log.as_ref(), version).await {
                    Ok(it) if it.schema().num_fields() == 0 => {
                        (None, it.metadata().clone(), it.protocol().clone(), it.version())
                    }
                    _ => return Err(self.damaged(error)),
                },
            };
        let definition = Arc::new(Definition::read(metadata, protocol)?);
        let commit_tag = self.commit_tag(version).await?;
        Ok(Snapshot { table: self.clone(), definition, version, state, commit_tag })
    }

    pub(super) async fn commit_tag(&self, version: u64) -> Result<Option<String>> {
        match self.store().head(&commit_uri_from_version(Some(version))).await {
            Ok(file) => Ok(file.e_tag),
            Err(object_store::Error::NotFound { .. }) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }
}

impl Snapshot {
    pub fn table(&self) -> &Table {
        &self.table
    }

    pub fn version(&self) -> u64 {
        self.version
    }

    pub fn committed_at_millis(&self) -> Option<i64> {
        self.state.as_ref()?.version_timestamp(self.version())
    }

    pub fn definition(&self) -> &Arc<Definition> {
        &self.definition
    }

    pub fn files(&self) -> Result<Vec<TableFile>> {
        let Some(state) = &self.state else { return Ok(Vec::new()) };
        Ok(state.try_log_data()?.iter().map(TableFile).collect())
    }

    pub(super) fn count_files(&self) -> Result<usize> {
        Ok(self
            .state
            .as_ref()
            .map(EagerSnapshot::try_log_data)
            .transpose()?
            .map_or(0, |it| it.num_files()))
    }

    /// The table at this version, for what deltalake does itself.
    pub(crate) fn to_delta(&self) -> Result<DeltaTable> {
        let mut table = DeltaTable::new(self.table.log.clone());
        table.state = Some(DeltaTableState::new(self.state()?.clone()));
        Ok(table)
    }

    fn state(&self) -> Result<&EagerSnapshot> {
        self.state
            .as_ref()
            .ok_or_else(|| LakeError::Refused(format!("{} has no columns yet", self.table)))
    }

    /// The log's statistics and partition values, in the order of [`Self::files`].
    pub fn file_statistics(&self) -> Result<impl PruningStatistics> {
        Ok(self.state()?.try_log_data()?)
    }

    /// deltalake's scan, or `None` for a table that only our own reader takes.
    pub(crate) fn provider(&self) -> Result<Option<Arc<dyn TableProvider>>> {
        if PROTOCOL.can_read_from(self.state()?).is_err() {
            return Ok(None);
        }
        let config = DeltaScanConfig::new().with_wrap_partition_values(false);
        Ok(Some(Arc::new(DeltaScanNext::new(self.state()?.clone(), config)?)))
    }

    pub fn check_readable(&self) -> Result<()> {
        self.definition.unreadable_features().map_or(Ok(()), |features| {
            let table = &self.table;
            Err(LakeError::Refused(format!("{table} uses {features}, which Lakebook can't read")))
        })
    }

    pub fn check_writable(&self) -> Result<()> {
        self.definition.unwritable_features().map_or(Ok(()), |feature| {
            Err(LakeError::ReadOnly { table: self.table.to_string(), feature })
        })
    }
}

impl TableFile {
    pub fn path(&self) -> String {
        self.0.path().into_owned()
    }

    pub fn size(&self) -> u64 {
        self.0.size().unsigned_abs()
    }

    pub fn written_at_millis(&self) -> i64 {
        self.0.modification_time()
    }

    /// The rows that are still there, if the writer left statistics.
    pub fn rows(&self) -> Option<u64> {
        Some((self.0.num_records()? as u64).saturating_sub(self.deleted_rows()))
    }

    /// The rows that a deletion vector hides.
    pub fn deleted_rows(&self) -> u64 {
        self.0.deletion_vector_descriptor().map_or(0, |vector| vector.cardinality.unsigned_abs())
    }

    /// By the columns' physical names.
    pub fn partition_values(&self) -> HashMap<String, Option<String>> {
        self.0.partition_values_map()
    }

    pub fn tag(&self, key: &str) -> Option<String> {
        self.to_add().tags?.remove(key)?
    }

    #[expect(deprecated, reason = "deltalake has no other way to a file's tags or whole action")]
    pub(crate) fn to_add(&self) -> Add {
        self.0.add_action()
    }

    /// `changes_data` is false when the file's rows live on in other files.
    pub(crate) fn removal(&self, changes_data: bool) -> Action {
        Action::Remove(self.0.remove_action(changes_data))
    }

    pub(super) fn view(&self) -> &LogicalFileView {
        &self.0
    }
}

impl fmt::Debug for TableFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("TableFile").field(&self.0.path()).finish()
    }
}
