//! A run of the flow. Independent tasks go side by side, and a failure stops only what waits for it.

use std::{
    collections::BTreeSet,
    path::PathBuf,
    sync::{Arc, Mutex},
    time::Instant,
};

use futures::{FutureExt, StreamExt, stream::FuturesUnordered};

use super::{
    Ending, EventKind, Failure, JobContext, Run, RunRequest, TaskRun, TaskState, history, lock,
    task::{self, Course},
};
use crate::flow::{self, Flow, Records, Schedule, Stamper};

/// The flow of the whole workspace, with what is stale.
pub(super) fn plan(context: &JobContext) -> Result<Flow, Ending> {
    let mut flow = derive(context, &[])?;
    Records::load(context.workspace()).assess(&mut flow, &Stamper::new(context.engine().catalog()));
    Ok(flow)
}

/// The job fails only if the run can't take place. What its tasks did is in `RunEnded`.
pub(super) async fn run_flow(context: &JobContext, request: RunRequest) -> Result<(), Ending> {
    context.engine().check_writable()?;
    let course = Arc::new(context.blocking(move |context| prepare(&context, &request)).await?);
    context.emit(EventKind::FlowPlanned(course.flow.clone()));
    let number =
        context.blocking(|context| Ok(history::claim_number(context.workspace())?)).await?;
    let run = run_tasks(context, &course, number).await;
    let ended = run.clone();
    let recorded = context.blocking(move |context| {
        lock(&course.records).save(context.workspace())?;
        Ok(history::record(context.workspace(), &ended)?)
    });
    let recorded = recorded.await;
    let was_cancelled = run.count(|state| *state == TaskState::Cancelled) > 0;
    context.emit(EventKind::RunEnded(run));
    if was_cancelled { Err(Ending::Cancelled) } else { recorded }
}

/// With no notebooks named, the flow of the whole workspace.
fn derive(context: &JobContext, notebooks: &[PathBuf]) -> Result<Flow, Ending> {
    let notebooks =
        if notebooks.is_empty() { &context.workspace().flow_notebooks()? } else { notebooks };
    Ok(flow::derive(context.engine().catalog(), notebooks))
}

pub(super) fn prepare(context: &JobContext, request: &RunRequest) -> Result<Course, Ending> {
    let flow = derive(context, &request.notebooks)?;
    let mut chosen: BTreeSet<_> = if request.tasks.is_empty() {
        flow.indexes().collect()
    } else {
        flow.select(&request.tasks)
    };
    let mut is_full_refresh = request.is_full_refresh;
    if request.is_retry {
        let message = "The last run left no record, so there is no failure to retry from";
        let last =
            history::last(context.workspace())?.ok_or(Ending::Failed(Failure::of(message)))?;
        // A task is also new to the last run if that stopped at a cell which didn't parse.
        let unfinished: Vec<_> =
            last.tasks.iter().filter(|it| it.state != TaskState::Done).collect();
        chosen.retain(|index| {
            flow.tasks.get(*index).is_some_and(|task| {
                match last.tasks.iter().find(|it| it.is_of(task)) {
                    Some(past) => past.state != TaskState::Done,
                    None => unfinished.iter().any(|it| {
                        it.notebook == task.notebook
                            && it.cell == task.cell
                            && !flow.tasks.iter().any(|task| it.is_of(task))
                    }),
                }
            })
        });
        is_full_refresh |= last.is_full_refresh;
    }
    if request.is_full_refresh {
        chosen = flow.with_whole_tables(chosen);
    }
    Ok(Course {
        flow: flow.into(),
        chosen,
        is_full_refresh,
        stamper: Stamper::new(context.engine().catalog()),
        records: Mutex::new(Records::load(context.workspace())),
    })
}

pub(super) async fn run_tasks(context: &JobContext, course: &Arc<Course>, number: u64) -> Run {
    let chosen = || course.chosen.iter().filter_map(|index| course.flow.tasks.get(*index));
    let (tasks, is_full_refresh) =
        (chosen().map(TaskRun::waiting).collect(), course.is_full_refresh);
    let mut run =
        Run { number, started_at: chrono::Utc::now(), elapsed: None, is_full_refresh, tasks };
    context.emit(EventKind::RunStarted(run.clone()));
    let started = Instant::now();

    // A task spends part of its time waiting for the log and the disk.
    let concurrency = context.shared.threads + 1;
    let mut schedule = Schedule::new(&course.flow, &course.chosen);
    let mut running = FuturesUnordered::new();
    let in_order = Vec::from_iter(course.chosen.iter().copied());
    let place_in_run = |task: usize| in_order.partition_point(|it| *it < task);
    let mut change = |task: usize, edit: &mut dyn FnMut(&mut TaskRun)| {
        let index = place_in_run(task);
        if let Some(task) = run.tasks.get_mut(index) {
            edit(task);
            context.emit(EventKind::TaskChanged { index, task: task.clone() });
        }
    };
    loop {
        while running.len() < concurrency
            && context.monitor.check().is_ok()
            && let Some((index, task)) =
                schedule.start_next().and_then(|index| Some((index, course.flow.tasks.get(index)?)))
        {
            let record = TaskRun {
                state: TaskState::Running,
                started_after: Some(started.elapsed()),
                ..TaskRun::waiting(task)
            };
            change(index, &mut |task| task.clone_from(&record));
            let work = task::run(
                context.clone(),
                course.clone(),
                task.clone(),
                place_in_run(index),
                record,
            );
            running.push(tokio::spawn(work).map(move |outcome| (index, outcome)));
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
                let failed = place_in_run(index);
                for skipped in schedule.fail(index) {
                    change(skipped, &mut |task| task.state = TaskState::Skipped { failed });
                }
            }
            Ending::Cancelled => {}
        }
    }
    for task in run.tasks.iter_mut().filter(|task| task.state == TaskState::Waiting) {
        task.state = TaskState::Cancelled;
    }
    Run { elapsed: Some(started.elapsed()), ..run }
}
