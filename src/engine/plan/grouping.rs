//! GROUP BY, and the stage of a plan that computes aggregates.

use datafusion::common::Column;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::functions_aggregate::expr_fn::count;
use datafusion::logical_expr::expr::{Exists, InSubquery};
use datafusion::logical_expr::utils::{conjunction, find_aggregate_exprs};
use datafusion::logical_expr::{Aggregate, Expr, GroupingSet, LogicalPlan, lit};
use sqlparser::ast::{self, GroupByExpr, GroupByWithModifier, Spanned};
use sqlparser::tokenizer::{Location, Span};

use super::expression::{check_single_row, is_aggregate, is_window};
use super::scope::{Named, Scope};
use super::select::Clauses;
use super::{PlanError, Planner, Result, projection, refuse};

const MOST_GROUPING_SETS: usize = 4096;

/// What a query groups by.
#[derive(Default)]
pub(super) struct Grouping {
    keys: Vec<Expr>,
    /// With ROLLUP, CUBE or GROUPING SETS, each set as indexes into `keys`.
    sets: Option<Vec<Vec<usize>>>,
}

impl Grouping {
    pub fn by(keys: Vec<Expr>) -> Self {
        Self { keys, sets: None }
    }

    pub fn has_key(&self, expr: &Expr) -> bool {
        self.keys.contains(expr)
    }

    fn add_key(&mut self, key: Expr) -> usize {
        self.keys.iter().position(|known| *known == key).unwrap_or_else(|| {
            self.keys.push(key);
            self.keys.len() - 1
        })
    }
}

impl Planner<'_> {
    pub(super) fn grouping(
        &self,
        clause: &GroupByExpr,
        outputs: &[Named],
        scope: Scope,
    ) -> Result<Grouping> {
        let mut grouping = Grouping::default();
        let items = match clause {
            GroupByExpr::All(modifiers) if modifiers.is_empty() => {
                for output in outputs.iter().map(|output| &output.value.expr) {
                    if !output.exists(|expr| Ok(is_aggregate(expr) || is_window(expr)))? {
                        grouping.add_key(output.clone());
                    }
                }
                return Ok(grouping);
            }
            GroupByExpr::All(_) => {
                return Err(PlanError::unsupported("GROUP BY ALL with a modifier"));
            }
            GroupByExpr::Expressions(items, modifiers) => {
                let singly = || items.iter().map(|item| vec![item.clone()]).collect();
                match modifiers.as_slice() {
                    [] => items.clone(),
                    [GroupByWithModifier::Rollup] => vec![ast::Expr::Rollup(singly())],
                    [GroupByWithModifier::Cube] => vec![ast::Expr::Cube(singly())],
                    [GroupByWithModifier::GroupingSets(sets)] => {
                        for item in items {
                            grouping
                                .add_key(self.position_or_expression(item, outputs, scope)?.expr);
                        }
                        vec![sets.clone()]
                    }
                    _ => return Err(PlanError::unsupported("This modifier of GROUP BY")),
                }
            }
        };
        let scope = scope.with_aliases(outputs, false);
        let mut sets = vec![Vec::new()];
        for item in &items {
            let choices =
                choices(item).filter(|choices| choices.len() * sets.len() <= MOST_GROUPING_SETS);
            let choices = choices.ok_or_else(|| {
                PlanError::new(format!("There are more than {MOST_GROUPING_SETS} grouping sets."))
                    .at(item.span())
            })?;
            let mut combined = Vec::new();
            for choice in choices {
                let keys = choice.into_iter().map(|expr| {
                    let key = self.position_or_expression(expr, outputs, scope)?.expr;
                    check_single_row(&key, "GROUP BY").map_err(|error| error.at(expr.span()))?;
                    Ok(grouping.add_key(key))
                });
                let keys = keys.collect::<Result<Vec<_>>>()?;
                combined.extend(sets.iter().map(|set| [set.as_slice(), &keys].concat()));
            }
            sets = combined;
        }
        let is_unused = |key: usize| sets.iter().all(|set| !set.contains(&key));
        refuse([((0..grouping.keys.len()).any(is_unused), "A key that is in no grouping set")])?;
        let is_plain = |item: &_| !matches!(item, ast::Expr::GroupingSets(_));
        grouping.sets = (sets.len() > 1 || !items.iter().all(is_plain)).then_some(sets);
        Ok(grouping)
    }

    /// Adds the stage that groups, if the query does, and makes `clauses` refer to its results.
    pub(super) fn aggregate(
        &self,
        input: LogicalPlan,
        grouping: Grouping,
        clauses: &mut Clauses,
        scope: Scope,
    ) -> Result<LogicalPlan> {
        if grouping.sets.is_some() {
            // Spark gives no grand total for no rows.
            clauses.having = conjunction(
                clauses.having.take().into_iter().chain([count(lit(1_i64)).gt(lit(0_i64))]),
            );
        }
        let mut calls = find_aggregate_exprs(clauses.exprs().into_iter().map(|expr| &*expr));
        if calls.is_empty() && grouping.keys.is_empty() {
            if clauses.having.is_none() {
                return Ok(input);
            }
            // HAVING makes one group of all rows, which DataFusion does only for an aggregate.
            calls.push(count(lit(1_i64)));
        }
        let ungrouped = input.schema().clone();
        let mut computed: Vec<_> = ungrouped.columns().into_iter().map(Expr::Column).collect();
        let keys = grouping.keys.into_iter().map(|key| {
            let field = key.try_as_col().cloned().unwrap_or_else(|| {
                let name = self.unique("key");
                computed.push(key.clone().alias(&name));
                Column::from_name(name)
            });
            (key, field)
        });
        let mut results: Vec<_> = keys.collect();
        let fields: Vec<_> = results.iter().map(|(_, field)| Expr::Column(field.clone())).collect();
        let group_by = match grouping.sets {
            None => {
                // A constant needn't come from its key, and some functions insist on a literal.
                results.retain(|(key, _)| key.as_literal().is_none());
                fields
            }
            Some(sets) => {
                let set = |set: Vec<usize>| {
                    let members =
                        fields.iter().enumerate().filter(|(index, _)| set.contains(index));
                    members.map(|(_, field)| field.clone()).collect()
                };
                vec![Expr::GroupingSet(GroupingSet::GroupingSets(
                    sets.into_iter().map(set).collect(),
                ))]
            }
        };
        let all_keys: Vec<_> = results.iter().map(|(key, _)| key.clone()).collect();
        let mut aggregates = Vec::new();
        for call in calls {
            let mut aggregate = call.clone();
            if let Expr::AggregateFunction(function) = &mut aggregate
                && function.func.name() == "grouping"
            {
                // `grouping_id()` stands for all keys.
                if function.params.args.is_empty() {
                    function.params.args.clone_from(&all_keys);
                }
                replace(&mut function.params.args, &results)?;
            }
            let (aggregate, field) = self.name_call(aggregate, &results);
            aggregates.push(aggregate);
            results.push((call, field));
        }
        let input = if computed.len() > ungrouped.fields().len() {
            projection(computed, input)?
        } else {
            input
        };
        let plan = LogicalPlan::Aggregate(Aggregate::try_new(input.into(), group_by, aggregates)?);
        replace(clauses.exprs(), &results)?;
        let is_lost =
            |column: &_| ungrouped.has_column(column) && !plan.schema().has_column(column);
        match clauses
            .exprs()
            .into_iter()
            .find_map(|expr| first_column(expr, scope.columns, is_lost))
        {
            Some((name, span)) => Err(PlanError::new(format!(
                "The column \"{name}\" must be in GROUP BY or inside an aggregate function."
            ))
            .at(span)),
            None => Ok(plan),
        }
    }

    /// The field for an aggregate. It keeps DataFusion's name, under which the optimizer knows
    /// it, unless that is taken: the name leaves out casts, so different calls can share one.
    fn name_call(&self, call: Expr, taken: &[(Expr, Column)]) -> (Expr, Column) {
        let field = Column::from_name(call.schema_name().to_string());
        if taken.iter().all(|(_, other)| other.name != field.name) {
            return (call, field);
        }
        let name = self.unique("aggregate");
        (call.alias(&name), Column::from_name(name))
    }
}

