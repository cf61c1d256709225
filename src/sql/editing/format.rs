//! Lays SQL out anew. Only the white space between tokens changes.
//!
//! Each clause starts a line. What doesn't fit on its line is broken at its commas, else at its
//! ANDs and ORs, else inside its brackets.

use super::pieces::{Kind, Node, Piece, nest, pieces, statements};

const WIDTH: usize = 100;
const INDENT: usize = 2;
/// A query in brackets stays on one line up to this length.
const SHORT_QUERY: usize = 60;

const CLAUSE_STARTS: &str = "SELECT FROM WHERE HAVING QUALIFY LIMIT UNION INTERSECT MINUS \
    TBLPROPERTIES KEYS STORED TRACK FILEFORMAT FORMAT_OPTIONS COPY_OPTIONS";
const JOIN_WORDS: &str = "NATURAL LEFT RIGHT FULL INNER CROSS OUTER SEMI ANTI JOIN";
/// These never touch their neighbours.
const SPACED: &str = "SELECT DISTINCT FROM WHERE HAVING QUALIFY BY ON USING AS IN AND OR CASE WHEN \
    THEN ELSE END SET VALUES WITH OVER = == <> != <= >= <=> => -> ||";

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum FormatError {
    #[error("A quote or a comment is not closed.")]
    Unfinished,
    #[error("Its meaning might change with its spacing.")]
    Fragile,
}

pub fn format(text: &str) -> Result<String, FormatError> {
    let all = pieces(text);
    if all.iter().any(|it| it.kind == Kind::Unfinished) {
        return Err(FormatError::Unfinished);
    }
    let comments: Vec<_> = all.iter().filter(|it| it.kind == Kind::Comment).copied().collect();
    let mut writer = Writer { text, comments: &comments, ..Writer::default() };
    let mut ends = all.iter().filter(|it| it.kind == Kind::End);
    for statement in statements(&all) {
        let written = writer.out.len();
        writer.statement(&statement);
        let Some(end) = ends.next() else { break };
        let is_tall = writer.out.get(written..).is_some_and(|it| it.trim().contains('\n'));
        if end.text != ";" {
            writer.break_line(0);
        }
        writer.write(*end, false);
        writer.break_line(0);
        let after = text.get(end.end()..).unwrap_or_default();
        let gap = after.chars().take_while(|it| it.is_whitespace());
        writer.wants_blank_line = is_tall || gap.filter(|it| *it == '\n').count() > 1;
    }
    writer.break_line(0);
    writer.write_comments(usize::MAX);
    let is_same = pieces(&writer.out).iter().map(|it| it.text).eq(all.iter().map(|it| it.text));
    if is_same { Ok(writer.out) } else { Err(FormatError::Fragile) }
}

#[derive(Default)]
struct Writer<'a> {
    text: &'a str,
    /// Those not yet written.
    comments: &'a [Piece<'a>],
    /// Where the statement's tokens start that have a space before them.
    spaced: Vec<usize>,
    out: String,
    column: usize,
    /// Of the line being written.
    indent: usize,
    /// The indentation of the line that the next token starts. A comment may still end this one.
    next_line: Option<usize>,
    wants_blank_line: bool,
}

