//! INSERT INTO and INSERT OVERWRITE.

use std::sync::Arc;

use datafusion::{
    arrow::datatypes::Fields,
    logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder},
};

use super::{
    Step,
    assign::{Row, evolved, rules},
};
use crate::{
    engine::{EngineError, Result, attempt::Attempt, error::At},
    lake::{Definition, Snapshot, Table},
    ops::{self, Write, WriteMode},
    sql::{Insert, InsertColumns},
};

pub(super) async fn insert(attempt: &mut Attempt<'_>, insert: &Insert) -> Result<Step> {
    let base = attempt.target(&insert.table).await?;
    let rows = attempt.query(&insert.query, attempt.scope()).await?;
    let given = rows.schema().fields();
    let evolves = attempt.session.settings.evolves_schema;
    let names: Vec<_> = match &insert.columns {
        InsertColumns::ByName => given.iter().map(|field| field.name().clone()).collect(),
        InsertColumns::Listed(names) => names.iter().map(ToString::to_string).collect(),
        InsertColumns::ByPosition => {
            let mut names = by_position(base.definition(), given.len());
            names.extend(
                given
                    .iter()
                    .skip(names.len())
                    .filter(|_| evolves)
                    .map(|field| field.name().clone()),
            );
            names
        }
    };
    if names.len() != given.len() {
        let message = format!(
            "Expected {} columns ({}), and the query gives {}",
            names.len(),
            names.join(", "),
            given.len()
        );
        return Err(EngineError::sql(message)).at(&insert.table.span());
    }
    let offered: Fields = given
        .iter()
        .zip(&names)
        .map(|(field, name)| field.as_ref().clone().with_name(name))
        .collect();
    let definition =
        if evolves { evolved(base.definition(), &offered)? } else { base.definition().clone() };
    let rows = into_columns(attempt, &definition, rows, &names).at(&insert.table.span())?;
    let mode = if insert.overwrite { WriteMode::Overwrite } else { WriteMode::Append };
    write(attempt, base.table().clone(), Some(base), definition, Some(rows), mode).await
}

/// The columns that `count` values fill when none is named. Generated columns may be left out.
pub(super) fn by_position(definition: &Definition, count: usize) -> Vec<String> {
    let plain = definition.columns().iter().filter(|column| column.generated.is_none()).count();
    let columns =
        definition.columns().iter().filter(|column| column.generated.is_none() || count != plain);
    columns.map(|column| column.name.clone()).collect()
}

/// Turns a query, whose columns go to those called `names`, into whole rows of the table.
pub(super) fn into_columns(
    attempt: &Attempt<'_>,
    definition: &Definition,
    rows: LogicalPlan,
    names: &[String],
) -> Result<LogicalPlan> {
    let mut row =
        Row::new(definition, rows.schema(), None, attempt.session.settings.evolves_schema);
    for (name, value) in names.iter().zip(rows.schema().columns()) {
        row.assign(std::slice::from_ref(name), Expr::Column(value))?;
    }
    let values = row.into_insert(&attempt.context.state)?;
    let values =
        values.into_iter().enumerate().map(|(index, value)| value.alias(format!("stored {index}")));
    Ok(LogicalPlanBuilder::from(rows).project(values)?.build()?)
}

pub(super) async fn write(
    attempt: &Attempt<'_>,
    table: Table,
    base: Option<Snapshot>,
    definition: Arc<Definition>,
    rows: Option<LogicalPlan>,
    mode: WriteMode,
) -> Result<Step> {
    let rules = rules(&attempt.context.state, &definition, definition.checks())?;
    let write = Write { table: &table, base: base.as_ref(), definition, rules, rows, mode };
    let mut change = ops::write(&attempt.context, write).await?;
    if attempt.read.iter().any(|(read, _)| read.folder() == table.folder()) {
        change.read_whole_table();
    }
    Ok(Step::Commit { table, base, change })
}
