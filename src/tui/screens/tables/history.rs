//! Choosing versions from a table's history, and the history of one key.

use super::{Sheet, diff::DiffView, selected, show_table, stored};
use crate::{
    executor::{Inquiry, Job},
    lake::TableName,
    sql::{identifier, string_literal},
    tui::{
        app::{App, jobs::Purpose},
        overlays::rows::Query,
    },
};

/// What the column that starts a row's validity is called, in lower case and without underscores.
const STARTS: [&str; 8] = [
    "startat",
    "validfrom",
    "startdate",
    "effectivefrom",
    "effectivedate",
    "effectivestartdate",
    "recordstartdate",
    "dbtvalidfrom",
];

/// The version under the history's cursor, or the later one of the open diff.
pub fn version_in_hand(app: &App) -> Option<u64> {
    stored(app)?;
    if let Some(diff) = &app.tables.diff {
        return diff.versions().map(|(_, to)| to);
    }
    let grid = app.tables.grid.ready().filter(|_| app.tables.is_on(Sheet::History))?;
    grid.current_row().find(|(column, _)| column.name == "version")?.1.parse().ok()
}

pub fn mark(app: &mut App) {
    let mark = stored(app).map(|(table, _)| table.clone()).zip(version_in_hand(app));
    app.tables.mark = mark.filter(|mark| app.tables.mark.as_ref() != Some(mark));
}

pub(super) fn marked(app: &App) -> Option<u64> {
    let (table, version) = app.tables.mark.as_ref()?;
    (stored(app)?.0 == table).then_some(*version)
}

/// Compares the version in hand, or else the newest, with the marked one or the one before.
pub fn show_diff(app: &mut App) {
    if let Some(table) = stored(app).map(|(table, _)| table.clone()) {
        compare(app, table, version_in_hand(app), marked(app));
    }
}

/// Compares two versions from any screen: by default the newest, and the one before it.
pub fn show_change(app: &mut App, table: TableName, before: Option<u64>, after: Option<u64>) {
    show_table(app, table.clone());
    compare(app, table, after, before);
}

fn compare(app: &mut App, table: TableName, version: Option<u64>, other: Option<u64>) {
    app.tables.show_sheet(Sheet::History);
    (app.tables.diff, app.tables.is_in_sheet) = (Some(DiffView::new(table.clone())), true);
    app.jobs.replace(Purpose::LoadDiff, Job::Explore(Inquiry::Diff { table, version, other }));
}

/// The column that says from when a row of the selected table is valid.
pub fn start_column(app: &App) -> Option<&str> {
    let columns = &selected(app)?.1.columns;
    STARTS.iter().find_map(|start| {
        let mut names = columns.iter().map(|column| column.name.as_str());
        names.find(|name| name.replace('_', "").eq_ignore_ascii_case(start))
    })
}

/// Shows every row that has the value under the cursor, oldest first.
pub fn show_key(app: &mut App) {
    let Some(((table, _), start)) = selected(app).zip(start_column(app)) else {
        return app.notify("No column such as __START_AT or valid_from says when a row was valid.");
    };
    let grid = app.tables.grid.ready().filter(|_| app.tables.is_on(Sheet::Preview));
    let Some((column, value)) = grid.and_then(|grid| grid.current()) else {
        return app.notify("Go to a key's value in the preview first.");
    };
    if column.type_name == "binary" || column.type_name.contains('<') {
        return app.notify("A key's history can't be found by a binary or nested value.");
    }
    let (name, start) = (identifier(&column.name), identifier(start));
    let condition = value.map_or("IS NULL".to_owned(), |value| {
        format!("= CAST({} AS {})", string_literal(value), column.type_name)
    });
    let sql = format!(
        "SELECT {start}, * EXCEPT ({start}) FROM {} WHERE {name} {condition} ORDER BY 1",
        table.to_sql()
    );
    let title = format!("History of {} = {}", column.name, value.unwrap_or("NULL"));
    Query { title, sql }.show(app);
}
