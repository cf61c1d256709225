//! Hides each `${name}` from the tokenizer, so that it stays inside its word or string.

use super::Parameters;

/// A private plane of Unicode, whose characters the tokenizer takes as parts of a word.
const MASK: u32 = 0x10_0000;

/// Makes each `${name}` read as part of a word, with as many characters as before.
pub(super) fn mask(text: &str) -> String {
    let mut pieces = text.split("${");
    let mut masked = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.split_once('}').filter(|(name, _)| Parameters::is_name(name)) {
            Some((name, rest)) => {
                masked.extend(format!("${{{name}}}").chars().map(hide).chain(rest.chars()))
            }
            None => masked.extend(["${", piece]),
        }
    }
    masked
}

pub(super) fn is_masked(c: char) -> bool {
    (MASK..MASK + 128).contains(&c.into())
}

pub(super) fn hide(c: char) -> char {
    char::from_u32(MASK + u32::from(c)).filter(|_| c.is_ascii()).unwrap_or(c)
}

pub(super) fn reveal(c: char) -> char {
    if is_masked(c) { char::from(u32::from(c) as u8) } else { c }
}
