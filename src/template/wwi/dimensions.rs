//! The wholesaler's cities, customers, staff, stock and calendar. Key 0 is the member *Unknown*.

use std::io;
use std::path::Path;

use chrono::{Datelike, Months, NaiveDate};

use super::columns::{Columns, write_part};
use crate::template::dice::{Dice, Purpose};
use crate::template::words::{LANDMARKS, MEN, SURNAMES, WOMEN};

const CITIES: i32 = 1500;
const CUSTOMERS: i32 = 800;
const EMPLOYEES: i32 = 60;
/// The first of the employees.
pub(super) const SALESPEOPLE: u32 = 24;
const ITEMS: i32 = 420;

const OPENING: NaiveDate = NaiveDate::from_ymd_opt(2023, 1, 1).expect("a date");
const DAYS: usize = 1096;
const UNKNOWN: &str = "Unknown";
const NONE: &str = "N/A";

const TOWN_ENDINGS: &str =
    "Falls, Springs, Creek, Park, Heights, Point, Junction, Lake, Grove, Hills";
/// Sales territories and their states. The best markets come first.
const TERRITORIES: [[&str; 2]; 8] = [
    ["Southeast", "Florida, Georgia, North Carolina, Tennessee, Virginia, Alabama, Louisiana"],
    ["Mideast", "New York, Pennsylvania, New Jersey, Maryland"],
    ["Far West", "California, Washington, Oregon, Nevada, Alaska"],
    ["Great Lakes", "Illinois, Ohio, Michigan, Wisconsin, Indiana"],
    ["Southwest", "Texas, Arizona, Oklahoma, New Mexico"],
    ["Plains", "Minnesota, Missouri, Iowa, Kansas, Nebraska"],
    ["Rocky Mountain", "Colorado, Utah, Idaho, Montana"],
    ["New England", "Massachusetts, Connecticut, Maine, Vermont"],
];
/// Chains and their kind of shop. The first customers are their head offices, in this order.
const CHAINS: [[&str; 2]; 5] = [
    ["Pinwheel Toys", "Novelty Shop"],
    ["Kite & Marble", "Novelty Shop"],
    ["Paper Lantern Gifts", "Gift Store"],
    ["Corner Pantry", "Supermarket"],
    ["Bright Desk Supplies", "Office Supplier"],
];
const COLORS: &str = "Black, White, Red, Blue, Green, Yellow, Gray";
const SIZES: &str = "S, M, L, XL";
const BRANDS: &str = "Larkspur, Oddfellow, Tinker Lane, N/A";
/// Kinds of goods, their package, and their usual price in cents. Boxes are kept cold.
const GOODS: [(&str, &str, u32); 12] = [
    ("Slogan mug", "Each", 1300),
    ("Bubble wrap roll", "Each", 2400),
    ("Shipping carton", "Packet", 260),
    ("Printed T-shirt", "Each", 1800),
    ("Chocolate frogs", "Box", 850),
    ("Wind-up robot", "Each", 2500),
    ("Animal slippers", "Pair", 3200),
    ("Packing tape", "Packet", 410),
    ("Desk fan", "Each", 2900),
    ("Fudge squares", "Box", 1100),
    ("Monster mask", "Each", 1600),
    ("Ride-on tractor", "Each", 23000),
];

/// What the sales are made of, without the unknown members.
pub(super) struct Business {
    pub days: Vec<NaiveDate>,
    pub customers: Vec<Customer>,
    pub items: Vec<Item>,
}

#[derive(Default)]
struct City {
    key: i32,
    name: String,
    state: &'static str,
    territory: &'static str,
    population: i64,
}

