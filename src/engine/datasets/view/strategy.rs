//! How a query is refreshed incrementally: by its rows, or by the groups of its aggregates.

use std::collections::{BTreeMap, BTreeSet};

use datafusion::logical_expr::LogicalPlan;

use super::{
    derivative::Changes,
    obstacle::{Obstacle, Stop},
    reach::Reach,
    reading::Reading,
    totals::Totals,
};
use crate::{engine::Result, sql::RefreshPolicy};

pub(super) struct Strategy {
    /// The aggregates whose groups are stored, and from which the rest of the query is computed.
    /// With none, the whole query follows its tables' rows.
    pub(super) totals: Vec<Totals>,
    reach: Reach,
}

#[derive(Default)]
struct Search {
    found: Vec<(Totals, Reach)>,
    /// Why the outermost aggregate can't be stored.
    obstacle: Option<Obstacle>,
}

impl Strategy {
    pub(super) fn of(reading: &Reading, policy: RefreshPolicy) -> Result<Self, Stop> {
        if policy == RefreshPolicy::Full {
            return Err(Obstacle::Policy.into());
        }
        reading.check_visible()?;
        reading.check_steady()?;
        let mut search = Search::default();
        search.visit(&reading.rows, &mut Vec::new(), reading)?;
        let by_rows = Stop::caught(Reach::of(&reading.rows, reading))?;
        let (totals, reaches): (Vec<_>, Vec<_>) = search.found.into_iter().unzip();
        let mut followed: BTreeSet<_> = reaches.iter().flat_map(|it| it.followed.clone()).collect();
        match by_rows {
            Err(obstacle) if totals.is_empty() => Err(search.obstacle.unwrap_or(obstacle).into()),
            // An aggregate is joined to a table. The larger of the two is the one worth following.
            Ok(reach)
                if totals.is_empty()
                    || reading.bytes(&reach.followed)? > reading.bytes(&followed)? =>
            {
                Ok(Self { totals: Vec::new(), reach })
            }
            _ => {
                let fixed: BTreeMap<_, _> = reaches.into_iter().flat_map(|it| it.fixed).collect();
                followed.retain(|name| !fixed.contains_key(name));
                Ok(Self { totals, reach: Reach { followed, fixed } })
            }
        }
    }

    pub(super) fn check_follows(&self, changes: &Changes<'_>) -> Result<(), Obstacle> {
        let changed = self.reach.fixed.iter().find(|(table, _)| changes.has(table));
        changed.map_or(Ok(()), |(table, reader)| {
            Err(Obstacle::Fixed { table: table.clone(), reader: reader.clone() })
        })
    }

    pub(super) fn describe(&self) -> Vec<String> {
        let followed = self.reach.followed.iter().map(String::as_str).collect::<Vec<_>>();
        let how = if self.totals.is_empty() { "rows" } else { "stored groups" };
        let mut lines = vec![
            "It can be refreshed incrementally.".to_owned(),
            format!("Its {how} follow the changes in {}.", followed.join(", ")),
        ];
        lines.extend(self.reach.fixed.iter().map(|(table, reader)| {
            format!("A change in {table} takes a full refresh, as it is read by {reader}.")
        }));
        let calls: BTreeSet<_> = self.totals.iter().filter_map(Totals::only_adds).collect();
        lines.extend(
            calls.into_iter().map(|call| {
                format!("Changing or deleting rows under {call} takes a full refresh.")
            }),
        );
        lines
    }
}

impl Search {
    /// `path` leads from the query's top to `plan`, by the indexes of inputs.
    fn visit(
        &mut self,
        plan: &LogicalPlan,
        path: &mut Vec<usize>,
        reading: &Reading,
    ) -> Result<()> {
        let storable = || -> Result<_, Stop> {
            let Some(totals) = Totals::of(plan, path)? else { return Ok(None) };
            let reach = Reach::of(totals.input(), reading)?;
            Ok(Some((totals, reach)))
        };
        match Stop::caught(storable())? {
            Ok(Some(found)) => {
                self.found.push(found);
                return Ok(());
            }
            Ok(None) => {}
            Err(obstacle) => self.obstacle = self.obstacle.take().or(Some(obstacle)),
        }
        // What lies under these is run for each row or each level of something else.
        if matches!(plan, LogicalPlan::Subquery(_) | LogicalPlan::RecursiveQuery(_)) {
            return Ok(());
        }
        for (index, input) in plan.inputs().into_iter().enumerate() {
            path.push(index);
            self.visit(input, path, reading)?;
            path.pop();
        }
        Ok(())
    }
}
