//! A run of the flow. Independent tasks go side by side, and a failure stops only what waits for it.

use std::{path::PathBuf, sync::Arc, time::Instant};

use futures::{FutureExt, StreamExt, TryStreamExt, stream::FuturesUnordered};

use super::{Ending, EventKind, Failure, JobContext, Run, TaskRun, TaskState, history, watching};
use crate::{
    engine::Outcome,
    flow::{self, Flow, Problem, Schedule, Task},
};

/// With no notebooks named, the flow of the whole workspace.
pub(super) async fn plan(
    context: &JobContext,
    notebooks: Vec<PathBuf>,
) -> Result<Arc<Flow>, Ending> {
    context
        .blocking(|context| {
            let notebooks = if notebooks.is_empty() {
                context.workspace().flow_notebooks()?
            } else {
                notebooks
            };
            Ok(Arc::new(flow::derive(context.engine().catalog(), &notebooks)))
        })
        .await
}

/// The job fails only if the run can't take place. What its tasks did is in `RunEnded`.
pub(super) async fn run_flow(context: &JobContext, notebooks: Vec<PathBuf>) -> Result<(), Ending> {
    context.engine().check_writable()?;
    let flow = plan(context, notebooks).await?;
    context.emit(EventKind::FlowPlanned(flow.clone()));
    let number =
        context.blocking(|context| Ok(history::claim_number(context.workspace())?)).await?;
    let tasks = flow.tasks.iter().map(TaskRun::waiting).collect();
    let mut run = Run { number, started_at: chrono::Utc::now(), elapsed: None, tasks };
    context.emit(EventKind::RunStarted(run.clone()));

    let started = Instant::now();
    run_tasks(context, &flow, &mut run, started).await;
    run.elapsed = Some(started.elapsed());
    let ended = run.clone();
    let recorded =
        context.blocking(move |context| Ok(history::record(context.workspace(), &ended)?)).await;
    let was_cancelled = run.count(|state| *state == TaskState::Cancelled) > 0;
    context.emit(EventKind::RunEnded(run));
    if was_cancelled { Err(Ending::Cancelled) } else { recorded }
}

async fn run_tasks(context: &JobContext, flow: &Flow, run: &mut Run, started: Instant) {
    // A task spends part of its time waiting for the log and the disk.
    let concurrency = context.shared.threads + 1;
    let mut schedule = Schedule::new(flow);
    let mut running = FuturesUnordered::new();
    let mut change = |index: usize, edit: &mut dyn FnMut(&mut TaskRun)| {
        if let Some(task) = run.tasks.get_mut(index) {
            edit(task);
            context.emit(EventKind::TaskChanged { index, task: task.clone() });
        }
    };
    loop {
        while running.len() < concurrency
            && context.monitor.check().is_ok()
            && let Some((index, task)) =
                schedule.start_next().and_then(|index| Some((index, flow.tasks.get(index)?)))
        {
            let record = TaskRun {
                state: TaskState::Running,
                started_after: Some(started.elapsed()),
                ..TaskRun::waiting(task)
            };
            change(index, &mut |task| task.clone_from(&record));
            let work = tokio::spawn(run_task(context.clone(), index, task.clone(), record));
            running.push(work.map(move |outcome| (index, outcome)));
        }
        let Some((index, outcome)) = running.next().await else { break };
        let (record, ending) = outcome
            .map_or_else(|panic| (None, panic.into()), |(record, ending)| (Some(record), ending));
        change(index, &mut |task| {
            record.iter().for_each(|record| task.clone_from(record));
            task.elapsed = task.started_after.map(|after| started.elapsed().saturating_sub(after));
            task.state = match &ending {
                Ending::Succeeded => TaskState::Done,
                Ending::Failed(failure) => TaskState::Failed(failure.clone()),
                Ending::Cancelled => TaskState::Cancelled,
            };
        });
        match ending {
            Ending::Succeeded => schedule.succeed(index),
            Ending::Failed(_) => {
                for skipped in schedule.fail(index) {
                    change(skipped, &mut |task| task.state = TaskState::Skipped { failed: index });
                }
            }
            Ending::Cancelled => {}
        }
    }
    for task in run.tasks.iter_mut().filter(|task| task.state == TaskState::Waiting) {
        task.state = TaskState::Cancelled;
    }
}

async fn run_task(
    context: JobContext,
    index: usize,
    task: Task,
    mut record: TaskRun,
) -> (TaskRun, Ending) {
    let monitor = context.monitor.child();
    let work = async {
        if let Some(Problem { message, span }) = task.problem {
            return Err(Ending::Failed(Failure { message, span }));
        }
        let mut session = task.session;
        for statement in session.parse(&task.source)? {
            let report = |progress| {
                context.emit(EventKind::TaskChanged {
                    index,
                    task: TaskRun { progress: Some(progress), ..record.clone() },
                })
            };
            match watching(
                &monitor,
                context.engine().execute(&mut session, &statement, &monitor),
                report,
            )
            .await?
            {
                // A query among the writes may be there to fail the task.
                Outcome::Rows(rows) => {
                    monitor
                        .unless_cancelled(
                            rows.stream.err_into::<Ending>().try_for_each(async |_| Ok(())),
                        )
                        .await?
                }
                Outcome::Receipt(receipt) | Outcome::Preview { receipt, .. } => {
                    record.receipts.push(receipt)
                }
                Outcome::Notice(notice) => record.notices.push(notice),
            }
        }
        Ok(())
    };
    let ending = work.await.err().unwrap_or(Ending::Succeeded);
    (record, ending)
}

impl TaskRun {
    fn waiting(task: &Task) -> Self {
        Self {
            label: task.label.clone(),
            layer: task.layer,
            notebook: task.notebook.clone(),
            cell: task.cell,
            fingerprint: task.fingerprint(),
            state: TaskState::Waiting,
            started_after: None,
            elapsed: None,
            receipts: Vec::new(),
            notices: Vec::new(),
            progress: None,
        }
    }
}
