//! DECLARE, SET VAR and DROP TEMPORARY VARIABLE.

use sqlparser::{
    ast::{self, Expr, Value},
    tokenizer::Token,
};

use super::{Parsed, Reader, SyntaxError};
use crate::sql::{Name, SetVariables, StatementKind, grammar, same_name};

pub(super) fn declare(reader: &mut Reader) -> Parsed<StatementKind> {
    let replaces = reader.eat("OR REPLACE");
    let _ = reader.eat_before_name("VARIABLE") || reader.eat_before_name("VAR");
    let names = reader.list(name)?;
    let is_untyped = reader.peek("DEFAULT") || reader.peek_token(&Token::Eq);
    let data_type = (!is_untyped).then(|| reader.data_type()).transpose()?;
    let has_value = reader.eat("DEFAULT") || reader.eat_token(&Token::Eq);
    let given = if has_value { reader.expression()? } else { Expr::value(Value::Null) };
    let is_literal = matches!(given, Expr::Value(_) | Expr::TypedString(_));
    let value = match data_type {
        Some(data_type) => {
            let (kind, expr) = (ast::CastKind::Cast, Box::new(given));
            Expr::Cast { kind, expr, data_type, array: false, format: None }
        }
        None => given,
    };
    let literal = is_literal.then(|| Box::new(value.clone()));
    let values = grammar::row_of(vec![value; names.len()]);
    Ok(StatementKind::SetVariables(SetVariables {
        names,
        values,
        is_declaration: true,
        replaces,
        literal,
    }))
}

/// `a = 1, b = 2` or `(a, b) = (query)`.
pub(super) fn set(reader: &mut Reader) -> Parsed<StatementKind> {
    let (names, values) = if reader.peek_token(&Token::LParen) {
        let names = reader.bracketed(name)?;
        reader.expect_token(&Token::Eq)?;
        (names, reader.query()?)
    } else {
        let pairs = reader.list(|reader| {
            let name = name(reader)?;
            reader.expect_token(&Token::Eq)?;
            if reader.peek("DEFAULT") {
                return Err(reader.error("Setting a variable to DEFAULT is not supported"));
            }
            Ok((name, reader.expression()?))
        })?;
        let (names, values) = pairs.into_iter().unzip();
        (names, grammar::row_of(values))
    };
    let set = SetVariables { names, values, is_declaration: false, replaces: true, literal: None };
    Ok(StatementKind::SetVariables(set))
}

pub(super) fn drop(reader: &mut Reader) -> Parsed<StatementKind> {
    let if_exists = reader.eat("IF EXISTS");
    Ok(StatementKind::DropVariable { name: name(reader)?, if_exists })
}

fn name(reader: &mut Reader) -> Parsed<Name> {
    let name = reader.name()?;
    match variable_name(&name.parts) {
        Some((_, [])) => Ok(name),
        _ => Err(SyntaxError::new("A variable's name has no qualifier but session", name.span)),
    }
}

/// The variable that `[[system.]session.]name[.field..]` would be, and the fields after it.
pub fn variable_name(parts: &[String]) -> Option<(&String, &[String])> {
    match parts {
        [system, session, name, fields @ ..]
            if same_name(system, "system") && same_name(session, "session") =>
        {
            Some((name, fields))
        }
        [session, name, fields @ ..] if same_name(session, "session") => Some((name, fields)),
        _ => parts.split_first(),
    }
}
