//! Draws the flow's graph at the largest size that fits: cards, then one-line nodes, then panning.

use std::collections::BTreeSet;

use ratatui::{style::Stylize, text::Line};

use super::{
    detail::TaskView,
    layout::{Column, Layout, Slot},
};
use crate::{
    lake::Layer,
    tui::{
        app::App,
        theme::Role,
        widgets::{
            canvas::{Area, Canvas},
            text,
            wires::{Pen, Wires},
        },
    },
};

const CARD_HEIGHT: i32 = 4;
/// What a node needs besides its label: a glyph, and on a card the border, padding and time.
const CARD_EXTRA: i32 = 14;
const LINE_EXTRA: i32 = 4;
const MIN_CARD_LABEL: i32 = 10;
const MAX_LABEL: i32 = 32;
/// Labels are cut no further than this. The graph pans instead.
const MIN_LABEL: i32 = 12;
/// A lane's name, with a space on each side.
const HEADING_WIDTH: i32 = 7;
const MAX_EXTRA_GAP: i32 = 12;

pub struct Graph<'a> {
    app: &'a App,
    layout: &'a Layout,
    /// For each column, the start that all its labels share, such as `hist_`.
    prefixes: Vec<&'a str>,
    shape: Shape,
}

#[derive(Debug, Clone, Copy)]
struct Shape {
    is_card: bool,
    /// From one row's top to the next one's.
    pitch: i32,
    /// Whether a shared prefix stands in the column's heading instead of in each label.
    lifts_prefixes: bool,
    max_label: i32,
    extra_gap: i32,
}

impl<'a> Graph<'a> {
    pub fn fit(app: &'a App, width: i32, height: i32) -> Self {
        let layout = &app.flow.layout;
        let smallest = Shape {
            is_card: false,
            pitch: 1,
            lifts_prefixes: true,
            max_label: MIN_LABEL,
            extra_gap: 0,
        };
        let prefixes = layout.columns.iter().map(|column| shared_prefix(column, &app.flow.labels));
        let mut graph = Self { app, layout, prefixes: prefixes.collect(), shape: smallest };
        for (is_card, pitch) in
            [(true, CARD_HEIGHT + 1), (true, CARD_HEIGHT), (false, 2), (false, 1)]
        {
            graph.shape = Shape { is_card, pitch, ..smallest };
            if graph.height() > height && pitch > 1 {
                continue;
            }
            let shortest = if is_card { MAX_LABEL * 3 / 4 } else { MIN_LABEL };
            let shortened = (shortest..=MAX_LABEL).rev().map(|max_label| (true, max_label));
            for (lifts_prefixes, max_label) in [(false, MAX_LABEL)].into_iter().chain(shortened) {
                graph.shape = Shape { is_card, pitch, lifts_prefixes, max_label, extra_gap: 0 };
                if graph.width() <= width {
                    break;
                }
            }
            if graph.width() <= width || !is_card {
                break;
            }
        }
        match width - graph.width() {
            spare @ 0.. => {
                let gaps = (layout.columns.len() as i32 - 1).max(1);
                graph.shape.extra_gap = ((spare - 4).max(0) / gaps).min(MAX_EXTRA_GAP);
            }
            // It pans anyway, so the labels may as well be whole.
            _ => graph.shape = Shape { lifts_prefixes: false, max_label: MAX_LABEL, ..graph.shape },
        }
        graph
    }

    /// With the lanes' headings.
    pub fn height(&self) -> i32 {
        1 + (self.layout.rows() - 1) * self.shape.pitch + self.node_height()
    }

