//! Spark's lexical rules and expression syntax, for sqlparser.

use std::any::TypeId;

use sqlparser::{
    ast::{self, Expr, Ident},
    dialect::{DatabricksDialect, Dialect, Precedence},
    keywords::Keyword,
    parser::{Parser, ParserError},
    tokenizer::Token,
};

use super::{
    grammar::{self, Cursor},
    mask::is_masked,
};

/// Spark's tokens and precedences. It hands operands to [`grammar`].
#[derive(Debug, Default)]
pub struct SparkDialect;

macro_rules! supports {
    ($($flag:ident),* $(,)?) => { $(fn $flag(&self) -> bool { true })* };
}

impl Dialect for SparkDialect {
    /// The parser keeps some syntax, such as `STRUCT<a: INT>`, for Databricks by name.
    fn dialect(&self) -> TypeId {
        TypeId::of::<DatabricksDialect>()
    }

    fn is_delimited_identifier_start(&self, c: char) -> bool {
        c == '`'
    }

    fn is_identifier_start(&self, c: char) -> bool {
        c.is_alphabetic() || c == '_' || is_masked(c)
    }

    fn is_identifier_part(&self, c: char) -> bool {
        c.is_alphanumeric() || c == '_' || is_masked(c)
    }

    fn get_next_precedence(&self, parser: &Parser) -> Option<Result<u8, ParserError>> {
        const FOREIGN: [&str; 7] =
            ["AT", "MATCH", "MEMBER", "OPERATOR", "OVERLAPS", "SIMILAR", "XOR"];
        Some(Ok(match (parser.ahead(0), parser.ahead(1)) {
            // So that `'a' || 2 * 3` multiplies first.
            (Token::StringConcat, _) => self.prec_value(Precedence::PlusMinus),
            (Token::ShiftLeft | Token::ShiftRight, _) => self.prec_value(Precedence::PlusMinus) - 1,
            (Token::Colon, _) => self.prec_value(Precedence::DoubleColon),
            (Token::Pipe, Token::Gt) => self.prec_unknown(),
            // These words are aliases.
            (Token::Word(_), _) if parser.ends_item_at(1) || parser.sees_any(&FOREIGN) => {
                self.prec_unknown()
            }
            _ => return None,
        }))
    }

    fn is_reserved_for_identifier(&self, keyword: Keyword) -> bool {
        keyword == Keyword::EXISTS
    }

    fn parse_prefix(&self, parser: &mut Parser) -> Option<Result<Expr, ParserError>> {
        if parser.sees("TIMESTAMP_LTZ")
            && let Token::SingleQuotedString(text) = parser.peek_nth_token(1).token
        {
            let span = parser.next_token().span.union(&parser.next_token().span);
            return Some(Ok(Expr::TypedString(ast::TypedString {
                data_type: ast::DataType::Timestamp(None, ast::TimezoneInfo::None),
                value: ast::Value::SingleQuotedString(text).with_span(span),
                uses_odbc_syntax: false,
            })));
        }
        let literal = if parser.sees("INTERVAL") { interval(parser).transpose() } else { None };
        literal.or_else(|| grammar::operand(parser))
    }

    fn parse_infix(
        &self,
        parser: &mut Parser,
        left: &Expr,
        precedence: u8,
    ) -> Option<Result<Expr, ParserError>> {
        grammar::infix(parser, left, precedence)
    }

    supports! {
        require_interval_qualifier,
        supports_bang_not_operator,
        supports_interval_options,
        supports_long_type_as_bigint,
        supports_map_literal_with_angle_brackets,
        supports_nested_comments,
        supports_numeric_prefix,
        supports_string_literal_backslash_escape,
        supports_string_literal_concatenation,
        supports_struct_literal,
    }
}

/// `INTERVAL 1 DAY -2 HOURS`, `INTERVAL '1 day'` or `INTERVAL '1-2' YEAR TO MONTH`. The first two
/// become text without fields. `None` if no amount follows, as when a column is called interval.
fn interval(parser: &mut Parser) -> Result<Option<Expr>, ParserError> {
    let is_text = matches!(parser.peek_nth_token_ref(1).token, Token::SingleQuotedString(_));
    if !is_text && amount_and_unit(parser, 1).is_none() {
        return Ok(None);
    }
    let mut span = parser.next_token().span;
    let mut parts = Vec::new();
    while let Some((amount, unit, tokens)) = amount_and_unit(parser, 0) {
        (0..tokens).for_each(|_| span.end = parser.next_token().span.end);
        parts.push((amount, unit));
    }
    let field = |unit: &str| Some(ast::DateTimeField::Custom(Ident::new(unit)));
    let (text, leading_field, last_field) = match parts.as_slice() {
        [] => (parser.parse_literal_string()?, None, None),
        [(amount, unit)] if parser.parse_keyword(Keyword::TO) => {
            (amount.clone(), field(unit), field(&parser.parse_identifier()?.value))
        }
        _ => (parts.iter().map(|(amount, unit)| format!("{amount} {unit} ")).collect(), None, None),
    };
    let value = ast::Value::SingleQuotedString(text.trim_end().to_owned()).with_span(span);
    Ok(Some(Expr::Interval(ast::Interval {
        value: Box::new(Expr::Value(value)),
        leading_field,
        leading_precision: None,
        last_field,
        fractional_seconds_precision: None,
    })))
}

/// A signed amount and its unit that start `ahead` tokens on, and how many tokens they are.
fn amount_and_unit(parser: &Parser, ahead: usize) -> Option<(String, String, usize)> {
    const UNITS: [&str; 9] =
        ["year", "month", "week", "day", "hour", "minute", "second", "millisecond", "microsecond"];
    let token = |index| &parser.peek_nth_token_ref(ahead + index).token;
    let signs = usize::from(matches!(token(0), Token::Minus | Token::Plus));
    let (Token::Number(amount, _) | Token::SingleQuotedString(amount), Token::Word(unit)) =
        (token(signs), token(signs + 1))
    else {
        return None;
    };
    let amount = match (token(0), amount.strip_prefix('-')) {
        (Token::Minus, Some(positive)) => positive.to_owned(),
        (Token::Minus, None) => format!("-{amount}"),
        _ => amount.clone(),
    };
    let unit = unit.value.to_lowercase();
    UNITS.contains(&unit.strip_suffix('s').unwrap_or(&unit)).then_some((amount, unit, signs + 2))
}
