//! What is sold: transactions at the tills, and web orders whose status changes over some days.

use chrono::Datelike;
use serde_json::json;

use super::{customers::buyer, moment};
use crate::template::calendar::{date, money};
use crate::template::dice::{Dice, Purpose};

pub(super) const HEADER: &str =
    "transaction_id,transaction_date,customer_id,product,category,quantity,unit_price";

/// Name, category and cents. The best sellers come first.
const PRODUCTS: [(&str, &str, u32); 12] = [
    ("House Blend", "Beans", 1450),
    ("Espresso Roast", "Beans", 1600),
    ("Paper Filters", "Supplies", 595),
    ("Ethiopia Guji", "Beans", 2100),
    ("Colombia Huila", "Beans", 1875),
    ("Swiss Water Decaf", "Beans", 1650),
    ("Stoneware Mug", "Tableware", 1800),
    ("Descaler", "Supplies", 1125),
    ("Ceramic Dripper", "Brewers", 2900),
    ("French Press", "Brewers", 3995),
    ("Gooseneck Kettle", "Brewers", 6900),
    ("Burr Grinder", "Brewers", 14900),
];
/// Transactions on a day of each month in the first year.
const SEASON: [u32; 12] = [9, 8, 8, 7, 7, 6, 6, 6, 8, 9, 11, 14];
const WEB_ORDERS_A_DAY: u32 = 3;

pub(super) fn transactions(day: u32, scale: u32) -> Vec<String> {
    if day == 0 {
        return Vec::new();
    }
    let usual = SEASON.get(date(day).month0() as usize).copied().unwrap_or_default();
    let count =
        (usual + (day / 180).min(20) + Dice::new(Purpose::Day, day, 0).between(0..=4)) * scale;
    // Every third day the tills send one of yesterday's again.
    let repeated = day.is_multiple_of(3).then(|| transaction(day - 1, 0, scale));
    (0..count).map(|slot| transaction(day, slot, scale)).chain(repeated).collect()
}

fn transaction(day: u32, slot: u32, scale: u32) -> String {
    let mut dice = Dice::new(Purpose::Product, slot, day);
    let (product, category, cents) = dice.favour(&PRODUCTS).copied().unwrap_or_default();
    let product = if dice.percent(10) { product.to_lowercase() } else { product.to_owned() };
    let is_guest = dice.percent(3);
    let customer = if is_guest { String::new() } else { buyer(day, scale, &mut dice).to_string() };
    let quantity = if dice.percent(2) { 0 } else { 1 + dice.skewed(4) };
    let (id, date, price) = (number(day, slot), date(day), money(cents.into()));
    format!("{id},{date},{customer},{product},{category},{quantity},{price}")
}

/// An order is placed, shipped or cancelled the day after, and delivered two days after that.
pub(super) fn web_orders(day: u32, scale: u32) -> Vec<String> {
    let mut lines = Vec::new();
    for age in [0, 1, 3].into_iter().filter(|age| *age < day) {
        for slot in 0..WEB_ORDERS_A_DAY * scale {
            let (placed, mut dice) = (day - age, Dice::new(Purpose::Order, slot, day - age));
            let status = match (age, dice.percent(6)) {
                (0, _) => "placed",
                (1, true) => "cancelled",
                (1, false) => "shipped",
                (_, true) => continue,
                (_, false) => "delivered",
            };
            let (_, _, cents) = dice.favour(&PRODUCTS).copied().unwrap_or_default();
            let order = json!({
                "order_id": number(placed, slot),
                "customer_id": buyer(placed, scale, &mut dice),
                "order_date": date(placed).to_string(),
                "amount": money((cents * dice.between(1..=5)).into()),
                "status": status,
                "changed_at": moment(day, &mut dice),
            });
            lines.push(order.to_string());
        }
    }
    lines
}

/// No day has a million of anything, at any scale.
fn number(day: u32, slot: u32) -> u64 {
    u64::from(day) * 1_000_000 + u64::from(slot)
}
