//! The queries of a WITH clause, recursive ones too.

use std::borrow::Cow;
use std::sync::Arc;

use datafusion::arrow::datatypes::{Field, Schema};
use datafusion::common::TableReference;
use datafusion::datasource::cte_worktable::CteWorkTable;
use datafusion::datasource::provider_as_source;
use datafusion::logical_expr::{LogicalPlan, LogicalPlanBuilder};
use sqlparser::ast::{self, SetExpr, SetOperator, SetQuantifier};

use super::from::{check_name_count, rename};
use super::scope::{Rows, Scope};
use super::{PlanError, Planner, Result, projection, refuse};
use crate::engine::spark::cast::{OnFault, cast};
use crate::engine::spark::coercion::common_type;
use crate::engine::spark::rules::recursion_name;
use crate::engine::spark::type_name;
use crate::sql::same_name;

/// As in Spark.
const DEFAULT_LEVELS: usize = 100;

impl Planner<'_> {
    /// The queries that `scope` sees, and after them those of `with`.
    pub(super) fn ctes<'s>(
        &self,
        with: Option<&ast::With>,
        scope: Scope<'s>,
    ) -> Result<Cow<'s, [(String, Rows)]>> {
        let Some(with) = with else { return Ok(scope.ctes.into()) };
        let mut ctes = scope.ctes.to_vec();
        for cte in &with.cte_tables {
            let (name, scope) = (&cte.alias.name, Scope { ctes: &ctes, ..scope });
            let rows = match with.recursive && reads(&cte.query, &name.value) {
                true => self.recursive(cte, scope),
                false => rename(self.rows(&cte.query, scope)?, &cte.alias),
            };
            ctes.push((name.value.clone(), rows.map_err(|error| error.at(name.span))?));
        }
        Ok(ctes.into())
    }

    fn recursive(&self, cte: &ast::Cte, scope: Scope) -> Result<Rows> {
        let own = &cte.alias.name.value;
        let (start, step) = match &*cte.query.body {
            SetExpr::SetOperation {
                left,
                op: SetOperator::Union,
                set_quantifier: SetQuantifier::All,
                right,
            } if !reads(left, own) => (left, right),
            _ => {
                return Err(PlanError::new(
                    "A recursive query is a first query, UNION ALL, and one that reads it.",
                ));
            }
        };
        let is_cut = cte.query.order_by.is_some() || cte.query.limit_clause.is_some();
        refuse([(is_cut, "ORDER BY or LIMIT inside a recursive query")])?;
        let mut ctes = self.ctes(cte.query.with.as_ref(), scope)?.into_owned();
        let start = rename(self.body(start, Scope { ctes: &ctes, ..scope })?, &cte.alias)?;
        let levels = cte.from.as_ref().and_then(|levels| levels.value.parse().ok());
        let name = recursion_name(&self.unique(own), levels.unwrap_or(DEFAULT_LEVELS));

        let fields = start.names.iter().zip(start.values());
        let fields: Vec<_> =
            fields.map(|(name, value)| Field::new(self.unique(name), value.ty, true)).collect();
        let table = CteWorkTable::new(&name, Arc::new(Schema::new(fields.clone())));
        let previous = LogicalPlanBuilder::scan(
            TableReference::bare(name.as_str()),
            provider_as_source(Arc::new(table)),
            None,
        )?;
        ctes.push((own.clone(), Rows { plan: previous.build()?, names: start.names.clone() }));
        let step = self.body(step, Scope { ctes: &ctes, ..scope })?;
        check_name_count(fields.len(), step.names.len())?;
        let names = start.names.clone();
        let step = Rows { names: names.clone(), ..step };
        let plan = LogicalPlanBuilder::from(fitted(start, &fields)?).to_recursive_query(
            name,
            fitted(step, &fields)?,
            false,
        )?;
        Ok(Rows { plan: plan.build()?, names })
    }
}

/// Gives each level of a recursive query the fields of the first, which nothing may narrow.
fn fitted(rows: Rows, fields: &[Field]) -> Result<LogicalPlan> {
    let columns = rows.values().into_iter().zip(fields).zip(&rows.names).map(|((value, field), name)| {
        let (given, wanted) = (type_name(&value.ty), type_name(field.data_type()));
        if given != wanted && common_type(&value.ty, field.data_type()).as_ref() != Some(field.data_type()) {
            return Err(PlanError::new(format!(
                "The recursive query's \"{name}\" is {given}, and {wanted} before UNION ALL. Cast one to the other."
            )));
        }
        Ok(cast(value, field.data_type(), OnFault::Fail)?.nullable().expr.alias(field.name()))
    });
    projection(columns.collect::<Result<_>>()?, rows.plan)
}

fn reads(query: &impl ast::Visit, table: &str) -> bool {
    let search =
        ast::visit_relations(query, |name| match same_name(super::from::last_part(name), table) {
            true => std::ops::ControlFlow::Break(()),
            false => std::ops::ControlFlow::Continue(()),
        });
    search.is_break()
}