/// The sets of expressions that one item of GROUP BY stands for, unless they are too many.
fn choices(item: &ast::Expr) -> Option<Vec<Vec<&ast::Expr>>> {
    Some(match item {
        ast::Expr::GroupingSets(sets) => {
            let mut all = Vec::new();
            for set in sets {
                match set.as_slice() {
                    [only] => all.extend(choices(only)?),
                    keys => all.push(keys.iter().collect()),
                }
                (all.len() <= MOST_GROUPING_SETS).then_some(())?;
            }
            all
        }
        ast::Expr::Rollup(parts) => (0..=parts.len())
            .rev()
            .map(|count| parts.iter().take(count).flatten().collect())
            .collect(),
        ast::Expr::Cube(parts) => {
            let count = 1_usize
                .checked_shl(parts.len() as u32)
                .filter(|count| *count <= MOST_GROUPING_SETS)?;
            let subset = |left_out: usize| {
                let kept = parts.iter().enumerate().filter(|(index, _)| left_out >> index & 1 == 0);
                kept.flat_map(|(_, part)| part).collect()
            };
            (0..count).map(subset).collect()
        }
        ast::Expr::Tuple(parts) => vec![parts.iter().collect()],
        _ => vec![vec![item]],
    })
}

/// Makes `exprs` use the fields that an earlier stage computed, wherever they hold the same.
pub(super) fn replace<'e>(
    exprs: impl IntoIterator<Item = &'e mut Expr>,
    computed: &[(Expr, Column)],
) -> Result<()> {
    for expr in exprs {
        let replaced = std::mem::take(expr).transform_down(|expr| {
            Ok(match computed.iter().find(|(known, _)| *known == expr) {
                Some((_, field)) => {
                    Transformed::new(Expr::Column(field.clone()), true, TreeNodeRecursion::Jump)
                }
                None => Transformed::no(expr),
            })
        });
        *expr = replaced?.data;
    }
    Ok(())
}

/// The name and place, as the user wrote them, of the first column that `is_sought`.
pub(super) fn first_column(
    expr: &Expr,
    columns: &[Named],
    is_sought: impl Fn(&Column) -> bool,
) -> Option<(String, Span)> {
    let mut found = None;
    let search = expr.exists(|expr| {
        let outer = match expr {
            Expr::ScalarSubquery(subquery)
            | Expr::Exists(Exists { subquery, .. })
            | Expr::InSubquery(InSubquery { subquery, .. }) => {
                subquery.outer_ref_columns.as_slice()
            }
            _ => &[],
        };
        let mut used = outer.iter().chain([expr]).filter_map(|used| match used {
            Expr::OuterReferenceColumn(_, column) if !outer.is_empty() => Some(column),
            _ => used.try_as_col(),
        });
        found = used.find(|column| is_sought(column)).cloned();
        Ok(found.is_some())
    });
    let column = search.ok().and(found)?;
    let location = |at: datafusion::common::Location| Location::new(at.line, at.column);
    let span = column.spans.first().map(|span| Span::new(location(span.start), location(span.end)));
    let named = columns.iter().find(|named| named.value.expr.column_refs().contains(&column));
    Some((named.map_or(&column.name, |named| &named.name).clone(), span.unwrap_or(Span::empty())))
}
