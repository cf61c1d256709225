//! The demo's guided tour. Each step does its work, and a card says what there is to see.

use ratatui::{style::Stylize, text::Line};

use super::{App, jobs::Purpose};
use crate::tui::{
    Screen, commands,
    screens::{flow, tables},
    theme::Role,
    widgets::{
        canvas::{Area, Canvas},
        text,
    },
};

pub const ADVANCE: &str = "Take the tour, or its next step";
pub const END: &str = "End the tour";

const CARD_WIDTH: i32 = 62;
/// A table that every delivery changes.
const CHANGING_TABLE: &str = "silver.adventureworks.hist_customer";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tour {
    Off,
    Offered,
    At(usize),
}

struct Step {
    title: &'static str,
    words: &'static str,
    start: fn(&mut App),
}

const STEPS: [Step; 5] = [
    Step {
        title: "The first load",
        words: "Files went through bronze and silver into a gold star. Nobody drew this flow: it comes from what the notebooks' cells read and write. Enter opens a task's cell.",
        start: |app| app.show(Screen::Flow),
    },
    Step {
        title: "The next delivery",
        words: "Another day's files have landed, with new, changed and deleted rows. The tasks that read them are stale.",
        start: flow::refresh::deliver,
    },
    Step {
        title: "The merge",
        words: "The same notebooks ran again, and merged only what differs. Each task counts the rows that it changed.",
        start: flow::refresh::everything,
    },
    Step {
        title: "The diff",
        words: "Every write is a version of its table. This is what the last one changed.",
        start: show_last_change,
    },
    Step {
        title: "The model",
        words: "Gold feeds this semantic model, which is kept in Power BI's own files. Now press 1, and change a cell.",
        start: |app| app.show(Screen::Model),
    },
];

pub fn is_offered(app: &App) -> bool {
    app.tour != Tour::Off && app.flow.can_deliver
}

pub fn is_under_way(app: &App) -> bool {
    matches!(app.tour, Tour::At(_))
}

pub fn advance(app: &mut App) {
    if is_under_way(app) && app.jobs.count(Purpose::is_users_work) > 0 {
        return app.notify("The tour goes on when this step has ended.");
    }
    let next = if let Tour::At(index) = app.tour { index + 1 } else { 0 };
    let Some(step) = STEPS.get(next) else { return end(app) };
    app.tour = Tour::At(next);
    (step.start)(app);
}

pub fn end(app: &mut App) {
    app.tour = Tour::Off;
}

pub(super) fn draw(app: &App, canvas: &mut Canvas<'_>) {
    let Tour::At(index) = app.tour else { return };
    let Some(step) = STEPS.get(index) else { return };
    let width = CARD_WIDTH.min(canvas.width() - 2);
    let words = text::paragraphs(step.words, Role::Text, width - 6);
    let height = words.len() as i32 + 6;
    let mut card =
        canvas.part(Area::new(canvas.width() - width - 1, canvas.height() - height, width, height));
    card.clear(Role::Surface);
    card.frame(Role::Accent, false);
    let mut inside = card.part(card.whole().inset(3, 1));
    let count = Role::Faint.span(format!("{} of {}", index + 1, STEPS.len()));
    inside.spread(0, Role::Accent.span(step.title).bold(), count);
    inside.lines(2, &words);
    let key =
        |title, words| [Role::Text.span(commands::key_for(app, title)), Role::Faint.span(words)];
    let keys = [key(ADVANCE, " next   "), key(END, " end the tour")];
    inside.line(height - 3, &Line::from(keys.concat()));
}

fn show_last_change(app: &mut App) {
    if let Some(table) = app.catalog.find(CHANGING_TABLE).cloned() {
        tables::history::show_change(app, table, None, None);
    }
}
