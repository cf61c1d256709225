//! The limits of size and nesting. Past them, recursion over the tree could exhaust the stack.

use sqlparser::{
    keywords::Keyword,
    tokenizer::{Token, TokenWithSpan},
};

use super::{Parsed, SyntaxError};
use crate::sql::grammar::is_word;

const MAX_BYTES: usize = 16 << 20;
const MAX_BRACKETS: usize = 128;
/// Each operand inside another counts, in brackets or not.
pub(super) const MAX_RECURSION: usize = 300;
const MAX_CHAINED_OPERATORS: usize = 2_000;

pub(super) fn check_size(text: &str) -> Parsed<()> {
    if text.len() <= MAX_BYTES {
        return Ok(());
    }
    let message =
        format!("SQL text may be at most {} MiB. Load data with read_files.", MAX_BYTES >> 20);
    Err(SyntaxError::new(message, 0..0))
}

/// The token at which a statement passes a limit, and which limit that is.
pub(super) fn excess(tokens: &[TokenWithSpan]) -> Option<(&TokenWithSpan, String)> {
    let nested = || format!("Brackets and types may be nested at most {MAX_BRACKETS} deep");
    let chained = || format!("A statement may chain at most {MAX_CHAINED_OPERATORS} operators");
    let too_deep = deepest_bracket(tokens).map(|token| (token, nested()));
    too_deep.or_else(|| overlong_chain(tokens).map(|token| (token, chained())))
}

fn deepest_bracket(tokens: &[TokenWithSpan]) -> Option<&TokenWithSpan> {
    let (mut brackets, mut types, mut follows_type) = (0_usize, 0_usize, false);
    tokens.iter().find(|token| {
        match &token.token {
            Token::LParen | Token::LBracket | Token::LBrace => brackets += 1,
            Token::RParen | Token::RBracket | Token::RBrace => {
                brackets = brackets.saturating_sub(1)
            }
            Token::Lt if follows_type => types += 1,
            Token::Gt => types = types.saturating_sub(1),
            Token::ShiftRight => types = types.saturating_sub(2),
            _ => {}
        }
        follows_type = ["ARRAY", "MAP", "STRUCT"].iter().any(|word| is_word(&token.token, word));
        brackets + types > MAX_BRACKETS
    })
}

/// Finds the token at which a chain such as `a + b + ..` grows too long. The parser builds such a
/// chain in a loop, so its own recursion limit never sees how deep the tree gets.
fn overlong_chain(tokens: &[TokenWithSpan]) -> Option<&TokenWithSpan> {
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

const RELATION_LINKS: [Keyword; 8] = [
    Keyword::LATERAL,
    Keyword::UNION,
    Keyword::EXCEPT,
    Keyword::MINUS,
    Keyword::INTERSECT,
    Keyword::JOIN,
    Keyword::PIVOT,
    Keyword::UNPIVOT,
];

/// Every word that is an infix or postfix operator.
const VALUE_LINKS: [Keyword; 12] = [
    Keyword::AND,
    Keyword::OR,
    Keyword::NOT,
    Keyword::IS,
    Keyword::IN,
    Keyword::BETWEEN,
    Keyword::DIV,
    Keyword::LIKE,
    Keyword::ILIKE,
    Keyword::RLIKE,
    Keyword::REGEXP,
    Keyword::COLLATE,
];
