//! The change feed of the customer database. People join, move and leave, and some news comes late.

use serde_json::json;

use super::moment;
use crate::template::dice::{Dice, Purpose};
use crate::template::words::{MEN, SURNAMES, WOMEN};

const AT_OPENING: u32 = 200;
/// Each tenth customer never buys or moves, and only those close their accounts.
const IDLE_ONE_IN: u32 = 10;
const MOST_DAYS_LATE: u32 = 4;

/// The best markets come first.
const REGIONS: [(&str, &str); 5] = [
    ("West", "Portland, Seattle, Oakland, San Diego"),
    ("Northeast", "Boston, New York, Providence, Burlington"),
    ("Midwest", "Chicago, Madison, Ann Arbor"),
    ("South", "Austin, Nashville, New Orleans"),
    ("Mountain", "Denver, Boise, Santa Fe"),
];

pub(super) fn changes(day: u32, scale: u32) -> Vec<String> {
    let joined = count_before(day, scale) + 1..=count_before(day + 1, scale);
    let mut lines: Vec<_> =
        joined.map(|id| change("INSERT", id, day, &mut Dice::new(Purpose::Place, id, 0))).collect();
    let Some(settled) = day.checked_sub(MOST_DAYS_LATE).filter(|it| *it > 0) else { return lines };
    for slot in 0..scale {
        let mut dice = Dice::new(Purpose::Contact, slot, day);
        let known = count_before(settled, scale);
        if dice.percent(60) {
            let late = if dice.percent(25) { dice.between(1..=MOST_DAYS_LATE) } else { 0 };
            lines.push(change("UPDATE", active(dice.between(1..=known)), day - late, &mut dice));
        }
        if dice.percent(5) {
            let id = dice.between(1..=known / IDLE_ONE_IN) * IDLE_ONE_IN;
            let at = moment(day, &mut dice);
            lines.push(
                json!({"customer_id": id, "operation": "DELETE", "changed_at": at}).to_string(),
            );
        }
        if dice.percent(1) {
            lines.push(
                json!({"operation": "UPDATE", "changed_at": moment(day, &mut dice)}).to_string(),
            );
        }
    }
    lines
}

/// Somebody who joined before the day, which is not the opening.
pub(super) fn buyer(day: u32, scale: u32, dice: &mut Dice) -> u32 {
    active(dice.skewed(count_before(day, scale)) + 1)
}

fn count_before(day: u32, scale: u32) -> u32 {
    if day == 0 { 0 } else { (AT_OPENING + day) * scale }
}

fn active(id: u32) -> u32 {
    if id.is_multiple_of(IDLE_ONE_IN) { id - 1 } else { id }
}

fn change(operation: &str, id: u32, day: u32, dice: &mut Dice) -> String {
    let mut person = Dice::new(Purpose::Person, id, 0);
    let first_names = if person.percent(50) { WOMEN } else { MEN };
    let name = format!("{} {}", person.pick(first_names), person.pick(SURNAMES));
    let mailbox: String = name.chars().filter(char::is_ascii_alphabetic).collect();
    let at = if person.percent(2) { " at " } else { "@" };
    let (region, cities) = dice.favour(&REGIONS).copied().unwrap_or_default();
    let is_sloppy = dice.percent(15);
    let event = json!({
        "customer_id": id,
        "name": if is_sloppy { name.to_uppercase() } else { name },
        "email": format!("{}{id}{at}example.com", mailbox.to_lowercase()),
        "phone": format!("{}-555-01{:02}", person.between(201..=989), person.between(0..=99)),
        "city": dice.pick(cities),
        "region": if is_sloppy { format!(" {} ", region.to_lowercase()) } else { region.to_owned() },
        "operation": operation,
        "changed_at": moment(day, dice),
    });
    event.to_string()
}
