//! What all runs of all flows into one table must agree on, as its history depends on it.

use std::sync::Arc;

use datafusion::arrow::datatypes::DataType;
use serde::{Deserialize, Serialize};

use super::{
    Flow,
    columns::{Choice, folded},
};
use crate::{
    engine::{
        EngineError, Result,
        attempt::Attempt,
        datasets::target::{Target, needs_full_refresh},
        spark::{stored_type, type_name},
    },
    lake::{Definition, Table},
    sql::fold,
};

const KEY: &str = "capture";

pub(super) struct Contract {
    terms: Terms,
    recorded: Option<Terms>,
    /// The place of this flow's rule among [`Self::null_rules`].
    pub(super) null_rule: usize,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Terms {
    keys: Vec<String>,
    /// The name of its type, or `None` for snapshots.
    sequence: Option<String>,
    /// `None` is SCD type 1.
    history: Option<Choice>,
    /// Each IGNORE NULL UPDATES that a flow has had. An event remembers which was its own.
    null_rules: Vec<Choice>,
    /// The one flow that may give snapshots more than once.
    snapshot_flow: Option<String>,
    /// The names under which events have their values.
    columns: Vec<String>,
}

/// Whether change capture has written to the table.
pub(in crate::engine::datasets) fn is_captured(target: &Target<'_>) -> bool {
    target.current().is_some_and(|it| !it.definition().state_files(KEY).is_empty())
}

impl Contract {
    pub(super) async fn agreed(
        target: &Target<'_>,
        flow: &Flow<'_>,
        sequence: &DataType,
    ) -> Result<Self> {
        let capture = flow.capture;
        if matches!(sequence, DataType::Map(..)) || stored_type(sequence).is_err() {
            let message = format!("SEQUENCE BY can't order events by a {}", type_name(sequence));
            return Err(EngineError::sql(message));
        }
        let current = target.current().map(|it| it.definition().as_ref());
        let before: Option<Terms> = target.table.read_state_under(current, KEY).await?;
        let repeats_snapshots = capture.sequence.is_none() && !flow.is_once;
        let mut terms = Terms {
            keys: folded(&capture.keys),
            sequence: capture.sequence.as_ref().map(|_| fold(&type_name(sequence))),
            history: capture.history.as_ref().map(Choice::from),
            null_rules: before.iter().flat_map(|it| it.null_rules.clone()).collect(),
            snapshot_flow: repeats_snapshots
                .then(|| fold(flow.name.unwrap_or_default()))
                .or_else(|| before.as_ref()?.snapshot_flow.clone()),
            columns: Vec::new(),
        };
        let is_missing = |name: &&String| current.is_some_and(|it| it.column_index(name).is_err());
        if let Some(name) = before.iter().flat_map(|it| &it.columns).find(is_missing) {
            return Err(needs_full_refresh(format!(
                "The remembered events have the column \"{name}\", which was renamed or dropped. Going on without it"
            )));
        }
        match (&before, target.current()) {
            (Some(before), _) => terms.follow(before)?,
            (None, Some(base)) if !base.files()?.is_empty() => {
                return Err(needs_full_refresh(format!(
                    "{} has rows with no keys or sequence on record. Capturing changes into it",
                    target.table
                )));
            }
            (None, _) => {}
        }
        let rule = capture.ignores_nulls_in.as_ref().map_or(Choice::Only(Vec::new()), Choice::from);
        let null_rule = terms.null_rules.iter().position(|it| *it == rule).unwrap_or_else(|| {
            terms.null_rules.push(rule);
            terms.null_rules.len() - 1
        });
        Ok(Self { recorded: before, terms, null_rule })
    }

    pub(super) fn null_rules(&self) -> &[Choice] {
        &self.terms.null_rules
    }

    pub(super) async fn record(
        &mut self,
        attempt: &Attempt<'_>,
        table: &Table,
        definition: &Arc<Definition>,
        columns: &[String],
    ) -> Result<Arc<Definition>> {
        if self.terms.sequence.is_some() {
            self.terms.columns = columns.to_vec();
        }
        if self.recorded.as_ref() == Some(&self.terms) {
            return Ok(definition.clone());
        }
        let file = attempt.context.staging.write_state(table, &self.terms).await?;
        Ok(definition.remembering(KEY, &[file])?)
    }
}

impl Terms {
    fn follow(&self, before: &Self) -> Result<()> {
        type Describe = fn(&Terms) -> String;
        let aspects: [(_, Describe); 4] = [
            ("the source", |it| if it.sequence.is_some() { "events" } else { "snapshots" }.into()),
            ("the keys", |it| format!("({})", it.keys.join(", "))),
            ("the SCD type", |it| if it.history.is_some() { "2" } else { "1" }.into()),
            ("the type of the sequence", |it| it.sequence.clone().unwrap_or_default()),
        ];
        for (aspect, value_in) in aspects {
            let (old, new) = (value_in(before), value_in(self));
            if old != new {
                return Err(needs_full_refresh(format!("Changing {aspect} from {old} to {new}")));
            }
        }
        // Past snapshots are never looked at again, but past events are.
        if self.sequence.is_some() && self.history != before.history {
            return Err(needs_full_refresh("Changing TRACK HISTORY".to_owned()));
        }
        match before.snapshot_flow.as_deref().filter(|_| self.snapshot_flow != before.snapshot_flow)
        {
            Some(other) => Err(EngineError::sql(format!(
                "The table takes its snapshots from {}, and a second flow would delete the rows of the first. Put both sources in that flow with UNION ALL.",
                if other.is_empty() {
                    "its own flow".to_owned()
                } else {
                    format!("the flow {other}")
                }
            ))),
            None => Ok(()),
        }
    }
}
