//! Any text as tokens with their places, cut into statements and nested by brackets.

use std::ops::Range;

use sqlparser::tokenizer::{Token, Tokenizer, Whitespace};

use crate::sql::{Source, SparkDialect, mask::mask, source::with_line_feeds};

/// Brackets inside more than this many are plain marks, which bounds all recursion over nodes.
const MAX_DEPTH: usize = 64;

/// Words that are neither a value nor an alias.
const RESERVED: &str = "ALL AND ANTI AS BETWEEN BY CASE CLUSTER CROSS DEFAULT DISTINCT DISTRIBUTE DIV ELSE \
    EXCEPT FROM FULL GROUP HAVING ILIKE IN INNER INSERT INTERSECT INTERVAL INTO IS JOIN KEYS LATERAL LEFT \
    LIKE LIMIT MINUS NATURAL NOT OFFSET ON OR ORDER OUTER OVER PIVOT QUALIFY RIGHT RLIKE SELECT SEMI SET \
    SORT TABLESAMPLE THEN UNION UNPIVOT USING VALUES WHEN WHERE WINDOW WITH ZORDER";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Piece<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub start: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// A keyword or a name.
    Word,
    /// In backticks or beside a dot, and so no keyword.
    Name,
    Text,
    Number,
    Mark,
    Comment,
    /// A semicolon, or T-SQL's `GO`.
    End,
    /// A string, name or comment that is never closed, and all after it.
    Unfinished,
}

/// A token, or an opening one with all that it encloses.
#[derive(Debug)]
pub(super) struct Node<'a> {
    pub piece: Piece<'a>,
    pub inside: Vec<Node<'a>>,
    pub close: Option<Piece<'a>>,
}

pub(super) fn pieces(text: &str) -> Vec<Piece<'_>> {
    let (source, prepared) = (Source::new(text), mask(&with_line_feeds(text)));
    let mut tokens = Vec::new();
    let mut tokenizer = Tokenizer::new(&SparkDialect, &prepared).with_unescape(false);
    let is_whole = tokenizer.tokenize_with_location_into_buf(&mut tokens).is_ok();
    let magic = text.split_whitespace().next().filter(|it| matches!(*it, "%%sql" | "%sql"));
    let start = text.len() - text.trim_start().len();
    let mut pieces = Vec::from_iter(magic.map(|text| Piece { kind: Kind::Comment, text, start }));
    let mut read = pieces.last().map_or(0, Piece::end);
    for token in tokens {
        let Some(span) = source.range(token.span).filter(|it| it.start >= read) else { continue };
        read = span.end;
        let typed = text.get(span.clone()).unwrap_or_default();
        let kind = match token.token {
            Token::Whitespace(Whitespace::Space | Whitespace::Newline | Whitespace::Tab) => {
                continue;
            }
            Token::Whitespace(_) => Kind::Comment,
            Token::Word(word) if word.quote_style.is_some() => Kind::Name,
            Token::Word(_) if is_lone_go(text, &span) => Kind::End,
            Token::Word(_) if text.get(..span.start).is_some_and(|it| it.ends_with(['.', ':'])) => {
                Kind::Name
            }
            Token::Word(_) if text.get(span.end..).is_some_and(|it| it.starts_with('.')) => {
                Kind::Name
            }
            Token::Word(_) => Kind::Word,
            Token::Number(..) => Kind::Number,
            Token::SemiColon => Kind::End,
            _ if typed.ends_with(['\'', '"']) => Kind::Text,
            _ => Kind::Mark,
        };
        pieces.push(Piece { kind, text: typed.trim_end(), start: span.start });
    }
    let rest = text.get(read..).filter(|_| !is_whole);
    pieces.extend(rest.map(|text| Piece { kind: Kind::Unfinished, text, start: read }));
    pieces
}

fn is_lone_go(text: &str, span: &Range<usize>) -> bool {
    let is_blank = |line: Option<&str>| line.is_none_or(|it| it.trim().is_empty());
    text.get(span.clone()).is_some_and(|word| word.eq_ignore_ascii_case("GO"))
        && is_blank(text.get(..span.start).and_then(|it| it.rsplit('\n').next()))
        && is_blank(text.get(span.end..).and_then(|it| it.lines().next()))
}

