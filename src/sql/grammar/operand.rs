//! The operands of an expression, and the operators that sqlparser lacks or reads otherwise.

use sqlparser::{
    ast::{self, BinaryOperator, Expr, Ident, JsonPathElem, LambdaFunctionParameter},
    dialect::{Dialect, Precedence},
    parser::Parser,
    tokenizer::Token,
};

use super::{Cursor, Parsed, bracketed_list, call, in_brackets, query::query};
use crate::sql::SparkDialect;

/// Functions that need no brackets. A column of the same name comes first.
const BARE_FUNCTIONS: [&str; 7] = [
    "CURRENT_DATE",
    "CURRENT_TIMESTAMP",
    "CURRENT_TIME",
    "CURRENT_USER",
    "LOCALTIME",
    "SESSION_USER",
    "USER",
];

/// An operand that starts with a word or a bracket. `None` leaves it to sqlparser.
pub fn operand(parser: &mut Parser) -> Option<Parsed<Expr>> {
    let is_field = parser.get_current_token().token == Token::Period;
    let is_text =
        matches!(parser.ahead(1), Token::SingleQuotedString(_) | Token::DoubleQuotedString(_));
    // NOT and CASE are names where nothing that they could apply to follows.
    let stands_alone = parser.ends_item_at(1) || matches!(parser.ahead(1), Token::Eq | Token::Gt);
    Some(match parser.ahead(0) {
        Token::LParen | Token::Word(_) if starts_lambda(parser) => lambda(parser),
        Token::LParen if parser.has_query_at(1) => in_brackets(parser, query).map(Expr::Subquery),
        Token::LParen => {
            bracketed_list(parser, named).map(|values| match <[_; 1]>::try_from(values) {
                Ok([only]) => Expr::Nested(Box::new(only)),
                Err(values) => Expr::Tuple(values),
            })
        }
        Token::Word(_) if is_field => parser.parse_identifier().map(Expr::Identifier),
        Token::Word(_) if parser.sees_any(&["NULL", "TRUE", "FALSE"]) => {
            parser.parse_value().map(Expr::Value)
        }
        Token::Word(_) if is_text && parser.sees_any(&["X", "TIMESTAMP_LTZ"]) => typed_text(parser),
        Token::Word(_) if is_text && !parser.sees_any(&["NOT", "CASE"]) => return None,
        Token::Word(_) if !stands_alone && parser.sees("NOT") => not(parser),
        Token::Word(_) if !stands_alone && parser.sees("CASE") => {
            parser.advance_token();
            parser.parse_case_expr()
        }
        // A comma too many is far more common than a column of this name.
        Token::Word(_) if !stands_alone && parser.sees("FROM") && !parser.has_at(1, "AS") => {
            parser.fail("an expression")
        }
        Token::Word(_) => name_or_call(parser),
        _ => return None,
    })
}

/// An expression, with its `AS name` if it is to be a field of a struct.
pub(super) fn named(parser: &mut Parser) -> Parsed<Expr> {
    let expr = parser.parse_expr()?;
    Ok(match parser.after("AS", Parser::parse_identifier)? {
        Some(name) => Expr::Named { expr: Box::new(expr), name },
        None => expr,
    })
}

fn name_or_call(parser: &mut Parser) -> Parsed<Expr> {
    let is_function = parser.sees_any(&BARE_FUNCTIONS);
    let mut parts = vec![parser.parse_identifier()?];
    while matches!(parser.ahead(1), Token::Word(_)) && parser.consume_token(&Token::Period) {
        parts.push(parser.parse_identifier()?);
    }
    if *parser.ahead(0) == Token::LParen {
        return call::call(parser, parts.into());
    }
    Ok(match <[Ident; 1]>::try_from(parts) {
        Ok([name]) if is_function && *parser.ahead(0) != Token::Period => {
            Expr::Function(call::function(name.into(), ast::FunctionArguments::None))
        }
        Ok([name]) => Expr::Identifier(name),
        Err(parts) => Expr::CompoundIdentifier(parts),
    })
}

/// The literals that sqlparser lacks: `TIMESTAMP_LTZ '..'`, and `X '..'` with a space.
fn typed_text(parser: &mut Parser) -> Parsed<Expr> {
    if parser.eat("X") {
        return Ok(Expr::value(ast::Value::HexStringLiteral(parser.parse_literal_string()?)));
    }
    let (data_type, value) = (parser.parse_data_type()?, parser.parse_value()?);
    Ok(Expr::TypedString(ast::TypedString { data_type, value, uses_odbc_syntax: false }))
}

