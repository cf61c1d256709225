//! What the keys of a grid ask about its whole result, and what becomes of the answers.

use super::{App, jobs::Purpose};
use crate::{
    executor::{Answer, Ending, EventKind, Job, Output, Refinement, Request, ResultId, Search},
    tui::{
        overlays::{Overlay, Pager, Prompt, Question, inspector},
        widgets::grid::Grid,
    },
};

/// A grid has at most one job of each kind.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Examination {
    Refine,
    /// For a match, or the last row.
    Seek,
    /// One value of the row, or all.
    Inspect {
        row: usize,
        column: Option<usize>,
    },
    Copy,
}

const NO_MATCH: &str = "No more matches. n looks below the cursor, and N above.";

impl App {
    /// The focused grid's result. If it has only text, the user is told.
    pub fn live_result(&mut self) -> Option<ResultId> {
        let result = self.grid_mut()?.result;
        if result.is_none() {
            self.notify("That needs the rows of a query that has just run.");
        }
        result
    }

    pub fn refine(&mut self, choose: impl FnOnce(&Grid) -> Option<Refinement>) {
        let Some(result) = self.live_result() else { return };
        let Some(grid) = self.grid_mut() else { return };
        let Some(refinement) = choose(grid).filter(|it| *it != grid.refinement()) else { return };
        grid.requested = Some(refinement.clone());
        self.examine(result, Examination::Refine, Request::Refine(refinement));
    }

    pub fn ask_for_filter(&mut self) {
        if self.live_result().is_some() {
            let filter = self.grid_mut().and_then(|grid| grid.refinement().filter);
            Prompt::ask(self, Question::RowFilter, &filter.unwrap_or_default());
        }
    }

    pub fn filter(&mut self, condition: &str) {
        let filter = (!condition.is_empty()).then(|| condition.to_owned());
        self.refine(|grid| Some(Refinement { filter, ..grid.refinement() }));
    }

    /// The error says what is wrong with the text.
    pub fn search(&mut self, text: &str) -> Result<(), String> {
        let Some(grid) = self.grid_mut() else { return Ok(()) };
        grid.search_for(text).map_err(|_| "That is too long to search for.")?;
        self.find_match(0, false);
        Ok(())
    }

    /// Starts `skipped` cells after the cursor.
    pub fn find_match(&mut self, skipped: usize, is_backwards: bool) {
        let Some(grid) = self.grid_mut() else { return };
        let Some(pattern) = grid.pattern.clone() else { return };
        let (row, column) = grid.place();
        let search = Search { pattern, from: (row, column + skipped), is_backwards };
        let result = grid.result;
        match result {
            Some(result) => {
                grid.seeking = Some("searching");
                self.examine(result, Examination::Seek, Request::Find(search));
            }
            None if grid.find_here(&search) => {}
            None => self.notify(NO_MATCH),
        }
    }

    /// After the user has moved, the cursor jumps only to a last row that is wanted now.
    pub(super) fn seek_after_motion(&mut self, wants_last_row: bool) {
        let Some(grid) = self.grid_mut() else { return };
        let Some(result) = grid.result else { return };
        grid.seeking = (wants_last_row && !grid.has_end()).then_some("reading to the end");
        match grid.seeking {
            Some(_) => self.examine(result, Examination::Seek, Request::LastRow),
            None => self.jobs.abandon(|it| it == Purpose::Examine(result, Examination::Seek)),
        }
    }

    /// The cursor's row, or only its value.
    pub fn inspect(&mut self, is_whole_row: bool) {
        let Some(grid) = self.grid_mut() else { return };
        let Some(values) = grid.values().cloned() else { return };
        let (row, column) = grid.place();
        let column = (!is_whole_row).then_some(column);
        let is_meant = |index| column.is_none_or(|column| column == index);
        let has_nested = grid
            .columns()
            .enumerate()
            .any(|(index, it)| is_meant(index) && inspector::is_nested(it));
        match grid.result.filter(|_| has_nested) {
            Some(result) => {
                self.examine(result, Examination::Inspect { row, column }, Request::Row(row));
            }
            None => {
                let pager = inspection(grid, row, column, values);
                self.overlays.extend(pager);
            }
        }
    }

    pub(super) fn examine(&mut self, result: ResultId, kind: Examination, request: Request) {
        self.jobs.replace(Purpose::Examine(result, kind), Job::Examine { result, request });
    }

    pub(super) fn receive_examination(
        &mut self,
        result: ResultId,
        kind: Examination,
        event: EventKind,
    ) {
        let has_focus = self.grid_mut().is_some_and(|grid| grid.result == Some(result));
        let has_keys = has_focus && matches!(self.overlays.last(), None | Some(Overlay::Rows(_)));
        let Some(grid) = self.grid_of(result) else { return };
        match (event, kind) {
            (EventKind::Output { output: Output::Rows(rows), .. }, _) => {
                grid.take_refined(rows);
                grid.seeking = None;
                self.jobs.release(result);
            }
            (EventKind::Examined(Answer::Found(Some(place))), _) => {
                grid.jump(place);
                let pages = grid.missing_pages();
                self.jobs.fetch_pages(result, pages);
            }
            (EventKind::Examined(Answer::Found(None)), _) => self.notify(NO_MATCH),
            (EventKind::Examined(Answer::Row(values)), Examination::Inspect { row, column }) => {
                let pager = inspection(grid, row, column, values).filter(|_| has_keys);
                self.overlays.extend(pager);
            }
            (EventKind::Examined(Answer::Sample(sample)), _) => {
                let columns: Vec<_> = grid.columns().cloned().collect();
                self.copy_sample(&columns, &sample);
            }
            (EventKind::Ended { ending, .. }, _) => {
                let refused = grid.requested.take_if(|_| kind == Examination::Refine);
                grid.seeking.take_if(|_| kind == Examination::Seek);
                let Ending::Failed(failure) = ending else { return };
                let filter = refused.and_then(|it| it.filter);
                match filter.filter(|it| has_keys && Some(it) != grid.refinement().filter.as_ref())
                {
                    Some(filter) => {
                        Prompt::ask_again(self, Question::RowFilter, &filter, failure.message)
                    }
                    None => self.report("Can't read the rows", &failure.message),
                }
            }
            _ => {}
        }
    }
}

fn inspection(
    grid: &Grid,
    row: usize,
    column: Option<usize>,
    values: Vec<Option<String>>,
) -> Option<Overlay> {
    Some(Overlay::Pager(match column {
        Some(index) => Pager::value(grid.columns().nth(index)?, values.get(index)?.as_deref()),
        None => inspector::row(row, grid.columns().cloned().collect(), values),
    }))
}
