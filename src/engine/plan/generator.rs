//! `explode` and its kin: in the select list, in LATERAL VIEW, and as a table.

use datafusion::arrow::datatypes::DataType;
use datafusion::common::{Column, NullHandling, UnnestOptions};
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder};
use sqlparser::ast::{self, Ident};

use super::call::plain_arguments;
use super::from::{TableCall, check_name_count, column_names, last_part};
use super::limits::check_plan;
use super::scope::{Named, Relation, Scope};
use super::{PlanError, Planner, Result, projection};
use crate::engine::spark::Typed;
use crate::engine::spark::functions::generator::{self, Generator};

/// A generator whose columns can be referred to before it is put into the plan.
pub(super) struct Expansion {
    pub columns: Vec<Named>,
    /// The field that each array is computed into, and that its elements then replace.
    pub arrays: Vec<(Column, Expr)>,
    is_outer: bool,
}

impl Expansion {
    pub fn apply(self, input: LogicalPlan) -> Result<LogicalPlan> {
        check_plan(&input)?;
        let fields = self.arrays.iter().map(|(field, _)| field.clone()).collect();
        let kept = input.schema().columns().into_iter().map(Expr::Column);
        let arrays = self.arrays.into_iter().map(|(field, array)| array.alias(field.name));
        let plan = LogicalPlanBuilder::from(projection(kept.chain(arrays).collect(), input)?);
        let null_handling =
            if self.is_outer { NullHandling::PreserveAndExpandEmpty } else { NullHandling::Drop };
        let options = UnnestOptions { null_handling, recursions: Vec::new() };
        Ok(plan.unnest_columns_with_options(fields, options)?.build()?)
    }

    fn extend(self, mut relation: Relation, table: Option<&str>) -> Result<Relation> {
        let columns =
            self.columns.iter().map(|column| Named::new(table, &column.name, column.value.clone()));
        relation.columns.extend(columns);
        Ok(Relation { plan: self.apply(relation.plan)?, columns: relation.columns })
    }
}

impl Planner<'_> {
    /// The generator that `expr` calls, if it is such a call. `names` rename its columns.
    pub(super) fn generator(
        &self,
        expr: &ast::Expr,
        names: &[Ident],
        scope: Scope,
    ) -> Result<Option<Expansion>> {
        let ast::Expr::Function(function) = expr else { return Ok(None) };
        let name = last_part(&function.name).to_lowercase();
        if !generator::NAMES.contains(&name.as_str()) {
            return Ok(None);
        }
        let call = self.call(&name, plain_arguments(function)?, scope)?;
        self.expansion(generator::plan(call)?, names).map(Some)
    }

    pub(super) fn lateral_view(
        &self,
        relation: Relation,
        view: &ast::LateralView,
        scope: Scope,
    ) -> Result<Relation> {
        let expansion =
            self.generator(&view.lateral_view, &view.lateral_col_alias, scope.of(&relation))?;
        let mut expansion = expansion.ok_or_else(|| {
            PlanError::new(format!("LATERAL VIEW takes one of {}.", generator::NAMES.join(", ")))
        })?;
        expansion.is_outer |= view.outer;
        expansion.extend(relation, Some(last_part(&view.lateral_view_name)))
    }

    /// A generator in FROM, which may use the columns of the tables to its `left`.
    pub(super) fn generated_table(
        &self,
        left: Relation,
        call: &TableCall,
        scope: Scope,
    ) -> Result<Relation> {
        let names = call.alias.map(column_names).unwrap_or_default();
        let generator = generator::plan(self.call(&call.name, call.args, scope.of(&left))?)?;
        let expansion = self.expansion(generator, &names)?;
        expansion.extend(left, call.alias.map(|alias| alias.name.value.as_str()))
    }

    pub(super) fn expansion(&self, generator: Generator, names: &[Ident]) -> Result<Expansion> {
        if !names.is_empty() {
            check_name_count(names.len(), generator.columns.len())?;
        }
        let columns = generator.columns.into_iter().enumerate().map(|(index, (default, array))| {
            let name = names.get(index).map_or(&default, |name| &name.value);
            let field = Column::from_name(self.unique(name));
            let ty = if let DataType::List(element) = &array.ty {
                element.data_type()
            } else {
                &array.ty
            };
            (
                Named::new(None, name, Typed::new(Expr::Column(field.clone()), ty)),
                (field, array.expr),
            )
        });
        let (columns, arrays) = columns.unzip();
        Ok(Expansion { columns, arrays, is_outer: generator.is_outer })
    }
}
