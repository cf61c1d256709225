//! Invents the daily export of a bicycle maker, with the columns of AdventureWorksLT.
//!
//! An export is a pure function of its scale and day. Each record draws from dice seeded by its
//! own key, so it is the same in every delivery until the day on which it changes.

mod customers;
mod orders;
mod products;

use std::fmt::{Display, Write};
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use chrono::NaiveDate;

use super::calendar::{DAYS_BEFORE_FIRST_EXPORT, OPENING, date, export_date, money};
use super::landing::{Delivery as Export, Supplier};
use super::{TemplateError, copy_file};

pub(super) const SUPPLIER: Supplier = Supplier {
    folder: "lakehouses/bronze/Files/landing",
    replaces: files_in,
    write: Export::write,
};

const TABLES: [&str; 7] = [
    "Address",
    "Customer",
    "Product",
    "ProductCategory",
    "ProductModel",
    "SalesOrderHeader",
    "SalesOrderDetail",
];

pub(super) fn paths(root: &Path) -> Vec<PathBuf> {
    files_in(&root.join(SUPPLIER.folder))
}

/// Lands the user's own export.
pub(super) fn copy(from: &Path, root: &Path) -> Result<(), TemplateError> {
    let names: Vec<_> = file_names().filter(|name| !from.join(name).is_file()).collect();
    if !names.is_empty() {
        return Err(TemplateError::MissingData { folder: from.to_owned(), names });
    }
    Ok(files_in(from).iter().zip(paths(root)).try_for_each(|(from, to)| copy_file(from, &to))?)
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    file_names().map(|name| folder.join(name)).collect()
}

fn file_names() -> impl Iterator<Item = String> {
    TABLES.iter().map(|table| format!("{table}.csv"))
}

/// How a table differs from that of the day before.
#[derive(Default)]
struct Changes {
    new: u32,
    changed: u32,
    removed: u32,
}

impl Export {
    /// Writes the seven files, and says in a line what is new in them.
    fn write(self, folder: &Path) -> io::Result<String> {
        let products = products::write(self, folder)?;
        let customers = customers::write(self, folder)?;
        let orders = orders::write(self, &products, folder)?;
        let tell = |Changes { new, changed, removed }| {
            format!("{new} new, {changed} changed, {removed} removed")
        };
        let date = export_date(self.day);
        Ok(format!("Delivered {date}. Orders: {}. Customers: {}.", tell(orders), tell(customers)))
    }

    /// For a record that changes every `period` days, `phase` days ahead of the others: how often
    /// it has changed, and the day on which it last did.
    fn revision(self, period: u32, phase: u32) -> (u32, Option<u32>) {
        let elapsed = self.day + phase % period;
        let revision = elapsed / period;
        (revision, (revision > 0).then(|| self.day - elapsed % period))
    }
}

/// One CSV file of the export.
struct Sheet {
    writer: csv::Writer<File>,
    field: String,
}

impl Sheet {
    fn create(folder: &Path, table: &str, header: &str) -> io::Result<Self> {
        let mut writer = csv::Writer::from_path(folder.join(table).with_extension("csv"))?;
        writer.write_record(header.split(',').chain(["rowguid", "ModifiedDate"]))?;
        Ok(Self { writer, field: String::new() })
    }

    /// Writes a row. Every table ends with a GUID and the date of the last change.
    fn row(&mut self, fields: &[&dyn Display], guid: &str, modified: NaiveDate) -> io::Result<()> {
        for field in fields {
            self.field.clear();
            write!(self.field, "{field}").map_err(io::Error::other)?;
            self.writer.write_field(&self.field)?;
        }
        Ok(self.writer.write_record([guid, &modified.to_string()])?)
    }

    fn finish(mut self) -> io::Result<()> {
        self.writer.flush()?;
        self.writer.get_ref().sync_all()
    }
}
