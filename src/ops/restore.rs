//! RESTORE: a new version with the files and the definition of an old one.

use std::collections::HashSet;

use deltalake::kernel::Action;

use super::{Result, scan::open_files, write::count_rows};
use crate::lake::{Change, LakeError, Metrics, Operation, Reads, Snapshot, TableFile};

pub async fn restore(current: &Snapshot, wanted: &Snapshot) -> Result<Change> {
    let (current_files, wanted_files) = (current.files()?, wanted.files()?);
    let removed = missing_from(&wanted_files, &current_files);
    let restored = missing_from(&current_files, &wanted_files);
    // Opening a file also reads its deletion vector, so both are known to be there.
    if let Err(error) = open_files(wanted.table(), wanted.definition(), restored.clone()).await {
        let message = format!(
            "Version {} can't be restored, perhaps after a VACUUM. {error}",
            wanted.version()
        );
        return Err(LakeError::NotFound(message).into());
    }
    let bytes = |files: &[TableFile]| files.iter().map(TableFile::size).sum();
    let operation = Operation {
        parameters: vec![("version", wanted.version().to_string())],
        metrics: vec![
            ("numRestoredFiles", restored.len() as u64),
            ("restoredFilesSize", bytes(&restored)),
            ("numRemovedFiles", removed.len() as u64),
            ("removedFilesSize", bytes(&removed)),
            ("numOfFilesAfterRestore", wanted_files.len() as u64),
            ("tableSizeAfterRestore", bytes(&wanted_files)),
        ],
        ..Operation::named("RESTORE")
    };
    let (gained, lost) =
        (count_rows(wanted, &restored).await?, count_rows(current, &removed).await?);
    let definition = wanted.definition().restored_after(current.definition())?;
    let mut actions = definition.actions_from(Some(current.definition()));
    actions.extend(removed.iter().map(|file| file.removal(true)));
    actions.extend(restored.iter().map(|file| Action::Add(file.to_add())));
    let mut change = Change::new(operation, Reads::WholeTable, actions, Metrics::default());
    let rows = count_rows(wanted, &wanted_files).await?;
    let rows_before = (rows + lost).saturating_sub(gained);
    change.notices.push(format!(
        "The table is as it was at v{}, with {rows} rows. It had {rows_before}.",
        wanted.version()
    ));
    Ok(change)
}

fn missing_from(known: &[TableFile], files: &[TableFile]) -> Vec<TableFile> {
    let known: HashSet<_> = known.iter().map(TableFile::identity).collect();
    files.iter().filter(|file| !known.contains(&file.identity())).cloned().collect()
}
