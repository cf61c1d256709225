//! Subqueries in expressions. A rule of the session later turns them into joins.

use std::sync::Arc;

use datafusion::common::Spans;
use datafusion::logical_expr::expr::{Exists, InSubquery};
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, Operator, Subquery};
use sqlparser::ast;

use super::scope::{Rows, Scope};
use super::{PlanError, Planner, Result};
use crate::engine::spark::Typed;
use crate::engine::spark::cast::{OnFault, cast};
use crate::engine::spark::predicate::{compare, comparison_type};

impl Planner<'_> {
    pub(super) fn scalar_subquery(&self, query: &ast::Query, scope: Scope) -> Result<Typed> {
        let rows = self.subquery_rows(query, Some(1), scope)?;
        // Without a row the value is NULL, even if the column never is.
        let value = rows.values().pop().unwrap_or_else(Typed::null).nullable();
        let ty = value.ty.clone();
        let rows = self.project(rows.plan, [("value".to_owned(), value)])?;
        Ok(Typed { expr: Expr::ScalarSubquery(subquery(rows.plan)), ty })
    }

    pub(super) fn exists(&self, query: &ast::Query, scope: Scope) -> Result<Expr> {
        Ok(exists(self.subquery_rows(query, None, scope)?.plan))
    }

    /// IN, without the NOT that the caller adds if it `is_negated`.
    pub(super) fn in_subquery(
        &self,
        sought: &ast::Expr,
        query: &ast::Query,
        is_negated: bool,
        scope: Scope,
    ) -> Result<Expr> {
        if let ast::Expr::Tuple(sought) = sought {
            let rows = self.subquery_rows(query, Some(sought.len()), scope)?;
            let mut matching = LogicalPlanBuilder::from(rows.plan.clone());
            for (sought, column) in sought.iter().zip(rows.values()) {
                let sought =
                    scope.as_outer(self.row_expression(sought, scope, "a list before IN")?)?;
                let is_equal = compare(sought, Operator::Eq, column)?.expr;
                // A row that might be equal, but for a NULL, is enough to defeat NOT IN.
                matching =
                    matching.filter(if is_negated { is_equal.is_not_false() } else { is_equal })?;
            }
            return Ok(exists(matching.build()?));
        }
        let (sought, rows) =
            (self.expression(sought, scope)?, self.subquery_rows(query, Some(1), scope)?);
        let column = rows.values().pop().unwrap_or_else(Typed::null);
        let ty = comparison_type(&sought.ty, &column.ty)?;
        let rows =
            self.project(rows.plan, [("member".to_owned(), cast(column, &ty, OnFault::Fail)?)])?;
        let expr = Box::new(cast(sought, &ty, OnFault::Fail)?.expr);
        Ok(Expr::InSubquery(InSubquery { expr, subquery: subquery(rows.plan), negated: false }))
    }

    fn subquery_rows(
        &self,
        query: &ast::Query,
        width: Option<usize>,
        scope: Scope,
    ) -> Result<Rows> {
        let rows =
            self.rows(query, Scope { outer: Some(&scope), ctes: scope.ctes, ..Scope::default() })?;
        match width.filter(|width| *width != rows.names.len()) {
            Some(width) => Err(PlanError::new(format!(
                "This subquery has {} columns, where it needs {width}.",
                rows.names.len()
            ))),
            None => Ok(rows),
        }
    }
}

fn exists(plan: LogicalPlan) -> Expr {
    Expr::Exists(Exists { subquery: subquery(plan), negated: false })
}

fn subquery(plan: LogicalPlan) -> Subquery {
    Subquery {
        outer_ref_columns: plan.all_out_ref_exprs(),
        subquery: Arc::new(plan),
        spans: Spans::new(),
    }
}
