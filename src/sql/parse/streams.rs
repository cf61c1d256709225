//! The word STREAM before a table or `read_files`. It is taken out, and marks that relation.

use sqlparser::tokenizer::{Location, Token, TokenWithSpan};

use crate::sql::{Stream, grammar::is_word};

const DECLARATIONS: [&str; 6] = [
    "FLOW",
    "LIVE TABLE",
    "LIVE VIEW",
    "MATERIALIZED LAKE VIEW",
    "MATERIALIZED VIEW",
    "STREAMING TABLE",
];

/// Takes out `STREAM`, its brackets and its `WITH (SKIPCHANGECOMMITS)`, and says where each such
/// relation's name starts. Outside a pipeline's statements, `stream s` is a table and its alias.
pub(super) fn take_marks(tokens: &mut Vec<TokenWithSpan>) -> Vec<(Location, Stream)> {
    let starts_with = |words: &[&str]| {
        tokens.iter().take(6).any(|it| words.iter().any(|word| is_word(&it.token, word)))
    };
    let is_creation = is_word(token(tokens, 0), "CREATE");
    let declares = ["APPLY", "AUTO"].iter().any(|word| is_word(token(tokens, 0), word))
        || (is_creation
            && DECLARATIONS.iter().any(|words| (1..5).any(|at| has_words(tokens, at, words))));
    let in_pipeline = declares || (is_creation && starts_with(&["TEMP", "TEMPORARY"]));
    let mut marks = Vec::new();
    let mut is_taken = vec![false; tokens.len()];
    // `LIVE.table` is the old way to name a table of the same pipeline.
    for (at, is_prefix) in is_taken.iter_mut().enumerate().filter(|_| declares) {
        *is_prefix = is_live(tokens, at) || at.checked_sub(1).is_some_and(|at| is_live(tokens, at));
    }
    for at in (1..tokens.len()).filter(|at| is_word(token(tokens, *at), "STREAM")) {
        let before = token(tokens, at - 1);
        let follows_from =
            *before == Token::Comma || is_word(before, "FROM") || is_word(before, "JOIN");
        let has_brackets = *token(tokens, at + 1) == Token::LParen;
        let start = at + 1 + usize::from(has_brackets);
        let is_files = is_word(token(tokens, start), "read_files");
        let is_name =
            matches!(token(tokens, start), Token::Word(_)) && !ends_name(token(tokens, start));
        let is_mark = follows_from
            && is_name
            && (has_brackets || is_files || (in_pipeline && *before != Token::Comma));
        let name = start + if declares && is_live(tokens, start) { 2 } else { 0 };
        let Some(name) = tokens.get(name).filter(|_| is_mark) else { continue };
        let mut end = end_of_relation(tokens, start);
        let mut taken: Vec<_> = (at..start).collect();
        if has_brackets && *token(tokens, end) == Token::RParen {
            taken.push(end);
            end += 1;
        }
        let option = [("WITH", 0), ("SKIPCHANGECOMMITS", 2)];
        let skips_changes =
            option.iter().all(|(word, ahead)| is_word(token(tokens, end + ahead), word));
        if skips_changes {
            let says_true =
                *token(tokens, end + 3) == Token::Eq && is_word(token(tokens, end + 4), "true");
            taken.extend(end..end + if says_true { 6 } else { 4 });
        }
        taken.into_iter().for_each(|at| is_taken.get_mut(at).into_iter().for_each(|it| *it = true));
        marks.push((name.span.start, Stream { skips_changes }));
    }
    let mut is_taken = is_taken.into_iter();
    tokens.retain(|_| is_taken.next() == Some(false));
    marks
}

fn token(tokens: &[TokenWithSpan], at: usize) -> &Token {
    tokens.get(at).map_or(&Token::EOF, |it| &it.token)
}

fn has_words(tokens: &[TokenWithSpan], at: usize, words: &str) -> bool {
    words
        .split(' ')
        .enumerate()
        .all(|(ahead, word)| is_word(token(tokens, at.saturating_add(ahead)), word))
}

fn is_live(tokens: &[TokenWithSpan], at: usize) -> bool {
    let before = token(tokens, at.wrapping_sub(1));
    let starts_table = ["FROM", "INTO", "JOIN", "STREAM"].iter().any(|word| is_word(before, word))
        || (*before == Token::LParen && has_words(tokens, at.wrapping_sub(2), "STREAM"));
    starts_table && has_words(tokens, at, "LIVE") && *token(tokens, at + 1) == Token::Period
}

fn ends_name(token: &Token) -> bool {
    const WORDS: [&str; 10] =
        ["AS", "CROSS", "GROUP", "INNER", "JOIN", "LEFT", "ON", "ORDER", "UNION", "WHERE"];
    WORDS.iter().any(|word| is_word(token, word))
}

/// The first token after a dotted name and its arguments.
fn end_of_relation(tokens: &[TokenWithSpan], start: usize) -> usize {
    let mut end = start + 1;
    while *token(tokens, end) == Token::Period {
        end += 2;
    }
    let mut depth = 0_usize;
    while is_word(token(tokens, start), "read_files") && end < tokens.len() {
        depth += usize::from(*token(tokens, end) == Token::LParen);
        if depth == 0 {
            break;
        }
        depth -= usize::from(*token(tokens, end) == Token::RParen);
        end += 1;
    }
    end
}