/// The tokens of each statement, without comments and without its end.
pub(super) fn statements<'a>(pieces: &[Piece<'a>]) -> Vec<Vec<Piece<'a>>> {
    let code = |part: &[Piece<'a>]| -> Vec<_> {
        part.iter().filter(|it| it.kind != Kind::Comment).copied().collect()
    };
    pieces.split(|piece| piece.kind == Kind::End).map(code).collect()
}

/// With `nests_cases`, CASE and END are brackets too.
pub(super) fn nest<'a>(pieces: &[Piece<'a>], nests_cases: bool) -> Vec<Node<'a>> {
    fn add<'a>(node: Node<'a>, open: &mut [Node<'a>], top: &mut Vec<Node<'a>>) {
        open.last_mut().map_or(top, |parent| &mut parent.inside).push(node);
    }
    let (mut top, mut open) = (Vec::new(), Vec::<Node<'a>>::new());
    let opened = pieces.iter().filter(|it| it.is("(")).count();
    let mut unclosed = opened.saturating_sub(pieces.iter().filter(|it| it.is(")")).count());
    for &piece in pieces {
        // In `SELECT sum(x FROM t`, the FROM is the query's.
        while piece.is("FROM")
            && unclosed > 0
            && let Some(call) = open.pop_if(|it| !it.is_query() && !it.inside.is_empty())
        {
            unclosed -= 1;
            add(call, &mut open, &mut top);
        }
        let closes = |it: &mut Node<'a>| piece.is(if it.is("(") { ")" } else { "END" });
        let node = Node { piece, inside: Vec::new(), close: None };
        if let Some(group) = open.pop_if(closes) {
            add(Node { close: Some(piece), ..group }, &mut open, &mut top);
        } else if open.len() < MAX_DEPTH && (piece.is("(") || nests_cases && piece.is("CASE")) {
            open.push(node);
        } else {
            add(node, &mut open, &mut top);
        }
    }
    while let Some(group) = open.pop() {
        add(group, &mut open, &mut top);
    }
    top
}

/// The parts of the dotted name that the nodes start with, and the nodes after it.
pub(super) fn dotted_name<'n, 'a>(mut nodes: &'n [Node<'a>]) -> (Vec<String>, &'n [Node<'a>]) {
    let mut parts = Vec::new();
    while let [first, rest @ ..] = nodes
        && let Some(name) = first.piece.name()
    {
        parts.push(name);
        match rest {
            [dot, rest @ ..] if dot.is(".") => nodes = rest,
            _ => return (parts, rest),
        }
    }
    (parts, nodes)
}

/// The nodes after any of these words at their start.
pub(super) fn skip<'n, 'a>(nodes: &'n [Node<'a>], words: &str) -> &'n [Node<'a>] {
    nodes.get(nodes.iter().take_while(|it| it.is(words)).count()..).unwrap_or_default()
}

impl Piece<'_> {
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    /// Whether it is one of these keywords or marks, which spaces part.
    pub fn is(&self, words: &str) -> bool {
        matches!(self.kind, Kind::Word | Kind::Mark)
            && words.split(' ').any(|word| word.eq_ignore_ascii_case(self.text))
    }

    /// The name that it spells, unless it is a reserved word.
    pub fn name(&self) -> Option<String> {
        let quoted = self.text.strip_prefix('`').and_then(|it| it.strip_suffix('`'));
        let is_name = matches!(self.kind, Kind::Word | Kind::Name) && !self.is(RESERVED);
        is_name.then(|| quoted.unwrap_or(self.text).replace("``", "`"))
    }

    /// Whether it stands for a name that only a run can spell.
    pub fn is_unspelled(&self) -> bool {
        self.is("IDENTIFIER") || self.name().is_some_and(|name| name.contains("${"))
    }

    pub fn ends_value(&self) -> bool {
        matches!(self.kind, Kind::Text | Kind::Number) || self.is(") ]") || self.name().is_some()
    }
}

impl Node<'_> {
    pub fn is(&self, words: &str) -> bool {
        self.piece.is(words)
    }

    pub fn end(&self) -> usize {
        let last = self.close.map(|it| it.end()).or_else(|| self.inside.last().map(Node::end));
        last.unwrap_or(self.piece.end())
    }

    /// Whether it is a query in brackets.
    pub fn is_query(&self) -> bool {
        self.inside.first().is_some_and(|it| it.is("WITH FROM"))
            || self.inside.iter().any(|it| it.is("SELECT"))
    }
}