impl<'a> Writer<'a> {
    fn statement(&mut self, tokens: &[Piece<'a>]) {
        let (Some(first), Some(last)) = (tokens.first(), tokens.last()) else { return };
        // The value of a SET is text, in which spaces count.
        if first.is("SET") {
            self.write_comments(first.start);
            self.comments = self.comments_from(last.end());
            let text = self.text.get(first.start..last.end()).unwrap_or_default();
            return self.write(Piece { text, ..*first }, false);
        }
        self.spaced = spaced(tokens);
        self.clauses(&nest(tokens, true), 0);
    }

    fn clauses(&mut self, nodes: &[Node<'a>], indent: usize) {
        let is_merge = nodes.iter().any(|it| it.is("MERGE"));
        for clause in cut(nodes, |before, rest| starts_clause(before, rest, is_merge)) {
            self.break_line(indent);
            let head = clause
                .iter()
                .take_while(|it| it.is("SELECT DISTINCT GROUP ORDER PARTITION BY SET VALUES"));
            let (head, body) = clause.split_at(head.count());
            let action = clause.iter().position(|it| it.is("THEN")).filter(|_| is_merge);
            if self.fits(clause, WIDTH) && !clause.iter().any(|it| self.is_long_query(it)) {
                self.flat(clause);
            } else if let Some((condition, action)) = action.map(|at| clause.split_at(at + 1)) {
                self.conditions(condition, indent + INDENT);
                self.clauses(action, indent + INDENT);
            } else if !head.is_empty() && body.iter().any(|it| it.is(",")) {
                self.flat(head);
                self.items(body, indent + INDENT);
            } else if clause.first().is_some_and(|it| it.is("WITH")) {
                self.items(clause, indent);
            } else {
                self.conditions(clause, indent + INDENT);
            }
        }
    }

    /// Each on a line of its own.
    fn items(&mut self, nodes: &[Node<'a>], indent: usize) {
        // The commas of a type such as `MAP<STRING, INT>` part no items.
        let mut depth = 0_usize;
        let parts = cut(nodes, |before, _| {
            match before {
                [.., word, open] if open.is("<") && word.is("ARRAY MAP STRUCT") => depth += 1,
                [.., close] if close.is("> >>") => {
                    depth = depth.saturating_sub(close.piece.text.len())
                }
                _ => {}
            }
            depth == 0 && before.last().is_some_and(|it| it.is(","))
        });
        for item in parts {
            self.break_line(indent);
            self.conditions(item, indent + INDENT);
        }
    }

    fn conditions(&mut self, nodes: &[Node<'a>], indent: usize) {
        let (is_short, mut is_between) = (self.fits(nodes, WIDTH), false);
        let parts = cut(nodes, |before, rest| {
            let [next, ..] = rest else { return false };
            is_between |= before.last().is_some_and(|it| it.is("BETWEEN"));
            let is_link = next.is("AND OR") && !std::mem::take(&mut is_between);
            !is_short
                && (is_link || next.is("ON"))
                && !before.last().is_some_and(|it| it.is("CREATE"))
        });
        for (index, part) in parts.into_iter().enumerate() {
            if index > 0 {
                self.break_line(indent);
            }
            part.iter().for_each(|node| self.node(node));
        }
    }

    fn node(&mut self, node: &Node<'a>) {
        let alone = std::slice::from_ref(node);
        if node.inside.is_empty() || self.fits(alone, WIDTH) && !self.is_long_query(node) {
            return self.flat(alone);
        }
        self.token(node.piece);
        let (outer, inner) = (self.indent, self.indent + INDENT);
        if node.is("CASE") {
            for branch in
                cut(&node.inside, |_, rest| rest.first().is_some_and(|it| it.is("WHEN ELSE")))
            {
                if branch.first().is_some_and(|it| it.is("WHEN ELSE")) {
                    self.break_line(inner);
                }
                self.conditions(branch, inner + INDENT);
            }
        } else if node.is_query() || node.inside.first().is_some_and(|it| it.is("PARTITION ORDER"))
        {
            self.clauses(&node.inside, inner);
        } else {
            self.items(&node.inside, inner);
        }
        if let Some(close) = node.close {
            self.break_line(inner);
            self.write_comments(close.start);
            self.break_line(outer);
            self.token(close);
        }
    }

    fn flat(&mut self, nodes: &[Node<'a>]) {
        for node in nodes {
            self.token(node.piece);
            self.flat(&node.inside);
            node.close.into_iter().for_each(|close| self.token(close));
        }
    }

    /// Whether the nodes have no comment among them, and end by that column.
    fn fits(&self, nodes: &[Node<'a>], limit: usize) -> bool {
        let (Some(first), Some(last)) = (nodes.first(), nodes.last()) else { return true };
        let comment = self.comments_from(first.piece.start).first();
        comment.is_none_or(|it| it.start >= last.end())
            && self.next_line.unwrap_or(self.column) + self.length(nodes) <= limit
    }

    fn is_long_query(&self, node: &Node<'a>) -> bool {
        node.is_query() && self.length(&node.inside) > SHORT_QUERY
    }

    fn length(&self, nodes: &[Node<'a>]) -> usize {
        let of = |it: Piece<'a>| it.text.chars().count() + usize::from(self.is_spaced(it));
        nodes.iter().map(|it| of(it.piece) + self.length(&it.inside) + it.close.map_or(0, of)).sum()
    }

    fn is_spaced(&self, piece: Piece<'a>) -> bool {
        self.spaced.binary_search(&piece.start).is_ok()
    }

    fn comments_from(&self, at: usize) -> &'a [Piece<'a>] {
        self.comments.split_at(self.comments.partition_point(|it| it.start < at)).1
    }

    fn break_line(&mut self, indent: usize) {
        self.next_line = Some(indent);
    }

    fn token(&mut self, piece: Piece<'a>) {
        self.write(piece, self.is_spaced(piece));
    }

    fn write(&mut self, piece: Piece<'a>, is_spaced: bool) {
        self.write_comments(piece.start);
        self.push(piece.text, is_spaced);
    }

    /// A comment that had a line to itself keeps one, and any other stays behind its token.
    fn write_comments(&mut self, until: usize) {
        while let [comment, rest @ ..] = self.comments
            && comment.start < until
        {
            self.comments = rest;
            let before =
                self.text.get(..comment.start).unwrap_or_default().trim_end_matches([' ', '\t']);
            let is_alone = before.is_empty() || before.ends_with(['\n', '\r']);
            let (planned, indent) =
                (self.next_line, self.next_line.unwrap_or(self.indent + INDENT));
            self.next_line = is_alone.then_some(indent);
            self.push(comment.text, true);
            self.next_line =
                planned.or((is_alone || comment.text.starts_with("--")).then_some(indent));
        }
    }

    fn push(&mut self, text: &str, is_spaced: bool) {
        let gap = match self.next_line.take() {
            _ if self.out.is_empty() => String::new(),
            Some(indent) => {
                (self.indent, self.column) = (indent, 0);
                let lines = 1 + usize::from(std::mem::take(&mut self.wants_blank_line));
                self.out.push_str(&"\n".repeat(lines));
                " ".repeat(indent)
            }
            None => " ".repeat(usize::from(is_spaced)),
        };
        self.column += gap.len() + text.chars().count();
        self.out.extend([gap.as_str(), text]);
    }
}

/// Cuts wherever `is_cut` holds of the nodes before a place and those after it.
fn cut<'n, 'a>(
    nodes: &'n [Node<'a>],
    mut is_cut: impl FnMut(&[Node<'a>], &[Node<'a>]) -> bool,
) -> Vec<&'n [Node<'a>]> {
    let (mut parts, mut start) = (Vec::new(), 0);
    for at in 1..=nodes.len() {
        let (before, rest) = nodes.split_at(at);
        if rest.is_empty() || is_cut(before, rest) {
            parts.extend(before.get(start..));
            start = at;
        }
    }
    parts
}

fn starts_clause(before: &[Node<'_>], rest: &[Node<'_>], is_merge: bool) -> bool {
    let ([.., previous], [word, after @ ..]) = (before, rest) else { return false };
    let precedes = |words| after.first().is_some_and(|it| it.is(words));
    let is_join = rest.iter().take(4).take_while(|it| it.is(JOIN_WORDS)).any(|it| it.is("JOIN"));
    let is_name = previous.is(", SELECT BY") || previous.is("AS") && !word.is("SELECT WITH");
    !is_name
        && (word.is(CLAUSE_STARTS) && !(word.is("FROM") && previous.is("DELETE DISTINCT"))
            || is_join && !previous.is(JOIN_WORDS)
            || word.is("GROUP ORDER SORT CLUSTER DISTRIBUTE PARTITIONED ZORDER SEQUENCE")
                && precedes("BY")
            || word.is("EXCEPT") && !previous.is("*")
            || word.is("LATERAL") && precedes("VIEW")
            || word.is("APPLY") && precedes("AS")
            || word.is("COLUMNS") && precedes("*")
            || word.is("COMMENT") && after.first().is_some_and(|it| it.piece.kind == Kind::Text)
            || word.is("WITH") && previous.is("AS")
            || word.is("VALUES") && !previous.is("FROM") && !is_merge
            || word.is("INSERT MERGE") && previous.is("(")
            || word.is("SET")
                && !is_merge
                && before.first().is_some_and(|it| it.is("UPDATE"))
                && before.len() > 1
            || word.is("USING ON WHEN") && is_merge)
}

/// Where the tokens start that get a space before them. Where no rule applies, as between a
/// function and its bracket, tokens that touched still do.
fn spaced(tokens: &[Piece<'_>]) -> Vec<usize> {
    let pairs = || tokens.iter().zip(tokens.iter().skip(1));
    let has_types = pairs().any(|(word, next)| word.is("ARRAY MAP STRUCT") && next.is("<"));
    let operators = if has_types { "+ - * / %" } else { "+ - * / % < >" };
    let triples = pairs().zip(tokens.iter().skip(2));
    let binary = triples
        .filter(|((left, it), right)| it.is(operators) && left.ends_value() && !right.is(") , >"));
    let binary: Vec<_> = binary.map(|((_, it), _)| it.start).collect();
    let is_apart = |it: &Piece<'_>| it.is(SPACED) || binary.binary_search(&it.start).is_ok();
    let has_space = |(left, right): &(&Piece<'_>, &Piece<'_>)| {
        !left.is("( [")
            && !right.is(") ] ,")
            && (left.end() < right.start
                || left.is(",")
                || is_apart(left) && !right.is(": [")
                || is_apart(right)
                || left.ends_value() && right.is(CLAUSE_STARTS)
                || left.is(")") && right.kind == Kind::Word)
    };
    pairs().filter(has_space).map(|(_, right)| right.start).collect()
}
