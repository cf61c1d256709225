//! Comparisons, logic and choices. They stay DataFusion's own expressions, so that scans can prune
//! by them and joins can hash them.

use std::collections::HashSet;

use datafusion::arrow::datatypes::DataType;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::error::Result as RunResult;
use datafusion::logical_expr::expr::{Case, Exists, InSubquery, Like};
use datafusion::logical_expr::utils::conjunction;
use datafusion::logical_expr::{BinaryExpr, Expr, Operator, binary_expr, lit, when};

use super::cast::{OnFault, cast};
use super::coercion::{common_type, unify};
use super::data_type::{is_number, is_text, struct_of, type_name};
use super::error::{PlanError, Result};
use super::kernel::{Kernel, needs_guard};
use super::{Mode, Typed};

/// `=`, `<`, `<=>` and their kin.
pub fn compare(left: Typed, operator: Operator, right: Typed) -> Result<Typed> {
    let (left, right) = (as_flag(left, &right.ty), right);
    let right = as_flag(right, &left.ty);
    let ty = match (&left.ty, &right.ty) {
        // Outside ANSI mode text takes the other's type here, though in a list it is the reverse.
        (text, other) | (other, text) if is_text(text) && !Mode::current().is_ansi => match other {
            DataType::Decimal128(..) => DataType::Float64,
            _ if other.is_nested() || other.is_null() || is_text(other) => {
                comparison_type(text, other)?
            }
            _ => other.clone(),
        },
        (left, right) => comparison_type(left, right)?,
    };
    let (left, right) = (cast(left, &ty, OnFault::Fail)?, cast(right, &ty, OnFault::Fail)?);
    Ok(Typed::boolean(binary_expr(left.expr, operator, right.expr)))
}

/// The type in which two values are compared.
pub fn comparison_type(left: &DataType, right: &DataType) -> Result<DataType> {
    let ty = match (left, right) {
        (DataType::Null, DataType::Null) => Some(DataType::Boolean),
        (DataType::Map(..), _) => None,
        (DataType::Struct(left), DataType::Struct(right)) if left.len() == right.len() => {
            // Fields are compared by position, whatever their names.
            let fields = left.iter().zip(right).map(|(left, right)| {
                Ok((left.name().clone(), comparison_type(left.data_type(), right.data_type())?))
            });
            Some(struct_of(fields.collect::<Result<Vec<_>>>()?))
        }
        // Spark refuses these in ANSI mode, but SQL written for other engines is full of them.
        (DataType::Boolean, number) | (number, DataType::Boolean) if is_number(number) => {
            Some(number.clone())
        }
        _ => common_type(left, right),
    };
    ty.ok_or_else(|| {
        PlanError::new(format!("Can't compare {} with {}.", type_name(left), type_name(right)))
    })
}

/// Reads 0 or 1 beside a boolean as a boolean, which leaves the column bare.
fn as_flag(value: Typed, other: &DataType) -> Typed {
    match (*other == DataType::Boolean).then(|| value.constant_integer()).flatten() {
        Some(number @ (0 | 1)) => Typed::literal(number == 1),
        _ => value,
    }
}

pub fn in_list(value: Typed, list: Vec<Typed>) -> Result<Typed> {
    let list: Vec<_> = list.into_iter().map(|item| as_flag(item, &value.ty)).collect();
    let ty = list.iter().try_fold(value.ty.clone(), |ty, item| comparison_type(&ty, &item.ty))?;
    let member = |value| -> Result<Expr> {
        let value = cast(value, &ty, OnFault::Fail)?;
        // DataFusion's list tells -0.0 from 0.0, and adding zero makes them one.
        let zero = || Typed::literal(0.0_f32).arrow_cast(&ty).expr;
        Ok(if ty.is_floating() { value.expr + zero() } else { value.expr })
    };
    // The optimizer combines lists as sets of terms, which is right only for non-NULL constants.
    let (constants, others): (Vec<_>, Vec<_>) = list
        .into_iter()
        .partition(|item| item.constant().is_some_and(|constant| !constant.is_null()));
    let value = member(value)?;
    let constants = constants.into_iter().map(member).collect::<Result<Vec<_>>>()?;
    let listed = (!constants.is_empty()).then(|| Ok(value.clone().in_list(constants, false)));
    let others = others.into_iter().map(|item| Ok(value.clone().eq(member(item)?)));
    let tests = listed.into_iter().chain(others).collect::<Result<_>>()?;
    Ok(Typed::boolean(balanced(tests, &|left, right| Ok(left.or(right)))?.unwrap_or(lit(false))))
}

