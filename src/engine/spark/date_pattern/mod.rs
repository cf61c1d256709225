//! Java's date patterns, such as `yyyy-MM-dd HH:mm`, for writing and reading times in English.

mod read;
mod write;

use super::Mode;
use super::cast::print::excerpt;
use super::value::Fault;

#[rustfmt::skip]
pub const MONTHS: [&str; 12] = [
    "January", "February", "March", "April", "May", "June", "July", "August", "September",
    "October", "November", "December",
];
pub const WEEKDAYS: [&str; 7] =
    ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];

#[derive(Debug, Clone)]
pub struct DatePattern {
    parts: Vec<Part>,
    /// Whether the rules are those of `SimpleDateFormat`, and not of `DateTimeFormatter`.
    is_legacy: bool,
}

#[derive(Debug, Clone)]
enum Part {
    Literal(char),
    /// A pattern letter, and how often it is repeated.
    Field(char, usize),
    Optional(Vec<Part>),
}

impl DatePattern {
    pub fn compile(pattern: &str) -> Result<Self, Fault> {
        let invalid = |reason: &str| format!("The date pattern '{}' {reason}.", excerpt(pattern));
        let is_legacy = Mode::current().has_legacy_patterns;
        let (mut parts, mut enclosing) = (Vec::new(), Vec::new());
        let (mut characters, mut is_quoted) = (pattern.chars().peekable(), false);
        while let Some(character) = characters.next() {
            match character {
                '\'' if characters.next_if_eq(&'\'').is_some() => parts.push(Part::Literal('\'')),
                '\'' => is_quoted = !is_quoted,
                _ if is_quoted => parts.push(Part::Literal(character)),
                _ if is_legacy && !character.is_ascii_alphabetic() => {
                    parts.push(Part::Literal(character))
                }
                '#' | '{' | '}' => return Err(invalid(&format!("has {character} outside quotes"))),
                '[' if enclosing.len() < 8 => enclosing.push(std::mem::take(&mut parts)),
                '[' => return Err(invalid("nests more than 8 optional sections")),
                ']' => {
                    let outer = enclosing.pop().ok_or_else(|| invalid("has a stray ]"))?;
                    let section = std::mem::replace(&mut parts, outer);
                    parts.push(Part::Optional(section));
                }
                letter if letter.is_ascii_alphabetic() => {
                    let count = 1 + std::iter::from_fn(|| characters.next_if_eq(&letter)).count();
                    if !is_field(letter, count, is_legacy) {
                        let field = letter.to_string().repeat(count.min(10));
                        let hint = if letter == 'Y' { "; the year is yyyy" } else { "" };
                        return Err(invalid(&format!(
                            "has '{field}', which is not supported{hint}"
                        )));
                    }
                    parts.push(Part::Field(if letter == 'L' { 'M' } else { letter }, count));
                }
                _ => parts.push(Part::Literal(character)),
            }
        }
        if is_quoted {
            return Err(invalid("has a quote that isn't closed"));
        }
        // The end of the pattern closes its sections.
        while let Some(outer) = enclosing.pop() {
            let section = std::mem::replace(&mut parts, outer);
            parts.push(Part::Optional(section));
        }
        Ok(Self { parts, is_legacy })
    }

    /// Compiles a pattern for [`Self::parse`], which has fewer letters.
    pub fn compile_for_parsing(pattern: &str) -> Result<Self, Fault> {
        let compiled = Self::compile(pattern)?;
        let write_only = if compiled.is_legacy { "YwWuF" } else { "EFQq" };
        match write_only.chars().find(|letter| has_letter(&compiled.parts, *letter)) {
            Some(letter) => Err(format!(
                "The date pattern '{}' has {letter}, which can't be parsed.",
                excerpt(pattern)
            )),
            None => Ok(compiled),
        }
    }

    pub fn shows_only_a_clock(&self) -> bool {
        !"GyYMwWDdFEuQqVzZOXx".chars().any(|letter| has_letter(&self.parts, letter))
    }

    /// Whether years count within their era, so that there is no year 0.
    fn has_era(&self) -> bool {
        self.is_legacy || has_letter(&self.parts, 'G')
    }
}

fn has_letter(parts: &[Part], sought: char) -> bool {
    parts.iter().any(|part| match part {
        Part::Field(letter, _) => *letter == sought,
        Part::Optional(parts) => has_letter(parts, sought),
        Part::Literal(_) => false,
    })
}

/// Whether Spark takes a letter that is repeated so often.
fn is_field(letter: char, count: usize, is_legacy: bool) -> bool {
    match letter {
        'X' if is_legacy => count <= 3,
        _ if is_legacy => "GyYMLwWDdFEuaHkKhmsSzZ".contains(letter),
        'S' => count <= 9,
        'y' => count <= 6,
        'X' | 'x' | 'Z' => count <= 5,
        'M' | 'L' | 'E' | 'Q' | 'q' | 'z' | 'G' => count <= 4,
        'D' => count <= 3,
        'd' | 'H' | 'h' | 'k' | 'K' | 'm' | 's' => count <= 2,
        'O' => count == 1 || count == 4,
        'V' => count == 2,
        'a' | 'F' => count == 1,
        _ => false,
    }
}
