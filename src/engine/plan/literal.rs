//! Literals in the syntax tree.

use datafusion::arrow::datatypes::DataType;
use sqlparser::ast::{self, Expr as Sql};

use super::{PlanError, Result};
use crate::engine::spark::cast::{OnFault, cast};
use crate::engine::spark::{Typed, literal};

pub(super) fn constant(value: &ast::Value) -> Result<Typed> {
    match value {
        ast::Value::Null => Ok(Typed::null()),
        ast::Value::Boolean(flag) => Ok(Typed::literal(*flag)),
        ast::Value::Number(..) => literal::number(&value.to_string()),
        ast::Value::HexStringLiteral(hex) => literal::bytes(hex),
        _ => Ok(Typed::literal(text(value)?.as_str())),
    }
}

pub(super) fn text(value: &ast::Value) -> Result<String> {
    match value {
        ast::Value::Placeholder(name) => {
            Err(PlanError::new(format!("{name} is no parameter here. Write :name or ${{name}}.")))
        }
        ast::Value::Number(digits, false) => Ok(digits.clone()),
        _ => value
            .clone()
            .into_string()
            .ok_or_else(|| PlanError::unsupported(format!("The literal {value}"))),
    }
}

pub(super) fn escape(clause: Option<&ast::ValueWithSpan>) -> Result<char> {
    let Some(clause) = clause else { return Ok('\\') };
    text(&clause.value)?
        .parse()
        .map_err(|_| PlanError::new("ESCAPE takes one character.").at(clause.span))
}

/// The literal as Spark spells it, whichever way it was written.
pub(super) fn interval_text(interval: &ast::Interval) -> Option<String> {
    cast(interval_literal(interval).ok()?, &DataType::Utf8, OnFault::Fail).ok()?.constant_text()
}

pub(super) fn interval_literal(interval: &ast::Interval) -> Result<Typed> {
    let amount = match &*interval.value {
        Sql::Value(value) => text(&value.value)?,
        _ => {
            return Err(PlanError::new(
                "An interval's amount must be a literal. Multiply an interval instead.",
            ));
        }
    };
    match (&interval.leading_field, &interval.last_field) {
        (Some(first), Some(last)) => {
            literal::interval_between(&amount, &first.to_string(), &last.to_string())
        }
        (Some(unit), None) => literal::interval(&format!("{amount} {unit}")),
        (None, _) => literal::interval(&amount),
    }
}
