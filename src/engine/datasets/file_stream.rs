//! `STREAM read_files(..)`: the files that a flow hasn't taken, with the types that earlier ones had.

use datafusion::{
    arrow::datatypes::{DataType, Fields},
    catalog::TableProvider,
    logical_expr::LogicalPlan,
};
use serde::{Deserialize, Serialize};

use super::stream_rules::STREAM;
use crate::{
    engine::{
        EngineError, Result,
        attempt::{Attempt, Scope, scan},
        files::Listing,
        spark::sql_type,
        statements::identity,
    },
    sql::{fold, mentions_column, quote, same_name},
};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct FileProgress {
    format: String,
    columns: Vec<KnownColumn>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct KnownColumn {
    name: String,
    /// As in a `schema`.
    declared: String,
    /// As in `schemaHints`, one for each leaf, so that a struct can still gain fields.
    hints: Vec<String>,
}

/// The options of `read_files`, from which those of a stream are taken.
struct Options(Vec<(String, String)>);

impl Attempt<'_> {
    pub(super) async fn file_stream(
        &mut self,
        path: &str,
        options: &[(String, String)],
        scope: Scope<'_>,
    ) -> Result<LogicalPlan> {
        let mut options = Options(options.to_vec());
        let takes_existing = options.flag("includeExistingFiles")?.unwrap_or(true);
        let takes_overwrites = options.flag("allowOverwrites")?.unwrap_or(false);
        // These only pace a cluster. A run takes all that there is.
        ["maxFilesPerTrigger", "maxBytesPerTrigger"]
            .into_iter()
            .for_each(|name| drop(options.take(name)));
        let known = self.streams.as_ref().and_then(|it| it.progress.folders.get(path)).cloned();
        let refuses_new_columns = options.follow(known.as_ref());

        let mut listing = self.list_files(path, &options.0, scope).await?;
        let format = listing.format().ok();
        let takes_rows = takes_existing
            || known.is_some()
            || self.streams.as_ref().is_some_and(|it| it.has_run());
        self.keep_new(&mut listing, takes_rows, takes_overwrites);
        let has_columns =
            known.is_some() || options.get("schema").is_some() || !listing.files().is_empty();
        let Some(format) = format.filter(|_| has_columns) else {
            self.streams.iter_mut().for_each(|it| it.waits_for = Some(path.to_owned()));
            return Err(EngineError::sql(format!("There are no files in {path}")));
        };
        let mut table = self.open_files(listing, scope).await?;
        let added = ["_metadata", "_rescued_data", "_corrupt_record"].into_iter();
        let added: Vec<_> = added
            .chain(
                ["rescuedDataColumn", "columnNameOfCorruptRecord"]
                    .iter()
                    .filter_map(|it| options.get(it)),
            )
            .collect();
        let mut columns = known_columns(table.schema().fields(), &added);
        if let Some(known) = known {
            let place = |column: &KnownColumn| {
                known.columns.iter().position(|it| same_name(&it.name, &column.name))
            };
            if let Some(new) = columns.iter().find(|it| refuses_new_columns && place(it).is_none())
            {
                return Err(EngineError::sql(format!(
                    "A file has the new column \"{}\", and schemaEvolutionMode is failOnNewColumns",
                    new.name
                )));
            }
            columns.sort_by_key(|column| place(column).unwrap_or(usize::MAX));
        }
        let progress = FileProgress { format: format.to_owned(), columns };
        if !takes_rows {
            options.follow(Some(&progress));
            let mut nothing = self.list_files(path, &options.0, scope).await?;
            nothing.retain(|_| false);
            table = self.open_files(nothing, scope).await?;
        }
        if let Some(streams) = &mut self.streams {
            streams.progress.folders.insert(path.to_owned(), progress);
        }
        scan(STREAM, std::sync::Arc::new(table))
    }

    /// Without `takes_rows`, the files that are there are remembered and give only their columns.
    fn keep_new(&mut self, listing: &mut Listing, takes_rows: bool, takes_overwrites: bool) {
        let (workspace, Some(streams)) = (self.catalog.workspace(), &mut self.streams) else {
            return;
        };
        let mut resized = Vec::new();
        listing.retain(|file| {
            let (path, now) = identity(workspace, file);
            let loaded = streams.ledger.get(&path);
            let is_new = loaded.is_none_or(|loaded| takes_overwrites && loaded != now);
            match is_new {
                true => streams.files.push((path, now)),
                false => resized.extend(loaded.filter(|it| it.0 != now.0).map(|_| path)),
            }
            is_new
        });
        streams.new_files += if takes_rows { listing.files().len() } else { 0 };
        streams.notices.extend(resized.first().map(|path| {
            format!("Passed over {} of the files that changed after they were taken, such as {path}. allowOverwrites => true takes them again.", resized.len())
        }));
    }
}

impl Options {
    /// Holds new files to what is known of earlier ones, and says whether a new column is an error.
    fn follow(&mut self, known: Option<&FileProgress>) -> bool {
        const EVOLUTION: &str = "schemaEvolutionMode";
        let evolution = self.get(EVOLUTION).map(fold).unwrap_or_default();
        let refuses_new_columns = evolution == "failonnewcolumns" && self.take(EVOLUTION).is_some();
        let Some(known) = known else { return refuses_new_columns };
        if self.get("format").is_none() {
            self.0.push(("format".to_owned(), known.format.clone()));
        }
        if self.get("schema").is_some() {
            return refuses_new_columns;
        }
        let own = self.take("schemaHints");
        let is_ours = |column: &&KnownColumn| {
            own.as_ref().is_none_or(|own| !mentions_column(own, &column.name))
        };
        let (name, items): (_, Vec<_>) = match evolution.as_str() {
            "none" | "rescue" => {
                ("schema", known.columns.iter().map(|it| it.declared.clone()).collect())
            }
            _ => (
                "schemaHints",
                known
                    .columns
                    .iter()
                    .filter(is_ours)
                    .flat_map(|it| it.hints.clone())
                    .chain(own.clone())
                    .collect(),
            ),
        };
        self.0.push((name.to_owned(), items.join(", ")));
        refuses_new_columns
    }

    fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|it| same_name(&it.0, name)).map(|it| it.1.as_str())
    }

    fn take(&mut self, name: &str) -> Option<String> {
        Some(self.0.remove(self.0.iter().position(|it| same_name(&it.0, name))?).1)
    }

    fn flag(&mut self, name: &str) -> Result<Option<bool>> {
        let flag = self.take(name).map(|value| fold(&value).parse()).transpose();
        flag.map_err(|_| EngineError::sql(format!("The option `{name}` takes true or false")))
    }
}

fn known_columns(fields: &Fields, left_out: &[&str]) -> Vec<KnownColumn> {
    let stored =
        fields.iter().filter(|field| !left_out.iter().any(|it| same_name(it, field.name())));
    let columns = stored.map(|field| KnownColumn {
        name: field.name().clone(),
        declared: format!("{} {}", quote(field.name()), sql_type(field.data_type())),
        hints: hints(&quote(field.name()), field.data_type()),
    });
    columns.collect()
}

fn hints(path: &str, data_type: &DataType) -> Vec<String> {
    match data_type {
        DataType::Struct(fields) => fields
            .iter()
            .flat_map(|it| hints(&format!("{path}.{}", quote(it.name())), it.data_type()))
            .collect(),
        DataType::List(element) if matches!(element.data_type(), DataType::Struct(_)) => {
            hints(&format!("{path}.element"), element.data_type())
        }
        other => vec![format!("{path} {}", sql_type(other))],
    }
}
