//! `window(time, '5 minutes')`, which repeats each row for every window that holds its time.

use sqlparser::ast::{self, GroupByExpr, SelectItem, Spanned};

use super::call::plain_arguments;
use super::scope::{Named, Relation, Scope};
use super::{PlanError, Planner, Result};
use crate::engine::spark::Typed;
use crate::engine::spark::functions::generator::Generator;
use crate::sql::same_name;

pub(super) const NAME: &str = "window";

impl Planner<'_> {
    /// Adds the column `window`, if the query groups by a window or selects one.
    pub(super) fn with_time_window(
        &self,
        mut source: Relation,
        select: &ast::Select,
        scope: Scope,
    ) -> Result<Relation> {
        let keys = match &select.group_by {
            GroupByExpr::Expressions(keys, _) => keys.as_slice(),
            GroupByExpr::All(_) => &[],
        };
        let items = select.projection.iter().filter_map(|item| match item {
            SelectItem::UnnamedExpr(expr) | SelectItem::ExprWithAlias { expr, .. } => Some(expr),
            _ => None,
        });
        let Some(call) = keys.iter().chain(items).find_map(as_call) else { return Ok(source) };
        let windows = self.call(NAME, plain_arguments(call)?, scope.of(&source))?.apply();
        let columns = vec![(NAME.to_owned(), windows.map_err(|error| error.at(call.span()))?)];
        let expansion = self.expansion(Generator { columns, is_outer: false }, &[])?;
        // The call finds its column again by its own text.
        for (name, column) in
            [NAME, &call.to_string()].into_iter().zip(expansion.columns.iter().cycle())
        {
            source
                .columns
                .push(Named { is_metadata: true, ..Named::new(None, name, column.value.clone()) });
        }
        Ok(Relation { plan: expansion.apply(source.plan)?, columns: source.columns })
    }
}

pub(super) fn as_call(expr: &ast::Expr) -> Option<&ast::Function> {
    let ast::Expr::Function(call) = expr else { return None };
    same_name(&call.name.to_string(), NAME).then_some(call)
}

/// The column that [`Planner::with_time_window`] made for a call.
pub(super) fn column(call: &ast::Function, scope: Scope) -> Result<Typed> {
    scope.find(&[ast::Ident::new(call.to_string())])?.ok_or_else(|| {
        PlanError::new("A query has one window of time, alone in its select list or GROUP BY.")
    })
}
