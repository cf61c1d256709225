//! Bars that lie, so that their labels can be read. They start at zero.

use super::{
    Point,
    scale::{Scale, amount},
};
use crate::tui::{
    theme::Role,
    widgets::{
        canvas::{Area, Canvas},
        text,
    },
};

const EIGHTHS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];

/// Returns how many it had room for.
pub(super) fn draw(points: &[Point], canvas: &mut Canvas<'_>) -> usize {
    let height = canvas.height().max(0) as usize;
    let points = points.get(..height).unwrap_or(points);
    // With no room for a row between them, bars are thin so as not to merge.
    let is_roomy = 2 * points.len() <= height + 1;
    let has_fraction = points.iter().any(|it| it.y.fract() != 0.0);
    let amounts: Vec<_> = points.iter().map(|it| amount(it.y, has_fraction)).collect();
    let labels = points.iter().map(|it| text::width_of(&it.label));
    let label_width = labels.max().unwrap_or(0).min(canvas.width() / 3);
    let amount_width = amounts.iter().map(|it| text::width_of(it)).max().unwrap_or(0);
    let left = label_width + amount_width + 4;
    let room = canvas.width() - left;
    let scale = Scale::spanning(points.iter().map(|it| it.y).chain([0.0]));
    let zero = scale.place(0.0, 8 * room) / 8;
    for (index, (point, amount)) in (0..).zip(points.iter().zip(amounts)) {
        let y = if is_roomy { 2 * index } else { index };
        let mut margin = canvas.part(Area::new(0, y, left - 2, 1));
        margin.spread(0, Role::Text.span(&point.label), Role::Muted.span(amount));
        let eighths = scale.place(point.y, 8 * room) - scale.place(0.0, 8 * room);
        let whole = if is_roomy { "█" } else { "━" };
        if point.y < 0.0 {
            let cells = (-eighths / 8).max(1);
            canvas.span(left + zero - cells, y, &text::repeat(whole, cells, Role::Error));
            continue;
        }
        let end = canvas.span(left + zero, y, &text::repeat(whole, eighths / 8, Role::Accent));
        let rest = eighths.max(i32::from(point.y > 0.0)) % 8;
        let tip = match is_roomy {
            true => EIGHTHS.get(rest as usize).copied(),
            false => (rest >= 4 || (eighths < 8 && rest > 0)).then_some("╸"),
        };
        canvas.span(end, y, &Role::Accent.span(tip.unwrap_or_default()));
    }
    points.len()
}
