//! PIVOT and UNPIVOT, which turn rows into columns and back.

use datafusion::arrow::datatypes::DataType;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::functions_aggregate::expr_fn::count;
use datafusion::logical_expr::utils::{conjunction, disjunction};
use datafusion::logical_expr::{Expr, ExprFunctionExt, LogicalPlanBuilder, Operator, lit};
use sqlparser::ast::{self, Spanned};

use super::expression::is_aggregate;
use super::grouping::Grouping;
use super::scope::{Named, Relation, Rows, Scope};
use super::select::Clauses;
use super::{PlanError, Planner, Result, naming};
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
        let ast::PivotValueSource::List(values) = values else {
            return Err(PlanError::unsupported("PIVOT without a list of values"));
        };
        let scope = scope.of(&source);
        let columns = columns.iter().map(|column| self.row_expression(column, scope, "FOR"));
        let columns = columns.collect::<Result<Vec<_>>>()?;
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
        let outputs = unused(&source, &[measures.as_slice(), &columns].concat());
        let mut clauses = Clauses { outputs, ..Clauses::default() };
        let grouping =
            Grouping::by(clauses.outputs.iter().map(|key| key.value.expr.clone()).collect());
        // With results of only these types, Spark gives NULL for no rows, even as a count.
        let leaves_gaps = measures
            .iter()
            .all(|measure| is_number(&measure.ty) || measure.ty == DataType::Boolean);
        for value in values {
            let tests =
                columns.iter().zip(members(&value.expr, columns.len())?).map(|(column, sought)| {
                    let sought = cast(
                        self.expression(sought, Scope::default())?,
                        &column.ty,
                        OnFault::Fail,
                    )?;
                    Ok(compare(column.clone(), Operator::IsNotDistinctFrom, sought)?.expr)
                });
            let is_chosen = conjunction(tests.collect::<Result<Vec<_>>>()?).unwrap_or(lit(true));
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
        let targets = if let ast::Expr::Tuple(targets) = value {
            targets
        } else {
            std::slice::from_ref(value)
        };
        let (mut labels, mut values) = (Vec::new(), vec![Vec::new(); targets.len()]);
        for column in columns {
            let members = members(&column.expr, targets.len())?;
            let joined = || members.iter().map(naming::column_name).collect::<Vec<_>>().join("_");
            let label = column.alias.as_ref().map_or_else(joined, |alias| alias.value.clone());
            labels.push(Typed::literal(label.as_str()));
            for (values, member) in values.iter_mut().zip(members) {
                values.push(self.row_expression(
                    member,
                    Scope::default().of(&source),
                    "UNPIVOT",
                )?);
            }
        }
        let mut outputs = unused(&source, &values.concat());
        let names = [name.value.clone()].into_iter().chain(targets.iter().map(naming::column_name));
        let arrays =
            [labels].into_iter().chain(values).map(|values| Call::of("array", values).apply());
        let columns = names.zip(arrays.collect::<Result<Vec<_>>>()?).collect();
        let expansion = self.expansion(Generator { columns, is_outer: false }, &[])?;
        outputs.extend(expansion.columns.iter().cloned());
        let has_value =
            expansion.columns.iter().skip(1).map(|it| it.value.expr.clone().is_not_null());
        let has_value = disjunction(has_value).filter(|_| !keeps_nulls);
        let plan = LogicalPlanBuilder::from(expansion.apply(source.plan)?)
            .filter(has_value.unwrap_or(lit(true)))?;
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

/// The values of `(a, b)`, or the one value, which must be `count` in all.
fn members(expr: &ast::Expr, count: usize) -> Result<&[ast::Expr]> {
    match expr {
        _ if count == 1 => Ok(std::slice::from_ref(expr)),
        ast::Expr::Tuple(members) if members.len() == count => Ok(members),
        _ => Err(PlanError::new(format!("This needs {count} values in brackets.")).at(expr.span())),
    }
}

fn label(item: &ast::ExprWithAlias) -> String {
    match (&item.alias, &item.expr) {
        (Some(alias), _) => alias.value.clone(),
        (None, ast::Expr::Tuple(members)) => {
            format!(
                "{{{}}}",
                members.iter().map(naming::column_name).collect::<Vec<_>>().join(", ")
            )
        }
        (None, expr) => naming::column_name(expr),
    }
}
