//! Refreshing a materialized view: not at all if nothing that it reads has changed.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use sqlparser::ast::Query;

use super::{Input, inputs::digest, target::Target};
use crate::{
    engine::{Outcome, Result, attempt::Attempt, spark::Mode, statements::Step},
    lake::{Bookmark, Change, Refresh, Snapshot},
    sql::RefreshPolicy,
};

const STATE: &str = "view";

/// What the view's rows were computed from.
#[derive(Debug, Default, Serialize, Deserialize)]
struct Basis {
    /// Digests: of the texts and settings, of the plan, and of the files that are read.
    definition: String,
    plan: String,
    files: String,
    /// By the tables' names.
    tables: BTreeMap<String, Bookmark>,
}

pub(super) async fn refresh(
    attempt: &mut Attempt<'_>,
    mut target: Target<'_>,
    query: &Query,
    _policy: RefreshPolicy,
) -> Result<Step> {
    let rows = attempt.query(query, target.scope).await?;
    let (inputs, plan) = (std::mem::take(&mut attempt.inputs), Input::of_plan(&rows)?);
    let basis = Basis::of(&target, &inputs, &plan);
    let stored = target.current().map(|it| it.definition().as_ref());
    let before: Option<Basis> = target.table.read_state_under(stored, STATE).await?;
    let unknowable = inputs.iter().chain([&plan]).find_map(|input| match input {
        Input::Unknowable(what) => Some(format!("it uses {what}")),
        _ => None,
    });
    let why = match (before, &target.base) {
        (_, None) => "it is new".to_owned(),
        (None, _) => "it was asked for".to_owned(),
        (Some(before), Some(base)) => {
            match unknowable.or(basis.changed_since(&before, &inputs).await?) {
                Some(why) => why,
                None => {
                    let mut receipt = Change::nothing(target.operation(), base);
                    receipt.refresh = Some(Refresh::skipped("nothing that it reads has changed"));
                    return Ok(Step::Done(Outcome::Receipt(receipt)));
                }
            }
        }
    };
    target.starts_over = true;
    let definition = target.shaped(attempt, rows.schema().fields())?;
    let rows = target.checked_rows(attempt, &definition, rows).await?;
    let state = attempt.context.staging.write_state(&target.table, &basis).await?;
    target
        .append(attempt, definition.remembering(STATE, &[state])?, Some(rows), Refresh::full(why))
        .await
}

impl Basis {
    fn of(target: &Target<'_>, inputs: &[Input], plan: &Input) -> Self {
        let statement = target.scope.statement;
        let mut texts = vec![
            statement.source.resolved(statement.span.clone()),
            format!("{:?}", Mode::current()),
        ];
        let (mut files, mut tables) = (Vec::new(), BTreeMap::new());
        for input in inputs {
            match input {
                Input::Table(snapshot) => {
                    drop(tables.insert(snapshot.table().to_string(), snapshot.bookmark()))
                }
                Input::Files(digest) => files.push(digest),
                Input::Text(text) => texts.push(text.clone()),
                Input::Unknowable(_) => {}
            }
        }
        let plan = if let Input::Text(text) = plan { digest([text]) } else { String::new() };
        Self { definition: digest(texts), plan, files: digest(files), tables }
    }

    /// Why the view's rows may be out of date, or `None` if they can't be.
    async fn changed_since(&self, before: &Self, inputs: &[Input]) -> Result<Option<String>> {
        let differences = [
            (self.definition != before.definition, "its definition changed"),
            (self.files != before.files, "its files changed"),
            (self.plan != before.plan, "it reads the clock, or the columns of a source changed"),
        ];
        if let Some((_, why)) = differences.into_iter().find(|it| it.0) {
            return Ok(Some(why.to_owned()));
        }
        for source in tables(inputs) {
            let name = source.table().to_string();
            let Some(since) = before.tables.get(&name) else {
                return Ok(Some(format!("{name} is new to it")));
            };
            match source.changes_since(since).await? {
                Ok(commits) if commits.is_empty() => {}
                Ok(_) => return Ok(Some(format!("{name} changed"))),
                Err(lost) => return Ok(Some(format!("{name} {lost}"))),
            }
        }
        Ok(None)
    }
}

fn tables(inputs: &[Input]) -> Vec<&Snapshot> {
    inputs
        .iter()
        .filter_map(|input| if let Input::Table(snapshot) = input { Some(snapshot) } else { None })
        .collect()
}
