//! The expressions that say, for each joined row, which clause applies and what it assigns.

use std::collections::BTreeMap;

use datafusion::{
    common::{Column, TableReference},
    logical_expr::{
        Case, Expr, LogicalPlan, LogicalPlanBuilder, ident, lit, utils::split_conjunction,
    },
};

use super::{Action, Clause, Merge};
use crate::{ops::Result, sql::When};

/// The id of the target's row, or NULL where the source's row has no match.
pub(super) const ROW_ID: &str = "row id of the target";
/// TRUE, or NULL where the target's row has no match.
pub(super) const HAS_SOURCE: &str = "has a source row";
const CLAUSE: &str = "clause that applies";

/// A decided row is the target row's id, the clause's index, and then the assigned values.
pub(super) struct Decisions {
    pub(super) effects: Vec<Effect>,
    /// The WHERE of an UPDATE or DELETE. Only a filter can hold subqueries of every kind.
    filter: Option<Expr>,
    clause: Expr,
    may_skip_rows: bool,
    values: Vec<Expr>,
}

/// What a clause does. `slots` are the places of its values in a decided row.
#[derive(Debug, Clone)]
pub(super) enum Effect {
    Update { columns: Vec<usize>, slots: Vec<usize> },
    Insert { slots: Vec<usize> },
    Delete,
}

const FIRST_VALUE_SLOT: usize = 2;

impl Decisions {
    pub(super) fn new(merge: &Merge) -> Result<Self> {
        let assignments: Vec<_> =
            merge.clauses.iter().map(|clause| assignments(merge, clause)).collect();
        let mut by_column = BTreeMap::<usize, Vec<(usize, &Expr)>>::new();
        for (clause, assigned) in assignments.iter().enumerate() {
            assigned.iter().for_each(|(column, value)| {
                by_column.entry(*column).or_default().push((clause, value))
            });
        }
        let assigned_columns: Vec<_> = by_column.keys().copied().collect();
        let effects = merge.clauses.iter().zip(&assignments).map(|(clause, assigned)| {
            let columns: Vec<_> = assigned.iter().map(|(column, _)| *column).collect();
            let slots = columns
                .iter()
                .map(|it| FIRST_VALUE_SLOT + assigned_columns.partition_point(|other| other < it));
            match clause.action {
                Action::Update(_) => Effect::Update { slots: slots.collect(), columns },
                Action::Insert(_) => Effect::Insert { slots: slots.collect() },
                Action::Delete => Effect::Delete,
            }
        });
        let effects = effects.collect();
        let values =
            by_column.values().map(|choices| choose_value(choices, merge.clauses.len())).collect();
        if let (None, [only]) = (&merge.source, merge.clauses.as_slice()) {
            return Ok(Self {
                effects,
                filter: only.condition.clone(),
                clause: lit(0_u32),
                may_skip_rows: false,
                values,
            });
        }
        let is_covered =
            |when| merge.clauses.iter().any(|it| it.when == when && it.condition.is_none());
        let unmatched = [When::NotMatched, When::NotMatchedBySource]
            .into_iter()
            .filter(|when| merge.has(*when));
        let may_skip_rows = !unmatched.chain([When::Matched]).all(is_covered);
        Ok(Self { effects, filter: None, clause: choose_clause(merge), may_skip_rows, values })
    }

    pub(super) fn plan_over(&self, mut rows: LogicalPlanBuilder) -> Result<LogicalPlan> {
        if let Some(filter) = &self.filter {
            rows = rows.filter(filter.clone())?;
        }
        let columns: Vec<_> = rows.schema().columns().into_iter().map(Expr::Column).collect();
        rows = rows.project(columns.into_iter().chain([self.clause.clone().alias(CLAUSE)]))?;
        if self.may_skip_rows {
            rows = rows.filter(ident(CLAUSE).is_not_null())?;
        }
        let values = self
            .values
            .iter()
            .enumerate()
            .map(|(slot, value)| value.clone().alias(format!("value {slot}")));
        Ok(rows.project([ident(ROW_ID), ident(CLAUSE)].into_iter().chain(values))?.build()?)
    }
}

/// Without those that give a column its own value, or one that ON has found equal to it.
fn assignments<'a>(merge: &Merge, clause: &'a Clause) -> Vec<(usize, &'a Expr)> {
    let on = merge
        .source
        .iter()
        .filter(|_| clause.when == When::Matched)
        .flat_map(|source| split_conjunction(&source.on));
    let on: Vec<_> = on.collect();
    let is_itself = |column: usize, value: &Expr| {
        let field = merge.definition.schema().field(column);
        let own =
            Expr::from(Column::new(Some(TableReference::bare(merge.alias.as_str())), field.name()));
        let equalities = [own.clone().eq(value.clone()), value.clone().eq(own.clone())];
        // Floats can be equal and still differ in their bits.
        let is_exact = !field.data_type().is_floating()
            && !field.data_type().is_nested()
            && !value.is_volatile();
        *value == own || (is_exact && equalities.iter().any(|it| on.contains(&it)))
    };
    match &clause.action {
        Action::Update(pairs) => {
            pairs.iter().filter(|(at, it)| !is_itself(*at, it)).map(|(at, it)| (*at, it)).collect()
        }
        Action::Insert(values) => values.iter().enumerate().collect(),
        Action::Delete => Vec::new(),
    }
}

/// Nested, so that a condition is never tried on a row of another kind, where it might fail.
fn choose_clause(merge: &Merge) -> Expr {
    let first_that_holds = |when| {
        let clauses = merge.clauses.iter().zip(0_u32..).filter(|(clause, _)| clause.when == when);
        let mut otherwise = lit(datafusion::scalar::ScalarValue::UInt32(None));
        let mut branches = Vec::new();
        for (clause, index) in clauses {
            match &clause.condition {
                Some(condition) => branches.push((condition.clone(), lit(index))),
                None => {
                    otherwise = lit(index);
                    break;
                }
            }
        }
        case(branches, Some(otherwise))
    };
    let unmatched = [(When::NotMatched, ROW_ID), (When::NotMatchedBySource, HAS_SOURCE)];
    let unmatched = unmatched.into_iter().filter(|(when, _)| merge.has(*when));
    let branches =
        unmatched.map(|(when, missing)| (ident(missing).is_null(), first_that_holds(when)));
    case(branches.collect(), Some(first_that_holds(When::Matched)))
}

/// One column's value for whichever clause applies. Rows of other clauses never use it, so a value
/// that all agree on needs no CASE, unless computing it for those rows could fail.
fn choose_value(choices: &[(usize, &Expr)], clauses: usize) -> Expr {
    if let Some(((_, first), others)) = choices.split_first()
        && others.iter().all(|(_, other)| other == first)
        && (choices.len() == clauses || matches!(first, Expr::Column(_) | Expr::Literal(..)))
    {
        return (*first).clone();
    }
    let branches = choices
        .iter()
        .map(|(clause, value)| (ident(CLAUSE).eq(lit(*clause as u32)), (*value).clone()));
    case(branches.collect(), None)
}

fn case(branches: Vec<(Expr, Expr)>, otherwise: Option<Expr>) -> Expr {
    match otherwise {
        Some(otherwise) if branches.is_empty() => otherwise,
        _ => {
            let branches =
                branches.into_iter().map(|(when, then)| (Box::new(when), Box::new(then)));
            Expr::Case(Case::new(None, branches.collect(), otherwise.map(Box::new)))
        }
    }
}