/// The value that `test` looks for in a list, if it is IN or NOT IN.
fn listed_value(test: &Expr) -> Option<&Expr> {
    match test {
        Expr::InList(list) => Some(&list.expr),
        Expr::Not(inner) => listed_value(inner),
        // A constant such as `1 = 0` will be folded away.
        Expr::BinaryExpr(BinaryExpr { left, right, .. }) if !left.any_column_refs() => {
            listed_value(right)
        }
        Expr::BinaryExpr(BinaryExpr { left, right, .. }) if !right.any_column_refs() => {
            listed_value(left)
        }
        _ => None,
    }
}

/// `LIKE` and `ILIKE`.
pub fn like(text: Typed, pattern: Typed, escape: char, ignores_case: bool) -> Result<Typed> {
    let ty = if is_text(&text.ty) { text.ty.clone() } else { DataType::Utf8 };
    let (text, mut pattern) = (cast(text, &ty, OnFault::Fail)?, cast(pattern, &ty, OnFault::Fail)?);
    if escape != '\\' {
        pattern = Kernel::new(format!("escaped_by_{escape}"), vec![pattern], ty)
            .rows(move |row| Ok(with_backslashes(row.text(0)?, escape).into()));
    }
    let like = Like::new(false, Box::new(text.expr), Box::new(pattern.expr), None, ignores_case);
    Ok(Typed::boolean(Expr::Like(like)))
}

/// Rewrites a LIKE pattern to the only escape character that DataFusion knows.
fn with_backslashes(pattern: &str, escape: char) -> String {
    let mut rewritten = String::new();
    let mut characters = pattern.chars();
    while let Some(character) = characters.next() {
        let is_escaped = character == escape;
        let character = if is_escaped { characters.next().unwrap_or(escape) } else { character };
        if character == '\\' || (is_escaped && matches!(character, '%' | '_')) {
            rewritten.push('\\');
        }
        rewritten.push(character);
    }
    rewritten
}

/// The expression of a value that `what` needs to be true or false.
pub fn condition(value: Typed, what: &str) -> Result<Expr> {
    if value.ty == DataType::Boolean || value.ty.is_null() || is_text(&value.ty) {
        return Ok(cast(value, &DataType::Boolean, OnFault::Fail)?.expr);
    }
    Err(PlanError::new(format!("{what} needs a boolean, not {}.", type_name(&value.ty))))
}

/// `CASE WHEN`, which evaluates a branch only for the rows that take it.
pub fn case(branches: Vec<(Expr, Typed)>, otherwise: Typed) -> Result<Typed> {
    let (conditions, mut results): (Vec<_>, Vec<_>) = branches.into_iter().unzip();
    results.push(otherwise);
    let (results, ty) = unify(results, "The results of a condition")?;
    let mut results = results.into_iter().map(|result| Box::new(result.expr));
    let branches = conditions.into_iter().map(Box::new).zip(results.by_ref()).collect();
    Ok(Typed { expr: Expr::Case(Case::new(None, branches, results.next())), ty })
}

/// `NOT`, which Spark moves inward. That matters to IN with a subquery: only NOT IN heeds NULLs.
pub fn not(mut test: Expr) -> Expr {
    let has_subquery = test.exists(|expr| Ok(matches!(expr, Expr::InSubquery(_)))).unwrap_or(false);
    match test {
        Expr::InSubquery(InSubquery { ref mut negated, .. })
        | Expr::Exists(Exists { ref mut negated, .. }) => {
            *negated = !*negated;
            test
        }
        Expr::BinaryExpr(BinaryExpr { left, op: Operator::And, right }) if has_subquery => {
            not(*left).or(not(*right))
        }
        Expr::BinaryExpr(BinaryExpr { left, op: Operator::Or, right }) if has_subquery => {
            not(*left).and(not(*right))
        }
        _ => Expr::Not(Box::new(test)),
    }
}

