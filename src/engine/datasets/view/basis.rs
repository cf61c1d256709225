//! What a view's rows were computed from, which it stores with them.

use std::{collections::BTreeMap, sync::Arc};

use datafusion::{
    common::DFSchema,
    logical_expr::{EmptyRelation, LogicalPlan, LogicalPlanBuilder},
};
use serde::{Deserialize, Serialize};

use super::{
    View,
    obstacle::{Obstacle, Stop},
    reading::check_knowable,
};
use crate::{
    engine::{
        Result,
        datasets::{Input, ReadFiles, inputs::digest},
        spark::Mode,
    },
    lake::{Bookmark, Column, Definition, Snapshot},
};

pub(super) const STATE: &str = "view";

/// Its own texts are digests.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Basis {
    /// The statement, the views that it reads, and the settings.
    definition: String,
    /// The view's own, which ALTER TABLE may change.
    columns: String,
    /// The plans of the query and the expectations, in which the clock and variables are literals.
    plans: String,
    pub(super) files: Vec<ReadFiles>,
    /// By the tables' names.
    tables: BTreeMap<String, Source>,
}

#[derive(Debug, Serialize, Deserialize)]
struct Source {
    #[serde(flatten)]
    bookmark: Bookmark,
    /// Those that are read. Renaming or dropping one changes values, and no file.
    columns: String,
}

impl Basis {
    pub(super) fn of(view: View<'_>, definition: &Definition) -> Result<Self> {
        let tables = view.reading.tables.iter().map(|(name, table)| {
            (
                name.clone(),
                Source { bookmark: table.bookmark(), columns: columns_read(view, table) },
            )
        });
        Ok(Self {
            definition: texts(view),
            columns: layout(definition.columns()),
            plans: plans(view, &expectations(view, definition)?),
            files: files(view),
            tables: tables.collect(),
        })
    }

    /// Passes if nothing can have changed but the rows of tables.
    pub(super) fn check_holds(&self, view: View<'_>, definition: &Definition) -> Result<(), Stop> {
        if self.definition != texts(view) || self.columns != layout(definition.columns()) {
            return Err(Obstacle::Redefined.into());
        }
        view.reading.check_steady()?;
        if self.files != files(view) {
            return Err(Obstacle::Files.into());
        }
        for (name, table) in &view.reading.tables {
            if self.source(name)?.columns != columns_read(view, table) {
                return Err(Obstacle::Columns(name.clone()).into());
            }
        }
        let expectations = expectations(view, definition)?;
        check_knowable(&expectations)?;
        match self.plans == plans(view, &expectations) {
            true => Ok(()),
            false => Err(Obstacle::Constants.into()),
        }
    }

    pub(super) fn bookmark(&self, table: &str) -> Result<&Bookmark, Obstacle> {
        Ok(&self.source(table)?.bookmark)
    }

    fn source(&self, table: &str) -> Result<&Source, Obstacle> {
        self.tables.get(table).ok_or_else(|| Obstacle::NewSource(table.to_owned()))
    }
}

fn texts(view: View<'_>) -> String {
    let statement = view.target.scope.statement;
    let own = [statement.source.resolved(statement.span.clone()), format!("{:?}", Mode::current())];
    digest(own.iter().chain(view.reading.inputs.iter().filter_map(Input::as_text)))
}

fn files(view: View<'_>) -> Vec<ReadFiles> {
    view.reading.inputs.iter().filter_map(Input::as_files).cloned().collect()
}

fn plans(view: View<'_>, expectations: &Input) -> String {
    digest([&view.reading.plan, expectations].into_iter().filter_map(Input::as_text))
}

/// Their conditions decide which rows the view has, so they count as a part of its plan.
fn expectations(view: View<'_>, definition: &Definition) -> Result<Input> {
    let schema = Arc::new(DFSchema::try_from(definition.schema().clone())?);
    let no_rows = EmptyRelation { produce_one_row: false, schema: schema.clone() };
    let mut plan = LogicalPlanBuilder::from(LogicalPlan::EmptyRelation(no_rows));
    let (declared, scope) = (&view.target.dataset.expectations, view.target.scope);
    for (_, condition) in view.attempt.conditions(&schema, declared, scope)? {
        plan = plan.filter(condition)?;
    }
    Input::of_plan(&plan.build()?)
}

fn columns_read(view: View<'_>, table: &Snapshot) -> String {
    let columns = table.definition().columns();
    layout(view.reading.columns_of(table).into_iter().filter_map(|index| columns.get(index)))
}

fn layout<'a>(columns: impl IntoIterator<Item = &'a Column>) -> String {
    digest(columns.into_iter().map(Column::layout))
}
