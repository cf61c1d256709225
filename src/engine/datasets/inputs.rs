//! Everything that a query's rows depend on, so that a view can tell when it is still right.

use datafusion::{
    common::tree_node::{TreeNode, TreeNodeRecursion},
    logical_expr::LogicalPlan,
};
use sha2::{Digest, Sha256};

use crate::{
    engine::{Result, files::Listing, statements::identity},
    lake::Snapshot,
    workspace::Workspace,
};

#[derive(Debug, Clone)]
pub(in crate::engine) enum Input {
    /// A table at its newest version.
    Table(Snapshot),
    /// The paths, sizes and times of the files that are read, as a digest.
    Files(String),
    /// What else shapes the query: a view's text, or the old version of a table that it reads.
    Text(String),
    /// Something whose changes can't be seen, with its name.
    Unknowable(&'static str),
}

impl Input {
    pub(in crate::engine) fn of_files(workspace: &Workspace, listing: &Listing) -> Self {
        Self::Files(digest(
            listing.files().iter().map(|file| format!("{:?}", identity(workspace, file))),
        ))
    }

    pub(super) fn as_text(&self) -> Option<&String> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// What a plan holds beside its tables. `current_date()` is a literal by now, and so is in it.
    pub(in crate::engine) fn of_plan(plan: &LogicalPlan) -> Result<Self> {
        let mut is_volatile = false;
        plan.apply_with_subqueries(|node| {
            node.apply_expressions(|expr| {
                is_volatile |= expr.exists(|it| Ok(it.is_volatile_node()))?;
                Ok(TreeNodeRecursion::Continue)
            })
        })?;
        Ok(if is_volatile {
            Self::Unknowable("a random function")
        } else {
            Self::Text(plan.display_indent().to_string())
        })
    }
}

pub(in crate::engine) fn digest(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> String {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update(part.as_ref().len().to_le_bytes());
        hasher.update(part);
    }
    hasher.finalize().iter().take(16).map(|byte| format!("{byte:02x}")).collect()
}
