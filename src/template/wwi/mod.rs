//! The raw data of the wwi template: a wholesaler's sales, with the columns of Wide World Importers.

mod columns;
mod dimensions;
mod sales;

use std::path::{Path, PathBuf};

use datafusion::catalog::TableProvider;

use super::{TemplateError, landing};
use crate::engine::files::{self, FileError};
use crate::lake::Monitor;
use crate::sql::same_name;
use crate::workspace::{WorkspaceError, read_text, save};

const FOLDER: &str = "Files/wwi-raw-data/WideWorldImportersDW/parquet/full";
const FACTS: &str = "fact_sale_1y_full";
const TABLES: [&str; 6] = [
    FACTS,
    "dimension_city",
    "dimension_customer",
    "dimension_date",
    "dimension_employee",
    "dimension_stock_item",
];

pub(super) fn paths(root: &Path) -> Vec<PathBuf> {
    TABLES.iter().map(|table| root.join(FOLDER).join(table)).collect()
}

pub(super) fn generate(root: &Path, scale: u32) -> Result<(), TemplateError> {
    landing::land_folders(&root.join(FOLDER), &TABLES, |stage| {
        let written = dimensions::write(stage)
            .and_then(|business| sales::write(&business, scale, &stage.join(FACTS)));
        Ok(written.map_err(WorkspaceError::io("write to", &root.join(FOLDER)))?)
    })
}

/// Lands the user's own folders, which are in `from` or at the end of the usual path below it.
pub(super) fn copy(from: &Path, root: &Path) -> Result<(), TemplateError> {
    let endings = FOLDER.match_indices('/').filter_map(|(at, _)| FOLDER.get(at + 1..));
    let nested = [FOLDER].into_iter().chain(endings).map(|ending| from.join(ending));
    let from = nested.into_iter().find(|it| it.join(FACTS).is_dir()).unwrap_or(from.to_owned());
    landing::require_folders(&from, &TABLES)?;
    // Opened only so that files which can't be read are refused before any is copied.
    TABLES.iter().try_for_each(|table| has_photo(&from.join(table)).map(drop))?;
    landing::copy_folders(&from, &root.join(FOLDER), &TABLES)
}

/// `EXCEPT` must name a column that exists, so the notebook is made to match the user's files.
pub(super) fn fit_notebook(root: &Path) -> Result<(), TemplateError> {
    let path = root.join("notebooks/1_tables.sql");
    let mut text = read_text(&path)?;
    for (table, folder) in TABLES.iter().zip(paths(root)) {
        let [whole, without] = ["*", "* EXCEPT (Photo)"]
            .map(|columns| format!("SELECT {columns}\nFROM parquet.`{FOLDER}/{table}`"));
        text = match has_photo(&folder)? {
            true => text.replace(&whole, &without),
            false => text.replace(&without, &whole),
        };
    }
    Ok(save(&path, text.as_bytes())?)
}

fn has_photo(folder: &Path) -> Result<bool, FileError> {
    let options = [("format".to_owned(), "parquet".to_owned())];
    let schema = files::open(folder, &options, &Monitor::default())?.schema();
    Ok(schema.fields().iter().any(|field| same_name(field.name(), "Photo")))
}
