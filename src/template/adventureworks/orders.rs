//! Orders and their lines, from the opening to the day of the export.

use std::io;
use std::path::Path;

use chrono::Datelike;

use super::customers::{address_id, buyer, customer_id};
use super::products::Product;
use super::{Changes, DAYS_BEFORE_FIRST_EXPORT, Export, OPENING, Sheet, date, money};
use crate::template::dice::{Dice, Purpose};

const FIRST_ID: u32 = 43_001;
const MOST_LINES: u32 = 8;
const DAYS_TO_SHIP: u32 = 3;
const DAYS_TO_PAY: u32 = 12;
/// Orders a day in each month, in tenths: shops stock up in spring and for Christmas.
const SEASON: [u32; 12] = [16, 20, 32, 42, 48, 44, 38, 32, 26, 22, 30, 24];
/// Dirt: now and then a line names this product, which the catalogue lacks.
const UNLISTED_PRODUCT: u32 = 9999;

struct Order {
    id: u32,
    /// In days since the opening.
    placed: u32,
    /// Whether its first line was raised by one, the day after.
    is_amended: bool,
}

struct Books<'a> {
    export: Export,
    catalogue: &'a [Vec<Product>],
    headers: Sheet,
    lines: Sheet,
}

pub(super) fn write(
    export: Export,
    catalogue: &[Vec<Product>],
    folder: &Path,
) -> io::Result<Changes> {
    let headers = Sheet::create(
        folder,
        "SalesOrderHeader",
        "SalesOrderID,RevisionNumber,OrderDate,DueDate,ShipDate,Status,OnlineOrderFlag,\
         SalesOrderNumber,PurchaseOrderNumber,AccountNumber,CustomerID,ShipToAddressID,\
         BillToAddressID,ShipMethod,CreditCardApprovalCode,SubTotal,TaxAmt,Freight,TotalDue,Comment",
    )?;
    let lines = Sheet::create(
        folder,
        "SalesOrderDetail",
        "SalesOrderID,SalesOrderDetailID,OrderQty,ProductID,UnitPrice,UnitPriceDiscount,LineTotal",
    )?;
    let mut books = Books { export, catalogue, headers, lines };
    let mut changes = Changes::default();
    let mut ids = FIRST_ID..;
    let today = DAYS_BEFORE_FIRST_EXPORT + export.day;
    for placed in 0..=today {
        let age = today - placed;
        for (nth, id) in (0..orders_on(placed, export.scale)).zip(&mut ids) {
            // Once deliveries have begun, each day's first order is cancelled the day after, and
            // its second amended.
            let is_revisited = placed >= DAYS_BEFORE_FIRST_EXPORT && age > 0;
            if is_revisited && nth == 0 {
                changes.removed += u32::from(age == 1);
                continue;
            }
            let is_amended = is_revisited && nth == 1;
            books.enter(&Order { id, placed, is_amended }, age)?;
            changes.new += u32::from(age == 0);
            changes.changed += u32::from(age == DAYS_TO_SHIP || is_amended && age == 1);
        }
    }
    books.headers.finish()?;
    books.lines.finish()?;
    Ok(changes)
}

fn years_open(days: u32) -> u32 {
    date(days).years_since(OPENING).unwrap_or(0)
}

fn orders_on(placed: u32, scale: u32) -> u32 {
    let day = date(placed);
    let season = SEASON.get(day.month0() as usize).copied().unwrap_or_default();
    let growth = 100 + 18 * years_open(placed).min(5);
    let week = if day.weekday().number_from_monday() > 5 { 40 } else { 100 };
    let luck = Dice::new(Purpose::Day, placed, 0).between(60..=160);
    let thousandths = season * growth * week * luck / 10_000;
    let least = if placed >= DAYS_BEFORE_FIRST_EXPORT { 4 } else { 0 };
    (thousandths * scale / 1000).max(least)
}

impl Books<'_> {
    fn enter(&mut self, order: &Order, age: u32) -> io::Result<()> {
        let Order { id, placed, is_amended } = *order;
        let mut dice = Dice::new(Purpose::Order, id, 0);
        let then = Export { day: placed.saturating_sub(DAYS_BEFORE_FIRST_EXPORT), ..self.export };
        let shop = buyer(then, &mut dice);
        let mut subtotal = 0;
        for nth in 0..=dice.skewed(MOST_LINES) {
            subtotal += self.enter_line(order, nth, &mut dice)?;
        }
        let (tax, freight) = (subtotal * 8 / 100, subtotal / 40);
        let is_shipped = age >= DAYS_TO_SHIP;
        let shipped = if is_shipped { date(placed + DAYS_TO_SHIP).to_string() } else { "".into() };
        let is_online = dice.percent(30);
        let reference = format!("PO{}", dice.between(1_000_000..=9_999_999));
        self.headers.row(
            &[
                &id,
                &(1 + u32::from(is_amended)),
                &date(placed),
                &date(placed + DAYS_TO_PAY),
                &shipped,
                &if is_shipped { 5 } else { 1 },
                &if is_online { "True" } else { "False" },
                &format!("SO{id}"),
                &if is_online { "" } else { &reference },
                &format!("10-4020-{:06}", customer_id(shop)),
                &customer_id(shop),
                &address_id(shop),
                &address_id(shop),
                &dice.pick("Road freight, Road freight, Rail, Courier"),
                &"",
                &money(subtotal),
                &money(tax),
                &money(freight),
                &money(subtotal + tax + freight),
                &"",
            ],
            &dice.guid(),
            date(placed + if is_shipped { DAYS_TO_SHIP } else { is_amended.into() }),
        )
    }

    /// Writes a line, and gives its total in cents.
    fn enter_line(&mut self, order: &Order, nth: u32, dice: &mut Dice) -> io::Result<u64> {
        let Some(product) = dice.favour(self.catalogue).and_then(|range| dice.favour(range)) else {
            return Ok(0);
        };
        let id = (order.id - FIRST_ID) * MOST_LINES + nth + 1;
        let product_id = if id % 2003 == 1001 { UNLISTED_PRODUCT } else { product.id };
        let price = product.cents * u64::from(100 + 3 * years_open(order.placed)) / 100;
        let is_amended = order.is_amended && nth == 0;
        let most = if price > 30_000 { 4 } else { 24 };
        let quantity = 1 + dice.skewed(most) + u32::from(is_amended);
        let discount = if quantity >= 12 { 5 } else { 0 };
        let total = price * u64::from(quantity) * (100 - discount) / 100;
        let [price, discount, line_total] = [price, discount, total].map(money);
        let (guid, modified) = (dice.guid(), date(order.placed + u32::from(is_amended)));
        // Dirt: now and then a line is exported twice.
        for _ in 0..=u32::from(id % 1501 == 700) {
            self.lines.row(
                &[&order.id, &id, &quantity, &product_id, &price, &discount, &line_total],
                &guid,
                modified,
            )?;
        }
        Ok(total)
    }
}
