//! The raw data of the wwi template: a wholesaler's sales, with the columns of Wide World Importers.

mod columns;
mod dimensions;
mod sales;

use std::fs;
use std::path::{Path, PathBuf};

use datafusion::catalog::TableProvider;

use super::{TemplateError, copy_file, create_folder};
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
    land(root, |stage| {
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
    let missing = TABLES.iter().filter(|table| !from.join(table).is_dir());
    let names: Vec<_> = missing.map(|table| format!("{table}/")).collect();
    if !names.is_empty() {
        return Err(TemplateError::MissingData { folder: from, names });
    }
    let mut sources = Vec::new();
    for table in TABLES {
        // Opened only so that files which can't be read are refused before any is copied.
        has_photo(&from.join(table))?;
        let files = files::list(&from.join(table), &[])?.files().to_vec();
        sources
            .extend(files.into_iter().map(|file| (file.path, Path::new(table).join(file.below))));
    }
    land(root, |stage| {
        Ok(sources.iter().try_for_each(|(file, to)| copy_file(file, &stage.join(to)))?)
    })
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

/// Fills a hidden folder first, so that an interruption leaves no table with half its rows.
fn land(
    root: &Path,
    fill: impl FnOnce(&Path) -> Result<(), TemplateError>,
) -> Result<(), TemplateError> {
    let folder = root.join(FOLDER);
    create_folder(&folder)?;
    let failed = || WorkspaceError::io("write to", &folder);
    let stage = tempfile::tempdir_in(&folder).map_err(failed())?;
    fill(stage.path())?;
    for table in TABLES {
        fs::rename(stage.path().join(table), folder.join(table)).map_err(failed())?;
    }
    Ok(())
}
