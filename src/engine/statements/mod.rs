//! Each statement from its parsed form to its outcome, one file for each family.

mod assign;
mod copy;
mod definition;
mod describe;
mod explain;
mod insert;
mod listing;
mod maintenance;
mod merge;
mod names;
mod query;
mod show_create;
mod variables;

use super::{Cause, Outcome, Result, attempt::Attempt, error::At};
use crate::{
    lake::{Change, LakeError, Snapshot, Table},
    sql::{Relation, StatementKind, TableRef},
};

/// Everything up to the commit, which can be cancelled at any point.
enum Step {
    Done(Outcome),
    Commit { table: Table, base: Option<Snapshot>, change: Change },
}

pub(super) async fn run(mut attempt: Attempt<'_>) -> Result<Outcome> {
    if attempt.session.writes_to_the_lake(attempt.statement) && !attempt.session.is_dry_run {
        attempt.engine.check_writable()?;
    }
    let monitor = attempt.context.staging.monitor.clone();
    let outcome = match monitor.unless_cancelled(prepare(&mut attempt)).await {
        Ok(Step::Done(outcome)) => Ok(outcome),
        Ok(Step::Commit { table, base, change }) => {
            commit(&attempt, &table, base.as_ref(), change).await
        }
        Err(error) => Err(error),
    };
    // A name that leads to no table would be worse than a table with no name.
    if let (Ok(Outcome::Receipt(_)), StatementKind::CreateTable(create)) =
        (&outcome, &attempt.statement.kind)
    {
        definition::register(&attempt, create)?;
    }
    let Err(error) = outcome else { return outcome };
    let mut error = error.with_damaged_table(attempt.read.iter().map(|(table, _)| table));
    if !matches!(*error.cause, Cause::Lake(LakeError::CommitUnknown { .. })) {
        attempt.context.staging.discard().await;
        error.aftermath = attempt.if_it_fails;
    }
    Err(error)
}

async fn prepare(attempt: &mut Attempt<'_>) -> Result<Step> {
    let notice = |text| Step::Done(Outcome::Notice(text));
    let rows = |rows| Step::Done(Outcome::Rows(rows));
    match &attempt.statement.kind {
        StatementKind::Query(query) => query::query(attempt, query).await.map(rows),
        StatementKind::Show(show) => listing::show(attempt, show).map(rows),
        StatementKind::Describe { table, aspect } => {
            describe::describe(attempt, table, aspect).await.map(rows)
        }
        StatementKind::DescribeNamespace { level, name } => {
            describe::namespace(attempt, *level, name).at(&name.span).map(rows)
        }
        StatementKind::DescribeQuery(query) => describe::query(attempt, query).await.map(rows),
        StatementKind::Explain { statement, depth } => {
            explain::explain(attempt, statement, *depth).await.map(rows)
        }
        StatementKind::ClusterAdvice { words, table } => {
            if let Some(table) = table {
                attempt
                    .relation(&Relation::of_table(table), attempt.scope())
                    .await
                    .at(&table.span())?;
            }
            Ok(notice(format!("{words} only tunes a cluster, so it has no effect here")))
        }
        StatementKind::CommentOnNamespace { level, name, comment } => {
            names::comment_on_namespace(attempt, *level, name, comment).at(&name.span).map(notice)
        }
        StatementKind::CreateTable(create) => definition::create_table(attempt, create).await,
        StatementKind::AlterTable { table, changes } => {
            definition::alter_table(attempt, table, changes).await
        }
        StatementKind::Insert(insert) => insert::insert(attempt, insert).await,
        StatementKind::CopyInto(copy) => copy::copy_into(attempt, copy).await,
        StatementKind::ChangeRows(change) => merge::change_rows(attempt, change).await,
        StatementKind::Optimize(optimize) => maintenance::optimize(attempt, optimize).await,
        StatementKind::Restore { table, to } => maintenance::restore(attempt, table, to).await,
        StatementKind::Vacuum { table, retain_hours, is_dry_run } => {
            maintenance::vacuum(attempt, table, *retain_hours, *is_dry_run).await.map(Step::Done)
        }
        StatementKind::CreateView(create) => names::create_view(attempt, create).await.map(notice),
        StatementKind::CreateNamespace { level, name, if_not_exists, comment } => {
            names::create_namespace(attempt, *level, name, *if_not_exists, comment)
                .at(&name.span)
                .map(notice)
        }
        StatementKind::DropNamespace { level, name, if_exists, cascade } => {
            names::drop_namespace(attempt, *level, name, *if_exists, *cascade)
                .at(&name.span)
                .map(notice)
        }
        StatementKind::DropTable { name, if_exists } => {
            names::drop_entry(attempt, name, *if_exists, false).at(&name.span).map(notice)
        }
        StatementKind::DropView { name, if_exists } => {
            names::drop_entry(attempt, name, *if_exists, true).at(&name.span).map(notice)
        }
        StatementKind::RenameTable { name, to } => {
            names::rename_table(attempt, name, to).map(notice)
        }
        StatementKind::SetVariables(set) => variables::values(attempt, set).await.map(rows),
        StatementKind::DropVariable { name, if_exists } => {
            variables::drop(attempt, name, *if_exists).map(notice)
        }
        StatementKind::SetParameter { name, value, is_default } => {
            let kept = attempt.session.parameters.get(name).filter(|_| *is_default);
            Ok(notice(format!("{name} = {}", kept.unwrap_or(value))))
        }
        StatementKind::Use { level, name } => {
            names::use_namespace(attempt, *level, name).map(notice)
        }
        StatementKind::Reset { key } => {
            Ok(notice(format!("Reset {}", key.as_deref().unwrap_or("all settings"))))
        }
        StatementKind::Set { key, value } => {
            attempt.session.settings.clone().set(key, value).at(&attempt.statement.span).map(notice)
        }
    }
}

async fn commit(
    attempt: &Attempt<'_>,
    table: &Table,
    base: Option<&Snapshot>,
    change: Change,
) -> Result<Outcome> {
    if let Some(sample) = &attempt.context.sample {
        return Ok(Outcome::Preview {
            receipt: change.preview(table, base)?,
            sample: sample.take(),
        });
    }
    attempt.context.staging.monitor.check()?;
    Ok(Outcome::Receipt(change.commit(table, base).await?))
}

impl Attempt<'_> {
    /// The snapshot of a table that exists, and that the statement is about to change.
    async fn target(&mut self, table: &TableRef) -> Result<Snapshot> {
        let found = self.table(table, self.scope())?;
        self.writable(&found).await.at(&table.span())
    }

    async fn writable(&mut self, table: &Table) -> Result<Snapshot> {
        let snapshot = self.snapshot(table).await?;
        snapshot.check_writable()?;
        self.if_it_fails =
            Some(format!("Nothing was committed: {table} is still at v{}.", snapshot.version()));
        Ok(snapshot)
    }
}

impl Step {
    fn commit(base: Snapshot, change: Change) -> Self {
        Self::Commit { table: base.table().clone(), base: Some(base), change }
    }
}