#[derive(Default)]
pub(super) struct Customer {
    pub key: i32,
    pub bill_to: i32,
    pub city: i32,
    name: String,
    chain: Option<[&'static str; 2]>,
    contact: String,
    postal_code: String,
}

#[derive(Default)]
pub(super) struct Item {
    pub key: i32,
    pub name: String,
    pub package: &'static str,
    pub is_chilled: bool,
    /// In cents.
    pub price: i64,
    pub cost: i64,
    /// In thousandths of a percent.
    pub tax_rate: i64,
    color: &'static str,
    size: &'static str,
    brand: &'static str,
    lead_days: i32,
}

pub(super) fn write(folder: &Path) -> io::Result<Business> {
    let cities: Vec<_> = (0..=CITIES).map(city).collect();
    let mut customers: Vec<_> = (0..=CUSTOMERS).map(|key| customer(key, &cities)).collect();
    let employees: Vec<_> =
        (0..=EMPLOYEES).map(|key| (key, person(Purpose::Person, key))).collect();
    let mut items: Vec<_> = (0..=ITEMS).map(item).collect();
    let days: Vec<_> = OPENING.iter_days().take(DAYS).collect();
    for (table, batch) in [
        ("dimension_city", versioned(city_columns(&cities)).finish()),
        ("dimension_customer", versioned(customer_columns(&customers)).finish()),
        ("dimension_date", date_columns(&days).finish()),
        ("dimension_employee", versioned(employee_columns(&employees)).finish()),
        ("dimension_stock_item", versioned(item_columns(&items)).finish()),
    ] {
        write_part(&folder.join(table), 0, [batch].into_iter())?;
    }
    customers.retain(|customer| customer.key > 0);
    items.retain(|item| item.key > 0);
    Ok(Business { days, customers, items })
}

fn city(key: i32) -> City {
    if key == 0 {
        return City { name: UNKNOWN.into(), state: NONE, territory: NONE, ..City::default() };
    }
    let mut dice = Dice::new(Purpose::Place, key.unsigned_abs(), 0);
    let [territory, states] = dice.favour(&TERRITORIES).copied().unwrap_or_default();
    let name = format!("{} {}", dice.pick(LANDMARKS), dice.pick(TOWN_ENDINGS));
    let population = i64::from(300 + dice.skewed(600) * dice.skewed(600));
    City { key, name, state: dice.pick(states), territory, population }
}

fn customer(key: i32, cities: &[City]) -> Customer {
    let mut dice = Dice::new(Purpose::Contact, key.unsigned_abs(), 0);
    let Some(city) =
        cities.get(dice.between(1..=CITIES.unsigned_abs()) as usize).filter(|_| key > 0)
    else {
        let (contact, postal_code) = (NONE.into(), NONE.into());
        return Customer { name: UNKNOWN.into(), contact, postal_code, ..Customer::default() };
    };
    let is_head_office = key as usize <= CHAINS.len();
    let bill_to = if is_head_office { key } else { 1 + dice.skewed(CHAINS.len() as u32) as i32 };
    let chain = CHAINS.get(bill_to as usize - 1).copied();
    let place = if is_head_office {
        "Head Office".into()
    } else {
        format!("{}, {}", city.name, city.state)
    };
    Customer {
        key,
        bill_to,
        city: city.key,
        name: format!("{} ({place})", chain.unwrap_or_default()[0]),
        chain,
        contact: person(Purpose::Street, key).join(" "),
        postal_code: format!("{:05}", dice.between(1001..=99950)),
    }
}

/// A first name and a surname.
fn person(purpose: Purpose, key: i32) -> Vec<&'static str> {
    if key == 0 {
        return vec![UNKNOWN];
    }
    let mut dice = Dice::new(purpose, key.unsigned_abs(), 0);
    let names = if dice.percent(50) { WOMEN } else { MEN };
    vec![dice.pick(names), dice.pick(SURNAMES)]
}

fn item(key: i32) -> Item {
    if key == 0 {
        let name = UNKNOWN.into();
        return Item {
            name,
            package: NONE,
            color: NONE,
            size: NONE,
            brand: NONE,
            ..Item::default()
        };
    }
    let mut dice = Dice::new(Purpose::Product, key.unsigned_abs(), 0);
    let (kind, package, usual) = dice.favour(&GOODS).copied().unwrap_or_default();
    let (color, size, is_chilled) = (dice.pick(COLORS), dice.pick(SIZES), package == "Box");
    let price = i64::from(usual * dice.between(70..=140) / 1000 * 10);
    Item {
        key,
        name: format!("{kind} \"{}\" ({color}) {size}", dice.pick(LANDMARKS)),
        package,
        is_chilled,
        price,
        // A few items sell at a loss.
        cost: price * i64::from(35 + dice.skewed(70)) / 100,
        tax_rate: if is_chilled { 10_000 } else { 15_000 },
        color,
        size,
        brand: dice.pick(BRANDS),
        lead_days: if is_chilled { 3 } else { dice.between(7..=21) as i32 },
    }
}

