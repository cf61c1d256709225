//! Draws the Tables screen.

use ratatui::{style::Stylize, text::Line};

use super::Sheet;
use crate::{
    executor::{TableDetails, TableEntry},
    output,
    tui::{
        app::App,
        screens::explorer::{Explorer, Item},
        theme::Role,
        widgets::{canvas::Canvas, grid, marks::Gesture, status, text},
    },
};

/// A lower pane has no blank lines to spare.
const ROOMY_HEIGHT: i32 = 28;
const FIELD_NAME_WIDTH: i32 = 22;
const MAX_PROPERTIES: usize = 8;

pub fn draw(app: &App, canvas: &mut Canvas<'_>) {
    let screen = &app.tables;
    let Some(entries) = app.catalog.listing.or_explain(canvas, "the tables", app.busy_for()) else {
        return;
    };
    if entries.is_empty() {
        let advice = "Press 1 and run CREATE TABLE in a cell, press 2 to run the flow, or put a Delta table under Tables/.";
        return status::empty(canvas, "No tables yet", advice);
    }
    let rows = screen.tree.table_rows(&app.catalog);
    let mut pane = canvas.whole();
    if app.is_zoomed && !screen.is_in_sheet {
        return screen.tree.draw(canvas, &rows, true, choose);
    }
    if !app.is_zoomed {
        let tree;
        (tree, pane) = app.split_off_list(canvas, Explorer::pane_width(canvas.width()));
        canvas.part(tree).target(Gesture::Touch, |app, _| app.tables.is_in_sheet = false);
        canvas.part(pane).target(Gesture::Touch, |app, _| app.tables.is_in_sheet = true);
        screen.tree.draw(&mut canvas.part(tree), &rows, !screen.is_in_sheet, choose);
    }
    let mut canvas = canvas.part(pane);
    match (&screen.tree.selected, entries.iter().find(|it| Some(&it.name) == screen.tree.table())) {
        (_, Some(entry)) => draw_table(app, entry, &mut canvas),
        (Some(Item::Layer(layer)), _) => {
            let tables = entries.iter().filter(|entry| app.catalog.layer(entry) == *layer);
            let title = text::counted(tables.count() as u64, "table");
            status::empty(
                &mut canvas,
                &title,
                "Choose a table to see its rows, schema and history.",
            );
        }
        _ => {}
    }
}

fn choose(app: &mut App, item: Item, _: bool) {
    app.tables.tree.selected = Some(item);
    app.tables.tree.toggle_fold();
}

fn draw_table(app: &App, entry: &TableEntry, canvas: &mut Canvas<'_>) {
    let screen = &app.tables;
    let details = app.catalog.details(&entry.name).ready();
    let is_roomy = canvas.height() >= ROOMY_HEIGHT;
    let width = canvas.width() - 4;
    let mut head = vec![Line::from(vec![
        Role::Muted.span(format!("{}.", entry.name.schema_name())),
        Role::of_layer(app.catalog.layer(entry)).span(&entry.name.table).bold(),
    ])];
    head.push(details.map_or_else(Line::default, |details| facts(details)));
    let comment = details.and_then(|details| details.comment.as_ref());
    head.extend(comment.map(|comment| Role::Muted.span(comment).italic().into()));
    head.extend(is_roomy.then(Line::default));
    let (tabs, rule) = tabs(screen.sheet, width);
    head.extend([tabs, rule]);
    let storage =
        details.and_then(|it| it.storage.as_ref()).filter(|_| screen.sheet == Sheet::Schema);
    if let Some(storage) = storage.filter(|storage| !storage.properties.is_empty()) {
        let properties = storage.properties.iter().map(|(key, value)| {
            Line::from(vec![Role::Faint.span(format!("{key} = ")), Role::Muted.span(value)])
        });
        let shown = if is_roomy { MAX_PROPERTIES } else { 2 };
        let hidden = storage.properties.len().saturating_sub(shown);
        head.extend(properties.take(shown));
        head.push(
            Role::Faint
                .span(if hidden > 0 { format!("and {hidden} more") } else { String::new() })
                .into(),
        );
    }
    canvas.padded(2).lines(0, &head);

    let mut body = canvas.below(head.len() as i32);
    if entry.is_view && screen.sheet == Sheet::History {
        return status::empty(
            &mut body,
            "A view has no history",
            "The tables that it reads have theirs.",
        );
    }
    let Some(rows) = screen.grid.or_explain(&mut body, &entry.name.table, app.busy_for()) else {
        return;
    };
    let mut list = body.whole();
    if screen.sheet == Sheet::History && is_roomy && !app.is_zoomed {
        let below;
        (list, below) = body.split_rows(body.height() * 11 / 20);
        let fields = rows.current_row().flat_map(|(column, value)| {
            text::labelled(&column.name, FIELD_NAME_WIDTH, &Role::Muted.span(value).into(), width)
        });
        body.part(below).padded(2).lines(0, &text::shortened(fields.collect(), below.height));
    }
    grid::draw(rows, &mut body.part(list), screen.is_in_sheet);
    if rows.is_empty() {
        status::empty(
            &mut body.below(3),
            "No rows yet",
            "INSERT, MERGE or a run of the flow adds them.",
        );
    }
}

/// `v42 · 1,102,511 rows · 38 files · 96 MiB`
fn facts(details: &TableDetails) -> Line<'static> {
    let columns = text::counted(details.columns.len() as u64, "column");
    let parts = match &details.storage {
        None => vec![Some("view".to_owned()), Some(columns)],
        Some(storage) => vec![
            Some(format!("v{}", storage.version)),
            storage.rows.map(|rows| text::counted(rows, "row")),
            Some(columns),
            Some(text::counted(storage.files, "file")),
            Some(output::bytes(storage.bytes)),
        ],
    };
    text::dotted(parts.into_iter().flatten().map(|part| Role::Muted.span(part)))
}

/// The sheets' names, and a rule that is heavy under the current one.
fn tabs(current: Sheet, width: i32) -> (Line<'static>, Line<'static>) {
    let (mut names, mut rule) = (Line::default(), Line::default());
    for (sheet, name) in
        [(Sheet::Preview, "Preview"), (Sheet::Schema, "Schema"), (Sheet::History, "History")]
    {
        let (label, under) = match sheet == current {
            true => {
                (Role::Text.span(name).bold(), text::repeat("━", name.len() as i32, Role::Muted))
            }
            false => (Role::Faint.span(name), text::repeat("─", name.len() as i32, Role::Rule)),
        };
        names.extend([label, text::blank(3)]);
        rule.extend([under, text::repeat("─", 3, Role::Rule)]);
    }
    rule.push_span(text::repeat("─", width - text::width(&rule), Role::Rule));
    (names, rule)
}
