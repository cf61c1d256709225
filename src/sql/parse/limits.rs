//! The limits of size and nesting. Past them, recursion over the tree could exhaust the stack.

use sqlparser::{
    keywords::Keyword,
    tokenizer::{Token, TokenWithSpan},
};

use super::{Parsed, SyntaxError};

const MAX_BYTES: usize = 16 << 20;
/// sqlparser counts about two levels for each pair of brackets.
pub(super) const MAX_RECURSION: usize = 200;
pub(super) const MAX_CHAINED_OPERATORS: usize = 2_000;

pub(super) fn check_size(text: &str) -> Parsed<()> {
    if text.len() <= MAX_BYTES {
        return Ok(());
    }
    let message =
        format!("SQL text may be at most {} MiB. Load data with read_files.", MAX_BYTES >> 20);
    Err(SyntaxError::new(message, 0..0))
}

/// Finds the token at which a chain such as `a + b + ..` grows too long. The parser builds such a
/// chain in a loop, so its own recursion limit never sees how deep the tree gets.
pub(super) fn overlong_chain(tokens: &[TokenWithSpan]) -> Option<&TokenWithSpan> {
    // The length at which the current item of a list started, and the length now.
    let (mut floor, mut length) = (0, 0);
    let mut outer = Vec::new();
    tokens.iter().find(|token| {
        match &token.token {
            Token::LParen | Token::LBracket => {
                length += usize::from(token.token == Token::LBracket);
                outer.push((floor, length));
                floor = length;
            }
            Token::RParen | Token::RBracket => (floor, length) = outer.pop().unwrap_or_default(),
            Token::Comma => length = floor,
            Token::Word(word) if word.keyword == Keyword::WHEN => length = floor,
            // The commas of the next SELECT don't end a chain of these.
            Token::Word(word) if RELATION_LINKS.contains(&word.keyword) => {
                floor += 1;
                length = floor;
            }
            Token::Word(word) => length += usize::from(VALUE_LINKS.contains(&word.keyword)),
            Token::Period
            | Token::Number(..)
            | Token::SingleQuotedString(_)
            | Token::DoubleQuotedString(_) => {}
            _ => length += 1,
        }
        length > MAX_CHAINED_OPERATORS
    })
}

const RELATION_LINKS: [Keyword; 7] = [
    Keyword::UNION,
    Keyword::EXCEPT,
    Keyword::MINUS,
    Keyword::INTERSECT,
    Keyword::JOIN,
    Keyword::PIVOT,
    Keyword::UNPIVOT,
];

/// Every word that sqlparser takes as an infix or postfix operator.
const VALUE_LINKS: [Keyword; 20] = [
    Keyword::AND,
    Keyword::OR,
    Keyword::XOR,
    Keyword::NOT,
    Keyword::IS,
    Keyword::IN,
    Keyword::BETWEEN,
    Keyword::DIV,
    Keyword::LIKE,
    Keyword::ILIKE,
    Keyword::RLIKE,
    Keyword::REGEXP,
    Keyword::SIMILAR,
    Keyword::MATCH,
    Keyword::MEMBER,
    Keyword::OVERLAPS,
    Keyword::OPERATOR,
    Keyword::AT,
    Keyword::COLLATE,
    Keyword::NOTNULL,
];