/// A chain of `AND` or of `OR`, such that `b <> 0 AND a / b > 1` never divides by zero.
pub fn connect(operands: &[Expr], operator: Operator) -> Result<Expr> {
    let is_open = if operator == Operator::And { Expr::is_not_false } else { Expr::is_not_true };
    let guarded = operands.iter().enumerate().map(|(index, operand)| {
        let (earlier, listed) = (operands.get(..index).unwrap_or_default(), listed_value(operand));
        let guarded = guard(operand.clone(), earlier, is_open)?;
        // The optimizer would fold two lists for one value into true or false, even for a NULL.
        let is_second_list =
            listed.is_some() && earlier.iter().any(|test| listed_value(test) == listed);
        Ok(if is_second_list { Typed::boolean(guarded).nullable().expr } else { guarded })
    });
    let joined = balanced(guarded.collect::<Result<_>>()?, &|left, right| {
        Ok(binary_expr(left, operator, right))
    });
    Ok(joined?.unwrap_or(lit(operator == Operator::And)))
}

/// Joins `items` in their order as a shallow tree, since all that walks a tree recurses.
pub(super) fn balanced<T>(
    mut items: Vec<T>,
    join: &impl Fn(T, T) -> RunResult<T>,
) -> RunResult<Option<T>> {
    if items.len() < 2 {
        return Ok(items.pop());
    }
    let later = items.split_off(items.len().div_ceil(2));
    balanced(items, join)?
        .zip(balanced(later, join)?)
        .map(|(left, right)| join(left, right))
        .transpose()
}

/// Keeps the calls in `expr` that can fail away from rows that earlier `tests` have decided.
///
/// Spark stops at the first operand that decides a row, while DataFusion evaluates whole
/// columns. Only tests on a call's own tables guard it, so a join key stays a key.
pub(super) fn guard(expr: Expr, tests: &[Expr], is_open: fn(Expr) -> Expr) -> Result<Expr> {
    const NEAREST_TESTS: usize = 8;
    let tables = |expr: &Expr| -> HashSet<_> {
        expr.column_refs().into_iter().map(|column| column.relation.clone()).collect()
    };
    let guarded = expr.transform_down(|expr| {
        if matches!(expr, Expr::AggregateFunction(_) | Expr::WindowFunction(_)) {
            return Ok(Transformed::new(expr, false, TreeNodeRecursion::Jump));
        }
        let may_fail = matches!(&expr, Expr::ScalarFunction(call) if needs_guard(&call.func));
        if !may_fail || !expr.any_column_refs() {
            return Ok(Transformed::no(expr));
        }
        let own = tables(&expr);
        let nearest = tests.iter().rev().take(NEAREST_TESTS);
        let relevant = nearest.filter(|test| is_repeatable(test) && tables(test).is_subset(&own));
        let guarded = match conjunction(relevant.map(|test| is_open(test.clone()))) {
            Some(is_needed) => when(is_needed, expr).end()?,
            None => expr,
        };
        Ok(Transformed::new(guarded, true, TreeNodeRecursion::Jump))
    });
    Ok(guarded?.data)
}

/// Whether a test gives the same when evaluated again, and is small enough to copy. Without the
/// limit, guards that hold guards would double at each level of brackets.
fn is_repeatable(test: &Expr) -> bool {
    const MOST_NODES: usize = 40;
    let mut nodes = 0;
    let obstacle = test.exists(|expr| {
        nodes += 1;
        let is_subquery = matches!(
            expr,
            Expr::Exists(_)
                | Expr::InSubquery(_)
                | Expr::ScalarSubquery(_)
                | Expr::OuterReferenceColumn(..)
        );
        Ok(nodes > MOST_NODES || is_subquery || expr.is_volatile_node())
    });
    matches!(obstacle, Ok(false))
}
