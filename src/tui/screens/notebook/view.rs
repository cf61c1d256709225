//! Draws the Notebook screen: the sidebar where there is room, and the cells that are in view.

use std::cell::OnceCell;

use ratatui::text::Line;

use super::{
    Focus,
    cell::{self, Block},
    document::Document,
    sidebar, tabs,
    viewport::Extent,
};
use crate::{
    lake::DEFAULT_SCHEMA,
    tui::{
        app::App,
        screens::explorer::Explorer,
        theme::Role,
        widgets::{
            canvas::{Area, Canvas},
            grid,
            marks::Gesture,
            status, text,
        },
    },
};

/// On a narrower screen the sidebar shows only while it has the focus.
const SIDEBAR_FROM_WIDTH: i32 = 110;
/// The row of open notebooks, and a blank one.
const TABS_HEIGHT: i32 = 2;

pub fn draw(app: &App, canvas: &mut Canvas<'_>) {
    let focus = app.notebook.focus;
    let mut pane = canvas.whole();
    if app.is_zoomed && focus == Focus::Sidebar {
        return sidebar::draw(app, canvas);
    }
    if focus == Focus::Sidebar || (canvas.width() >= SIDEBAR_FROM_WIDTH && !app.is_zoomed) {
        let (left, right) = app.split_off_list(canvas, Explorer::pane_width(canvas.width()));
        sidebar::draw(app, &mut canvas.part(left));
        pane = right;
    }
    if app.notebook.documents.len() > 1 && !app.is_zoomed {
        tabs::draw(app, &mut canvas.part(pane).padded(1));
        pane =
            Area::new(pane.x, pane.y + TABS_HEIGHT, pane.width, (pane.height - TABS_HEIGHT).max(0));
    }
    let mut canvas = canvas.part(pane);
    if focus == Focus::Sidebar {
        canvas.target(Gesture::Touch, |app, _| app.notebook.focus = Focus::Cell);
    }
    let Some(document) = app.notebook.current() else {
        app.notebook.opening.or_explain(&mut canvas, "the notebook", app.busy_for());
        return;
    };
    let zoomed_grid = match focus {
        Focus::Result(index) if app.is_zoomed => {
            document.selected_cell().and_then(|it| it.grids().nth(index))
        }
        _ => None,
    };
    match zoomed_grid {
        Some(grid) => grid::draw(grid, &mut canvas, true),
        None if document.cells.is_empty() => {
            status::empty(&mut canvas, "This notebook has no cells", "Press enter to write one.");
        }
        None => draw_cells(app, document, &mut canvas),
    }
}

/// `orders.sql • edited · in silver`, in at most `width` cells.
pub fn subject(app: &App, width: i32) -> Line<'static> {
    let Some(document) = app.notebook.current() else { return Line::default() };
    let schema = &document.schema;
    let place =
        if schema.schema == DEFAULT_SCHEMA { schema.lakehouse.clone() } else { schema.to_string() };
    let mark = match document.needs_saving() {
        true if width > 50 => " • edited",
        true => " •",
        false => "",
    };
    let room = width - text::width_of(&format!("{}{mark}  in ", document.name()));
    let place = text::cut(&Role::Muted.span(place).into(), room.max(width / 3));
    let rest = text::prefixed([Role::Warning.span(mark), Role::Faint.span("  in ")], place);
    let name = text::cut(&Role::Text.span(document.name()).into(), width - text::width(&rest));
    text::prefixed(name.spans, rest)
}

/// One click selects a cell, and two edit it.
fn choose(app: &mut App, index: usize, is_double: bool) {
    if let Some(document) = app.notebook.current_mut().filter(|it| it.selected != index) {
        document.select(index);
        app.notebook.focus = Focus::Cell;
    } else if is_double {
        app.notebook.start_editing();
    }
}

fn draw_cells(app: &App, document: &Document, canvas: &mut Canvas<'_>) {
    let (width, height) = (canvas.width(), canvas.height());
    let blocks: Vec<OnceCell<Block>> = document.cells.iter().map(|_| OnceCell::new()).collect();
    let none = Block::default();
    let block = |index: usize| {
        let lay_out = || cell::layout(app, document, index, (width, height));
        blocks.get(index).map_or(&none, |block| block.get_or_init(lay_out))
    };
    let height_of = |index: usize| block(index).rows.len() as i32;
    let selected = document.selected;
    let extent = Extent {
        ids: document.cells.iter().map(|cell| cell.id).collect(),
        selected,
        height_of: &height_of,
        wanted: block(selected).focus.clone(),
        is_pinned: app.notebook.focus == Focus::Edit,
    };
    let selected_top = document.viewport.place(&extent, height);

    let (mut index, mut top) = (selected, selected_top);
    while index > 0 && top > 0 {
        index -= 1;
        top -= height_of(index);
    }
    while index < document.cells.len() && top < height {
        let area = Area::new(cell::MARGIN, top, width - cell::MARGIN - 1, height_of(index));
        canvas.part(area).lines(0, &block(index).rows);
        canvas.part(area).target(Gesture::Click, move |app, it| choose(app, index, it.is_double));
        (index, top) = (index + 1, area.bottom());
    }

    let bar = if app.notebook.focus == Focus::Sidebar { Role::Rule } else { Role::Accent };
    for y in selected_top.max(0)..(selected_top + height_of(selected) - 1).min(height) {
        canvas.put(1, y, "┃", bar.style());
    }
    if let Some((x, y)) = block(selected).cursor {
        canvas.place_cursor(cell::MARGIN + x, selected_top + y);
    }
}
