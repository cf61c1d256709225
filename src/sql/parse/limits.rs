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
    let mut outer_lengths = Vec::new();
    let mut length = 0;
    tokens.iter().find(|token| {
        match &token.token {
            Token::LParen => outer_lengths.push(length),
            Token::RParen => length = outer_lengths.pop().unwrap_or(0),
            Token::Comma => length = outer_lengths.last().copied().unwrap_or(0),
            Token::Word(word) => match word.keyword {
                Keyword::WHEN => length = outer_lengths.last().copied().unwrap_or(0),
                Keyword::AND | Keyword::OR | Keyword::IS | Keyword::IN | Keyword::DIV => {
                    length += 1
                }
                Keyword::UNION | Keyword::EXCEPT | Keyword::INTERSECT | Keyword::JOIN => {
                    // Commas in the next SELECT don't end this chain.
                    length = outer_lengths.last().copied().unwrap_or(0) + 1;
                    outer_lengths.pop();
                    outer_lengths.push(length);
                }
                _ => {}
            },
            Token::Plus | Token::Minus | Token::Mul | Token::Div | Token::Mod => length += 1,
            Token::StringConcat | Token::Pipe | Token::Ampersand | Token::Caret => length += 1,
            Token::DoubleColon | Token::Lt | Token::Gt | Token::LtEq | Token::GtEq => length += 1,
            Token::Eq | Token::DoubleEq | Token::Neq | Token::Spaceship => length += 1,
            _ => {}
        }
        length > MAX_CHAINED_OPERATORS
    })
}
