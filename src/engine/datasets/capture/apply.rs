//! The merge that ends a run of change capture.

use datafusion::{
    common::{Column, DFSchema, TableReference},
    logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, lit, utils::conjunction},
};

use super::Run;
use crate::{
    engine::{
        Result,
        attempt::Attempt,
        statements::{Row, Step, rules},
    },
    lake::Definition,
    ops::merge::{self, Action, Clause, Merge, Source},
    sql::When,
};

pub(super) const TABLE: &str = "the table";
const SOURCE: &str = "the changes";

/// Columns of the table, each with its new value.
type Values = Vec<(String, Expr)>;

pub(super) fn in_source(name: &str) -> Expr {
    Column::new(Some(TableReference::bare(SOURCE)), name).into()
}

pub(super) fn in_table(definition: &Definition, name: &str) -> Result<Expr> {
    let field = definition.schema().field(definition.column_index(name)?);
    Ok(Column::new(Some(TableReference::bare(TABLE)), field.name()).into())
}

impl Run<'_> {
    /// The rows under the name that [`in_source`] uses.
    pub(super) fn source(&self, rows: LogicalPlan) -> Result<LogicalPlan> {
        Ok(LogicalPlanBuilder::from(rows).alias(TableReference::bare(SOURCE))?.build()?)
    }

    pub(super) fn values(&self) -> Values {
        self.values_except(&[])
    }

    pub(super) fn values_except(&self, places: &[usize]) -> Values {
        let names = self.columns.values.iter().enumerate().filter(|(at, _)| !places.contains(at));
        names.map(|(_, name)| (name.clone(), in_source(name))).collect()
    }

    pub(super) fn same_keys(&self) -> Expr {
        let is_same = |name| {
            Expr::from(Column::new(Some(TableReference::bare(TABLE)), name)).eq(in_source(name))
        };
        conjunction(self.columns.names(&self.columns.keys).map(is_same)).unwrap_or(lit(true))
    }

    /// `None` if there is nothing to set.
    pub(super) fn update(
        &self,
        attempt: &Attempt<'_>,
        source: &LogicalPlan,
        when: When,
        values: Values,
    ) -> Result<Option<Clause>> {
        let table = DFSchema::try_from_qualified_schema(
            TableReference::bare(TABLE),
            self.definition.schema(),
        )?;
        let both = table.join(source.schema())?;
        let values = self.row(&both, Some(TABLE), values)?.into_update(&attempt.context.state)?;
        Ok((!values.is_empty()).then_some(Clause {
            when,
            condition: None,
            action: Action::Update(values),
        }))
    }

    /// Makes the `changes`, and inserts `values` for the unmatched rows for which `inserts_when` holds.
    pub(super) async fn merge(
        self,
        attempt: &Attempt<'_>,
        rows: LogicalPlan,
        on: Expr,
        mut changes: Vec<Clause>,
        values: Values,
        inserts_when: Option<Expr>,
    ) -> Result<Step> {
        let state = &attempt.context.state;
        let values = self.row(rows.schema(), None, values)?.into_insert(state)?;
        let Self { target, definition, refresh, .. } = self;
        let Some(base) = target.current().cloned() else {
            let values = values.into_iter().zip(definition.columns());
            let values: Vec<_> = values.map(|(value, column)| value.alias(&column.name)).collect();
            let rows = LogicalPlanBuilder::from(rows).filter(inserts_when.unwrap_or(lit(true)))?;
            let rows = rows.project(values)?.build()?;
            return target.append(attempt, definition, Some(rows), refresh).await;
        };
        let action = Action::Insert(values);
        changes.push(Clause { when: When::NotMatched, condition: inserts_when, action });
        let merge = Merge {
            rules: rules(state, &definition, definition.checks())?,
            definition,
            alias: TABLE.to_owned(),
            source: Some(Source { rows, on }),
            clauses: changes,
            predicate_text: None,
        };
        let change = merge::merge(&attempt.context, &base, merge).await?;
        Ok(Step::commit(base, change).described_as(target.operation(), refresh))
    }

    fn row<'r>(
        &'r self,
        input: &'r DFSchema,
        old_row: Option<&'r str>,
        values: Values,
    ) -> Result<Row<'r>> {
        let mut row = Row::new(&self.definition, input, old_row, true);
        values.into_iter().try_for_each(|(name, value)| row.assign(&[name], value))?;
        Ok(row)
    }
}
