//! The statement grammar, one file for each family.

mod alter;
mod column;
mod definition;
mod limits;
mod load;
mod reader;
mod rows;
mod utility;

use std::{ops::Range, sync::Arc};

use sqlparser::{
    ast::Expr,
    tokenizer::{Token, TokenWithSpan, Tokenizer},
};

use self::reader::Reader;
use super::{ColumnDefinition, Name, Source, SparkDialect, Statement, StatementKind, did_you_mean};

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct SyntaxError {
    pub message: String,
    pub span: Range<usize>,
}

type Parsed<T> = Result<T, SyntaxError>;

impl SyntaxError {
    pub(super) fn new(message: impl Into<String>, span: Range<usize>) -> Self {
        Self { message: message.into(), span }
    }
}

/// Parses a whole cell or script, so that a typo in its last statement stops the first from running.
pub fn parse(text: &str) -> Parsed<Vec<Statement>> {
    let (source, tokens) = tokenize(text)?;
    let statements = tokens.split(|token| token.token == Token::SemiColon);
    statements
        .filter(|tokens| tokens.iter().any(|it| !matches!(it.token, Token::Whitespace(_))))
        .map(|tokens| {
            let mut reader = Reader::new(&source, tokens.to_vec())?;
            let (kind, span) = reader.spanned(statement)?;
            let relations = reader.finish()?;
            Ok(Statement { kind, relations, source: source.clone(), span })
        })
        .collect()
}

/// Parses a schema written as `id INT, name STRING`.
pub fn parse_columns(text: &str) -> Parsed<Vec<ColumnDefinition>> {
    parse_fragment(text, |reader| reader.list(column::column))
}

/// Parses an expression that a table stores, such as a CHECK constraint.
pub fn parse_expression(text: &str) -> Parsed<Expr> {
    parse_fragment(text, Reader::expression)
}

pub(super) fn parse_name(text: &str) -> Parsed<Name> {
    parse_fragment(text, Reader::name)
}

fn parse_fragment<T>(text: &str, rule: impl FnOnce(&mut Reader) -> Parsed<T>) -> Parsed<T> {
    let (source, tokens) = tokenize(text)?;
    let mut reader = Reader::new(&source, tokens)?;
    let parsed = rule(&mut reader)?;
    reader.finish()?;
    Ok(parsed)
}

fn tokenize(text: &str) -> Parsed<(Arc<Source>, Vec<TokenWithSpan>)> {
    limits::check_size(text)?;
    let source = Arc::new(Source::new(text));
    let text = blank_cell_magic(text);
    let tokens = Tokenizer::new(&SparkDialect, &text)
        .with_unescape(false)
        .tokenize_with_location()
        .map_err(|error| {
            let at = source.offset(error.location).unwrap_or(text.len());
            SyntaxError::new(error.message, at..at + 1)
        })?;
    Ok((source, super::literals::decode(tokens)))
}

/// Spaces take the place of a leading `%%sql`, so that every position stays the same.
fn blank_cell_magic(text: &str) -> std::borrow::Cow<'_, str> {
    match text.split_whitespace().next() {
        Some(magic @ ("%%sql" | "%sql")) => {
            text.replacen(magic, &" ".repeat(magic.len()), 1).into()
        }
        _ => text.into(),
    }
}

type Rule = fn(&mut Reader) -> Parsed<StatementKind>;

const RULES: &[(&str, Rule)] = &[
    ("ALTER", alter::alter),
    ("COMMENT", alter::comment),
    ("TRUNCATE", rows::truncate),
    ("VACUUM", utility::vacuum),
    ("RESTORE", utility::restore),
    ("CREATE", definition::create),
    ("DROP", definition::drop),
    ("INSERT", load::insert),
    ("COPY", load::copy_into),
    ("REPLACE", definition::replace),
    ("EXPLAIN", utility::explain),
    ("MERGE", rows::merge),
    ("UPDATE", rows::update),
    ("DELETE", rows::delete),
    ("OPTIMIZE", utility::optimize),
    ("USE", utility::use_namespace),
    ("SET", utility::set),
    ("RESET", utility::reset),
    ("SHOW", utility::show),
    ("DESCRIBE", utility::describe),
    ("DESC", utility::describe),
];

const QUERY_STARTS: [&str; 3] = ["SELECT", "WITH", "VALUES"];

/// Spark and Delta statements that we lack, which are no typos.
const UNSUPPORTED: &[&str] = &[
    "APPLY", "CALL", "CONVERT", "DECLARE", "FSCK", "GRANT", "MSCK", "REFRESH", "REORG", "RESET",
    "REVOKE",
];

fn statement(reader: &mut Reader) -> Parsed<StatementKind> {
    reader.ctes_before(&["INSERT", "MERGE", "UPDATE", "DELETE"])?;
    if reader.peek_token(&Token::LParen) || QUERY_STARTS.iter().any(|word| reader.peek(word)) {
        return Ok(StatementKind::Query(reader.query()?));
    }
    if let Some((_, rule)) = RULES.iter().find(|(word, _)| reader.peek(word)) {
        reader.skip();
        return rule(reader);
    }
    if let Some(advice) = utility::cluster_advice(reader)? {
        return Ok(advice);
    }
    reader.refuse_any(UNSUPPORTED)?;
    let found = reader.next_text();
    let near = did_you_mean(&found, RULES.iter().map(|(word, _)| *word).chain(QUERY_STARTS));
    Err(reader.error(format!("No statement starts with \"{found}\".{near}")))
}
