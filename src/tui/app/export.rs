//! Saving the focused result as a file.

use std::path::PathBuf;

use super::{App, jobs::Purpose};
use crate::{
    executor::{Ending, EventKind, Job, Output, ResultId},
    output::Format,
    tui::overlays::{Prompt, Question},
};

impl App {
    pub fn ask_for_export_file(&mut self) {
        if let Some(result) = self.grid_mut().and_then(|grid| grid.result) {
            Prompt::ask(self, Question::ExportFile(result), "");
        }
    }

    /// The error says what is wrong with the name.
    pub fn export(&mut self, result: ResultId, name: &str) -> Result<(), String> {
        let file = PathBuf::from(name);
        let format = Format::of_file(&file)
            .ok_or("End the name with .csv, .xlsx, .parquet, .json, .jsonl or .md.")?;
        self.jobs.submit(Purpose::Export, Job::ExportResult { result, format, file });
        Ok(())
    }

    pub(super) fn receive_export(&mut self, event: EventKind) {
        match event {
            EventKind::Output { output: Output::Notice(notice), .. } => self.notify(notice),
            EventKind::Ended { ending: Ending::Failed(failure), .. } => {
                self.report("Can't export the result", &failure.message);
            }
            EventKind::Ended { ending: Ending::Cancelled, .. } => {
                self.notify("Nothing was exported.")
            }
            _ => {}
        }
    }
}
