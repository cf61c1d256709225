//! One SELECT, from its FROM clause to its ORDER BY.
//!
//! Every clause is first planned as expressions over the FROM clause, with aggregates and window
//! functions left inside. Each stage of the plan then takes out the calls that it computes.

use datafusion::logical_expr::utils::conjunction;
use datafusion::logical_expr::{Expr, Filter, LogicalPlan, LogicalPlanBuilder, SortExpr};
use sqlparser::ast::{self, SelectItem, Spanned};

use super::expression::chain;
use super::generator::Expansion;
use super::grouping::{first_column, replace};
use super::limits::check_width;
use super::scope::{Named, Rows, Scope};
use super::star::{except, fields, star};
use super::{PlanError, Planner, Result, naming, projection};
use crate::engine::spark::predicate::condition;
use crate::sql::same_name;

/// The clauses that are evaluated after WHERE.
#[derive(Default)]
pub(super) struct Clauses {
    pub outputs: Vec<Named>,
    pub having: Option<Expr>,
    pub qualify: Option<Expr>,
    pub expansions: Vec<Expansion>,
    pub order_by: Vec<SortExpr>,
}

impl Clauses {
    pub fn exprs(&mut self) -> Vec<&mut Expr> {
        let arrays = self.expansions.iter_mut().flat_map(|expansion| &mut expansion.arrays);
        (self.outputs.iter_mut().map(|output| &mut output.value.expr))
            .chain(&mut self.having)
            .chain(&mut self.qualify)
            .chain(arrays.map(|(_, array)| array))
            .chain(self.order_by.iter_mut().map(|key| &mut key.expr))
            .collect()
    }
}

