//! `lakebook deliver`

use super::{CliError, Global, Status, console, headless::run_job};
use crate::executor::{EventKind, Job, Output};

pub(super) fn run(global: &Global) -> Result<Status, CliError> {
    run_job(global.workspace()?, global.options(), Job::DeliverNextDay, "", |event| {
        if let EventKind::Output { output: Output::Notice(summary), .. } = event {
            console::line(&summary);
        }
    })
}
