//! Invents the files of a coffee roaster: changes to its customers, its sales, and its web orders.
//!
//! What happens on a day is a pure function of the day and the scale. The first delivery has a
//! file for each past year, and each later one a file for its day.

mod customers;
mod sales;

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use chrono::Datelike;

use super::TemplateError;
use super::calendar::{DAYS_BEFORE_FIRST_EXPORT, date, export_date};
use super::dice::Dice;
use super::landing::{self, Delivery, Supplier};

pub(super) const SUPPLIER: Supplier =
    Supplier { folder: "Files/raw", replaces: |_| Vec::new(), write };

struct Feed {
    folder: &'static str,
    extension: &'static str,
    header: Option<&'static str>,
    /// The lines that are sent on a day, counted from the opening, at a scale.
    lines: fn(u32, u32) -> Vec<String>,
}

const FEEDS: [Feed; 3] = [
    Feed { folder: "customers", extension: "json", header: None, lines: customers::changes },
    Feed {
        folder: "transactions",
        extension: "csv",
        header: Some(sales::HEADER),
        lines: sales::transactions,
    },
    Feed { folder: "orders", extension: "json", header: None, lines: sales::web_orders },
];

pub(super) fn paths(root: &Path) -> Vec<PathBuf> {
    FEEDS.iter().map(|feed| root.join(SUPPLIER.folder).join(feed.folder)).collect()
}

pub(super) fn copy(from: &Path, root: &Path) -> Result<(), TemplateError> {
    let names = FEEDS.map(|feed| feed.folder);
    landing::require_folders(from, &names)?;
    landing::copy_folders(from, &root.join(SUPPLIER.folder), &names)
}

fn write(Delivery { scale, day }: Delivery, folder: &Path) -> io::Result<String> {
    let today = DAYS_BEFORE_FIRST_EXPORT + day;
    let days = Vec::from_iter(if day == 0 { 0..=today } else { today..=today });
    let mut counts = [0; FEEDS.len()];
    for (feed, count) in FEEDS.iter().zip(&mut counts) {
        fs::create_dir(folder.join(feed.folder))?;
        for days in days.chunk_by(|a, b| date(*a).year() == date(*b).year()) {
            let name =
                format!("{}.{}", date(days.last().copied().unwrap_or(today)), feed.extension);
            let mut file = BufWriter::new(File::create(folder.join(feed.folder).join(name))?);
            feed.header.iter().try_for_each(|header| writeln!(file, "{header}"))?;
            for line in days.iter().flat_map(|day| (feed.lines)(*day, scale)) {
                writeln!(file, "{line}")?;
                *count += 1;
            }
            file.into_inner()?.sync_all()?;
        }
    }
    let ([customers, transactions, orders], date) = (counts, export_date(day));
    Ok(format!(
        "Delivered {date}. Customer changes: {customers}. Transactions: {transactions}. Order changes: {orders}."
    ))
}

/// A moment in the opening hours of a day.
fn moment(day: u32, dice: &mut Dice) -> String {
    let [hour, minute, second] = [7..=21, 0..=59, 0..=59].map(|range| dice.between(range));
    format!("{}T{hour:02}:{minute:02}:{second:02}Z", date(day))
}
