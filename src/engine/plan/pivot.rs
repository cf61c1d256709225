//! PIVOT and UNPIVOT, which turn rows into columns and back.

use datafusion::arrow::datatypes::DataType;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::functions_aggregate::expr_fn::count;
use datafusion::logical_expr::utils::conjunction;
use datafusion::logical_expr::{Expr, ExprFunctionExt, LogicalPlanBuilder, Operator, lit};
use sqlparser::ast::{self, Spanned};

use super::expression::is_aggregate;
use super::grouping::Grouping;
use super::scope::{Named, Relation, Rows, Scope};
use super::select::Clauses;
use super::{PlanError, Planner, Result, naming, refuse};
use crate::engine::spark::Typed;
use crate::engine::spark::cast::{OnFault, cast};
use crate::engine::spark::data_type::is_number;
use crate::engine::spark::functions::Call;
use crate::engine::spark::functions::generator::Generator;
use crate::engine::spark::predicate::{case, compare};

impl Planner<'_> {
    /// Groups by the columns that the clause doesn't use, with each aggregate once for each value.
    pub(super) fn pivot(
        &self,
        source: Relation,
        aggregates: &[ast::ExprWithAlias],
        columns: &[ast::Expr],
        values: &ast::PivotValueSource,
        scope: Scope,
    ) -> Result<Rows> {
        let ([column], ast::PivotValueSource::List(values)) = (columns, values) else {
            return Err(PlanError::unsupported(
                "PIVOT on several columns, or without a list of values,",
            ));
        };
        let scope = scope.of(&source);
        let column = self.row_expression(column, scope, "FOR")?;
        let measures =
            aggregates.iter().map(|aggregate| {
                let measure = self.expression(&aggregate.expr, scope)?;
                match measure.expr.exists(|expr| Ok(is_aggregate(expr)))? {
                    true => Ok(measure),
                    false => Err(PlanError::new("PIVOT needs an aggregate function.")
                        .at(aggregate.expr.span())),
                }
            });
        let measures = measures.collect::<Result<Vec<_>>>()?;
        let outputs =
            unused(&source, &[measures.as_slice(), std::slice::from_ref(&column)].concat());
        let mut clauses = Clauses { outputs, ..Clauses::default() };
        let grouping =
            Grouping::by(clauses.outputs.iter().map(|key| key.value.expr.clone()).collect());
        // With results of only these types, Spark gives NULL for no rows, even as a count.
        let leaves_gaps = measures
            .iter()
            .all(|measure| is_number(&measure.ty) || measure.ty == DataType::Boolean);
        for value in values {
            let sought =
                cast(self.expression(&value.expr, Scope::default())?, &column.ty, OnFault::Fail)?;
            let is_chosen = compare(column.clone(), Operator::IsNotDistinctFrom, sought)?.expr;
            let has_rows = count(lit(1_i64)).filter(is_chosen.clone()).build()?.gt(lit(0_i64));
            for (measure, aggregate) in measures.iter().zip(aggregates) {
                let mut cell = only_where(measure.clone(), &is_chosen)?;
                if leaves_gaps {
                    cell = case(vec![(has_rows.clone(), cell)], Typed::null())?;
                }
                let suffix = if measures.len() > 1 {
                    format!("_{}", label(aggregate))
                } else {
                    String::new()
                };
                clauses.outputs.push(Named::new(None, &(label(value) + &suffix), cell));
            }
        }
        let plan = self.aggregate(source.plan.clone(), grouping, &mut clauses, scope)?;
        self.project(plan, clauses.outputs.into_iter().map(|output| (output.name, output.value)))
    }

    /// Gives a row for each of `columns`, with its name under `name` and its value under `value`.
    pub(super) fn unpivot(
        &self,
        source: Relation,
        (name, value): (&ast::Ident, &ast::Expr),
        columns: &[ast::ExprWithAlias],
        keeps_nulls: bool,
    ) -> Result<Rows> {
        let value = naming::own_name(value);
        refuse([(value.is_none(), "UNPIVOT into several columns")])?;
        let values = columns.iter().map(|column| {
            self.row_expression(&column.expr, Scope::default().of(&source), "UNPIVOT")
        });
        let values = values.collect::<Result<Vec<_>>>()?;
        let labels = columns.iter().map(|column| Typed::literal(label(column).as_str()));
        let labels = Call::of("array", labels.collect()).apply()?;
        let mut outputs = unused(&source, &values);
        let values = Call::of("array", values).apply()?;
        let columns =
            vec![(name.value.clone(), labels), (value.unwrap_or_default().to_owned(), values)];
        let expansion = self.expansion(Generator { columns, is_outer: false }, &[])?;
        outputs.extend(expansion.columns.iter().cloned());
        let mut plan = LogicalPlanBuilder::from(expansion.apply(source.plan)?);
        if let Some(value) = outputs.last().filter(|_| !keeps_nulls) {
            plan = plan.filter(value.value.expr.clone().is_not_null())?;
        }
        self.project(plan.build()?, outputs.into_iter().map(|output| (output.name, output.value)))
    }
}

/// The visible columns that none of `exprs` reads.
fn unused(source: &Relation, exprs: &[Typed]) -> Vec<Named> {
    let is_unused = |column: &&Named| {
        let own = column.value.expr.column_refs();
        !column.is_hidden
            && !column.is_metadata
            && exprs.iter().all(|used| used.expr.column_refs().is_disjoint(&own))
    };
    source.columns.iter().filter(is_unused).cloned().collect()
}

/// Restricts each aggregate in `measure` to the rows that meet `condition`.
fn only_where(measure: Typed, condition: &Expr) -> Result<Typed> {
    let expr = measure.expr.transform_up(|mut expr| {
        if let Expr::AggregateFunction(call) = &mut expr {
            let own = call.params.filter.take().map(|filter| *filter);
            call.params.filter =
                conjunction(own.into_iter().chain([condition.clone()])).map(Box::new);
        }
        Ok(Transformed::yes(expr))
    });
    Ok(Typed { expr: expr?.data, ty: measure.ty })
}

fn label(item: &ast::ExprWithAlias) -> String {
    item.alias.as_ref().map_or_else(|| naming::column_name(&item.expr), |alias| alias.value.clone())
}