impl Planner<'_> {
    pub(super) fn select(
        &self,
        select: &ast::Select,
        order_by: Option<&ast::OrderBy>,
        scope: Scope,
    ) -> Result<Rows> {
        let source = self.with_time_window(self.source(select, scope)?, select, scope)?;
        let scope = Scope { windows: &select.named_window, ..scope.of(&source) };
        // These need no guards, since a filter tests its conditions in order.
        let tests = select.selection.iter().flat_map(|expr| chain(expr, &ast::BinaryOperator::And));
        let tests = tests.map(|test| self.row_condition(test, scope, "WHERE"));
        let plan = filter(source.plan.clone(), conjunction(tests.collect::<Result<Vec<_>>>()?))?;

        let mut clauses = self.select_list(&select.projection, scope)?;
        let outputs = clauses.outputs.clone();
        let grouping = self.grouping(&select.group_by, &outputs, scope)?;
        if let Some(having) = &select.having {
            // A grouped column hides an alias of its name, and an alias hides other columns.
            let is_key = |name| {
                let mut named = scope.columns.iter().filter(|column| same_name(&column.name, name));
                named.any(|column| grouping.has_key(&column.value.expr))
            };
            let aliases: Vec<_> =
                outputs.iter().filter(|output| !is_key(&output.name)).cloned().collect();
            clauses.having =
                Some(self.condition(having, scope.with_aliases(&aliases, true), "HAVING")?);
        }
        if let Some(qualify) = &select.qualify {
            clauses.qualify =
                Some(self.condition(qualify, scope.with_aliases(&outputs, false), "QUALIFY")?);
        }
        // A result is one partition, so these keys must only be valid.
        for key in &select.distribute_by {
            self.expression(key, scope.with_aliases(&outputs, true))?;
        }
        if let Some(order_by) = order_by {
            clauses.order_by =
                self.sort_keys(order_by, &outputs, scope.with_aliases(&outputs, true))?;
        }

        let plan = self.aggregate(plan, grouping, &mut clauses, scope)?;
        let plan = filter(plan, clauses.having.take())?;
        let plan = self.windows(plan, &mut clauses)?;
        let mut plan = filter(plan, clauses.qualify.take())?;
        for expansion in std::mem::take(&mut clauses.expansions) {
            plan = expansion.apply(plan)?;
        }
        self.finish(plan, clauses, select.distinct == Some(ast::Distinct::Distinct), scope)
    }

    fn select_list(&self, items: &[SelectItem], scope: Scope) -> Result<Clauses> {
        let (mut clauses, mut aliases) = (Clauses::default(), Vec::new());
        check_width(items.len())?;
        for item in items {
            let scope = scope.with_aliases(&aliases, false);
            let columns = self.select_item(item, &mut clauses.expansions, scope);
            let columns = columns.map_err(|error| error.at(item.span()))?;
            if let SelectItem::ExprWithAlias { .. } = item {
                let computed =
                    |it: &Named| Named { value: it.value.clone().computed(), ..it.clone() };
                aliases.extend(columns.iter().map(computed));
            }
            clauses.outputs.extend(columns);
            check_width(clauses.outputs.len())?;
        }
        if clauses.outputs.is_empty() {
            return Err(PlanError::new("The select list has no columns."));
        }
        Ok(clauses)
    }

    fn select_item(
        &self,
        item: &SelectItem,
        expansions: &mut Vec<Expansion>,
        scope: Scope,
    ) -> Result<Vec<Named>> {
        use ast::SelectItemQualifiedWildcardKind as Qualifier;
        let unqualified = |columns: Vec<Named>| {
            Ok(columns.into_iter().map(|it| Named::new(None, &it.name, it.value)).collect())
        };
        let (expr, names) = match item {
            SelectItem::UnnamedExpr(expr) => (expr, [].as_slice()),
            SelectItem::ExprWithAlias { expr, alias } => (expr, std::slice::from_ref(alias)),
            SelectItem::ExprWithAliases { expr, aliases } => (expr, aliases.as_slice()),
            SelectItem::Wildcard(options) => {
                return unqualified(except(star(None, scope)?, options)?);
            }
            SelectItem::QualifiedWildcard(Qualifier::ObjectName(name), options) => {
                return unqualified(except(star(Some(name), scope)?, options)?);
            }
            SelectItem::QualifiedWildcard(Qualifier::Expr(expr), options) => {
                return except(fields(&self.expression(expr, scope)?)?, options);
            }
        };
        if let Some(generator) = self.generator(expr, names, scope)? {
            let columns = generator.columns.clone();
            expansions.push(generator);
            return Ok(columns);
        }
        let value = self.expression(expr, scope)?;
        match names {
            [] => Ok(vec![Named::new(None, &naming::column_name(expr), value)]),
            [alias] => Ok(vec![Named::new(None, &alias.value, value)]),
            _ => Err(PlanError::new("Only a generator such as posexplode takes several aliases.")),
        }
    }

    /// The select list, DISTINCT and ORDER BY. A sort key may use columns that aren't selected.
    fn finish(
        &self,
        plan: LogicalPlan,
        clauses: Clauses,
        is_distinct: bool,
        scope: Scope,
    ) -> Result<Rows> {
        let Clauses { outputs, mut order_by, .. } = clauses;
        let selected: Vec<_> = outputs.iter().map(|output| output.value.expr.clone()).collect();
        let mut rows = self
            .project(plan.clone(), outputs.into_iter().map(|output| (output.name, output.value)))?;
        let fields = rows.plan.schema().columns();
        let computed: Vec<_> = selected.iter().cloned().zip(fields.iter().cloned()).collect();
        replace(order_by.iter_mut().map(|key| &mut key.expr), &computed)?;
        let is_unselected = |column: &_| plan.schema().has_column(column);
        let unselected =
            order_by.iter().find_map(|key| first_column(&key.expr, scope.columns, is_unselected));
        let input = match unselected {
            Some((name, span)) if is_distinct => {
                let message = format!(
                    "With DISTINCT, ORDER BY can only use what is selected, and \"{name}\" isn't."
                );
                return Err(PlanError::new(message).at(span));
            }
            Some(_) => {
                let outputs = computed.into_iter().map(|(expr, field)| expr.alias(field.name));
                let kept = plan.schema().columns().into_iter().map(Expr::Column);
                projection(outputs.chain(kept).collect(), plan)?
            }
            None if is_distinct => LogicalPlanBuilder::from(rows.plan).distinct()?.build()?,
            None => rows.plan,
        };
        rows.plan = match order_by.is_empty() {
            true => input,
            false => {
                let sorted = LogicalPlanBuilder::from(input).sort(order_by)?.build()?;
                projection(fields.into_iter().map(Expr::Column).collect(), sorted)?
            }
        };
        Ok(rows)
    }

    pub(super) fn condition(&self, expr: &ast::Expr, scope: Scope, clause: &str) -> Result<Expr> {
        condition(self.expression(expr, scope)?, clause).map_err(|error| error.at(expr.span()))
    }

    /// A condition on one row, without aggregates or window functions.
    pub(super) fn row_condition(
        &self,
        expr: &ast::Expr,
        scope: Scope,
        clause: &str,
    ) -> Result<Expr> {
        condition(self.row_expression(expr, scope, clause)?, clause)
            .map_err(|error| error.at(expr.span()))
    }
}

fn filter(plan: LogicalPlan, condition: Option<Expr>) -> Result<LogicalPlan> {
    let Some(condition) = condition else { return Ok(plan) };
    Ok(LogicalPlan::Filter(Filter::try_new(condition, plan.into())?))
}
