//! The files that a table has loaded, so that none is loaded twice.

use std::{collections::HashMap, sync::Arc};

use serde::{Deserialize, Serialize};

use super::{Definition, Result, Staging, Table};

/// Kept in a few parts of falling size, so that a small load writes little however many came before.
pub struct Ledger {
    key: String,
    parts: Vec<(String, HashMap<String, LoadedFile, foldhash::fast::RandomState>)>,
}

/// What a file was like when it was loaded: its size, and its time of writing in milliseconds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct LoadedFile(pub u64, pub i64);

impl Ledger {
    /// With no definition, it is empty.
    pub async fn read(table: &Table, definition: Option<&Definition>, key: &str) -> Result<Self> {
        let mut parts = Vec::new();
        for name in definition.into_iter().flat_map(|it| it.state_files(key)) {
            let files = table.read_state(&name).await?;
            parts.push((name, files));
        }
        Ok(Self { key: key.to_owned(), parts })
    }

    pub fn get(&self, path: &str) -> Option<LoadedFile> {
        self.parts.iter().rev().find_map(|(_, files)| files.get(path).copied())
    }

    /// Gives the definition to commit together with the rows of the `loaded` files.
    pub async fn record(
        mut self,
        staging: &Staging,
        table: &Table,
        definition: &Arc<Definition>,
        loaded: impl IntoIterator<Item = (String, LoadedFile)>,
    ) -> Result<Arc<Definition>> {
        let mut newest: HashMap<_, _, _> = loaded.into_iter().collect();
        if newest.is_empty() {
            return Ok(definition.clone());
        }
        while let Some((_, mut older)) = self.parts.pop_if(|(_, it)| it.len() <= 2 * newest.len()) {
            older.extend(newest);
            newest = older;
        }
        let mut names: Vec<_> = self.parts.into_iter().map(|(name, _)| name).collect();
        names.push(staging.write_state(table, &newest).await?);
        definition.remembering(&self.key, &names)
    }
}
