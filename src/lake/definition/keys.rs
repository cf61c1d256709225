//! Primary and foreign keys, which Delta has no place for. Each is a property of our own.

use super::{Definition, Draft, properties::KEY_PREFIX};
use crate::{
    lake::{LakeError, Result},
    sql::Key,
};

impl Definition {
    pub fn keys(&self) -> Vec<Key> {
        keys_in(&self.properties())
    }
}

impl Draft {
    /// As in Databricks, a new table's primary key makes its columns NOT NULL.
    pub(super) fn add_key(&mut self, key: Key, is_new_table: bool) -> Result<()> {
        let refuse = |message| Err(LakeError::Refused(message));
        let key = Key { columns: self.spellings(&key.columns)?, ..key };
        let is_primary = key.references.is_none();
        let clashes = |it: &Key| it.name == key.name || (is_primary && it.references.is_none());
        if let Some(old) = keys_in(&self.properties).into_iter().find(clashes) {
            return refuse(format!("The table already has the key {}", old.name));
        }
        for field in
            self.fields.iter_mut().filter(|it| is_primary && key.columns.contains(&it.name))
        {
            if field.nullable && !is_new_table {
                return refuse(format!(
                    "\"{0}\" may be NULL, so it can't be in a primary key. First ALTER COLUMN {0} SET NOT NULL.",
                    field.name
                ));
            }
            field.nullable = false;
        }
        self.properties.insert(format!("{KEY_PREFIX}{}", key.name), serde_json::to_string(&key)?);
        Ok(())
    }
}

fn keys_in(properties: &std::collections::BTreeMap<String, String>) -> Vec<Key> {
    let stored = properties.iter().filter(|(name, _)| name.starts_with(KEY_PREFIX));
    stored.filter_map(|(_, json)| serde_json::from_str(json).ok()).collect()
}