    pub fn draw(&self, canvas: &mut Canvas<'_>) {
        let spans = self.spans();
        let selected = self.app.flow.selected;
        let slots = || {
            self.layout
                .columns
                .iter()
                .zip(&spans)
                .flat_map(|(it, span)| it.slots.iter().map(move |it| (it, *span)))
        };
        let nodes = || slots().filter(|(slot, _)| slot.is_node);
        let focus = nodes()
            .find(|(slot, _)| Some(slot.task) == selected)
            .map(|(slot, span)| self.area(slot, span));
        let lineage = selected.filter(|_| focus.is_some()).map(|task| self.layout.lineage(task));
        self.app.flow.pan.draw(canvas, (self.width(), self.height()), focus, |canvas| {
            let has_layers = self.layout.columns.iter().any(|column| column.layer.is_some());
            for ((column, (x, _)), prefix) in
                self.layout.columns.iter().zip(&spans).zip(&self.prefixes)
            {
                let name =
                    column.layer.map_or(if has_layers { "other" } else { "tasks" }, Layer::name);
                let mut x = x + 1;
                if column.starts_lane {
                    x = 1 + canvas.span(
                        x,
                        0,
                        &text::heading(name).fg(Role::of_layer(column.layer).color()),
                    );
                }
                if self.shape.lifts_prefixes && !prefix.is_empty() {
                    canvas.span(x, 0, &Role::Faint.span(format!("{prefix}…")));
                }
            }
            self.draw_edges(canvas, &spans, lineage.as_ref());
            for (slot, span) in nodes() {
                let is_bright = lineage
                    .as_ref()
                    .is_none_or(|it| it.0.contains(&slot.task) || it.1.contains(&slot.task));
                let mut node = canvas.part(self.area(slot, span));
                if node.is_visible()
                    && let Some(task) = TaskView::new(self.app, slot.task)
                {
                    self.draw_node(&mut node, slot, &task, is_bright);
                }
            }
        });
    }

    fn draw_edges(
        &self,
        canvas: &mut Canvas<'_>,
        spans: &[(i32, i32)],
        lineage: Option<&(BTreeSet<usize>, BTreeSet<usize>)>,
    ) {
        let mut wires = Wires::default();
        let mut arrows = Vec::new();
        let port = |row: i32| 1 + row * self.shape.pitch + i32::from(self.shape.is_card);
        let columns = self.layout.columns.iter().zip(spans);
        for ((before, &(before_x, before_width)), (column, &(x, width))) in
            columns.clone().zip(columns.skip(1))
        {
            let gap_start = before_x + before_width;
            let first_track = gap_start + (self.shape.extra_gap + 2) / 2;
            for slot in &column.slots {
                let mut brightest = None;
                for feed in &slot.feeds {
                    let is_bright = lineage.is_some_and(|(above, below)| {
                        above.contains(&slot.task)
                            || feed.origins.iter().any(|it| below.contains(it))
                    });
                    let pen = Pen { is_bright, is_solid: !self.is_blocked(slot, &feed.origins) };
                    // A one-line node is only as wide as its label.
                    let source = before
                        .slots
                        .iter()
                        .find(|it| it.row == feed.row && it.is_node && !self.shape.is_card);
                    let start = source
                        .map_or(gap_start, |it| self.area(it, (before_x, before_width)).right());
                    let end = if slot.is_node { x - 1 } else { x + width - 1 };
                    wires.add(
                        (start, port(feed.row)),
                        first_track + 2 * slot.track,
                        (end, port(slot.row)),
                        pen,
                    );
                    brightest = brightest.max(Some(pen));
                }
                arrows.extend(
                    brightest.filter(|_| slot.is_node).map(|pen| (x - 1, port(slot.row), pen)),
                );
            }
        }
        wires.draw(canvas);
        for (x, y, pen) in arrows {
            canvas.put(x, y, "▸", pen.role().style());
        }
    }

    /// Whether no rows came down the edge, because its task was skipped for one of its origins.
    fn is_blocked(&self, slot: &Slot, origins: &[usize]) -> bool {
        let is_stopped =
            |task: &usize| TaskView::new(self.app, *task).is_some_and(|it| it.is_stopped());
        is_stopped(&slot.task) && origins.iter().any(is_stopped)
    }

