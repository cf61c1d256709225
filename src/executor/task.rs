//! One task of a run: skipped if it is a dataset with nothing to do, and retried if a fault may pass.

use std::{
    collections::BTreeSet,
    sync::{Arc, Mutex},
    time::Duration,
};

use futures::{FutureExt, TryStreamExt};

use super::{Ending, EventKind, Failure, JobContext, TaskRun, lock, watching};
use crate::{
    engine::{EngineError, Outcome, Session},
    flow::{Flow, Problem, Records, Stamp, Stamper, Stamps, Task},
    lake::{Monitor, Receipt, Refresh},
    output,
    sql::Statement,
};

/// What the tasks of one run share.
pub(super) struct Course {
    pub(super) flow: Arc<Flow>,
    pub(super) chosen: BTreeSet<usize>,
    pub(super) is_full_refresh: bool,
    pub(super) stamper: Stamper,
    pub(super) records: Mutex<Records>,
}

/// The pauses before each further try of a statement.
const BACKOFF: [Duration; 4] = [
    Duration::from_millis(100),
    Duration::from_millis(500),
    Duration::from_secs(2),
    Duration::from_secs(8),
];

/// `index` is the task's place in the run.
pub(super) async fn run(
    context: JobContext,
    course: Arc<Course>,
    task: Task,
    index: usize,
    record: TaskRun,
) -> (TaskRun, Ending) {
    let mut running = Running { monitor: context.monitor.child(), context, index, record };
    let ending = running.bring_up_to_date(&course, &task).await.err().unwrap_or(Ending::Succeeded);
    if ending != Ending::Succeeded {
        lock(&course.records).fail(&task);
    }
    (running.record, ending)
}

struct Running {
    context: JobContext,
    monitor: Monitor,
    index: usize,
    record: TaskRun,
}

impl Running {
    async fn bring_up_to_date(&mut self, course: &Course, task: &Task) -> Result<(), Ending> {
        if let Some(Problem { message, span }) = task.problem.clone() {
            return Err(Ending::Failed(Failure { span, ..Failure::of(message) }));
        }
        let (mut stamps, before) = stamps_of(course, task);
        if let Some(version) = before.and_then(Stamp::version)
            && !course.is_full_refresh
            && lock(&course.records).staleness(task, &stamps, before).is_none()
        {
            self.record.receipts.push(skipped(task, version));
            return Ok(());
        }
        let mut session = task.session.clone();
        session.refreshes_fully = course.is_full_refresh;
        for statement in task.statements.iter() {
            self.persevere(&mut session, statement).await?;
        }
        let (mut after, receipt) = (None, self.record.receipts.last());
        if task.dataset.is_some() {
            // An input that changed meanwhile may change back, and must then not pass for the same.
            let (now, target) = stamps_of(course, task);
            stamps.inputs.retain(|name, stamp| now.inputs.get(name) == Some(stamp));
            after = target;
        }
        let mut records = lock(&course.records);
        records.succeed(task, stamps, after, receipt);
        receipt.into_iter().for_each(|receipt| records.follow(task, before, receipt));
        Ok(())
    }

    /// A statement commits once or not at all, so trying a failed one again repeats nothing.
    async fn persevere(
        &mut self,
        session: &mut Session,
        statement: &Statement,
    ) -> Result<(), EngineError> {
        for pause in BACKOFF {
            match self.execute(session, statement).await {
                Err(error) if error.is_transient() => {
                    let notice =
                        format!("Tried again after {}: {}", output::duration(pause), error.cause);
                    self.record.notices.push(notice);
                    self.monitor
                        .unless_cancelled(tokio::time::sleep(pause).map(Ok::<_, EngineError>))
                        .await?;
                }
                outcome => return outcome,
            }
        }
        self.execute(session, statement).await
    }

    async fn execute(
        &mut self,
        session: &mut Session,
        statement: &Statement,
    ) -> Result<(), EngineError> {
        let Self { context, monitor, index, record } = self;
        let report = |progress| {
            let task = TaskRun { progress: Some(progress), ..record.clone() };
            context.emit(EventKind::TaskChanged { index: *index, task })
        };
        match watching(monitor, context.engine().execute(session, statement, monitor), report)
            .await?
        {
            // A query among the writes may be there to fail the task.
            Outcome::Rows(rows) => {
                let drained = rows.stream.err_into::<EngineError>().try_for_each(async |_| Ok(()));
                monitor.unless_cancelled(drained).await?
            }
            Outcome::Receipt(receipt) | Outcome::Preview { receipt, .. } => {
                record.receipts.push(receipt)
            }
            Outcome::Notice(notice) => record.notices.push(notice),
        }
        Ok(())
    }
}

/// Listing a large folder takes a while, and other tasks need the thread.
fn stamps_of(course: &Course, task: &Task) -> (Stamps, Option<Stamp>) {
    tokio::task::block_in_place(|| (course.stamper.inputs(task), course.stamper.target(task)))
}

fn skipped(task: &Task, version: u64) -> Receipt {
    Receipt {
        table: task.writes.concat(),
        operation: "REFRESH".to_owned(),
        version_before: Some(version),
        version_after: version,
        refresh: Some(Refresh::skipped("nothing that it reads has changed")),
        ..Receipt::default()
    }
}
