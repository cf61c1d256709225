//! The statement that declares a streaming table or materialized view, kept as one of its properties.

use serde::{Deserialize, Serialize};

use super::Definition;
use crate::{lake::Result, sql::DatasetKind};

pub(super) const DECLARATION: &str = "lakebook.dataset";

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Declaration {
    pub kind: DatasetKind,
    /// With its parameters' values in place.
    pub sql: String,
    /// Where its short names start. Absent for the default lakehouse, whose name can change.
    pub lakehouse: Option<String>,
    pub schema: String,
}

impl Declaration {
    pub fn to_property(&self) -> Result<(String, String)> {
        Ok((DECLARATION.to_owned(), serde_json::to_string(self)?))
    }
}

impl Definition {
    /// `None` for an ordinary table.
    pub fn declaration(&self) -> Option<Declaration> {
        serde_json::from_str(self.property(DECLARATION)?).ok()
    }
}
