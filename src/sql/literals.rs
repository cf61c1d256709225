//! Spark's literals, which sqlparser's tokenizer reads by other dialects' rules.

use sqlparser::tokenizer::{Token, TokenWithSpan};

const NUMBER_SUFFIXES: [&str; 6] = ["BD", "D", "F", "L", "S", "Y"];

/// Finishes tokens that were read with their escapes left in: decodes strings and quoted names,
/// and makes one token of `r'..'`, of `!>` and of a number with a suffix.
pub(super) fn decode(tokens: Vec<TokenWithSpan>) -> Vec<TokenWithSpan> {
    let mut decoded: Vec<TokenWithSpan> = Vec::with_capacity(tokens.len());
    for mut next in tokens {
        let previous = decoded.last().map(|previous| &previous.token);
        let (token, joins_previous) = match (previous, next.token) {
            (Some(prefix), Token::SingleQuotedString(text) | Token::DoubleQuotedString(text))
                if bare_word(prefix).is_some_and(|word| word.eq_ignore_ascii_case("r")) =>
            {
                (Token::SingleQuotedString(text), true)
            }
            (_, Token::SingleQuotedString(text) | Token::NationalStringLiteral(text)) => {
                (Token::SingleQuotedString(unescape(&text, '\'')), false)
            }
            (_, Token::DoubleQuotedString(text)) => {
                (Token::DoubleQuotedString(unescape(&text, '"')), false)
            }
            (_, Token::Word(word)) if word.quote_style.is_some() => {
                (Token::make_word(&word.value.replace("``", "`"), word.quote_style), false)
            }
            (Some(Token::Number(digits, false)), suffix)
                if let Some(number) = suffixed(&format!("{digits}{suffix}")) =>
            {
                (number, true)
            }
            (Some(Token::ExclamationMark), Token::Gt) => (Token::LtEq, true),
            (Some(Token::ExclamationMark), Token::Lt) => (Token::GtEq, true),
            (Some(Token::Period), token) => (token, false),
            (_, token) => (bare_word(&token).and_then(suffixed).unwrap_or(token), false),
        };
        next.token = token;
        if let Some(previous) = decoded.pop_if(|_| joins_previous) {
            next.span.start = previous.span.start;
        }
        decoded.push(next);
    }
    decoded
}

fn bare_word(token: &Token) -> Option<&str> {
    match token {
        Token::Word(word) if word.quote_style.is_none() => Some(&word.value),
        _ => None,
    }
}

/// The number that `word` is, if it is one like `10L` or `1.5BD`.
fn suffixed(word: &str) -> Option<Token> {
    let digits = word.trim_end_matches(char::is_alphabetic);
    let suffix = word.strip_prefix(digits)?;
    let is_known = NUMBER_SUFFIXES.iter().any(|known| known.eq_ignore_ascii_case(suffix));
    (is_known && digits.parse::<f64>().is_ok()).then(|| Token::Number(word.to_owned(), false))
}

fn unescape(text: &str, quote: char) -> String {
    let mut decoded = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(at) = rest.find(['\\', quote]) {
        let (plain, escape) = rest.split_at(at);
        decoded.push_str(plain);
        let mut after = escape.chars().skip(1);
        let (character, length) = numeric_escape(escape).unwrap_or_else(|| {
            let next = after.next().unwrap_or(quote);
            let character = match next {
                '0' => '\0',
                'b' => '\x08',
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                'Z' => '\x1a',
                // These keep their backslash, for LIKE.
                '%' | '_' => return ('\\', 1),
                other => other,
            };
            (character, 1 + next.len_utf8())
        });
        decoded.push(character);
        rest = escape.get(length..).unwrap_or_default();
    }
    decoded + rest
}

/// The character and length of a leading `\u00e9`, `\U0001F600`, surrogate pair or octal `\101`.
fn numeric_escape(text: &str) -> Option<(char, usize)> {
    let code = |text: &str, prefix: &str, length: usize, radix| {
        let digits = text.strip_prefix(prefix)?.get(..length)?;
        u32::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))
    };
    if let Some(unit) = code(text, "\\u", 4, 16) {
        let second = text.get(6..).and_then(|rest| code(rest, "\\u", 4, 16));
        let units = [unit].into_iter().chain(second).map(|unit| unit as u16);
        let character = char::decode_utf16(units).next()?.unwrap_or('?');
        return Some((character, 6 * character.len_utf16()));
    }
    let long = code(text, "\\U", 8, 16).map(|code| (code, 10));
    let (code, length) =
        long.or_else(|| Some((code(text, "\\", 3, 8).filter(|it| *it < 128)?, 4)))?;
    Some((char::from_u32(code)?, length))
}
