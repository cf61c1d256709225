//! Which tables and columns each part of a statement can see.

use std::ops::Range;

use super::{
    Known, Shape,
    known::column_list,
    pieces::{Node, dotted_name, skip},
};
use crate::sql::same_name;

/// The words that end a list of tables or of a query's columns.
pub(super) const CLAUSES: &str =
    "SELECT FROM WHERE GROUP HAVING QUALIFY ORDER SORT CLUSTER DISTRIBUTE LIMIT WINDOW SET VALUES";

pub(super) struct Scopes<'k> {
    /// The columns that the statement's query gives.
    pub output: Shape,
    /// An inner one stands before those around it.
    scopes: Vec<Scope>,
    known: &'k Known,
    ctes: Vec<Source>,
}

/// One SELECT, or the top of another statement.
pub(super) struct Scope {
    span: Range<usize>,
    pub sources: Vec<Source>,
    pub output: Shape,
    pub ctes: Vec<String>,
}

#[derive(Clone, Default)]
pub(super) struct Source {
    /// Its alias, else the last part of its name, else empty.
    pub name: String,
    pub shape: Shape,
}

impl<'k> Scopes<'k> {
    pub fn of(statement: &[Node<'_>], known: &'k Known) -> Self {
        let mut it = Self { output: Shape::default(), scopes: Vec::new(), known, ctes: Vec::new() };
        it.output = it.query(statement, 0..usize::MAX);
        it
    }

    /// From the innermost outwards.
    pub fn around(&self, at: usize) -> impl Iterator<Item = &Scope> {
        self.scopes.iter().filter(move |it| (it.span.start..=it.span.end).contains(&at))
    }

    pub fn source(&self, name: &str, at: usize) -> Option<&Source> {
        self.around(at).flat_map(|it| &it.sources).find(|it| same_name(&it.name, name))
    }

    fn query(&mut self, nodes: &[Node<'_>], span: Range<usize>) -> Shape {
        let outer_ctes = self.ctes.len();
        let blocks = nodes.chunk_by(|before, next| {
            !next.is("UNION INTERSECT EXCEPT MINUS") || before.is("*") && next.is("EXCEPT")
        });
        let (mut blocks, mut start, mut output) = (blocks.peekable(), span.start, None);
        while let Some(block) = blocks.next() {
            let end = blocks.peek().and_then(|it| it.first()).map_or(span.end, |it| it.piece.start);
            let mut sources = self.sources(block);
            let shape = selected(block, &sources);
            // The ORDER BY of a union names the first query's columns.
            if block.iter().any(|it| it.is("ORDER SORT CLUSTER DISTRIBUTE")) {
                sources.extend(output.clone().map(|shape| Source { name: String::new(), shape }));
            }
            let ctes = self.ctes.iter().map(|it| it.name.clone()).collect();
            output.get_or_insert_with(|| shape.clone());
            self.scopes.push(Scope { span: start..end, sources, output: shape, ctes });
            start = end;
        }
        self.ctes.truncate(outer_ctes);
        output.unwrap_or_default()
    }

    fn sources(&mut self, block: &[Node<'_>]) -> Vec<Source> {
        let is_merge = block.iter().any(|it| it.is("MERGE"));
        let is_recursive = block.iter().any(|it| it.is("RECURSIVE"));
        let (mut sources, mut rest) = (Vec::new(), block);
        let (mut is_in_from, mut previous) = (false, None::<&Node<'_>>);
        while let [node, after @ ..] = rest {
            rest = after;
            let follows = |words| previous.is_some_and(|it| it.is(words));
            let is_from = node.is("FROM") && !follows("DISTINCT");
            if is_from || node.is(CLAUSES) && !node.is("FROM") {
                is_in_from = is_from;
            }
            let is_target = match is_merge {
                true => node.is("INTO") || node.is("USING") && sources.len() == 1,
                false => node.is("UPDATE OPTIMIZE") && !follows("FAIL") || follows("ALTER"),
            };
            if is_from || is_target || node.is("JOIN") || node.is(",") && is_in_from {
                sources.push(self.source_at(&mut rest));
            } else if node.is("WITH RECURSIVE ,") && self.cte_at(&mut rest, is_recursive) {
            } else if node.is("INTO OVERWRITE") {
                self.insert_target(rest);
            } else if node.is("LATERAL PIVOT UNPIVOT |> |") {
                sources.push(Source::default());
            } else {
                self.look_inside(node);
            }
            previous = Some(node);
        }
        sources
    }

    /// Finds the queries in brackets, and gives the columns if the node is one.
    fn look_inside(&mut self, node: &Node<'_>) -> Shape {
        if node.is_query() {
            return self.query(&node.inside, span_inside(node));
        }
        node.inside.iter().for_each(|inner| drop(self.look_inside(inner)));
        Shape::default()
    }

    /// Reads `name [(columns)] AS (query)`, if that comes next.
    fn cte_at(&mut self, nodes: &mut &[Node<'_>], is_recursive: bool) -> bool {
        let (name, columns, query, rest) = match *nodes {
            [name, word, query, rest @ ..] if word.is("AS") => (name, None, query, rest),
            [name, list, word, query, rest @ ..] if list.is("(") && word.is("AS") => {
                (name, Some(column_list(list)), query, rest)
            }
            _ => return false,
        };
        let Some(name) = name.piece.name().filter(|_| query.is("(")) else { return false };
        if is_recursive {
            self.ctes.push(Source { name: name.clone(), shape: Shape::default() });
        }
        let shape = self.look_inside(query);
        self.ctes.push(Source { name, shape: columns.unwrap_or(shape) });
        *nodes = rest;
        true
    }

    /// In `INSERT INTO t (..)`, only the brackets see the table.
    fn insert_target(&mut self, nodes: &[Node<'_>]) {
        let (name, rest) = dotted_name(skip(nodes, "TABLE"));
        if let Some(list) = rest.first().filter(|it| it.is("(") && !it.is_query()) {
            let sources = vec![Source { name: String::new(), shape: self.table(&name) }];
            let (span, output) = (span_inside(list), Shape::default());
            self.scopes.push(Scope { span, sources, output, ctes: Vec::new() });
        }
    }

    /// Reads a table, a call or a query, with its alias.
    fn source_at(&mut self, nodes: &mut &[Node<'_>]) -> Source {
        let (mut name, mut rest) = dotted_name(skip(nodes, "STREAM LATERAL"));
        let mut shape = self.table(&name);
        if let [group, after @ ..] = rest
            && group.is("(")
        {
            let is_stream = nodes.first().is_some_and(|it| it.is("STREAM"));
            shape = self.look_inside(group);
            if is_stream && name.is_empty() && !group.is_query() {
                name = dotted_name(&group.inside).0;
                shape = self.table(&name);
            }
            rest = after;
        }
        // An old version may have other columns.
        shape.is_complete &= !rest.first().is_some_and(|it| it.piece.text.starts_with('@'));
        shape.is_complete &= !rest.iter().take(4).any(|it| it.is("OF"));
        if let [_, _, of, _, after @ ..] = rest
            && of.is("OF")
        {
            rest = after;
        }
        if let [alias, after @ ..] = skip(rest, "AS")
            && let Some(alias) = alias.piece.name()
        {
            name.push(alias);
            rest = after;
            if let Some(list) = after.first().filter(|it| it.is("(")) {
                shape = Shape { is_complete: false, ..column_list(list) };
            }
        }
        *nodes = rest;
        Source { name: name.pop().unwrap_or_default(), shape }
    }

    fn table(&self, name: &[String]) -> Shape {
        let cte = self.ctes.iter().rfind(|cte| matches!(name, [it] if same_name(it, &cte.name)));
        cte.map(|it| it.shape.clone()).or_else(|| self.known.shape(name)).unwrap_or_default()
    }
}

fn span_inside(group: &Node<'_>) -> Range<usize> {
    group.piece.end()..group.close.map_or(usize::MAX, |it| it.start)
}

/// The columns of a block's SELECT.
fn selected(block: &[Node<'_>], sources: &[Source]) -> Shape {
    let Some(list) = block.split(|it| it.is("SELECT")).nth(1) else { return Shape::default() };
    let list = skip(list, "DISTINCT ALL");
    let ends = |(at, node): (usize, &Node<'_>)| {
        let before = at.checked_sub(1).and_then(|at| list.get(at));
        node.is(CLAUSES) && !before.is_some_and(|it| it.is("DISTINCT AS"))
    };
    let list = list.get(..list.iter().enumerate().position(ends).unwrap_or(list.len()));
    let items = list.unwrap_or_default().split(|it| it.is(","));
    let shape = items.map(|item| item_columns(item, sources)).reduce(Shape::with);
    let shape = shape.unwrap_or_default();
    // Each step of a pipe changes the columns.
    Shape { is_complete: shape.is_complete && !block.iter().any(|it| it.is("|> |")), ..shape }
}

fn item_columns(item: &[Node<'_>], sources: &[Source]) -> Shape {
    let (name, rest) = dotted_name(item);
    let owners = |owner: Option<&String>| -> Vec<&Source> {
        sources.iter().filter(|it| owner.is_none_or(|owner| same_name(&it.name, owner))).collect()
    };
    let one = |column| Shape { columns: vec![column], is_complete: true };
    match (name.as_slice(), rest) {
        (_, [star, options @ ..])
            if star.is("*") && options.first().is_none_or(|it| it.is("EXCEPT")) =>
        {
            let shapes = owners(name.last()).into_iter().map(|it| it.shape.clone());
            let mut shape = shapes.reduce(Shape::with).unwrap_or_default();
            let excepted =
                options.get(1).into_iter().flat_map(|it| it.inside.split(|it| it.is(",")));
            for column in
                excepted.filter_map(|it| if let [it] = it { it.piece.name() } else { None })
            {
                shape.columns.retain(|(name, _)| !same_name(name, &column));
            }
            shape
        }
        ([qualifier @ .., column], []) => {
            let found = owners(qualifier.last()).into_iter().find_map(|it| it.shape.column(column));
            one((column.clone(), found.map(|it| it.1.clone()).unwrap_or_default()))
        }
        _ => match item {
            [.., before, alias]
                if (before.is("AS (") || before.piece.ends_value())
                    && !alias.is("END")
                    && let Some(alias) = alias.piece.name() =>
            {
                one((alias, String::new()))
            }
            _ => Shape::default(),
        },
    }
}
