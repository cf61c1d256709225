//! When each task of the latest run ran.

use ratatui::{style::Stylize, text::Line};

use super::task_view::TaskView;
use crate::{
    flow::TaskKind,
    tui::{
        app::App,
        screens::task::RunView,
        theme::Role,
        widgets::{canvas::Canvas, text},
    },
};

const MAX_LABEL: i32 = 26;

/// Setup is left out. It follows the selected task, or during a run the last one to start.
pub fn draw(app: &App, run: RunView<'_>, canvas: &mut Canvas<'_>) {
    let is_selected =
        |view: &TaskView<'_>| app.flow.node().is_some_and(|it| it.members.contains(&view.index));
    let tasks = TaskView::all(app).filter(|it| {
        it.is_in_latest_run()
            && (it.task.kind != TaskKind::Setup || it.has_failed() || is_selected(it))
    });
    let mut tasks: Vec<_> = tasks.filter_map(|view| Some((view.outcome?.1, view))).collect();
    tasks.sort_by_key(|(outcome, _)| (outcome.started_after.is_none(), outcome.started_after));
    let widest = tasks.iter().map(|(_, view)| text::width_of(view.label())).max().unwrap_or(0);
    let lead_width = widest.clamp(8, MAX_LABEL) + 4;
    let bar_width = canvas.width() - lead_width;
    let row = |lead: Line<'static>, rest| {
        text::prefixed(text::pad(text::cut(&lead, lead_width - 2), lead_width).spans, rest)
    };
    canvas.line(0, &row(text::heading("Timeline").into(), run.axis(bar_width)));
    let followed = match run.is_live {
        true => tasks.iter().rposition(|(outcome, _)| outcome.started_after.is_some()),
        false => tasks.iter().position(|(_, view)| is_selected(view)),
    };
    let window = app.flow.timeline.follow(followed.unwrap_or(0), tasks.len(), canvas.height() - 1);
    for (y, (outcome, view)) in (1..).zip(tasks.get(window).unwrap_or_default()) {
        let label = match is_selected(view) {
            true => Role::Text.span(view.label()).bold(),
            false => Role::Muted.span(view.label()),
        };
        let lead = vec![run.glyph(outcome), text::blank(1), label];
        canvas.line(y, &row(lead.into(), run.bar(outcome, bar_width)));
    }
}
