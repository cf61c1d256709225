//! The Tables screen: the tree by layer, and the selected table's rows, schema or history.

pub mod view;

use super::{
    explorer::{Explorer, Item},
    notebook,
};
use crate::{
    executor::{Ending, EventKind, Job, Output, TableDetails},
    lake::TableName,
    tui::{
        Screen,
        app::{
            App,
            catalog::Catalog,
            jobs::{Jobs, Purpose},
        },
        commands::Scope,
        widgets::{grid::Grid, scroll::Motion, status::Loadable},
    },
};

#[derive(Debug, Default)]
pub struct TablesScreen {
    pub sheet: Sheet,
    pub is_in_sheet: bool,
    tree: Explorer,
    /// What `grid` is of: a sheet of a table at one of the catalog's revisions.
    shown: Option<(TableName, Sheet, u64)>,
    grid: Loadable<Grid>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Sheet {
    #[default]
    Preview,
    Schema,
    History,
}

pub fn show_table(app: &mut App, name: TableName) {
    app.show(Screen::Tables);
    app.tables.tree.select_table(name);
}

pub fn enter(app: &mut App) {
    app.tables.is_in_sheet = !app.tables.tree.toggle_fold() && app.tables.tree.table().is_some();
}

pub fn query(app: &mut App) {
    if let Some(table) = app.tables.tree.table().cloned() {
        notebook::query(app, &table);
    }
}

pub fn go(app: &mut App, motion: Motion) {
    if app.tables.is_in_sheet {
        app.tables.is_in_sheet = app.go_in_grid(motion) || motion != Motion::Left || app.is_zoomed;
    } else if motion == Motion::Right && app.tables.tree.table().is_some() {
        app.tables.is_in_sheet = true;
    } else {
        let rows = app.tables.tree.table_rows(&app.catalog);
        app.tables.tree.go(motion, &rows);
    }
}

pub fn receive(app: &mut App, event: EventKind) {
    app.tables.grid = match event {
        EventKind::Output { output: Output::Rows(rows), .. } => {
            Loadable::Ready(Grid::of_result(rows))
        }
        EventKind::Ended { ending: Ending::Failed(failure), .. } => {
            Loadable::Failed(failure.message)
        }
        EventKind::Ended { ending: Ending::Cancelled, .. } if app.tables.grid.ready().is_none() => {
            Loadable::Failed("It was cancelled. ^L reads it again.".to_owned())
        }
        _ => return,
    };
}

impl TablesScreen {
    pub fn scopes(&self) -> Vec<Scope> {
        if self.is_in_sheet { vec![Scope::Result, Scope::Tables] } else { vec![Scope::Tables] }
    }

    pub fn next_sheet(&mut self) {
        self.sheet = match self.sheet {
            Sheet::Preview => Sheet::Schema,
            Sheet::Schema => Sheet::History,
            Sheet::History => Sheet::Preview,
        };
    }

    pub fn tables_in_view(&self, catalog: &Catalog) -> Vec<TableName> {
        self.tree.nearby_tables(catalog)
    }

    pub fn grid_mut(&mut self) -> Option<&mut Grid> {
        self.grid.ready_mut()
    }

    /// Fetches the selected sheet unless it is the one that is shown. The latest request wins.
    pub fn load(&mut self, catalog: &Catalog, jobs: &mut Jobs) {
        let entry = |name: &TableName| catalog.entries().iter().find(|entry| entry.name == *name);
        if !matches!(self.tree.selected, Some(Item::Layer(_)))
            && self.tree.table().and_then(entry).is_none()
        {
            let mut items = self.tree.table_rows(catalog).into_iter().filter_map(|row| row.item);
            self.tree.selected = items.find(|item| matches!(item, Item::Table(_)));
        }
        let table = self.tree.table();
        let wanted = table.map(|name| (name.clone(), self.sheet, catalog.revision(name)));
        if wanted != self.shown {
            self.shown = wanted;
            jobs.abandon(|purpose| purpose == Purpose::LoadSheet);
            std::mem::take(&mut self.grid).ready().into_iter().for_each(|grid| jobs.discard(grid));
            let sql = table.and_then(entry).and_then(|entry| match self.sheet {
                Sheet::Preview => Some(format!("SELECT * FROM {}", entry.name.to_sql())),
                Sheet::History if !entry.is_view => {
                    Some(format!("DESCRIBE HISTORY {}", entry.name.to_sql()))
                }
                Sheet::History | Sheet::Schema => None,
            });
            sql.into_iter().for_each(|sql| {
                jobs.submit(Purpose::LoadSheet, Job::RunSql { session: None, sql })
            });
        }
        if let (Some(name), Sheet::Schema, Loadable::Loading) = (table, self.sheet, &self.grid) {
            self.grid = match catalog.details(name) {
                Loadable::Loading => Loadable::Loading,
                Loadable::Ready(details) => Loadable::Ready(schema(details)),
                Loadable::Failed(message) => Loadable::Failed(message.clone()),
            };
        }
        self.is_in_sheet &= table.is_some();
    }
}

fn schema(details: &TableDetails) -> Grid {
    let partitions = details.storage.as_ref().map_or(&[][..], |storage| &storage.partition_columns);
    let rows = details.columns.iter().map(|column| {
        let nulls = if column.is_nullable { "allowed" } else { "not null" };
        let partition = if partitions.contains(&column.name) { "yes" } else { "" };
        [&column.name, &column.type_name, nulls, partition].map(|it| Some(it.to_owned())).to_vec()
    });
    let names = ["column", "type", "nulls", "partition"].into_iter();
    let names: Vec<_> = names.take(if partitions.is_empty() { 3 } else { 4 }).collect();
    Grid::of_text(&names, &rows.collect::<Vec<_>>())
}
