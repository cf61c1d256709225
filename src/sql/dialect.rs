//! Spark's lexical rules and expression syntax, for sqlparser.

use std::any::TypeId;

use sqlparser::{
    ast::{self, BinaryOperator, Expr, FunctionArg, FunctionArgExpr, Ident},
    dialect::{DatabricksDialect, Dialect, Precedence},
    keywords::Keyword,
    parser::{Parser, ParserError},
    tokenizer::Token,
};

/// The union of sqlparser's Databricks and Spark dialects, with backslash escapes.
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
        c.is_alphabetic() || c == '_'
    }

    fn is_identifier_part(&self, c: char) -> bool {
        c.is_alphanumeric() || c == '_'
    }

    /// `||` binds as `+` does, so that `'a' || 2 * 3` multiplies first.
    fn get_next_precedence(&self, parser: &Parser) -> Option<Result<u8, ParserError>> {
        let is_concat = parser.peek_token_ref().token == Token::StringConcat;
        is_concat.then(|| Ok(self.prec_value(Precedence::PlusMinus)))
    }

    fn is_reserved_for_identifier(&self, keyword: Keyword) -> bool {
        keyword == Keyword::EXISTS
    }

    fn parse_prefix(&self, parser: &mut Parser) -> Option<Result<Expr, ParserError>> {
        let Token::Word(word) = &parser.peek_token_ref().token else { return None };
        let is_call = parser.peek_nth_token_ref(1).token == Token::LParen;
        match word.keyword {
            Keyword::INTERVAL => interval(parser).transpose(),
            Keyword::STRUCT if is_call => Some(struct_call(parser)),
            // sqlparser's own rule for these takes no negative number of places.
            Keyword::CEIL | Keyword::FLOOR if is_call => {
                Some(parser.parse_identifier().and_then(|name| parser.parse_function(name.into())))
            }
            _ => None,
        }
    }

    fn parse_infix(
        &self,
        parser: &mut Parser,
        left: &Expr,
        precedence: u8,
    ) -> Option<Result<Expr, ParserError>> {
        use Keyword::{DISTINCT, DIV, FROM, IS, NOT};
        // sqlparser takes all that follows these as their right operand, an AND included.
        let combine: fn(_, _) -> Expr = if parser.parse_keyword(DIV) {
            |left, right| Expr::BinaryOp { left, op: BinaryOperator::MyIntegerDivide, right }
        } else if parser.parse_keywords(&[IS, DISTINCT, FROM]) {
            Expr::IsDistinctFrom
        } else if parser.parse_keywords(&[IS, NOT, DISTINCT, FROM]) {
            Expr::IsNotDistinctFrom
        } else {
            return None;
        };
        let right = parser.parse_subexpr(precedence);
        Some(right.map(|right| combine(Box::new(left.clone()), Box::new(right))))
    }

    supports! {
        require_interval_qualifier,
        supports_bang_not_operator,
        supports_comma_separated_trim,
        supports_cross_join_constraint,
        supports_cte_without_as,
        supports_filter_during_aggregation,
        supports_group_by_expr,
        supports_group_by_with_modifier,
        supports_interval_options,
        supports_lambda_functions,
        supports_long_type_as_bigint,
        supports_map_literal_with_angle_brackets,
        supports_nested_comments,
        supports_numeric_prefix,
        supports_select_item_multi_column_alias,
        supports_select_wildcard_except,
        supports_string_literal_backslash_escape,
        supports_string_literal_concatenation,
        supports_struct_literal,
        supports_table_versioning,
        supports_values_as_table_factor,
        supports_window_clause_named_window_reference,
        supports_window_function_null_treatment_arg,
    }
}

/// `struct(..)` as a plain call, whose arguments may be stars or have aliases.
fn struct_call(parser: &mut Parser) -> Result<Expr, ParserError> {
    let name = parser.parse_identifier()?;
    parser.expect_token(&Token::LParen)?;
    let argument = |parser: &mut Parser| match parser.parse_function_args()? {
        FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) if parser.parse_keyword(Keyword::AS) => {
            let named = Expr::Named { expr: Box::new(expr), name: parser.parse_identifier()? };
            Ok(FunctionArg::Unnamed(FunctionArgExpr::Expr(named)))
        }
        FunctionArg::Unnamed(FunctionArgExpr::Wildcard) if parser.peek_keyword(Keyword::EXCEPT) => {
            let options =
                parser.parse_wildcard_additional_options(parser.get_current_token().clone())?;
            Ok(FunctionArg::Unnamed(FunctionArgExpr::WildcardWithOptions(options)))
        }
        other => Ok(other),
    };
    let args = parser.parse_comma_separated0(argument, Token::RParen)?;
    parser.expect_token(&Token::RParen)?;
    let list = ast::FunctionArgumentList { duplicate_treatment: None, args, clauses: Vec::new() };
    Ok(Expr::Function(ast::Function {
        name: name.into(),
        uses_odbc_syntax: false,
        parameters: ast::FunctionArguments::None,
        args: ast::FunctionArguments::List(list),
        filter: None,
        null_treatment: None,
        over: None,
        within_group: Vec::new(),
    }))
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
