//! Java's regular expressions on the `regex` crate, which spells some things differently.

use regex::{Captures, Regex};

use super::cast::print::excerpt;
use super::value::Fault;

/// Compiles a Java pattern. Look-around, back references and possessive quantifiers are refused.
pub fn compile(pattern: &str) -> Result<Regex, Fault> {
    let invalid = |reason: &str| {
        format!("The regular expression '{}' can't be used: {reason}.", excerpt(pattern))
    };
    Regex::new(&translate(pattern).map_err(invalid)?).map_err(|error| {
        let error = error.to_string();
        let reason = error.lines().last().unwrap_or_default();
        invalid(reason.trim_start_matches("error: ").trim_end_matches('.'))
    })
}

fn translate(pattern: &str) -> Result<String, &'static str> {
    let dot_matches_all = pattern
        .split("(?")
        .skip(1)
        .any(|flags| flags.chars().take_while(char::is_ascii_alphabetic).any(|flag| flag == 's'));
    let mut translated = String::new();
    let (mut rest, mut class_depth, mut follows_quantifier) = (pattern.chars(), 0, false);
    while let Some(character) = rest.next() {
        let mut is_quantifier = false;
        match character {
            '\\' => {
                let (escape, after) = translate_escape(rest.as_str())?;
                translated.push_str(&escape);
                rest = after.chars();
            }
            '.' if class_depth == 0 && !dot_matches_all => {
                translated.push_str(r"[^\n\r\x85\u2028\u2029]");
            }
            '+' if follows_quantifier => return Err("possessive quantifiers are not supported"),
            '~' => translated.push_str(r"\~"),
            // Java has no [:name:] classes, so there a colon is only a colon.
            ':' if class_depth > 0 => translated.push_str(r"\:"),
            _ => {
                match character {
                    '[' => class_depth += 1,
                    ']' if class_depth > 0 => class_depth -= 1,
                    '*' | '+' | '?' | '}' => is_quantifier = class_depth == 0,
                    _ => {}
                }
                translated.push(character);
            }
        }
        follows_quantifier = is_quantifier;
    }
    Ok(translated)
}

/// Translates the escape whose backslash came before `text`, and returns what follows it.
fn translate_escape(text: &str) -> Result<(String, &str), &'static str> {
    let mut characters = text.chars();
    let letter = characters.next().ok_or("it ends in a backslash")?;
    let rest = characters.as_str();
    let class =
        |name: &str| format!("[[:{}{name}:]]", if letter.is_ascii_uppercase() { "^" } else { "" });
    let braced = rest.strip_prefix('{').and_then(|rest| rest.split_once('}'));
    Ok(match (letter, braced) {
        // Java's classes are ASCII only.
        ('d' | 'D', _) => (class("digit"), rest),
        ('w' | 'W', _) => (class("word"), rest),
        ('s' | 'S', _) => (class("space"), rest),
        ('p' | 'P', Some((name, rest))) if POSIX_CLASSES.contains(&name) => {
            (class(&name.to_lowercase()), rest)
        }
        ('p' | 'P' | 'x', Some((name, rest))) => (format!("\\{letter}{{{name}}}"), rest),
        ('Q', _) => {
            let (quoted, rest) = rest.split_once(r"\E").unwrap_or((rest, ""));
            (regex::escape(quoted), rest)
        }
        ('v', _) => (r"[\n\x0B\f\r\x85\u2028\u2029]".to_owned(), rest),
        _ if letter.is_ascii_alphanumeric() => (format!("\\{letter}"), rest),
        _ => (format!("\\x{{{:x}}}", u32::from(letter)), rest),
    })
}

const POSIX_CLASSES: [&str; 13] = [
    "Alnum", "Alpha", "ASCII", "Blank", "Cntrl", "Digit", "Graph", "Lower", "Print", "Punct",
    "Space", "Upper", "XDigit",
];

/// Calls `visit` with each match. Unlike the crate, Java finds an empty match right after another.
pub fn for_each_match<'t>(
    regex: &Regex,
    text: &'t str,
    mut visit: impl FnMut(&Captures<'t>) -> Result<(), Fault>,
) -> Result<(), Fault> {
    let mut start = 0;
    while let Some(captures) = regex.captures_at(text, start) {
        visit(&captures)?;
        let found = captures.get_match();
        start = found.end();
        if found.is_empty() {
            match text.get(start..).and_then(|rest| rest.chars().next()) {
                Some(next) => start += next.len_utf8(),
                None => break,
            }
        }
    }
    Ok(())
}

/// The text of a group; one that took no part in the match is empty.
pub fn group<'t>(captures: &Captures<'t>, index: i64) -> Result<&'t str, Fault> {
    let known = usize::try_from(index).ok().filter(|index| *index < captures.len());
    let known = known.ok_or_else(|| format!("The regular expression has no group {index}."))?;
    Ok(captures.get(known).map_or("", |found| found.as_str()))
}

/// Appends a replacement, in which `$1` is a group and a backslash quotes the next character.
pub fn expand(replacement: &str, captures: &Captures, out: &mut String) -> Result<(), Fault> {
    let invalid = || {
        format!(
            "The replacement '{}' has a stray $ or backslash. Put a backslash before it.",
            excerpt(replacement)
        )
    };
    let mut characters = replacement.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            '\\' => out.push(characters.next().ok_or_else(invalid)?),
            '$' => {
                let digit = |next: &char| next.to_digit(10).map(i64::from);
                let mut index = characters.next().as_ref().and_then(digit).ok_or_else(invalid)?;
                // Further digits count for as long as they name a group.
                while let Some(longer) = characters.peek().and_then(digit).map(|d| index * 10 + d)
                    && longer < captures.len() as i64
                {
                    index = longer;
                    characters.next();
                }
                out.push_str(group(captures, index)?);
            }
            _ => out.push(character),
        }
    }
    Ok(())
}
