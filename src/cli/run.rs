//! `lakebook run`

use std::{
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use super::{CliError, Global, Status, console, headless::run_job};
use crate::{
    executor::{self, EventKind, Job, TaskRun, TaskState},
    flow::Flow,
    output,
    sql::{did_you_mean, same_name},
    workspace::Workspace,
};

#[derive(clap::Args)]
pub(super) struct Run {
    /// Run only these notebooks, by name or path [default: all but notebooks/explorations/]
    #[arg(value_name = "NOTEBOOK")]
    notebooks: Vec<PathBuf>,
}

impl Run {
    pub(super) fn run(self, global: &Global) -> Result<Status, CliError> {
        let workspace = global.workspace()?;
        let mut notebooks = self
            .notebooks
            .iter()
            .map(|typed| find_notebook(&workspace, typed))
            .collect::<Result<Vec<_>, _>>()?;
        notebooks.sort();
        notebooks.dedup();
        let has_failed = Arc::new(AtomicBool::new(false));
        let (mut flow, on_failure) = (Arc::<Flow>::default(), has_failed.clone());
        let status = run_job(
            workspace,
            global.options(),
            Job::RunFlow(executor::RunRequest { notebooks, ..Default::default() }),
            "",
            move |event| match event {
                EventKind::FlowPlanned(planned) => flow = planned,
                EventKind::TaskChanged { index, task } => report_task(&flow, index, &task),
                EventKind::RunEnded(run) => {
                    on_failure.store(
                        run.count(|state| matches!(state, TaskState::Failed(_))) > 0,
                        Ordering::Relaxed,
                    );
                    console::line(&summary(&run));
                }
                _ => {}
            },
        )?;
        Ok(if status == Status::Success && has_failed.load(Ordering::Relaxed) {
            Status::Failure
        } else {
            status
        })
    }
}

fn find_notebook(workspace: &Workspace, typed: &Path) -> Result<PathBuf, CliError> {
    let places = [workspace.root().join(typed), typed.to_owned()];
    if let Some(file) =
        places.iter().filter(|it| it.is_file()).find_map(|it| it.canonicalize().ok())
    {
        return Ok(workspace.relative(&file).to_owned());
    }
    let stem = |path: &Path| path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let (all, name) = (workspace.notebooks()?, typed.to_string_lossy());
    let is_named = |path: &&PathBuf| path.ends_with(typed) || same_name(&stem(path), &name);
    match all.iter().filter(is_named).collect::<Vec<_>>().as_slice() {
        [only] => Ok((*only).clone()),
        [] => Err(CliError::WrongCall(format!(
            "No notebook \"{name}\".{}",
            did_you_mean(&stem(typed), all.iter().map(|it| stem(it)))
        ))),
        [first, second, ..] => Err(CliError::WrongCall(format!(
            "\"{name}\" could be {} or {}",
            first.display(),
            second.display()
        ))),
    }
}

fn report_task(flow: &Flow, index: usize, task: &TaskRun) {
    let label = &task.label;
    let elapsed = task.elapsed.map(output::duration).unwrap_or_default();
    match &task.state {
        TaskState::Waiting | TaskState::Running => {
            return console::progress(&format!("{label}: "), task.progress);
        }
        TaskState::Done => console::line(&format!("✓ {label}  {elapsed}")),
        TaskState::Failed(_) => console::line(&format!(
            "✗ {label}  {}, cell {}",
            task.notebook.display(),
            task.cell + 1
        )),
        TaskState::Cancelled => console::line(&format!("⊘ {label}  cancelled")),
        TaskState::Skipped { failed } => {
            let cause = flow.tasks.get(*failed).map_or("", |it| &it.label);
            console::line(&format!("⊘ {label}  skipped, because {cause} failed"));
        }
    }
    task.receipts.iter().for_each(|receipt| console::receipt("    ", receipt, None));
    if let (TaskState::Failed(failure), Some(task)) = (&task.state, flow.tasks.get(index)) {
        console::failure(failure, &task.source);
    }
}

fn summary(run: &executor::Run) -> String {
    if run.tasks.is_empty() {
        return "Nothing to run: no notebook has a cell that writes".to_owned();
    }
    let counts = [
        (run.count(|state| *state == TaskState::Done), "done"),
        (run.count(|state| matches!(state, TaskState::Failed(_))), "failed"),
        (run.count(|state| matches!(state, TaskState::Skipped { .. })), "skipped"),
        (run.count(|state| *state == TaskState::Cancelled), "cancelled"),
    ];
    let counts: Vec<_> = counts
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, what)| format!("{count} {what}"))
        .collect();
    format!(
        "Run {}: {} in {}",
        run.number,
        counts.join(", "),
        output::duration(run.elapsed.unwrap_or_default())
    )
}
