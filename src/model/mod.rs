//! Semantic models: the tables, relationships and measures of a Power BI model, read from TMDL.

mod read;
mod tmdl;

use std::path::{Path, PathBuf};

use crate::workspace::WorkspaceError;

/// A `<Name>.SemanticModel` folder.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    pub name: String,
    /// In the order that `model.tmdl` lists them, then by file name.
    pub tables: Vec<Table>,
    pub relationships: Vec<Relationship>,
}

impl Model {
    /// Reads every `.tmdl` file under the folder's `definition/`.
    pub fn load(dir: &Path) -> Result<Model, ModelError> {
        read::model(dir)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Table {
    pub name: String,
    pub description: Option<String>,
    pub is_hidden: bool,
    /// `None` for a table that Power Query or DAX fills.
    pub source: Option<Source>,
    pub columns: Vec<Column>,
    pub measures: Vec<Measure>,
}

/// The stored table behind a table of the model.
#[derive(Clone, Debug, PartialEq)]
pub struct Source {
    pub schema: Option<String>,
    pub entity: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Column {
    pub name: String,
    /// As TMDL spells it: `int64`, `string`, `dateTime`. Empty when Power BI is left to infer it.
    pub data_type: String,
    pub is_hidden: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Measure {
    pub name: String,
    /// DAX, on one line or several.
    pub expression: String,
    pub format: Option<String>,
    pub description: Option<String>,
}

/// A link between two columns. Its names are spelled as the tables and columns declare them.
#[derive(Clone, Debug, PartialEq)]
pub struct Relationship {
    pub from_table: String,
    pub from_column: String,
    pub to_table: String,
    pub to_column: String,
    pub from_cardinality: Cardinality,
    pub to_cardinality: Cardinality,
    pub is_active: bool,
    pub filters_both_ways: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cardinality {
    One,
    Many,
}

#[derive(Debug, thiserror::Error)]
pub enum ModelError {
    #[error(transparent)]
    Workspace(#[from] WorkspaceError),
    #[error("{} has no .tmdl files in definition/. Save the model in TMDL format.", .0.display())]
    NotTmdl(PathBuf),
    #[error("{}, line {line}: {message}", path.display())]
    Invalid { path: PathBuf, line: usize, message: String },
}
