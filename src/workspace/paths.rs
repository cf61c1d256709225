//! What a path in SQL means on this machine.

use std::path::{Path, PathBuf};

use super::{Workspace, WorkspaceError};
use crate::sql::same_name;

/// The folder of every lakehouse but the default one.
pub const LAKEHOUSES: &str = "lakehouses";

impl Workspace {
    /// For a name in its stored spelling. The lakehouse need not exist.
    pub fn lakehouse_folder(&self, name: &str) -> PathBuf {
        match same_name(name, self.default_lakehouse()) {
            true => self.root.clone(),
            false => self.root.join(LAKEHOUSES).join(name),
        }
    }

    /// The longest mount that the path starts with decides. Otherwise a relative path starts at the
    /// current lakehouse, as does Fabric's `/lakehouse/default/`.
    pub fn locate(&self, typed: &str, lakehouse: &str) -> Result<PathBuf, WorkspaceError> {
        let mounted = self.settings.mounts.iter().filter_map(|(prefix, folder)| {
            Some((below(without_dbfs(typed), without_dbfs(prefix))?, folder))
        });
        if let Some((rest, folder)) = mounted.min_by_key(|(rest, _)| rest.len()) {
            return Ok(joined(&self.root.join(folder), rest));
        }
        let path = typed.strip_prefix("file://").or(typed.strip_prefix("file:")).unwrap_or(typed);
        // Only the scheme is repeated, since the rest of a URL may hold a secret.
        let scheme = path.split_once("://").map(|(scheme, _)| scheme);
        if let Some(scheme) = scheme.or(path.starts_with("dbfs:/").then_some("dbfs")) {
            return Err(WorkspaceError::NotMounted(scheme.to_owned()));
        }
        let rest = below(path, "/lakehouse/default").unwrap_or(path);
        Ok(joined(&self.lakehouse_folder(lakehouse), rest))
    }
}

/// The rest of a path that starts with all the names of `prefix`.
fn below<'a>(path: &'a str, prefix: &str) -> Option<&'a str> {
    let rest = path.strip_prefix(prefix.trim_end_matches('/'))?;
    (rest.is_empty() || rest.starts_with('/')).then(|| rest.trim_start_matches('/'))
}

/// Databricks takes `dbfs:/mnt/raw` and `/mnt/raw` for the same.
fn without_dbfs(path: &str) -> &str {
    path.strip_prefix("dbfs:").unwrap_or(path)
}

/// Joining nothing would add a slash, which a mount of one file can't take.
fn joined(start: &Path, rest: &str) -> PathBuf {
    if rest.is_empty() { start.to_owned() } else { start.join(rest) }
}
