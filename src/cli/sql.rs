//! `lakebook sql`

use std::{
    io::{self, IsTerminal, Read},
    path::{Path, PathBuf},
};

use super::{CliError, Global, Status, console, headless::run_job};
use crate::{
    executor::{EventKind, Export, Job, Output},
    output::Format,
    workspace::{WorkspaceError, decode, read_text},
};

#[derive(clap::Args)]
pub(super) struct Sql {
    /// Statements with ; between them [default: standard input]
    #[arg(conflicts_with = "file", allow_hyphen_values = true)]
    sql: Option<String>,
    /// Run the statements of this file
    #[arg(short, long)]
    file: Option<PathBuf>,
    /// [default: by the output file's extension, else table]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// Write the results to this file
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Show what each write would do, with some changed rows, and commit nothing
    #[arg(long)]
    dry_run: bool,
}

impl Sql {
    pub(super) fn run(self, global: &Global) -> Result<Status, CliError> {
        let workspace = global.workspace()?;
        let sql = match (self.sql, &self.file) {
            // SQL may start with a comment, which has a space or a line break. A flag has neither.
            (Some(flag), _) if flag.starts_with('-') && !flag.contains(char::is_whitespace) => {
                return Err(CliError::WrongCall(format!(
                    "There is no option {flag}. See `lakebook sql --help`."
                )));
            }
            (Some(sql), _) => sql,
            (None, Some(file)) => read_text(file).map_err(CliError::BadPath)?,
            (None, None) => read_standard_input()?,
        };
        let format =
            self.format.or_else(|| Format::of_file(self.output.as_deref()?)).unwrap_or_default();
        let prefix = if self.dry_run { "Dry run, not committed: " } else { "" };
        let job = Job::Export(Export {
            sql: sql.clone(),
            format,
            file: self.output,
            is_dry_run: self.dry_run,
        });
        run_job(workspace, global.options(), job, &sql, move |event| match event {
            EventKind::Progressed(progress) => console::progress("", Some(progress)),
            EventKind::Output { output: Output::Receipt(receipt), elapsed } => {
                console::receipt(prefix, &receipt, Some(elapsed))
            }
            EventKind::Output { output: Output::Notice(notice), .. } => console::line(&notice),
            _ => {}
        })
    }
}

fn read_standard_input() -> Result<String, CliError> {
    if io::stdin().is_terminal() {
        return Err(CliError::WrongCall(
            "Give SQL as an argument, with -f FILE, or on standard input".to_owned(),
        ));
    }
    let (name, mut bytes) = (Path::new("standard input"), Vec::new());
    io::stdin().read_to_end(&mut bytes).map_err(WorkspaceError::io("read", name))?;
    Ok(decode(name, &bytes)?)
}
