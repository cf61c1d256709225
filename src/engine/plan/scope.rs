//! What the names in an expression refer to.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{self, DFSchema};
use datafusion::logical_expr::{Expr, LogicalPlan};
use sqlparser::ast::{Ident, NamedWindowDefinition};
use sqlparser::tokenizer::Span;

use super::limits::check_size;
use super::{PlanError, Result};
use crate::engine::spark::Typed;
use crate::engine::spark::functions::map::field;
use crate::sql::same_name;

/// The result of a query: each field of the plan, in order, has one of the names.
#[derive(Debug, Clone)]
pub struct Rows {
    pub plan: LogicalPlan,
    pub names: Vec<String>,
}

impl Rows {
    pub fn values(&self) -> Vec<Typed> {
        values(self.plan.schema())
    }

    /// The columns under their names, as those of `table`.
    pub fn named(&self, table: Option<&str>) -> Vec<Named> {
        let columns = self.names.iter().zip(self.values());
        columns.map(|(name, value)| Named::new(table, name, value)).collect()
    }
}

/// A reference to each field of `schema`.
pub fn values(schema: &DFSchema) -> Vec<Typed> {
    let columns = schema.columns().into_iter().zip(schema.fields());
    columns.map(|(column, field)| Typed::new(Expr::Column(column), field.data_type())).collect()
}

/// What a FROM clause offers to the rest of its query.
#[derive(Debug, Clone)]
pub struct Relation {
    pub plan: LogicalPlan,
    pub columns: Vec<Named>,
}

/// A column or an alias, as the user can name it.
#[derive(Debug, Clone)]
pub struct Named {
    pub table: Option<String>,
    pub name: String,
    pub value: Typed,
    /// One side's key in a USING join, which takes its table's name to reach.
    pub is_hidden: bool,
    /// The `_metadata` of files, which `*` leaves out.
    pub is_metadata: bool,
}

impl Named {
    pub fn new(table: Option<&str>, name: &str, value: Typed) -> Self {
        let (table, name) = (table.map(str::to_owned), name.to_owned());
        Self { table, name, value, is_hidden: false, is_metadata: false }
    }

    pub fn is_in(&self, table: &str) -> bool {
        self.table.as_deref().is_some_and(|own| same_name(own, table))
    }

    fn full_name(&self) -> String {
        self.table.iter().chain([&self.name]).map(String::as_str).collect::<Vec<_>>().join(".")
    }
}

#[derive(Clone, Copy, Default)]
pub struct Scope<'s> {
    pub columns: &'s [Named],
    /// The schema that the values of `columns` refer to.
    pub schema: Option<&'s DFSchema>,
    /// Names from the select list.
    pub aliases: &'s [Named],
    /// Whether an alias hides a column, as in ORDER BY.
    pub prefers_aliases: bool,
    /// The parameters of the lambdas around an expression, which hide all else.
    pub variables: &'s [Named],
    /// The query around a subquery.
    pub outer: Option<&'s Scope<'s>>,
    /// The queries of WITH clauses, innermost last.
    pub ctes: &'s [(String, Rows)],
    pub windows: &'s [NamedWindowDefinition],
}

impl<'s> Scope<'s> {
    /// The same surroundings, with other columns.
    pub fn over(self, columns: &'s [Named], schema: &'s DFSchema) -> Self {
        Self { columns, schema: Some(schema), aliases: &[], prefers_aliases: false, ..self }
    }

    pub fn of(self, relation: &'s Relation) -> Self {
        self.over(&relation.columns, relation.plan.schema())
    }

    pub fn with_aliases(self, aliases: &'s [Named], prefers_aliases: bool) -> Self {
        Self { aliases, prefers_aliases, ..self }
    }

    /// Resolves `[lakehouse.][schema.][table.]column[.field..]`.
    pub fn resolve(&self, parts: &[Ident]) -> Result<Typed> {
        let span = Span::union_iter(parts.iter().map(|part| part.span));
        let found = self.find(parts).and_then(|found| found.ok_or_else(|| self.not_found(parts)));
        let mut value = found.map_err(|error| error.at(span))?;
        // Kept for errors that are found later, such as a column that isn't grouped.
        if let Expr::Column(column) = &mut value.expr {
            column.spans.0 = Vec::from_iter(common::Span::try_from_sqlparser_span(span));
        }
        Ok(value)
    }

