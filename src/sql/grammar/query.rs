//! WITH, set operations, VALUES, and the clauses that order and limit a query.

use sqlparser::{
    ast::{
        self, Cte, Expr, FunctionArg, FunctionArgExpr, FunctionArguments, OrderByExpr, Query,
        SetExpr, SetOperator, SetQuantifier, TableAlias, TableFactor,
        helpers::attached_token::AttachedToken,
    },
    parser::Parser,
    tokenizer::Token,
};

use super::{Cursor, Parsed, from, in_brackets, select, unsupported};
use crate::sql::same_name;

const MAX_CTES: usize = 1_000;

pub fn query(parser: &mut Parser) -> Parsed<Box<Query>> {
    let with = parser.after("WITH", |parser| {
        let with_token = parser.get_current_token().clone().into();
        let is_name = parser.has_at(1, "AS") || *parser.ahead(1) == Token::LParen;
        let recursive = !is_name && parser.eat("RECURSIVE");
        let mut allowed = 0..MAX_CTES;
        let cte_tables = parser.parse_comma_separated(|parser| match allowed.next() {
            Some(_) => cte(parser),
            None => unsupported(parser, &format!("A WITH clause of more than {MAX_CTES} queries")),
        })?;
        Ok(ast::With { with_token, recursive, cte_tables })
    })?;
    let mut body = unions(parser)?;
    let sort_keys = |parser: &mut Parser| parser.parse_comma_separated(Parser::parse_order_by_expr);
    let mut keys = parser.after("ORDER BY", sort_keys)?;
    // A result is one partition, so to sort each partition is to sort all of it.
    if keys.is_none() {
        keys = parser.after("CLUSTER BY", |parser| {
            parser.parse_comma_separated(|parser| Ok(ascending(parser.parse_expr()?)))
        })?;
    }
    if keys.is_none() {
        if parser.eat("DISTRIBUTE BY") {
            let mut select = match body {
                SetExpr::Select(select) => select,
                other => select::all_of(derived(plain(other), None)),
            };
            select.distribute_by = parser.parse_comma_separated(Parser::parse_expr)?;
            body = SetExpr::Select(select);
        }
        keys = parser.after("SORT BY", sort_keys)?;
    }
    if let SetExpr::Select(select) = &mut body {
        select.named_window.extend(select::windows(parser)?);
    }
    let limit_clause = limit(parser)?;
    if parser.sees("FETCH") {
        return unsupported(parser, "FETCH");
    } else if (parser.ahead(0), parser.ahead(1)) == (&Token::Pipe, &Token::Gt) {
        return unsupported(parser, "The |> operator");
    }
    let order_by = keys
        .map(|keys| ast::OrderBy { kind: ast::OrderByKind::Expressions(keys), interpolate: None });
    Ok(Box::new(Query { with, order_by, limit_clause, ..*plain(body) }))
}

pub fn cte(parser: &mut Parser) -> Parsed<Cte> {
    let name = parser.parse_identifier()?;
    let columns = if parser.has_query_at(1) { Vec::new() } else { from::column_names(parser)? };
    // sqlparser has no place for this number, so it takes that of a clause which Spark lacks.
    let levels = parser.after("MAX RECURSION LEVEL", Parser::parse_literal_uint)?;
    parser.eat("AS");
    Ok(Cte {
        alias: TableAlias { explicit: false, name, columns, at: None },
        query: in_brackets(parser, query)?,
        from: levels.map(|levels| ast::Ident::new(levels.to_string())),
        materialized: None,
        closing_paren_token: parser.get_current_token().clone().into(),
    })
}

fn ascending(expr: Expr) -> OrderByExpr {
    OrderByExpr { expr, options: ast::OrderByOptions::default(), with_fill: None }
}

pub(super) fn limit(parser: &mut Parser) -> Parsed<Option<ast::LimitClause>> {
    let limit = match parser.eat("LIMIT ALL") {
        true => None,
        false => parser.after("LIMIT", Parser::parse_expr)?,
    };
    let offset = parser.after("OFFSET", Parser::parse_expr)?;
    let offset = offset.map(|value| ast::Offset { value, rows: ast::OffsetRows::None });
    let is_limited = limit.is_some() || offset.is_some();
    Ok(is_limited.then(|| ast::LimitClause::LimitOffset { limit, offset, limit_by: Vec::new() }))
}

