//! Java's regular expressions on the `fancy-regex` crate, which spells some things differently.

use std::ops::Range;

use fancy_regex::{Captures, Regex};

use super::cast::print::excerpt;
use super::value::Fault;

const LINE_ENDS: [char; 5] = ['\n', '\r', '\u{85}', '\u{2028}', '\u{2029}'];
const LINE_END_CLASS: &str = r"\n\r\x{85}\x{2028}\x{2029}";

#[derive(Clone)]
pub struct JavaRegex {
    plain: Regex,
    /// Java's `$` also matches before a last line break. That takes the slower, backtracking
    /// engine, so this form is only used on text that ends in one.
    before_line_end: Option<Regex>,
}

impl JavaRegex {
    pub fn compile(pattern: &str) -> Result<Self, Fault> {
        let invalid = |reason: &str| {
            let reason = reason.lines().last().unwrap_or_default().trim_end_matches('.');
            format!("The regular expression '{}' is not valid: {reason}.", excerpt(pattern))
        };
        let compile = |end: &str| {
            let translated = translate(pattern, end).map_err(invalid)?;
            Regex::new(&translated).map_err(|error| invalid(&error.to_string()))
        };
        let end = format!(r"(?=\r\n\z|(?<!\r)\n\z|[{LINE_END_CLASS}&&[^\n]]?\z)");
        let has_end = pattern.contains('$') && !has_flag(pattern, 'm');
        Ok(Self {
            plain: compile("$")?,
            before_line_end: has_end.then(|| compile(&end)).transpose()?,
        })
    }

    pub fn is_empty(&self) -> bool {
        self.plain.as_str().is_empty()
    }

    pub fn is_match(&self, text: &str) -> Result<bool, Fault> {
        self.for_text(text).is_match(text).map_err(gave_up)
    }

    /// The matches in `text`, with their groups.
    pub fn matches<'t>(&self, text: &'t str) -> impl Iterator<Item = Result<Match<'t>, Fault>> {
        let regex = self.for_text(text);
        let find = move |start| {
            let found = regex.captures_from_pos(text, start).map_err(gave_up)?;
            Ok(found.and_then(|groups| Some(Match { range: groups.get(0)?.range(), groups })))
        };
        successive(text, find, |found: &Match| &found.range)
    }

    /// Where the matches in `text` are, in bytes.
    pub fn ranges(&self, text: &str) -> impl Iterator<Item = Result<Range<usize>, Fault>> {
        let regex = self.for_text(text);
        let find = move |start| {
            Ok(regex.find_from_pos(text, start).map_err(gave_up)?.map(|it| it.range()))
        };
        successive(text, find, |range| range)
    }

    fn for_text(&self, text: &str) -> &Regex {
        self.before_line_end.as_ref().filter(|_| text.ends_with(LINE_ENDS)).unwrap_or(&self.plain)
    }
}

/// Unlike the crate, Java finds an empty match right after another.
fn successive<T>(
    text: &str,
    find: impl Fn(usize) -> Result<Option<T>, Fault>,
    range: impl Fn(&T) -> &Range<usize>,
) -> impl Iterator<Item = Result<T, Fault>> {
    let mut next_start = Some(0);
    std::iter::from_fn(move || {
        Some(find(next_start.take()?).transpose()?.inspect(|found| {
            let Range { start, end } = *range(found);
            let following = || text.get(end..)?.chars().next().map(|it| end + it.len_utf8());
            next_start = if start < end { Some(end) } else { following() };
        }))
    })
}

fn gave_up(error: fancy_regex::Error) -> Fault {
    format!("The regular expression is too costly for this text. {error}.")
}

fn has_flag(pattern: &str, flag: char) -> bool {
    let mut groups = pattern.split("(?").skip(1);
    groups.any(|flags| flags.chars().take_while(char::is_ascii_alphabetic).any(|it| it == flag))
}

/// The pattern in the crate's syntax, with `end` in the place of `$`.
fn translate(pattern: &str, end: &str) -> Result<String, &'static str> {
    let dot_matches_all = has_flag(pattern, 's');
    let (mut translated, mut rest, mut class_depth) = (String::new(), pattern.chars(), 0);
    while let Some(character) = rest.next() {
        match (character, class_depth) {
            ('\\', _) => {
                let (escape, after) = translate_escape(rest.as_str())?;
                translated.push_str(&escape);
                rest = after.chars();
            }
            ('.', 0) if !dot_matches_all => translated.push_str(&format!("[^{LINE_END_CLASS}]")),
            ('$', 0) => translated.push_str(end),
            // In a class, Java has neither the operator ~~ nor names such as [:alpha:].
            ('~' | ':', 1..) => translated.push_str(&literal(character)),
            ('[', _) | (']', 1..) => {
                class_depth += if character == '[' { 1 } else { -1 };
                translated.push(character);
            }
            _ => translated.push(character),
        }
    }
    Ok(translated)
}

fn literal(character: char) -> String {
    format!("\\x{{{:x}}}", u32::from(character))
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
            (quoted.chars().map(literal).collect(), rest)
        }
        ('v', _) => (format!(r"[{LINE_END_CLASS}\x0B\x0C]"), rest),
        ('h', _) => (r"[\t\x{180e}\p{Zs}]".to_owned(), rest),
        ('R', _) => (format!(r"(?:\r\n|[{LINE_END_CLASS}\x0B\x0C])"), rest),
        ('H' | 'V' | '0' | 'G' | 'K', _) => return Err("it has an escape that is not supported"),
        _ if letter.is_ascii_alphanumeric() => (format!("\\{letter}"), rest),
        _ => (literal(letter), rest),
    })
}

const POSIX_CLASSES: [&str; 13] = [
    "Alnum", "Alpha", "ASCII", "Blank", "Cntrl", "Digit", "Graph", "Lower", "Print", "Punct",
    "Space", "Upper", "XDigit",
];

/// Where a match is, in bytes, and its groups.
pub struct Match<'t> {
    pub range: Range<usize>,
    groups: Captures<'t>,
}

impl<'t> Match<'t> {
    /// The text of a group; one that took no part in the match is empty.
    pub fn group(&self, index: i64) -> Result<&'t str, Fault> {
        let known = usize::try_from(index).ok().filter(|index| *index < self.groups.len());
        let known = known.ok_or_else(|| format!("The regular expression has no group {index}."))?;
        Ok(self.groups.get(known).map_or("", |found| found.as_str()))
    }

    /// Appends a replacement, in which `$1` is a group and a backslash quotes the next character.
    pub fn expand(&self, replacement: &str, out: &mut String) -> Result<(), Fault> {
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
                    let mut index =
                        characters.next().as_ref().and_then(digit).ok_or_else(invalid)?;
                    // Further digits count for as long as they name a group.
                    while let Some(longer) =
                        characters.peek().and_then(digit).map(|d| index * 10 + d)
                        && longer < self.groups.len() as i64
                    {
                        index = longer;
                        characters.next();
                    }
                    out.push_str(self.group(index)?);
                }
                _ => out.push(character),
            }
        }
        Ok(())
    }
}