    pub fn find(&self, parts: &[Ident]) -> Result<Option<Typed>> {
        if let Some(variable) = find_in(self.variables, parts)? {
            return Ok(Some(variable));
        }
        let in_columns = find_in(self.columns, parts);
        let is_column = !matches!(in_columns, Ok(None));
        if (self.prefers_aliases || !is_column)
            && let Some(value) = find_in(self.aliases, parts)?
        {
            // ORDER BY sorts by the select list's own result, so there nothing is computed twice.
            return if self.prefers_aliases { Ok(value) } else { repeatable(value) }.map(Some);
        }
        match self.outer {
            Some(outer) if !is_column => {
                find_in(outer.columns, parts)?.map(|value| outer.as_outer(value)).transpose()
            }
            _ => in_columns,
        }
    }

    /// Makes `value` refer to this scope from inside a subquery.
    pub fn as_outer(&self, value: Typed) -> Result<Typed> {
        let expr = value.expr.transform_up(|expr| match (expr, self.schema) {
            (Expr::Column(column), Some(schema)) => {
                let field = Arc::clone(schema.qualified_field_from_column(&column)?.1);
                Ok(Transformed::yes(Expr::OuterReferenceColumn(field, column)))
            }
            (other, _) => Ok(Transformed::no(other)),
        });
        Ok(Typed { expr: expr?.data, ty: value.ty })
    }

    fn not_found(&self, parts: &[Ident]) -> PlanError {
        let outer = self.outer.iter().flat_map(|outer| outer.columns);
        let mut known: Vec<_> = self.columns.iter().chain(self.aliases).chain(outer).collect();
        let name = parts.last().map_or("", |part| &part.value);
        if let [.., table, _] = parts {
            if !known.iter().any(|column| column.is_in(&table.value)) {
                return self.no_table(&table.value);
            }
            known.retain(|column| column.is_in(&table.value));
        }
        let mut tables: Vec<&str> = Vec::new();
        for table in known.iter().filter_map(|column| column.table.as_deref()) {
            if !tables.contains(&table) {
                tables.push(table);
            }
        }
        let place =
            if tables.is_empty() { String::new() } else { format!(" in {}", tables.join(" or ")) };
        PlanError::new(format!("No column \"{name}\"{place}."))
            .suggest(name, known.iter().map(|column| column.name.as_str()))
    }

    pub fn no_table(&self, name: &str) -> PlanError {
        PlanError::new(format!("No table or alias \"{name}\" in this query."))
            .suggest(name, self.columns.iter().filter_map(|column| column.table.as_deref()))
    }
}

/// Like Spark, reads `a.b` as a table's column before reading it as a struct's field.
fn find_in(columns: &[Named], parts: &[Ident]) -> Result<Option<Typed>> {
    for qualifiers in [1, 0, 2, 3] {
        let Some((path, [name, fields @ ..])) = parts.split_at_checked(qualifiers) else {
            continue;
        };
        let mut matches = columns.iter().filter(|column| {
            same_name(&column.name, &name.value)
                && path.last().map_or(!column.is_hidden, |table| column.is_in(&table.value))
        });
        let Some(first) = matches.next() else { continue };
        if let Some(other) = matches.find(|other| other.value != first.value) {
            return Err(ambiguous(&name.value, first, other));
        }
        let part =
            |value, name: &Ident| field(value, &name.value).map_err(|error| error.at(name.span));
        return fields.iter().try_fold(first.value.clone(), part).map(Some);
    }
    Ok(None)
}

fn ambiguous(name: &str, first: &Named, other: &Named) -> PlanError {
    let (first, other) = (first.full_name(), other.full_name());
    PlanError::new(match same_name(&first, &other) {
        true => format!("\"{name}\" is ambiguous: two columns have that name. Give one an alias."),
        false => format!("\"{name}\" is ambiguous: it could be {first} or {other}."),
    })
}

/// Checks a value that is about to be copied to another place in its query.
pub fn repeatable(value: Typed) -> Result<Typed> {
    if value.expr.is_volatile() {
        return Err(PlanError::new(
            "A random value can't be used twice in one SELECT. Compute it in a subquery.",
        ));
    }
    check_size(value)
}