    fn draw_node(
        &self,
        canvas: &mut Canvas<'_>,
        slot: &Slot,
        task: &TaskView<'_>,
        is_bright: bool,
    ) {
        let is_selected = self.app.flow.selected == Some(task.index);
        let layer = Role::of_layer(task.task.layer);
        let name = text::abbreviate(self.label(slot), self.shape.max_label);
        let label = match (is_bright, self.shape.is_card) {
            (false, _) => Role::Muted.span(name),
            (true, true) => Role::Text.span(name).bold(),
            (true, false) => layer.span(name).bold(),
        };
        let title = Line::from(vec![task.glyph(), text::blank(1), label]);
        if !self.shape.is_card {
            if is_selected {
                canvas.tint(canvas.whole(), text::selection(true));
            }
            return canvas.padded(1).line(0, &title);
        }
        let border = match (is_selected, task.has_failed(), is_bright) {
            (true, ..) => Role::Accent,
            (_, true, _) => Role::Error,
            (_, _, true) => layer,
            _ => Role::Rule,
        };
        canvas.frame(border, is_selected);
        let mut inside = canvas.part(canvas.whole().inset(2, 1));
        inside.spread(0, title, Role::Faint.span(task.time()));
        inside.line(1, &task.summary(inside.width()));
    }

    fn area(&self, slot: &Slot, (x, width): (i32, i32)) -> Area {
        let width = if self.shape.is_card { width } else { self.node_width(slot) };
        Area::new(x, 1 + slot.row * self.shape.pitch, width, self.node_height())
    }

    /// Each column's left edge and width.
    fn spans(&self) -> Vec<(i32, i32)> {
        let mut right = None;
        let columns = self.layout.columns.iter().zip(&self.prefixes).map(|(column, prefix)| {
            let last_track = column.slots.iter().map(|slot| slot.track).max().unwrap_or(0);
            let gap = 3 + 2 * last_track + i32::from(self.shape.is_card) * 2;
            let x = right.map_or(0, |right| right + gap + self.shape.extra_gap);
            let nodes = column.slots.iter().filter(|slot| slot.is_node);
            let width = nodes.map(|slot| self.node_width(slot)).max().unwrap_or(0);
            let width = if self.shape.lifts_prefixes {
                width.max(HEADING_WIDTH + text::width_of(prefix))
            } else {
                width
            };
            right = Some(x + width);
            (x, width)
        });
        columns.collect()
    }

    fn width(&self) -> i32 {
        self.spans().last().map_or(0, |(x, width)| x + width)
    }

    fn node_width(&self, slot: &Slot) -> i32 {
        let label = text::width_of(self.label(slot)).min(self.shape.max_label);
        if self.shape.is_card { label.max(MIN_CARD_LABEL) + CARD_EXTRA } else { label + LINE_EXTRA }
    }

    fn label(&self, slot: &Slot) -> &str {
        let label = self.app.flow.labels.get(slot.task).map_or("", String::as_str);
        let prefix = self.prefixes.get(slot.column).filter(|_| self.shape.lifts_prefixes);
        prefix.and_then(|prefix| label.strip_prefix(prefix)).unwrap_or(label)
    }

    fn node_height(&self) -> i32 {
        if self.shape.is_card { CARD_HEIGHT } else { 1 }
    }
}

/// Up to an underscore, and empty unless there are several labels.
fn shared_prefix<'a>(column: &Column, labels: &'a [String]) -> &'a str {
    let nodes = column.slots.iter().filter(|slot| slot.is_node);
    let labels: Vec<_> = nodes.filter_map(|slot| labels.get(slot.task)).collect();
    let [first, _, ..] = labels.as_slice() else { return "" };
    let mut prefixes = first.rmatch_indices('_').filter_map(|(end, _)| first.get(..=end));
    let is_shared =
        |prefix: &&str| labels.iter().all(|it| it.len() > prefix.len() && it.starts_with(prefix));
    prefixes.find(is_shared).unwrap_or("")
}
