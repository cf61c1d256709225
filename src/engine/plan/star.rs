//! Stars, and the columns and fields that EXCEPT leaves out of them.

use datafusion::arrow::datatypes::DataType;
use sqlparser::ast::{self, Ident};

use super::scope::{Named, Scope};
use super::{PlanError, Result};
use crate::engine::spark::Typed;
use crate::engine::spark::functions::{Call, map::field};
use crate::sql::same_name;

/// The columns of `*`, of `table.*`, or the fields of `column.*`.
pub(super) fn star(qualifier: Option<&ast::ObjectName>, scope: Scope) -> Result<Vec<Named>> {
    let parts = qualifier.map(parts).unwrap_or_default();
    let is_meant = |column: &&Named| {
        !column.is_metadata
            && parts.last().map_or(!column.is_hidden, |table| column.is_in(&table.value))
    };
    let columns: Vec<_> = scope.columns.iter().filter(is_meant).cloned().collect();
    match parts.last() {
        Some(last) if columns.is_empty() => {
            fields(&scope.find(&parts)?.ok_or_else(|| scope.no_table(&last.value).at(last.span))?)
        }
        _ => Ok(columns),
    }
}

pub(super) fn fields(value: &Typed) -> Result<Vec<Named>> {
    let DataType::Struct(fields) = &value.ty else {
        return Err(PlanError::new("Only a table or a struct can be expanded with *."));
    };
    let names = fields.iter().map(|field| field.name());
    names.map(|name| Ok(Named::new(None, name, field(value.clone(), name)?))).collect()
}

/// Applies `EXCEPT (..)` to the columns of a star.
pub(super) fn except(
    mut columns: Vec<Named>,
    options: &ast::WildcardAdditionalOptions,
) -> Result<Vec<Named>> {
    if let Some(ast::ExcludeSelectItem::Multiple(names)) = &options.opt_exclude {
        for name in names {
            columns = without(columns, &parts(name))?;
        }
    }
    Ok(columns)
}

/// Leaves out a column, or a field of a struct.
fn without(mut columns: Vec<Named>, path: &[Ident]) -> Result<Vec<Named>> {
    Scope { columns: &columns, ..Scope::default() }.resolve(path)?;
    let (table, path) = match path {
        [table, rest @ ..]
            if !rest.is_empty() && columns.iter().any(|it| it.is_in(&table.value)) =>
        {
            (Some(&table.value), rest)
        }
        _ => (None, path),
    };
    let [name, inner @ ..] = path else { return Ok(columns) };
    let is_meant = |column: &Named| {
        same_name(&column.name, &name.value) && table.is_none_or(|table| column.is_in(table))
    };
    columns.retain(|column| !(inner.is_empty() && is_meant(column)));
    for column in columns.iter_mut().filter(|column| is_meant(column)) {
        let kept = without(fields(&column.value)?, inner)?.into_iter();
        let (labels, args) = kept.map(|field| (Some(field.name), field.value)).unzip();
        let smaller = Call { labels, ..Call::of("struct", args) }.apply()?;
        column.value = smaller;
    }
    Ok(columns)
}

fn parts(name: &ast::ObjectName) -> Vec<Ident> {
    name.0.iter().filter_map(|part| part.as_ident().cloned()).collect()
}
