//! One SELECT, from its FROM clause to its ORDER BY.
//!
//! Every clause is first planned as expressions over the FROM clause, with aggregates and window
//! functions left inside. Each stage of the plan then takes out the calls that it computes.

use datafusion::arrow::datatypes::DataType;
use datafusion::logical_expr::utils::conjunction;
use datafusion::logical_expr::{Expr, Filter, LogicalPlan, LogicalPlanBuilder, SortExpr};
use sqlparser::ast::{self, Ident, SelectItem, Spanned};

use super::expression::chain;
use super::generator::Expansion;
use super::grouping::{first_column, replace};
use super::scope::{Named, Rows, Scope};
use super::{PlanError, Planner, Result, naming, projection, refuse};
use crate::engine::spark::Typed;
use crate::engine::spark::functions::map::field;
use crate::engine::spark::predicate::condition;
use crate::sql::same_name;

/// The clauses that are evaluated after WHERE.
#[derive(Default)]
pub(super) struct Clauses {
    pub outputs: Vec<Named>,
    pub having: Option<Expr>,
    pub qualify: Option<Expr>,
    pub expansion: Option<Expansion>,
    pub order_by: Vec<SortExpr>,
}

impl Clauses {
    pub fn exprs(&mut self) -> Vec<&mut Expr> {
        let arrays = self.expansion.iter_mut().flat_map(|expansion| &mut expansion.arrays);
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
        refuse_foreign_clauses(select).map_err(|error| error.at(select.span()))?;
        let source = self.source(select, scope)?;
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
        if let Some(order_by) = order_by {
            clauses.order_by =
                self.sort_keys(order_by, &outputs, scope.with_aliases(&outputs, true))?;
        }

        let plan = self.aggregate(plan, grouping, &mut clauses, scope)?;
        let plan = filter(plan, clauses.having.take())?;
        let plan = self.windows(plan, &mut clauses)?;
        let mut plan = filter(plan, clauses.qualify.take())?;
        if let Some(expansion) = clauses.expansion.take() {
            plan = expansion.apply(plan)?;
        }
        self.finish(plan, clauses, select.distinct == Some(ast::Distinct::Distinct), scope)
    }

    fn select_list(&self, items: &[SelectItem], scope: Scope) -> Result<Clauses> {
        let (mut clauses, mut aliases) = (Clauses::default(), Vec::new());
        for item in items {
            let scope = scope.with_aliases(&aliases, false);
            let columns = self.select_item(item, &mut clauses.expansion, scope);
            let columns = columns.map_err(|error| error.at(item.span()))?;
            if let SelectItem::ExprWithAlias { .. } = item {
                aliases.extend(columns.iter().cloned());
            }
            clauses.outputs.extend(columns);
        }
        if clauses.outputs.is_empty() {
            return Err(PlanError::new("The select list has no columns."));
        }
        Ok(clauses)
    }

    fn select_item(
        &self,
        item: &SelectItem,
        expansion: &mut Option<Expansion>,
        scope: Scope,
    ) -> Result<Vec<Named>> {
        use ast::SelectItemQualifiedWildcardKind as Qualifier;
        let (expr, names) = match item {
            SelectItem::UnnamedExpr(expr) => (expr, [].as_slice()),
            SelectItem::ExprWithAlias { expr, alias } => (expr, std::slice::from_ref(alias)),
            SelectItem::ExprWithAliases { expr, aliases } => (expr, aliases.as_slice()),
            SelectItem::Wildcard(options) => return except(star(None, scope)?, options),
            SelectItem::QualifiedWildcard(Qualifier::ObjectName(name), options) => {
                return except(star(Some(name), scope)?, options);
            }
            SelectItem::QualifiedWildcard(Qualifier::Expr(expr), options) => {
                return except(fields(&self.expression(expr, scope)?)?, options);
            }
        };
        if let Some(generator) = self.generator(expr, names, scope)? {
            refuse([(expansion.is_some(), "A second generator in one select list")])?;
            return Ok(expansion.insert(generator).columns.clone());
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

fn refuse_foreign_clauses(select: &ast::Select) -> Result<()> {
    refuse([
        (matches!(select.distinct, Some(ast::Distinct::On(_))), "DISTINCT ON"),
        (select.select_modifiers.is_some(), "A modifier of SELECT"),
        (select.top.is_some(), "TOP, which is LIMIT in Spark,"),
        (select.exclude.is_some(), "EXCLUDE"),
        (select.into.is_some(), "SELECT INTO"),
        (select.prewhere.is_some(), "PREWHERE"),
        (!select.connect_by.is_empty(), "CONNECT BY"),
        (!select.cluster_by.is_empty(), "CLUSTER BY in a query"),
        (!select.distribute_by.is_empty(), "DISTRIBUTE BY"),
        (!select.sort_by.is_empty(), "SORT BY"),
        (select.value_table_mode.is_some(), "SELECT AS"),
    ])
}

fn filter(plan: LogicalPlan, condition: Option<Expr>) -> Result<LogicalPlan> {
    let Some(condition) = condition else { return Ok(plan) };
    Ok(LogicalPlan::Filter(Filter::try_new(condition, plan.into())?))
}

/// The columns of `*`, of `table.*`, or the fields of `column.*`.
pub(super) fn star(qualifier: Option<&ast::ObjectName>, scope: Scope) -> Result<Vec<Named>> {
    let parts =
        qualifier.iter().flat_map(|name| &name.0).filter_map(|part| part.as_ident().cloned());
    let parts: Vec<Ident> = parts.collect();
    let is_meant = |column: &&Named| {
        !column.is_metadata
            && parts.last().map_or(!column.is_hidden, |table| column.is_in(&table.value))
    };
    let columns = scope.columns.iter().filter(is_meant);
    let columns: Vec<_> =
        columns.map(|column| Named::new(None, &column.name, column.value.clone())).collect();
    match parts.last() {
        Some(last) if columns.is_empty() => {
            fields(&scope.find(&parts)?.ok_or_else(|| scope.no_table(&last.value).at(last.span))?)
        }
        _ => Ok(columns),
    }
}

fn fields(value: &Typed) -> Result<Vec<Named>> {
    let DataType::Struct(fields) = &value.ty else {
        return Err(PlanError::new("Only a table or a struct can be expanded with *."));
    };
    let names = fields.iter().map(|field| field.name());
    names.map(|name| Ok(Named::new(None, name, field(value.clone(), name)?))).collect()
}

/// Applies `EXCEPT (..)` to the columns of a star.
pub(super) fn except(
    mut columns: Vec<Named>,
    options: &ast::WildcardAdditionalOptions,
) -> Result<Vec<Named>> {
    refuse([
        (options.opt_ilike.is_some(), "* ILIKE"),
        (options.opt_exclude.is_some(), "* EXCLUDE"),
        (options.opt_replace.is_some(), "* REPLACE"),
        (options.opt_rename.is_some(), "* RENAME"),
        (options.opt_alias.is_some(), "An alias of *"),
    ])?;
    let lists = options.opt_except.iter();
    for name in
        lists.flat_map(|list| [&list.first_element].into_iter().chain(&list.additional_elements))
    {
        Scope { columns: &columns, ..Scope::default() }.resolve(std::slice::from_ref(name))?;
        columns.retain(|column| !same_name(&column.name, &name.value));
    }
    Ok(columns)
}
