//! Writing a refresh to the view's table, in one commit with the state that it leaves.

use std::sync::Arc;

use datafusion::logical_expr::{LogicalPlan, LogicalPlanBuilder};

use super::{
    View,
    basis::{self, Basis},
    derivative::union_all,
    obstacle::{Obstacle, Stop},
};
use crate::{
    engine::{
        Result,
        attempt::scan,
        statements::{Step, commit_rows},
    },
    lake::{Definition, Refresh, Snapshot},
    ops::{self, Net, Write, WriteMode},
    sql::OnViolation,
};

/// A file for each aggregate whose groups are stored.
const GROUPS: &str = "groups";

pub(super) struct Store<'a> {
    view: View<'a>,
    definition: Arc<Definition>,
}

impl<'a> Store<'a> {
    pub(super) fn new(view: View<'a>, definition: Arc<Definition>) -> Self {
        Self { view, definition }
    }

    pub(super) fn groups(&self) -> Vec<String> {
        self.definition.state_files(GROUPS)
    }

    pub(super) fn remember_groups(&mut self, files: &[String]) -> Result<()> {
        self.definition = self.definition.remembering(GROUPS, files)?;
        Ok(())
    }

    /// Commits only how far the sources have been read.
    pub(super) async fn keep_rows(self, refresh: Refresh) -> Result<Step> {
        self.commit(None, WriteMode::Append, refresh).await
    }

    /// Puts the query's `rows` in place of all others.
    pub(super) async fn replace_rows(self, rows: LogicalPlan, refresh: Refresh) -> Result<Step> {
        let rows = self.checked(Some(self.whole(rows)?)).await?;
        let starts_over = self.view.target.starts_over;
        self.commit(
            rows,
            if starts_over { WriteMode::Create } else { WriteMode::Overwrite },
            refresh,
        )
        .await
    }

    /// Adds and takes out rows of the query.
    pub(super) async fn change_rows(
        self,
        base: &Snapshot,
        added: Option<LogicalPlan>,
        removed: Option<LogicalPlan>,
        refresh: Refresh,
    ) -> Result<Step, Stop> {
        let added = added.map(|rows| self.whole(rows)).transpose()?;
        let Some(removed) = removed else {
            let added = self.checked(added).await?;
            return Ok(self.commit(added, WriteMode::Append, refresh).await?);
        };
        let removed = self.without_dropped(self.whole(removed)?)?;
        let (context, schema) = (&self.view.attempt.context, self.definition.schema());
        let net = ops::net(context, schema, added.as_ref(), Some(&removed)).await??;
        self.apply(base, &net, refresh).await
    }

    /// Makes the view hold just the query's `rows`, and leaves alone those that it has already.
    pub(super) async fn match_rows(
        self,
        base: &Snapshot,
        rows: LogicalPlan,
        refresh: Refresh,
    ) -> Result<Step, Stop> {
        let stored = scan("stored", ops::provider_of_files(base, base.files()?)?)?;
        let (context, schema) = (&self.view.attempt.context, self.definition.schema());
        let wanted = self.whole(rows.clone())?;
        match ops::net(context, schema, Some(&wanted), Some(&stored)).await? {
            // Writing a few rows again is quicker than finding many.
            Ok(net) if net.removed.count() > net.common.count() => {
                let parts = [net.common.plan()?, self.checked(net.added.plan()?).await?];
                let rows = union_all(stored.schema(), parts.into_iter().flatten().collect())?;
                Ok(self.commit(rows, WriteMode::Overwrite, refresh).await?)
            }
            Ok(net) => self.apply(base, &net, refresh).await,
            Err(_) => Ok(self.replace_rows(rows, refresh).await?),
        }
    }

    async fn apply(self, base: &Snapshot, net: &Net, refresh: Refresh) -> Result<Step, Stop> {
        let mode = match net.removed.count() {
            0 => WriteMode::Append,
            _ => WriteMode::Replace(Box::new(ops::take_out(base.definition(), &net.removed)?)),
        };
        let added = self.checked(net.added.plan()?).await?;
        match self.commit(added, mode, refresh).await? {
            // A table may store a value as another: in a partition column, '' becomes NULL.
            Step::Commit { change, .. } if change.metrics.rows_deleted != net.removed.count() => {
                Err(Obstacle::Mismatch.into())
            }
            step => Ok(step),
        }
    }

    fn whole(&self, rows: LogicalPlan) -> Result<LogicalPlan> {
        self.view.target.whole_rows(self.view.attempt, &self.definition, rows)
    }

    async fn checked(&self, rows: Option<LogicalPlan>) -> Result<Option<LogicalPlan>> {
        let (View { attempt, target, .. }, Some(rows)) = (self.view, rows) else { return Ok(None) };
        attempt.expect(rows, &target.dataset.expectations, target.scope).await.map(Some)
    }

    /// The rows that an expectation dropped never reached the view.
    fn without_dropped(&self, rows: LogicalPlan) -> Result<LogicalPlan> {
        let View { attempt, target, .. } = self.view;
        let all = attempt.conditions(rows.schema(), &target.dataset.expectations, target.scope)?;
        let mut rows = LogicalPlanBuilder::from(rows);
        for (_, condition) in all.into_iter().filter(|(it, _)| it.action == OnViolation::Drop) {
            rows = rows.filter(condition)?;
        }
        Ok(rows.build()?)
    }

    async fn commit(
        self,
        rows: Option<LogicalPlan>,
        mode: WriteMode,
        refresh: Refresh,
    ) -> Result<Step> {
        let View { attempt, target, .. } = self.view;
        let basis = Basis::of(self.view, &self.definition)?;
        let state = attempt.context.staging.write_state(&target.table, &basis).await?;
        let definition = self.definition.remembering(basis::STATE, &[state])?;
        let write = Write::new(target.table.clone(), target.base.clone(), definition, rows, mode);
        Ok(commit_rows(attempt, write).await?.described_as(target.operation(), refresh))
    }
}
