//! The tables that the screens know of. Their names come at once, and their details as they near the
//! screen, so that a workspace of thousands costs no more than one of a few.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use super::jobs::{Jobs, Purpose};
use crate::{
    executor::{Ending, EventKind, Job, TableDetails, TableEntry},
    lake::{Layer, TableName},
    sql::{fold, same_name},
    tui::widgets::status::Loadable,
};

#[derive(Debug, Default)]
pub struct Catalog {
    pub listing: Loadable<Vec<TableEntry>>,
    tables: HashMap<TableName, Known>,
    /// To be opened again if the next listing still has them. What is known shows until then.
    stale: HashSet<TableName>,
}

#[derive(Debug, Default)]
struct Known {
    details: Loadable<Arc<TableDetails>>,
    times_opened: u64,
    is_requested: bool,
}

impl Catalog {
    pub fn entries(&self) -> &[TableEntry] {
        self.listing.ready().map_or(&[], Vec::as_slice)
    }

    pub fn details(&self, name: &TableName) -> &Loadable<Arc<TableDetails>> {
        self.tables.get(name).map_or(&Loadable::Loading, |known| &known.details)
    }

    /// Changes whenever the table may have.
    pub fn revision(&self, name: &TableName) -> u64 {
        self.tables.get(name).map_or(0, |known| known.times_opened.saturating_sub(1))
    }

    pub fn layer(&self, entry: &TableEntry) -> Option<Layer> {
        self.details(&entry.name).ready().map_or(entry.layer, |details| details.layer)
    }

    /// The table that a receipt, a result or a task names.
    pub fn find(&self, written: &str) -> Option<&TableName> {
        let (written, names) = (fold(written), self.entries().iter().map(|entry| &entry.name));
        let last_part = written.rsplit('.').next().unwrap_or_default();
        let mut names =
            names.filter(|name| name.table.contains('.') || same_name(&name.table, last_part));
        names.find(|name| format!(".{}", fold(&name.to_string())).ends_with(&format!(".{written}")))
    }

    pub fn mark_stale(&mut self, is_stale: impl Fn(&TableEntry) -> bool) {
        let entries = self.listing.ready().into_iter().flatten();
        self.stale.extend(entries.filter(|entry| is_stale(entry)).map(|entry| entry.name.clone()));
    }

    /// Reads again what writes to the named tables or paths may have changed, views among it.
    pub fn note_writes<'a>(&mut self, written: impl Iterator<Item = &'a String>, jobs: &mut Jobs) {
        let written: Vec<_> = written.map(|name| fold(name)).collect();
        self.mark_stale(|entry| {
            entry.is_view || written.iter().any(|name| name.contains(&fold(&entry.name.table)))
        });
        self.refresh(jobs);
    }

    pub fn refresh(&mut self, jobs: &mut Jobs) {
        jobs.replace(Purpose::ListTables, Job::ListTables);
    }

    /// Opens those of the tables that are new or stale.
    pub(super) fn open(&mut self, mut names: Vec<TableName>, jobs: &mut Jobs) {
        names.retain(|name| {
            self.tables
                .get_mut(name)
                .is_some_and(|it| !std::mem::replace(&mut it.is_requested, true))
        });
        if !names.is_empty() {
            jobs.submit(Purpose::OpenTables, Job::OpenTables(names));
        }
    }

    pub(super) fn receive(&mut self, purpose: Purpose, event: EventKind) {
        match event {
            EventKind::TablesListed(entries) => {
                let mut before = std::mem::take(&mut self.tables);

                for TableEntry { name, .. } in &entries {
                    let mut known = before.remove(name).unwrap_or_default();
                    known.is_requested &= !self.stale.remove(name);
                    self.tables.insert(name.clone(), known);
                }
                self.listing = Loadable::Ready(entries);
            }
            EventKind::TableOpened { name, details } => {
                if let Some(known) = self.tables.get_mut(&name) {
                    known.times_opened += 1;
                    known.details =
                        details.map_or_else(|it| Loadable::Failed(it.message), Loadable::Ready);
                }
            }
            EventKind::Ended { ending: Ending::Failed(failure), .. } => match purpose {
                Purpose::ListTables => self.listing = Loadable::Failed(failure.message),
                _ => {
                    for known in self
                        .tables
                        .values_mut()
                        .filter(|it| it.is_requested && it.times_opened == 0)
                    {
                        known.details = Loadable::Failed(failure.message.clone());
                    }
                }
            },
            _ => {}
        }
    }
}
