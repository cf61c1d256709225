//! Everything that a query's rows depend on, so that a view can tell when it is still right.

use std::sync::Arc;

use datafusion::{
    arrow::datatypes::{Field, Schema},
    catalog::{TableProvider, empty::EmptyTable},
    common::tree_node::{TreeNode, TreeNodeRecursion},
    logical_expr::LogicalPlan,
};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{
    engine::{
        EngineError, Result,
        attempt::{Attempt, Scope, scan},
        files::Listing,
        statements::identity,
    },
    lake::Snapshot,
};

#[derive(Debug, Clone)]
pub(in crate::engine) enum Input {
    /// A table at its newest version.
    Table(Snapshot),
    Files(ReadFiles),
    /// What else shapes the query: a view's text, or the old version of a table that it reads.
    Text(String),
    /// Something whose changes can't be seen, with its name.
    Unknowable(&'static str),
}

/// What one `read_files` found.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(in crate::engine) struct ReadFiles {
    /// The files' paths, sizes and times, as a digest.
    listing: String,
    /// Names and Arrow types.
    columns: Vec<(String, String)>,
}

impl Attempt<'_> {
    /// A scan of the files. While files are recalled it has their columns and no rows, and it is an
    /// error if they are not the same files.
    pub(in crate::engine) async fn read_files(
        &mut self,
        listing: Listing,
        scope: Scope<'_>,
    ) -> Result<LogicalPlan> {
        let workspace = self.catalog.workspace();
        let found =
            digest(listing.files().iter().map(|it| format!("{:?}", identity(workspace, it))));
        let Some(recalled) = &self.recalled_files else {
            let table = self.open_files(listing, scope).await?;
            let schema = table.schema();
            let columns =
                schema.fields().iter().map(|it| (it.name().clone(), it.data_type().to_string()));
            self.inputs
                .push(Input::Files(ReadFiles { listing: found, columns: columns.collect() }));
            return scan("files", Arc::new(table));
        };
        let earlier = self.inputs.iter().filter_map(Input::as_files).count();
        let files = recalled.get(earlier).filter(|it| it.listing == found).cloned();
        let files = files.ok_or_else(|| EngineError::sql("The files have changed"))?;
        let fields =
            files.columns.iter().map(|(name, kind)| Ok(Field::new(name, kind.parse()?, true)));
        let schema = Schema::new(fields.collect::<Result<Vec<_>>>()?);
        self.inputs.push(Input::Files(files));
        scan("files", Arc::new(EmptyTable::new(schema.into())))
    }
}

impl Input {
    pub(super) fn as_files(&self) -> Option<&ReadFiles> {
        if let Self::Files(files) = self { Some(files) } else { None }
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
