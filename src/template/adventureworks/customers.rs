//! The bicycle shops that order, each with a buyer and an address.

use std::io;
use std::path::Path;

use chrono::NaiveDate;

use super::{Changes, Export, Sheet, date, export_date};
use crate::template::dice::{Dice, Purpose};
use crate::template::words::{LANDMARKS, MEN, SURNAMES, WOMEN};

const AT_FIRST: u32 = 900;
const NEW_EACH_DAY: u32 = 3;
/// Each tenth shop never orders, and one of those leaves the books each day.
const IDLE_ONE_IN: u32 = 10;
const DAYS_BETWEEN_CONTACTS: u32 = 75;
const DAYS_BETWEEN_MOVES: u32 = 220;

const TRADES: &str = "Cycles, Bike Shop, Cyclery, Wheelworks, Bicycle Co., Outfitters, Sports, \
    Bikes, Velo, Pedal Works, Bike Rentals, Cycle Supply, Trail Gear, Spokes";
const STREETS: &str = "Street, Avenue, Road, Lane, Drive, Way";
const SELLERS: &str = "alma, boris, celine, dev, esther, farid, greta";

/// Region, country, the start of a postal code, and cities. The best markets come first.
const REGIONS: [[&str; 4]; 16] = [
    ["California", "United States", "94", "San Francisco, Oakland, Berkeley, Palo Alto, Napa"],
    ["Washington", "United States", "98", "Seattle, Tacoma, Bellevue, Olympia, Bellingham"],
    ["England", "United Kingdom", "RG", "Reading, Newbury, Basingstoke, Wokingham"],
    ["Colorado", "United States", "80", "Denver, Boulder, Fort Collins, Golden"],
    ["Ontario", "Canada", "M", "Toronto, Scarborough, Etobicoke"],
    ["Oregon", "United States", "97", "Portland, Eugene, Bend, Salem"],
    ["Texas", "United States", "78", "Austin, San Antonio, Corpus Christi"],
    ["British Columbia", "Canada", "V", "Vancouver, Victoria, Kelowna"],
    ["Utah", "United States", "84", "Salt Lake City, Moab, Provo"],
    ["Quebec", "Canada", "H", "Montréal, Laval"],
    ["Arizona", "United States", "85", "Phoenix, Tucson, Tempe"],
    ["Minnesota", "United States", "55", "Minneapolis, Saint Paul, Duluth"],
    ["Scotland", "United Kingdom", "EH", "Edinburgh, Livingston, Peebles"],
    ["Illinois", "United States", "60", "Chicago, Evanston, Naperville"],
    ["Alberta", "Canada", "T", "Calgary, Edmonton"],
    ["Vermont", "United States", "05", "Burlington, Montpelier, Stowe"],
];

pub(super) fn customer_id(shop: u32) -> u32 {
    shop + 1
}

pub(super) fn address_id(shop: u32) -> u32 {
    shop + 401
}

/// A shop that places an order, among those on the books on an export's day.
pub(super) fn buyer(export: Export, dice: &mut Dice) -> u32 {
    let shop = dice.skewed(count(export));
    if is_idle(shop) { shop - 1 } else { shop }
}

fn count(export: Export) -> u32 {
    (AT_FIRST + NEW_EACH_DAY * export.day) * export.scale
}

fn is_idle(shop: u32) -> bool {
    shop % IDLE_ONE_IN == IDLE_ONE_IN - 1
}