fn not(parser: &mut Parser) -> Parsed<Expr> {
    parser.advance_token();
    Ok(match parser.parse_subexpr(SparkDialect.prec_value(Precedence::UnaryNot))? {
        Expr::Exists { subquery, negated } => Expr::Exists { subquery, negated: !negated },
        expr => Expr::UnaryOp { op: ast::UnaryOperator::Not, expr: Box::new(expr) },
    })
}

fn starts_lambda(parser: &Parser) -> bool {
    let is_parameter = |at: &usize| matches!(parser.ahead(*at), Token::Word(_) | Token::Comma);
    let end = match parser.ahead(0) {
        Token::LParen => (1..).take_while(is_parameter).count() + 1,
        _ => 0,
    };
    (end == 0 || *parser.ahead(end) == Token::RParen) && *parser.ahead(end + 1) == Token::Arrow
}

fn lambda(parser: &mut Parser) -> Parsed<Expr> {
    let parameter = |parser: &mut Parser| {
        Ok(LambdaFunctionParameter { name: parser.parse_identifier()?, data_type: None })
    };
    let params = match parser.ahead(0) {
        Token::LParen => ast::OneOrManyWithParens::Many(bracketed_list(parser, parameter)?),
        _ => ast::OneOrManyWithParens::One(parameter(parser)?),
    };
    parser.expect_token(&Token::Arrow)?;
    let body = Box::new(parser.parse_expr()?);
    Ok(Expr::Lambda(ast::LambdaFunction { params, body, syntax: ast::LambdaSyntax::Arrow }))
}

/// The operation on `left` that comes next. `None` leaves it to sqlparser.
pub fn infix(parser: &mut Parser, left: &Expr, precedence: u8) -> Option<Parsed<Expr>> {
    let left = || Box::new(left.clone());
    let negated = parser.sees("NOT IN");
    let list = 1 + usize::from(negated);
    if (negated || parser.sees("IN")) && *parser.ahead(list) == Token::LParen {
        (0..list).for_each(|_| parser.advance_token());
        return Some(match parser.has_query_at(1) {
            true => in_brackets(parser, query).map(|subquery| Expr::InSubquery {
                expr: left(),
                subquery,
                negated,
            }),
            false => bracketed_list(parser, Parser::parse_expr).map(|list| Expr::InList {
                expr: left(),
                list,
                negated,
            }),
        });
    } else if parser.consume_token(&Token::Colon) {
        return Some(json_path(parser).map(|path| Expr::JsonAccess { value: left(), path }));
    }
    // sqlparser takes all that follows IS DISTINCT FROM as its right operand, an AND included.
    let comparison =
        parser.eat("IS DISTINCT FROM").then_some(Expr::IsDistinctFrom as fn(_, _) -> _);
    if let Some(compare) =
        comparison.or_else(|| parser.eat("IS NOT DISTINCT FROM").then_some(Expr::IsNotDistinctFrom))
    {
        return Some(
            parser.parse_subexpr(precedence).map(|right| compare(left(), Box::new(right))),
        );
    }
    let op = if parser.eat("DIV") {
        BinaryOperator::MyIntegerDivide
    } else if parser.consume_token(&Token::ShiftLeft) {
        BinaryOperator::PGBitwiseShiftLeft
    } else if parser.consume_tokens(&[Token::ShiftRight, Token::Gt]) {
        BinaryOperator::Custom(">>>".to_owned())
    } else if parser.consume_token(&Token::ShiftRight) {
        BinaryOperator::PGBitwiseShiftRight
    } else {
        return None;
    };
    let right = parser.parse_subexpr(precedence);
    Some(right.map(|right| Expr::BinaryOp { left: left(), op, right: Box::new(right) }))
}

/// The steps after the colon of `column:store.fruit[0]['name']`.
fn json_path(parser: &mut Parser) -> Parsed<ast::JsonPath> {
    let mut path = Vec::new();
    loop {
        if parser.consume_token(&Token::LBracket) {
            let key = match parser.consume_token(&Token::Mul) {
                true => Expr::Wildcard(parser.get_current_token().clone().into()),
                false => Expr::Value(parser.parse_value()?),
            };
            parser.expect_token(&Token::RBracket)?;
            path.push(JsonPathElem::Bracket { key });
        } else if path.is_empty() || parser.consume_token(&Token::Period) {
            path.push(JsonPathElem::Dot { key: parser.parse_identifier()?.value, quoted: false });
        } else {
            return Ok(ast::JsonPath { path });
        }
    }
}