fn versioned<R>(columns: Columns<'_, R>) -> Columns<'_, R> {
    columns
        .day("ValidFrom", |_| Some(OPENING))
        .day("ValidTo", |_| NaiveDate::from_ymd_opt(9999, 12, 31))
        .int("LineageKey", |_| 1)
}

fn city_columns(cities: &[City]) -> Columns<'_, City> {
    let known = |text: &'static str| move |city: &City| if city.key == 0 { NONE } else { text };
    Columns::of(cities)
        .int("CityKey", |city| city.key)
        .int("WWICityID", |city| city.key * 7)
        .text("City", |city| &city.name)
        .text("StateProvince", |city| city.state)
        .text("Country", known("United States"))
        .text("Continent", known("North America"))
        .text("SalesTerritory", |city| city.territory)
        .text("Region", known("Americas"))
        .text("Subregion", known("Northern America"))
        .long("LatestRecordedPopulation", |city| city.population)
}

fn customer_columns(customers: &[Customer]) -> Columns<'_, Customer> {
    let head_office = |customer: &Customer| match customer.chain {
        Some([chain, _]) => format!("{chain} (Head Office)"),
        None => NONE.to_owned(),
    };
    Columns::of(customers)
        .int("CustomerKey", |customer| customer.key)
        .int("WWICustomerID", |customer| customer.key * 3)
        .text("Customer", |customer| &customer.name)
        .text("BillToCustomer", head_office)
        .text("Category", |customer| customer.chain.map_or(NONE, |[_, category]| category))
        .text("BuyingGroup", |customer| customer.chain.map_or(NONE, |[chain, _]| chain))
        .text("PrimaryContact", |customer| &customer.contact)
        .text("PostalCode", |customer| &customer.postal_code)
}

fn employee_columns<'a>(
    employees: &'a [(i32, Vec<&'static str>)],
) -> Columns<'a, (i32, Vec<&'static str>)> {
    Columns::of(employees)
        .int("EmployeeKey", |(key, _)| *key)
        .int("WWIEmployeeID", |(key, _)| key * 2)
        .text("Employee", |(_, names)| names.join(" "))
        .text("PreferredName", |(_, names)| names.first().copied().unwrap_or(NONE))
        .flag("IsSalesperson", |(key, _)| (1..=SALESPEOPLE).contains(&key.unsigned_abs()))
        .photo()
}

fn item_columns(items: &[Item]) -> Columns<'_, Item> {
    Columns::of(items)
        .int("StockItemKey", |item| item.key)
        .int("WWIStockItemID", |item| item.key)
        .text("StockItem", |item| &item.name)
        .text("Color", |item| item.color)
        .text("SellingPackage", |item| item.package)
        .text("BuyingPackage", |item| if item.key == 0 { NONE } else { "Carton" })
        .text("Brand", |item| item.brand)
        .text("Size", |item| item.size)
        .int("LeadTimeDays", |item| item.lead_days)
        .flag("IsChillerStock", |item| item.is_chilled)
        .decimal("TaxRate", 3, |item| item.tax_rate)
        .decimal("UnitPrice", 2, |item| item.price)
        .decimal("RecommendedRetailPrice", 2, |item| item.price * 3 / 2)
        .photo()
}

fn date_columns(days: &[NaiveDate]) -> Columns<'_, NaiveDate> {
    let spelled = |pattern: &'static str| move |day: &NaiveDate| day.format(pattern).to_string();
    // The fiscal year starts in November.
    let fiscal = |day: &NaiveDate| *day + Months::new(2);
    Columns::of(days)
        .day("Date", |day| Some(*day))
        .int("DayNumber", |day| day.day() as i32)
        .text("Day", spelled("%-d"))
        .text("Month", spelled("%B"))
        .text("ShortMonth", spelled("%b"))
        .int("CalendarMonthNumber", |day| day.month() as i32)
        .text("CalendarMonthLabel", spelled("CY%Y-%b"))
        .int("CalendarYear", |day| day.year())
        .text("CalendarYearLabel", spelled("CY%Y"))
        .int("FiscalMonthNumber", |day| fiscal(day).month() as i32)
        .text("FiscalMonthLabel", |day| format!("FY{}-{}", fiscal(day).year(), day.format("%b")))
        .int("FiscalYear", |day| fiscal(day).year())
        .text("FiscalYearLabel", |day| format!("FY{}", fiscal(day).year()))
        .int("ISOWeekNumber", |day| day.iso_week().week() as i32)
}
