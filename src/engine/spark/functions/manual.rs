//! What the manual says of each function, for `SHOW FUNCTIONS` and `DESCRIBE FUNCTION`.

use std::sync::LazyLock;

const MANUAL: &str = include_str!("../../../../docs/functions.md");

#[derive(Debug)]
pub struct FunctionEntry {
    pub name: &'static str,
    pub family: &'static str,
    /// A call with its arguments named, such as `left(text, length)`.
    pub usage: String,
    pub description: &'static str,
    pub synonyms: Vec<&'static str>,
}

/// Every name that a query can call, in alphabetical order.
pub fn function_entries() -> &'static [FunctionEntry] {
    static ENTRIES: LazyLock<Vec<FunctionEntry>> = LazyLock::new(|| {
        let sections = MANUAL.split("\n## ").filter_map(|section| section.split_once('\n'));
        let rows = sections.flat_map(|(family, text)| text.lines().map(move |row| (family, row)));
        let mut entries: Vec<_> = rows.flat_map(|(family, row)| read_row(family, row)).collect();
        entries.sort_by_key(|entry| entry.name);
        entries
    });
    &ENTRIES
}

/// A row has calls in backticks, each followed by its bare synonyms, and then what they give.
fn read_row(family: &'static str, row: &'static str) -> Vec<FunctionEntry> {
    let cells = row.strip_prefix("| `").and_then(|row| row.strip_suffix(" |")?.split_once("` | "));
    let Some((calls, description)) = cells else { return Vec::new() };
    let calls: Vec<_> =
        calls.split("` `").map(|call| call.split_once('(').unwrap_or((call, ""))).collect();
    let functions = calls.chunk_by(|_, (_, arguments)| arguments.is_empty());
    let entries = functions.flat_map(|names| {
        let arguments = names.first().map_or("", |(_, arguments)| arguments);
        names.iter().map(move |&(name, _)| FunctionEntry {
            name,
            family: family.trim(),
            usage: format!("{name}({arguments}"),
            description,
            synonyms: names.iter().map(|(other, _)| *other).filter(|it| *it != name).collect(),
        })
    });
    entries.collect()
}
