//! Draws a model's tables as cards, with as many columns as fit, and its relationships between keys.

use std::collections::BTreeMap;

use ratatui::{style::Stylize, text::Line};

use super::{
    ModelScreen,
    layout::{Layout, Link},
    view::mark,
};
use crate::{
    model::{Model, Relationship, Table},
    tui::{
        theme::Role,
        widgets::{
            canvas::{Area, Canvas},
            marks::Gesture,
            text,
            wires::{self, Net, Pen, Wires},
        },
    },
};

/// The most fields that a card lists besides its keys.
const MAX_FIELDS: usize = 12;
const MAX_CARD_WIDTH: i32 = 32;
const MIN_CARD_WIDTH: i32 = 16;
/// Between a card and the nearest track: room for a cardinality and an arrow.
const STUB: i32 = 3;
const MAX_EXTRA_GAP: i32 = 10;

struct Card {
    column: usize,
    area: Area,
    /// The columns that relationships use. They are the first rows.
    keys: Vec<String>,
    rows: Vec<(Line<'static>, String)>,
}

/// One end of a relationship.
#[derive(Clone, Copy)]
struct Port {
    table: usize,
    y: i32,
    /// Whether its card is left of the gap that the relationship runs in.
    is_left: bool,
}

struct Edge<'a> {
    relationship: &'a Relationship,
    /// The index of the column right of its gap.
    gap: usize,
    ends: [Port; 2],
    track: i32,
}

pub fn draw(screen: &ModelScreen, model: &Model, canvas: &mut Canvas<'_>) {
    let layout = &screen.layout;
    let mut cards = BTreeMap::new();
    for fields in (0..=MAX_FIELDS).rev() {
        cards = stack(model, layout, fields);
        if cards.values().all(|card| card.area.bottom() <= canvas.height()) {
            break;
        }
    }
    let edges = route(model, layout, &cards);
    let first_tracks = spread_out(&mut cards, &edges, layout.columns.len(), canvas.width());
    let size =
        cards.values().fold((0, 0), |(x, y), it| (it.area.right().max(x), it.area.bottom().max(y)));
    let has_outer_gap = edges.iter().any(|edge| edge.gap == layout.columns.len());
    let size = (
        first_tracks
            .last()
            .filter(|_| has_outer_gap)
            .map_or(size.0, |x| x + 2 * edges.len() as i32),
        size.1,
    );
    let selected = screen.selected;
    screen.pan.draw(canvas, size, cards.get(&selected).map(|card| card.area), |canvas| {
        draw_edges(canvas, &edges, &cards, &first_tracks, selected);
        for (index, card) in &cards {
            let Some(table) = model.tables.get(*index) else { continue };
            let is_related = edges.iter().any(|it| it.touches(*index) && it.touches(selected));
            let is_fact = card.column == layout.middle && !card.keys.is_empty();
            let border = match (*index == selected, is_related) {
                (true, _) if !screen.is_in_details => Role::Accent,
                (true, _) | (_, true) => Role::Faint,
                _ => Role::Rule,
            };
            let mut canvas = canvas.part(card.area);
            let place = *index;
            canvas.target(Gesture::Click, move |app, _| app.model.select(place));
            canvas.frame(border, *index == selected);
            let role = if table.is_hidden {
                Role::Muted
            } else if is_fact {
                Role::Gold
            } else {
                Role::Text
            };
            let name = text::cut(&role.span(&table.name).bold().into(), card.area.width - 4);
            canvas.padded(1).line(
                0,
                &text::prefixed([text::blank(1)], text::pad(name.clone(), text::width(&name) + 1)),
            );
            let mut inside = canvas.part(canvas.whole().inset(2, 1));
            let mut noted = card.rows.iter().filter(|(_, note)| !note.is_empty());
            let has_room =
                noted.all(|(name, note)| text::width(name) + text::width_of(note) < inside.width());
            for (y, (name, note)) in (0..).zip(&card.rows) {
                inside.spread(y, name.clone(), Role::Faint.span(if has_room { note } else { "" }));
            }
        }
    });
}

