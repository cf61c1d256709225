//! `input_file_name()` and its kin, which are fields of the files' `_metadata`.

use sqlparser::ast::{FunctionArg, Ident};

use super::scope::Scope;
use super::{PlanError, Result};
use crate::engine::files::FileTable;
use crate::engine::spark::Typed;

pub(super) fn file_function(
    (name, field): (&str, &str),
    args: &[FunctionArg],
    scope: Scope,
) -> Result<Typed> {
    if !args.is_empty() {
        return Err(PlanError::new(format!("{name} takes no arguments.")));
    }
    let sources: Vec<_> = scope.columns.iter().filter(|column| column.is_metadata).collect();
    match sources.as_slice() {
        // Spark's answers where no file is read.
        [] if scope.columns.is_empty() && field == "file_path" => Ok(Typed::literal("")),
        [] if scope.columns.is_empty() => Ok(Typed::literal(-1_i64)),
        [metadata] => Scope { columns: std::slice::from_ref(*metadata), aliases: &[], ..scope }
            .resolve(&[FileTable::METADATA_COLUMN, field].map(Ident::new)),
        _ => Err(PlanError::new(format!(
            "{name} is supported only in a SELECT whose own FROM has one read_files or file path."
        ))),
    }
}