pub(super) fn write(export: Export, folder: &Path) -> io::Result<Changes> {
    let mut customers = Sheet::create(
        folder,
        "Customer",
        "CustomerID,NameStyle,Title,FirstName,MiddleName,LastName,Suffix,CompanyName,SalesPerson,\
         EmailAddress,Phone,PasswordHash,PasswordSalt",
    )?;
    let mut addresses = Sheet::create(
        folder,
        "Address",
        "AddressID,AddressLine1,AddressLine2,City,StateProvince,CountryRegion,PostalCode",
    )?;
    let mut changes = Changes::default();
    for shop in 0..count(export) {
        // The day of the first export that has the shop.
        let joined = (shop / export.scale + NEW_EACH_DAY).saturating_sub(AT_FIRST) / NEW_EACH_DAY;
        let leaves = joined + shop / IDLE_ONE_IN / export.scale + 1;
        if is_idle(shop) && leaves <= export.day {
            changes.removed += u32::from(leaves == export.day);
            continue;
        }
        let first_seen = if joined == 0 { date(0) } else { export_date(joined) };
        let modified = |day: Option<u32>| day.map_or(first_seen, export_date).max(first_seen);

        let (revision, day) = export.revision(DAYS_BETWEEN_CONTACTS, shop * 7);
        write_customer(&mut customers, shop, revision, modified(day))?;
        if shop % 307 == 41 {
            // Dirt: the export repeats the shop, with details from before the opening.
            write_customer(&mut customers, shop, u16::MAX.into(), date(0) - chrono::Days::new(90))?;
        }
        changes.new += u32::from(joined == export.day);
        changes.changed += u32::from(joined < export.day && day == Some(export.day));

        let (revision, day) = export.revision(DAYS_BETWEEN_MOVES, shop * 13);
        write_address(&mut addresses, shop, revision, modified(day))?;
    }
    // Dirt: a record without a key.
    addresses.row(&[&"", &"DO NOT USE", &"", &"", &"", &"", &""], "", date(0))?;
    customers.finish()?;
    addresses.finish()?;
    Ok(changes)
}

/// A revision gives the shop a new buyer.
fn write_customer(sheet: &mut Sheet, shop: u32, revision: u32, on: NaiveDate) -> io::Result<()> {
    let mut dice = Dice::new(Purpose::Person, shop, 0);
    let company = format!("{} {}", dice.pick(LANDMARKS), dice.pick(TRADES));
    let seller = format!("adventure-works\\{}", dice.pick(SELLERS));
    let (area, guid) = (dice.between(201..=989), dice.guid());

    let mut dice = Dice::new(Purpose::Contact, shop, revision);
    let (title, names) = if dice.percent(50) { ("Ms.", WOMEN) } else { ("Mr.", MEN) };
    let (mut first, last) = (dice.pick(names).to_owned(), dice.pick(SURNAMES));
    let suffix = if title == "Mr." && dice.percent(5) { "Jr." } else { "" };
    let title = if dice.percent(4) { "" } else { title };
    let initial = dice.pick(SURNAMES).chars().take(1).chain(['.']);
    let middle: String = initial.filter(|_| shop % 5 < 3).collect();
    let plain = |name: &str| {
        let name = name.to_lowercase().replace(['é', 'ë'], "e");
        name.replace(|c: char| !c.is_ascii_alphabetic(), "")
    };
    let mut email = format!("{}.{}@{}.example", plain(&first), plain(last), plain(&company));
    let phone = format!("{area}-555-01{:02}", dice.between(0..=99));
    if shop % 97 == 13 {
        // Dirt: stray blanks and capitals.
        (first, email) = (format!("  {first} "), email.to_uppercase());
    }
    let (hash, salt) =
        (dice.guid().replace('-', ""), format!("{:08X}", dice.between(0..=u32::MAX)));
    let id = customer_id(shop);
    sheet.row(
        &[
            &id, &"False", &title, &first, &middle, &last, &suffix, &company, &seller, &email,
            &phone, &hash, &salt,
        ],
        &guid,
        on,
    )
}

/// A revision moves the shop within its region.
fn write_address(sheet: &mut Sheet, shop: u32, revision: u32, on: NaiveDate) -> io::Result<()> {
    let mut dice = Dice::new(Purpose::Place, shop, 0);
    let [region, country, prefix, cities] = dice.favour(&REGIONS).copied().unwrap_or_default();
    let guid = dice.guid();

    let mut dice = Dice::new(Purpose::Street, shop, revision);
    let street =
        format!("{} {} {}", 1 + dice.skewed(4000), dice.pick(LANDMARKS), dice.pick(STREETS));
    let unit = if dice.percent(8) { format!("Unit {}", dice.between(1..=40)) } else { "".into() };
    let [a, b, c] = [(); 3].map(|()| dice.between(1..=9));
    let [x, y] = [(); 2].map(|()| dice.pick("A,B,E,G,H,J,L,N,P,R,S,T"));
    let code = match country {
        "Canada" => format!("{prefix}{a}{x} {b}{y}{c}"),
        "United Kingdom" => format!("{prefix}{a} {b}{x}{y}"),
        _ => format!("{prefix}{a}{b}{c}"),
    };
    let (id, city) = (address_id(shop), dice.pick(cities));
    sheet.row(&[&id, &street, &unit, &city, &region, &country, &code], &guid, on)
}