/// The cards by table, at their heights. Each column is centred on the tallest.
fn stack(model: &Model, layout: &Layout, fields: usize) -> BTreeMap<usize, Card> {
    let mut cards = BTreeMap::new();
    let mut heights = Vec::new();
    for (column, tables) in layout.columns.iter().enumerate() {
        let mut y = 0;
        for (&index, table) in
            tables.iter().filter_map(|index| Some((index, model.tables.get(*index)?)))
        {
            let keys = keys(model, layout, index);
            // A lone card in the middle has room that those beside it lack.
            let is_alone = tables.len() == 1 && column == layout.middle;
            let rows = rows(table, &keys, if is_alone { 2 * fields } else { fields });
            let widths =
                rows.iter().map(|(name, note)| text::width(name) + text::width_of(note) + 2);
            let width = widths.chain([text::width_of(&table.name) + 2]).max().unwrap_or(0) + 4;
            let area =
                Area::new(0, y, width.clamp(MIN_CARD_WIDTH, MAX_CARD_WIDTH), rows.len() as i32 + 2);
            y = area.bottom() + i32::from(fields > 1);
            cards.insert(index, Card { column, area, keys, rows });
        }
        heights.push(y);
    }
    let tallest = heights.iter().max().copied().unwrap_or(0);
    for card in cards.values_mut() {
        card.area.y += (tallest - heights.get(card.column).unwrap_or(&0)) / 2;
    }
    cards
}

/// A table's key columns, in the order of the tables they lead to, so that their wires don't cross.
fn keys(model: &Model, layout: &Layout, table: usize) -> Vec<String> {
    let rank = |other: usize| {
        layout.columns.iter().find_map(|tables| {
            Some(2 * tables.iter().position(|it| *it == other)? as i32 - tables.len() as i32)
        })
    };
    let ends = layout.links.iter().filter_map(|link| {
        let relationship = model.relationships.get(link.relationship)?;
        Some([
            (link.from, &relationship.from_column, link.to),
            (link.to, &relationship.to_column, link.from),
        ])
    });
    let mut own: Vec<_> = ends.flatten().filter(|(near, ..)| *near == table).collect();
    own.sort_by_key(|(.., far)| rank(*far));
    let keys: indexmap::IndexSet<_> =
        own.into_iter().map(|(_, column, _)| column.clone()).collect();
    keys.into_iter().collect()
}

/// The keys, then up to `fields` of the measures and visible columns.
fn rows(table: &Table, keys: &[String], fields: usize) -> Vec<(Line<'static>, String)> {
    let mut rows: Vec<_> =
        keys.iter().map(|key| (Role::Muted.span(key).into(), "key".to_owned())).collect();
    let columns =
        table.columns.iter().filter(|column| !column.is_hidden && !keys.contains(&column.name));
    let columns =
        columns.map(|column| (Role::Text.span(&column.name).into(), column.data_type.clone()));
    let measures = table
        .measures
        .iter()
        .map(|it| (Role::Type.span(format!("Σ {}", it.name)).into(), String::new()));
    let mut others: Vec<_> = measures.chain(columns).collect();
    if others.len() > fields {
        let hidden = others.split_off(fields.saturating_sub(1)).len();
        let more = (Role::Faint.span(format!("… {hidden} more")).into(), String::new());
        others.extend((fields > 0).then_some(more));
    }
    rows.extend(others);
    rows
}

fn route<'a>(model: &'a Model, layout: &Layout, cards: &BTreeMap<usize, Card>) -> Vec<Edge<'a>> {
    let edge = |link: &Link| {
        let relationship = model.relationships.get(link.relationship)?;
        let (from, to) = (cards.get(&link.from)?, cards.get(&link.to)?);
        // Within a column it loops out on the side that faces the middle.
        let gap = from.column.max(to.column)
            + usize::from(from.column == to.column && from.column <= layout.middle);
        let port = |table, card: &Card, key: &String| {
            let row = card.keys.iter().position(|it| it == key)? as i32;
            Some(Port { table, y: card.area.y + 1 + row, is_left: card.column < gap })
        };
        let ends = [
            port(link.from, from, &relationship.from_column)?,
            port(link.to, to, &relationship.to_column)?,
        ];
        Some(Edge { relationship, gap, ends, track: 0 })
    };
    let mut edges: Vec<_> = layout.links.iter().filter_map(edge).collect();
    edges.sort_by_key(|edge| edge.gap);
    for in_gap in edges.chunk_by_mut(|a, b| a.gap == b.gap) {
        let net = |edge: &Edge<'_>| {
            let rows = |is_left| {
                edge.ends.iter().filter(|end| end.is_left == is_left).map(|end| end.y).collect()
            };
            Net { left: rows(true), right: rows(false) }
        };
        let tracks = wires::assign_tracks(&in_gap.iter().map(net).collect::<Vec<_>>());
        in_gap.iter_mut().zip(tracks).for_each(|(edge, track)| edge.track = track);
    }
    edges
}

