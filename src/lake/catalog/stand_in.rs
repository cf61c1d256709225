//! Empty stand-ins for the tables, on which a dry run of the flow can write freely.

use std::{fs, path::Path};

use super::Catalog;
use crate::{
    lake::{Result, SchemaName, Table, definition::STATE_PREFIX, table},
    sql::same_name,
    workspace::WorkspaceError,
};

impl Catalog {
    /// Gives `scratch`, the catalog of a stand-in workspace, all that this one has but the rows.
    /// `paths` are those of further tables, each with the lakehouse at which it starts.
    pub async fn fill_stand_in(&self, scratch: &Self, paths: &[(String, String)]) -> Result<()> {
        for lakehouse in self.lakehouses()? {
            if !same_name(&lakehouse, self.workspace.default_lakehouse()) {
                scratch.create_lakehouse(&lakehouse)?;
            }
            for schema in self.schemas(&lakehouse)? {
                let schema = SchemaName { lakehouse: lakehouse.clone(), schema };
                for entry in self.entries_named(&schema, |_| true)? {
                    let place = scratch.workspace.stand_in_for(&entry.path);
                    if entry.is_view || entry.is_external {
                        let text = fs::read(&entry.path)
                            .map_err(WorkspaceError::io("read", &entry.path))?;
                        write(&place, &text)?;
                    }
                    if entry.is_external
                        && let Ok(folder) = self.external_folder(&entry)
                    {
                        stand_in(&self.table(&entry)?, &scratch.workspace.stand_in_for(&folder))
                            .await?;
                    } else if !entry.is_view && !entry.is_external {
                        stand_in(&self.table(&entry)?, &place).await?;
                    }
                }
                let folder = scratch.schema_folder(&schema)?;
                fs::create_dir_all(&folder).map_err(WorkspaceError::io("create", &folder))?;
            }
        }
        // The task that uses a bad path reports it.
        for (path, lakehouse) in paths {
            if let (Ok(table), Ok(place)) =
                (self.table_at(path, lakehouse), scratch.local_path(path, lakehouse))
            {
                stand_in(&table, &place).await?;
            }
        }
        Ok(())
    }
}

/// A first commit with the table's definition, and without what the table remembers. The stand-in
/// of a damaged table is damaged too, so that only the tasks that use it fail.
async fn stand_in(table: &Table, place: &Path) -> Result<()> {
    if !table.exists() || table::has_commits(place) {
        return Ok(());
    }
    let mut commit = String::new();
    let snapshot = table.snapshot().await;
    for action in snapshot.iter().flat_map(|it| it.definition().actions_from(None)) {
        let mut action = serde_json::to_value(action)?;
        if let Some(properties) =
            action.pointer_mut("/metaData/configuration").and_then(|it| it.as_object_mut())
        {
            properties.retain(|key, _| !key.starts_with(STATE_PREFIX));
        }
        commit += &format!("{action}\n");
    }
    write(&table::commit_file(place, 0), commit.as_bytes())
}

fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    let written =
        fs::create_dir_all(path.parent().unwrap_or(path)).and_then(|()| fs::write(path, bytes));
    Ok(written.map_err(WorkspaceError::io("write", path))?)
}
