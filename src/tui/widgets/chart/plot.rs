//! A line or scattered points between two axes, in Braille's two by four dots to a cell.

use std::collections::{BTreeMap, BTreeSet};

use super::{Kind, Series, Spacing, scale::Scale};
use crate::tui::{
    theme::Role,
    widgets::{canvas::Canvas, text},
};

/// The bit of each dot of a Braille pattern, by column and row.
const DOTS: [[u32; 4]; 2] = [[0x01, 0x02, 0x04, 0x40], [0x08, 0x10, 0x20, 0x80]];
const MAX_LABEL_WIDTH: i32 = 19;
/// Up to so many points are each a whole cell.
const FEW_POINTS: usize = 60;
const DAY: f64 = 86_400.0;

pub(super) fn draw(series: &Series, canvas: &mut Canvas<'_>) {
    let points = &series.points;
    let rows = canvas.height() - 3;
    let upward = Scale::spanning(points.iter().map(|it| it.y)).rounded(rows / 4);
    // Ticks are evenly spaced only if each step has the same number of rows.
    let rows = if rows >= upward.steps() { rows - rows % upward.steps() } else { rows };
    let bottom = canvas.height() - 3;
    let left = upward.ticks().map(|(_, label)| text::width_of(&label)).max().unwrap_or(0) + 2;
    let columns = canvas.width() - left;
    if points.is_empty() || rows < 1 || columns < 2 {
        return;
    }
    let mut across = Scale::spanning(points.iter().map(|it| it.x));
    if series.spacing == Spacing::Number {
        across = across.rounded((columns / 10).min((points.len() as i32).max(2)));
    }

    for y in bottom - rows..=bottom {
        canvas.put(left - 1, y, "│", Role::Faint.style());
    }
    for (value, label) in upward.ticks() {
        let y = bottom - upward.place(value, rows);
        canvas.span(left - 2 - text::width_of(&label), y, &Role::Muted.span(label));
        canvas.put(left - 1, y, "┤", Role::Faint.style());
        canvas.span(left, y, &text::repeat("┄", columns, Role::Rule));
    }
    canvas.put(left - 1, bottom + 1, "╰", Role::Faint.style());
    canvas.span(left, bottom + 1, &text::repeat("─", columns, Role::Faint));
    let mut free_from = 0;
    for (value, label) in ticks_across(series, across, columns) {
        let (x, width) = (left + across.place(value, 2 * columns - 1) / 2, text::width_of(&label));
        let start = (x - width / 2).min(canvas.width() - width).max(0);
        if start >= free_from {
            canvas.put(x, bottom + 1, "┬", Role::Faint.style());
            free_from = canvas.span(start, bottom + 2, &Role::Muted.span(label)) + 4;
        }
    }

    // A tick's value is at the second dot of its row.
    let dots = points.iter().map(|it| {
        (across.place(it.x, 2 * columns - 1), 4 * bottom + 1 - upward.place(it.y, 4 * rows))
    });
    let dots: Vec<_> = dots.collect();
    if points.len() == 1 || (series.kind == Kind::Scatter && points.len() <= FEW_POINTS) {
        for (x, y) in dots {
            canvas.put(left + x / 2, y / 4, "●", Role::Accent.style());
        }
        return;
    }
    let mut cells = BTreeMap::<(i32, i32), u32>::new();
    for (x, y) in if series.kind == Kind::Line { joined(&dots) } else { dots } {
        let bit = DOTS.get(x as usize % 2).and_then(|column| column.get(y as usize % 4));
        *cells.entry((x / 2, y / 4)).or_default() |= bit.unwrap_or(&0);
    }
    for ((x, y), bits) in cells {
        let pattern = char::from_u32(u32::from('⠀') + bits).unwrap_or(' ');
        canvas.put(left + x, y, &pattern.to_string(), Role::Accent.style());
    }
}

/// Those that would overlap are left out later.
fn ticks_across(series: &Series, scale: Scale, columns: i32) -> Vec<(f64, String)> {
    if series.spacing == Spacing::Number {
        return scale.ticks().collect();
    }
    let spans_days = series.spacing == Spacing::Time && scale.high - scale.low > 10.0 * DAY;
    let mut taken = BTreeSet::new();
    let points = series.points.iter().filter(|it| taken.insert(scale.place(it.x, columns)));
    let ticks = points.map(|point| {
        let label = point.label.split_once(' ').filter(|_| spans_days);
        let label = Role::Muted.span(label.map_or(point.label.as_str(), |(date, _)| date));
        (point.x, text::cut(&label.into(), MAX_LABEL_WIDTH).to_string())
    });
    ticks.collect()
}

/// The dots of the line through `corners`, which run from left to right.
fn joined(corners: &[(i32, i32)]) -> Vec<(i32, i32)> {
    let mut dots = Vec::new();
    let mut previous: Option<(i32, i32)> = None;
    for column in corners.chunk_by(|a, b| a.0 == b.0) {
        let Some(&(x, y)) = column.first() else { continue };
        if let Some((from_x, from_y)) = previous {
            let steps = (x - from_x).abs().max((y - from_y).abs());
            let between = |from: i32, to: i32, step: i32| {
                from + (f64::from((to - from) * step) / f64::from(steps)).round() as i32
            };
            dots.extend((1..steps).map(|it| (between(from_x, x, it), between(from_y, y, it))));
        }
        let (top, bottom) = column.iter().fold((y, y), |(a, b), it| (a.min(it.1), b.max(it.1)));
        dots.extend((top..=bottom).map(|y| (x, y)));
        previous = column.last().copied();
    }
    dots
}
