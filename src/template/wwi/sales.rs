//! The invoice lines, in order of date. Each file has dice of its own, so files are written side by
//! side and come out the same on any number of cores.

use std::io;
use std::ops::Range;
use std::path::Path;
use std::thread;

use chrono::{Datelike, Days, NaiveDate, Weekday};
use datafusion::arrow::array::RecordBatch;

use super::columns::{Columns, write_part};
use super::dimensions::{Business, Customer, Item, SALESPEOPLE};
use crate::template::dice::{Dice, Purpose};

const LINES_AT_SCALE_ONE: u32 = 50_000;
const LINES_PER_FILE: u32 = 1_000_000;
const LINES_PER_BATCH: u32 = 8_000;
/// Each writer holds a file's encoded rows, so this bounds the memory.
const MOST_WRITERS: usize = 8;
/// Shops stock up for the summer, and far more for Christmas.
const SEASONS: [u64; 12] = [70, 72, 85, 92, 104, 108, 98, 90, 105, 135, 160, 120];

#[derive(Clone, Copy)]
struct Invoice<'a> {
    id: u32,
    date: NaiveDate,
    delivered: Option<NaiveDate>,
    customer: &'a Customer,
    city: i32,
    salesperson: u32,
    is_credit_note: bool,
}

struct Line<'a> {
    key: u32,
    invoice: Invoice<'a>,
    item: &'a Item,
    quantity: i32,
}

pub(super) fn write(business: &Business, scale: u32, folder: &Path) -> io::Result<()> {
    let count = LINES_AT_SCALE_ONE * scale;
    let ends = &day_ends(&business.days, count);
    let write_file = |part: u32| {
        let mut dice = Dice::new(Purpose::Order, part, 0);
        let file = part * LINES_PER_FILE..count.min((part + 1) * LINES_PER_FILE);
        let batches = file.clone().step_by(LINES_PER_BATCH as usize).map(|start| {
            batch(&lines(business, ends, start..file.end.min(start + LINES_PER_BATCH), &mut dice))
        });
        write_part(folder, part, batches)
    };
    let writers = thread::available_parallelism().map_or(1, usize::from).min(MOST_WRITERS);
    let parts = count.div_ceil(LINES_PER_FILE);
    thread::scope(|scope| {
        let start =
            |first| scope.spawn(move || (first..parts).step_by(writers).try_for_each(write_file));
        let threads: Vec<_> = (0..writers as u32).map(start).collect();
        threads.into_iter().try_for_each(|thread| {
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    })
}

/// For each day, the number of lines up to its end.
fn day_ends(days: &[NaiveDate], count: u32) -> Vec<(NaiveDate, u32)> {
    let weight = |(index, day): (u32, &NaiveDate)| {
        let season = SEASONS.get(day.month0() as usize).copied().unwrap_or(100);
        let week = match day.weekday() {
            Weekday::Sun => 0,
            Weekday::Sat => 1,
            _ => 2,
        };
        let luck = Dice::new(Purpose::Day, index, 0).between(80..=120);
        let growth = 3000 + u64::from(index);
        season * week * u64::from(luck) * growth / 1000
    };
    let weights: Vec<u64> = (0..).zip(days).map(weight).collect();
    let total: u64 = weights.iter().sum();
    let ends = weights.iter().scan(0, |so_far, weight| {
        *so_far += weight;
        Some((*so_far * u64::from(count) / total) as u32)
    });
    days.iter().copied().zip(ends).collect()
}

fn lines<'a>(
    business: &'a Business,
    ends: &[(NaiveDate, u32)],
    wanted: Range<u32>,
    dice: &mut Dice,
) -> Vec<Line<'a>> {
    let mut lines = Vec::with_capacity(wanted.len());
    let mut next = wanted.start;
    while next < wanted.end
        && let Some(&(date, day_end)) = ends.get(ends.partition_point(|(_, end)| *end <= next))
        && let Some(customer) = dice.favour(&business.customers)
    {
        let invoice = invoice(next + 1, date, customer, dice);
        let end = (next + dice.between(1..=5)).min(day_end).min(wanted.end);
        lines.extend((next..end).filter_map(|index| {
            let item = dice.favour(&business.items)?;
            let units = 1 + dice.skewed(if item.price < 1000 { 120 } else { 24 }) as i32;
            let quantity = if invoice.is_credit_note { -units } else { units };
            Some(Line { key: index + 1, invoice, item, quantity })
        }));
        next = end;
    }
    lines
}

fn invoice<'a>(id: u32, date: NaiveDate, customer: &'a Customer, dice: &mut Dice) -> Invoice<'a> {
    // One invoice in 500 has each of the flaws.
    let flaw = dice.between(1..=500);
    let usual_seller = customer.key.unsigned_abs() % SALESPEOPLE;
    let seller = if dice.percent(70) { usual_seller } else { dice.skewed(SALESPEOPLE) };
    Invoice {
        id,
        date,
        delivered: (flaw != 1).then(|| date + Days::new((1 + dice.skewed(5)).into())),
        customer,
        city: if flaw == 2 { 0 } else { customer.city },
        salesperson: if flaw == 3 { 0 } else { 1 + seller },
        is_credit_note: flaw == 4,
    }
}

fn batch(lines: &[Line<'_>]) -> io::Result<RecordBatch> {
    let net = |line: &Line<'_>| i64::from(line.quantity) * line.item.price;
    let tax =
        |line: &Line<'_>| (net(line) * line.item.tax_rate + 50_000 * net(line).signum()) / 100_000;
    Columns::of(lines)
        .long("SaleKey", |line| line.key.into())
        .int("CityKey", |line| line.invoice.city)
        .int("CustomerKey", |line| line.invoice.customer.key)
        .int("BillToCustomerKey", |line| line.invoice.customer.bill_to)
        .int("StockItemKey", |line| line.item.key)
        .day("InvoiceDateKey", |line| Some(line.invoice.date))
        .day("DeliveryDateKey", |line| line.invoice.delivered)
        .int("SalespersonKey", |line| line.invoice.salesperson as i32)
        .int("WWIInvoiceID", |line| line.invoice.id as i32)
        .text("Description", |line| &line.item.name)
        .text("Package", |line| line.item.package)
        .int("Quantity", |line| line.quantity)
        .decimal("UnitPrice", 2, |line| line.item.price)
        .decimal("TaxRate", 3, |line| line.item.tax_rate)
        .decimal("TotalExcludingTax", 2, net)
        .decimal("TaxAmount", 2, tax)
        .decimal("Profit", 2, |line| net(line) - i64::from(line.quantity) * line.item.cost)
        .decimal("TotalIncludingTax", 2, |line| net(line) + tax(line))
        .int("TotalDryItems", |line| if line.item.is_chilled { 0 } else { line.quantity })
        .int("TotalChillerItems", |line| if line.item.is_chilled { line.quantity } else { 0 })
        .int("LineageKey", |_| 1)
        .finish()
}