fn unions(parser: &mut Parser) -> Parsed<SetExpr> {
    use SetOperator::{Except, Intersect, Minus, Union};
    operations(parser, &[("UNION", Union), ("EXCEPT", Except), ("MINUS", Minus)], |parser| {
        operations(parser, &[("INTERSECT", Intersect)], primary)
    })
}

fn operations(
    parser: &mut Parser,
    operators: &[(&str, SetOperator)],
    operand: fn(&mut Parser) -> Parsed<SetExpr>,
) -> Parsed<SetExpr> {
    let mut left = operand(parser)?;
    while let Some(&(word, op)) = operators.iter().find(|(word, _)| parser.eat(word)) {
        let keeps_duplicates = !parser.eat("DISTINCT") && parser.eat("ALL");
        if parser.sees("BY NAME") {
            return unsupported(parser, &format!("{word} BY NAME"));
        }
        let set_quantifier =
            if keeps_duplicates { SetQuantifier::All } else { SetQuantifier::None };
        let right = Box::new(operand(parser)?);
        left = SetExpr::SetOperation { left: Box::new(left), op, set_quantifier, right };
    }
    Ok(left)
}

fn primary(parser: &mut Parser) -> Parsed<SetExpr> {
    if *parser.ahead(0) == Token::LParen {
        in_brackets(parser, query).map(SetExpr::Query)
    } else if parser.eat("TABLE") {
        Ok(SetExpr::Select(select::all_of(from::factor(parser)?)))
    } else if parser.eat("VALUES") {
        let rows = values(parser)?;
        Ok(match from::table_alias(parser)? {
            None => rows,
            alias => SetExpr::Select(select::all_of(derived(plain(rows), alias))),
        })
    } else if parser.sees_any(&["SELECT", "FROM"]) {
        select::select(parser).map(SetExpr::Select)
    } else {
        parser.fail("a query")
    }
}

/// The rows after VALUES. A row of one value needs no brackets.
pub(super) fn values(parser: &mut Parser) -> Parsed<SetExpr> {
    let rows = parser.parse_comma_separated(|parser| {
        let opening_token = AttachedToken(parser.peek_token());
        let content = row(parser.parse_expr()?);
        let closing_token = AttachedToken(parser.get_current_token().clone());
        Ok(ast::Parens { opening_token, content, closing_token })
    })?;
    Ok(SetExpr::Values(ast::Values { explicit_row: false, value_keyword: false, rows }))
}

/// As in Spark, a row that is one struct is that struct's fields.
fn row(value: Expr) -> Vec<Expr> {
    let unnamed = |value| if let Expr::Named { expr, .. } = value { *expr } else { value };
    let field = |arg: &FunctionArg| match arg {
        FunctionArg::Unnamed(FunctionArgExpr::Expr(field)) => Some(field.clone()),
        _ => None,
    };
    let values = match value {
        Expr::Nested(inner) => return row(*inner),
        Expr::Tuple(values) => values,
        Expr::Function(ast::Function { name, args: FunctionArguments::List(list), .. })
            if same_name(&name.to_string(), "struct")
                && let Some(fields) = list.args.iter().map(field).collect() =>
        {
            fields
        }
        value => vec![value],
    };
    values.into_iter().map(unnamed).collect()
}

pub(super) fn plain(body: SetExpr) -> Box<Query> {
    Box::new(Query {
        with: None,
        body: Box::new(body),
        order_by: None,
        limit_clause: None,
        fetch: None,
        locks: Vec::new(),
        for_clause: None,
        settings: None,
        format_clause: None,
        pipe_operators: Vec::new(),
    })
}

pub(super) fn derived(subquery: Box<Query>, alias: Option<TableAlias>) -> TableFactor {
    TableFactor::Derived { lateral: false, subquery, alias, sample: None }
}
