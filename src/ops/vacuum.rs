//! VACUUM: deleting the files that no version within the retention period needs.

use std::{
    collections::HashSet,
    fs,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use chrono::{DateTime, Utc};
use deltalake::kernel::{Action, DeletionVectorDescriptor};
use futures::TryStreamExt;
use walkdir::{DirEntry, WalkDir};

use super::Result;
use crate::{
    lake::{Commit, LakeError, Moment, STATE_FOLDER, Snapshot, Table, named_state_files},
    workspace::WorkspaceError,
};

/// Files that can go, with their sizes, in order of path.
pub struct Garbage(pub Vec<(PathBuf, u64)>);

pub async fn find_garbage(snapshot: &Snapshot, retention: Duration) -> Result<Garbage> {
    snapshot.check_writable()?;
    let cutoff = SystemTime::now().checked_sub(retention).unwrap_or(SystemTime::UNIX_EPOCH);
    let needed = needed_files(snapshot, cutoff.into()).await?;
    let folder = snapshot.table().folder();
    let mut garbage = Vec::new();
    for entry in WalkDir::new(folder)
        .min_depth(1)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(is_the_tables_own)
    {
        let unreadable = |error: walkdir::Error| WorkspaceError::io("list", folder)(error.into());
        let entry = entry.map_err(unreadable)?;
        let metadata = entry.metadata().map_err(unreadable)?;
        // A young file may belong to a statement that is about to commit.
        let is_old = metadata.modified().is_ok_and(|modified| modified < cutoff);
        if metadata.is_file() && is_old && !needed.contains(entry.path()) {
            garbage.push((entry.into_path(), metadata.len()));
        }
    }
    Ok(Garbage(garbage))
}

impl Garbage {
    pub fn delete(&self, table: &Table) -> Result<()> {
        for (path, _) in &self.0 {
            fs::remove_file(path).map_err(WorkspaceError::io("delete", path))?;
            // This stops at the first folder that still holds something.
            let mut folders = path.ancestors().skip(1).take_while(|it| *it != table.folder());
            let _ = folders.try_for_each(fs::remove_dir);
        }
        Ok(())
    }
}

/// Leaves out links, nested tables, hidden folders, and files that no Delta writer makes.
fn is_the_tables_own(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    if entry.file_type().is_dir() {
        let is_hidden = name.starts_with(['_', '.'])
            && !["_change_data", STATE_FOLDER].contains(&&*name)
            && !name.contains('=');
        return !is_hidden && !entry.path().join("_delta_log").exists();
    }
    let is_vector = name.starts_with("deletion_vector_") && name.ends_with(".bin");
    let is_state = entry.path().parent().is_some_and(|folder| folder.ends_with(STATE_FOLDER));
    name.ends_with(".parquet") || is_state || is_vector || name.starts_with(".tmp")
}

/// The current files, and those that any commit since `cutoff` names.
async fn needed_files(snapshot: &Snapshot, cutoff: DateTime<Utc>) -> Result<HashSet<PathBuf>> {
    let table = snapshot.table();
    let mut actions: Vec<_> =
        snapshot.files()?.iter().map(|file| Action::Add(file.to_add())).collect();
    actions.extend(snapshot.definition().actions_from(None));
    let history = table.history(None).await?;
    let is_recent = |it: &&Commit| it.timestamp >= cutoff || it.version > snapshot.version();
    for commit in history.iter().filter(is_recent) {
        actions.extend(table.actions(commit.version).await?);
    }
    // The version that was current at the cutoff names state that no later commit repeats.
    if table.folder().join(STATE_FOLDER).exists()
        && let Some(oldest) = history.iter().find(|it| !is_recent(it)).or(history.last())
    {
        match table.snapshot_at(Moment::Version(oldest.version)).await {
            Ok(oldest) => actions.extend(oldest.definition().actions_from(None)),
            Err(LakeError::NotFound(_)) => {}
            Err(error) => return Err(error.into()),
        }
    }
    let mut needed = HashSet::new();
    let mut keep = |path: &str, vector: Option<DeletionVectorDescriptor>| -> Result<()> {
        needed.insert(local_path(table, path));
        needed.extend(vector.map(|it| table.vector_path(it)).transpose()?.flatten());
        Ok(())
    };
    // A checkpoint remembers removals whose commits have been cleaned up.
    let delta = snapshot.to_delta()?;
    let (state, log) = (delta.snapshot().map_err(LakeError::from)?, delta.log_store());
    let tombstones: Vec<_> = state.all_tombstones(log.as_ref()).try_collect().await?;
    for tombstone in tombstones {
        if tombstone.deletion_timestamp().is_none_or(|at| at >= cutoff.timestamp_millis()) {
            keep(&tombstone.path(), None)?;
        }
    }
    for action in actions {
        match action {
            Action::Add(file) => keep(&file.path, file.deletion_vector)?,
            Action::Remove(file) => keep(&file.path, file.deletion_vector)?,
            Action::Cdc(file) => keep(&file.path, None)?,
            Action::Metadata(metadata) => {
                named_state_files(metadata.configuration()).try_for_each(|it| keep(&it, None))?
            }
            _ => {}
        }
    }
    Ok(needed)
}

/// A log may give a file's whole URL, and reach the table's folder by another way.
fn local_path(table: &Table, path: &str) -> PathBuf {
    let path = match path.strip_prefix("file:") {
        Some(absolute) => Path::new("/").join(absolute.trim_start_matches('/')),
        None => table.folder().join(path),
    };
    path.canonicalize().unwrap_or(path)
}