/// Gives the cards their widths and left edges. Returns where each gap's first track is.
fn spread_out(
    cards: &mut BTreeMap<usize, Card>,
    edges: &[Edge<'_>],
    columns: usize,
    room: i32,
) -> Vec<i32> {
    let tracks =
        |gap| edges.iter().filter(|edge| edge.gap == gap).map(|edge| 2 * edge.track + 1).max();
    let gaps: Vec<_> =
        (1..=columns).map(|gap| tracks(gap).map_or(2, |tracks| tracks + 2 * STUB)).collect();
    let widest =
        |column| cards.values().filter(|it| it.column == column).map(|it| it.area.width).max();
    let widths: Vec<_> = (0..columns).map(|column| widest(column).unwrap_or(0)).collect();
    let total = |limit: i32| {
        widths
            .iter()
            .map(|it| limit.min(*it))
            .chain(gaps.iter().rev().skip(1).copied())
            .sum::<i32>()
    };
    let limit = (MIN_CARD_WIDTH..=MAX_CARD_WIDTH).rev().find(|limit| total(*limit) <= room);
    let limit = limit.unwrap_or((MIN_CARD_WIDTH + MAX_CARD_WIDTH) / 2);
    let extra = ((room - total(limit) - 2) / (columns as i32 - 1).max(1)).clamp(0, MAX_EXTRA_GAP);
    let (mut x, mut first_tracks) = (0, vec![0]);
    for (column, (width, gap)) in widths.into_iter().zip(&gaps).enumerate() {
        for card in cards.values_mut().filter(|card| card.column == column) {
            (card.area.x, card.area.width) = (x, width.min(limit));
        }
        first_tracks.push(x + width.min(limit) + STUB + extra / 2);
        x += width.min(limit) + gap + extra;
    }
    first_tracks
}

fn draw_edges(
    canvas: &mut Canvas<'_>,
    edges: &[Edge<'_>],
    cards: &BTreeMap<usize, Card>,
    first_tracks: &[i32],
    selected: usize,
) {
    let mut wires = Wires::within(canvas);
    let mut marks = Vec::new();
    for edge in edges {
        let relationship = edge.relationship;
        let pen = Pen { is_bright: edge.touches(selected), is_solid: relationship.is_active };
        // A point `distance` cells out from the end's card.
        let point = |end: Port, distance: i32| {
            let area = cards.get(&end.table).map(|card| card.area).unwrap_or_default();
            (if end.is_left { area.right() + distance } else { area.x - 1 - distance }, end.y)
        };
        let [from, to] = edge.ends;
        let track = first_tracks.get(edge.gap).unwrap_or(&0) + 2 * edge.track;
        wires.add(point(from, 0), track, point(to, 0), pen);
        // An arrow points at each table that the relationship filters.
        let sides = [
            (from, relationship.from_cardinality, true),
            (to, relationship.to_cardinality, relationship.filters_both_ways),
        ];
        for (end, cardinality, is_filtered) in sides {
            marks.push((pen, point(end, 0), mark(cardinality)));
            marks.extend(
                is_filtered.then(|| (pen, point(end, 1), if end.is_left { "◂" } else { "▸" })),
            );
        }
    }
    wires.draw(canvas);
    marks.sort_by_key(|(pen, ..)| *pen);
    for (pen, (x, y), mark) in marks {
        canvas.put(x, y, mark, pen.role().style().bold());
    }
}

impl Edge<'_> {
    fn touches(&self, table: usize) -> bool {
        self.ends.iter().any(|end| end.table == table)
    }
}
