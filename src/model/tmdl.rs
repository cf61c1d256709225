//! TMDL text as a tree of lines, nested by indentation. It knows no kind of object, so whatever a
//! file holds is in the tree, with the line it came from.

use std::iter::{Peekable, Zip};
use std::ops::RangeFrom;
use std::str::Lines;

/// Real models nest six or seven deep.
const DEEPEST_NESTING: usize = 64;
const TAB_WIDTH: usize = 4;
const FENCE: &str = "```";

/// `keyword`, `keyword: value`, `keyword name`, `keyword name = value` or `keyword = value`.
#[derive(Debug, Default)]
pub(super) struct Node {
    pub keyword: String,
    pub name: Option<String>,
    /// As written, except that an expression of several lines loses its common indentation.
    pub value: Option<String>,
    /// The `///` lines above it.
    pub description: Option<String>,
    /// Whether it starts with `ref`, and so names an object that is declared elsewhere.
    pub is_reference: bool,
    pub line: usize,
    pub children: Vec<Node>,
}

/// What is wrong on a line.
#[derive(Debug)]
pub(super) struct Fault {
    pub line: usize,
    pub message: String,
}

pub(super) fn parse(text: &str) -> Result<Vec<Node>, Fault> {
    Parser { lines: (1..).zip(text.lines()).peekable() }.siblings(0, 0)
}

impl Node {
    pub(super) fn is(&self, keyword: &str) -> bool {
        self.keyword.eq_ignore_ascii_case(keyword)
    }

    pub(super) fn all(&self, keyword: &'static str) -> impl Iterator<Item = &Node> {
        self.children.iter().filter(move |child| child.is(keyword))
    }

    pub(super) fn child(&self, keyword: &'static str) -> Option<&Node> {
        self.all(keyword).next()
    }

    /// A text property, without the double quotes that may enclose it.
    pub(super) fn text(&self, keyword: &'static str) -> Option<String> {
        let value = self.child(keyword)?.value.as_deref()?;
        Some(match quoted(value, '"') {
            Some((text, "")) => text,
            _ => value.to_owned(),
        })
    }

    pub(super) fn fault(&self, message: impl Into<String>) -> Fault {
        Fault { line: self.line, message: message.into() }
    }
}

/// Splits off a leading name, which is in single quotes or else ends at `end`.
pub(super) fn split_name(text: &str, end: char) -> Option<(String, &str)> {
    if text.starts_with('\'') {
        return quoted(text, '\'').map(|(name, rest)| (name, rest.trim_start()));
    }
    let (name, rest) = text.split_at(text.find(end).unwrap_or(text.len()));
    Some((name.trim_end().to_owned(), rest))
}

/// The text inside leading quotes, where a doubled quote stands for one, and what follows them.
fn quoted(text: &str, quote: char) -> Option<(String, &str)> {
    let mut inside = String::new();
    let mut rest = text.strip_prefix(quote)?;
    loop {
        let (part, after) = rest.split_once(quote)?;
        inside.push_str(part);
        match after.strip_prefix(quote) {
            Some(after) => rest = after,
            None => return Some((inside, after)),
        }
        inside.push(quote);
    }
}

struct Parser<'a> {
    lines: Peekable<Zip<RangeFrom<usize>, Lines<'a>>>,
}

impl<'a> Parser<'a> {
    /// The nodes from here on that are indented by at least `least`.
    fn siblings(&mut self, least: usize, depth: usize) -> Result<Vec<Node>, Fault> {
        let mut nodes = Vec::new();
        let mut description: Vec<&str> = Vec::new();
        while let Some((line, text)) = self.next_within(least) {
            if let Some(words) = text.trim().strip_prefix("///") {
                description.push(words.trim_start());
                continue;
            }
            if text.trim().is_empty() || text.trim_start().starts_with("//") {
                continue;
            }
            let fault = |message: &str| Fault { line, message: message.to_owned() };
            if depth == DEEPEST_NESTING {
                return Err(fault(&format!("Objects nest more than {DEEPEST_NESTING} deep.")));
            }
            let mut node = self.declaration(text).map_err(fault)?;
            node.line = line;
            node.description =
                Some(description.join("\n").trim().to_owned()).filter(|text| !text.is_empty());
            description.clear();
            node.children = self.siblings(indent(text) + 1, depth + 1)?;
            nodes.push(node);
        }
        Ok(nodes)
    }

    fn next_within(&mut self, least: usize) -> Option<(usize, &'a str)> {
        self.lines.next_if(|(_, text)| text.trim().is_empty() || indent(text) >= least)
    }

    fn declaration(&mut self, line: &str) -> Result<Node, &'static str> {
        let reference = line.trim().strip_prefix("ref ");
        let text = reference.unwrap_or(line).trim();
        let (keyword, mut rest) =
            text.split_at(text.find(|c: char| !c.is_ascii_alphanumeric()).unwrap_or(text.len()));
        if keyword.is_empty() || !(rest.is_empty() || rest.starts_with([' ', '\t', ':', '='])) {
            return Err("Expected an object or a property. Is an expression indented too little?");
        }
        let is_reference = reference.is_some();
        let mut node = Node { keyword: keyword.to_owned(), is_reference, ..Node::default() };
        rest = rest.trim_start();
        if let Some(value) = rest.strip_prefix(':') {
            node.value = Some(value.trim_start().to_owned());
            return Ok(node);
        }
        if !rest.is_empty() && !rest.starts_with('=') {
            let (name, after) = split_name(rest, '=').ok_or("A name lacks its closing quote.")?;
            (node.name, rest) = (Some(name), after);
        }
        node.value = match rest.strip_prefix('=').map(str::trim_start) {
            Some(FENCE) => Some(self.fenced()?),
            Some("") => Some(self.indented(indent(line))),
            value => value.map(str::to_owned),
        };
        Ok(node)
    }

    /// An expression between fences, which may be indented in any way.
    fn fenced(&mut self) -> Result<String, &'static str> {
        let mut body = Vec::new();
        for (_, text) in self.lines.by_ref() {
            if text.trim() == FENCE {
                return Ok(dedent(&body, indent(text)));
            }
            body.push(text);
        }
        Err("An expression lacks its closing ```.")
    }

    /// An expression on the lines that follow. It stands deeper than its object's properties, so
    /// it ends where the indentation falls back to theirs.
    fn indented(&mut self, owner: usize) -> String {
        while self.lines.next_if(|(_, text)| text.trim().is_empty()).is_some() {}
        let first = self.lines.peek().map_or(0, |(_, text)| indent(text));
        let least = first.clamp(owner + 1, owner + 2 * TAB_WIDTH);
        let body: Vec<_> = std::iter::from_fn(|| Some(self.next_within(least)?.1)).collect();
        dedent(&body, least)
    }
}

fn indent(line: &str) -> usize {
    line.chars().map_while(blank_width).sum()
}

fn blank_width(character: char) -> Option<usize> {
    match character {
        '\t' => Some(TAB_WIDTH),
        ' ' => Some(1),
        _ => None,
    }
}

fn dedent(lines: &[&str], margin: usize) -> String {
    let lines = lines.iter().map(|line| {
        let mut removed = 0;
        line.trim_start_matches(|character| {
            blank_width(character).is_some_and(|width| {
                removed += width;
                removed <= margin
            })
        })
    });
    lines.collect::<Vec<_>>().join("\n").trim_start_matches('\n').trim_end().to_owned()
}
