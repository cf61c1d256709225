//! CREATE TABLE and ALTER TABLE.

use std::sync::Arc;

use sqlparser::ast::{CharacterLength, DataType};

use super::{
    Step,
    assign::{new_column, rules},
    insert::{into_columns, write},
    names::already_exists,
};
use crate::{
    engine::{Outcome, Result, attempt::Attempt, error::At, spark},
    lake::{
        Alteration, Change, Check, Definition, Namespaces, NewColumn, NewTable, Operation, Table,
    },
    ops::{self, WriteMode},
    sql::{ColumnDefinition, CreateTable, IfExists, Name, TableChange, TableRef, quote},
};

pub(super) async fn create_table(attempt: &mut Attempt<'_>, create: &CreateTable) -> Result<Step> {
    let span = create.table.span();
    let table = place_of(attempt, &create.table).at(&span)?;
    let base = match create.if_exists {
        _ if !table.exists() => None,
        IfExists::Fail => return Err(already_exists(&table)).at(&span),
        IfExists::Replace => Some(attempt.writable(&table).await.at(&span)?),
        IfExists::Skip => {
            let base = attempt.snapshot(&table).await.at(&span)?;
            return Ok(Step::Done(Outcome::Receipt(Change::nothing("CREATE TABLE", &base))));
        }
    };
    let rows = match &create.query {
        Some(query) => Some(attempt.query(query, attempt.scope()).await?),
        None => None,
    };
    attempt
        .if_it_fails
        .get_or_insert_with(|| format!("Nothing was committed: {table} was not created."));
    let columns: Vec<_> = match &rows {
        Some(rows) => rows
            .schema()
            .fields()
            .iter()
            .map(|field| new_column(field))
            .collect::<Result<_>>()
            .at(&span)?,
        None => {
            create.columns.iter().map(|column| declared(attempt, column)).collect::<Result<_>>()?
        }
    };
    let names: Vec<_> = columns.iter().map(|column| column.name.clone()).collect();
    let new_table = NewTable {
        columns,
        constraints: create.constraints.clone(),
        partition_by: texts(&create.partition_by),
        cluster_by: texts(&create.cluster_by),
        comment: create.comment.clone(),
        properties: create.properties.clone(),
    };
    let definition =
        Definition::create(new_table, base.as_ref().map(|it| it.definition().as_ref()))
            .at(&span)?;
    let rows = rows.map(|rows| into_columns(attempt, &definition, rows, &names)).transpose()?;
    write(attempt, table, base, Arc::new(definition), rows, WriteMode::Create).await
}

/// Where the table is, or where it would be.
fn place_of(attempt: &Attempt<'_>, table: &TableRef) -> Result<Table> {
    let TableRef::Named(name) = table else { return attempt.table(table, attempt.scope()) };
    let name = attempt.catalog.resolve_table(name, &attempt.session.current)?;
    Ok(match attempt.catalog.find(&name)? {
        Some(entry) => attempt.catalog.table(&entry)?,
        None => attempt.catalog.new_table(&name)?,
    })
}

pub(super) async fn alter_table(
    attempt: &mut Attempt<'_>,
    table: &TableRef,
    changes: &[TableChange],
) -> Result<Step> {
    let base = attempt.target(table).await?;
    let alterations =
        changes.iter().map(|change| alteration(attempt, change)).collect::<Result<_>>()?;
    let definition = Arc::new(base.definition().altered(alterations).at(&attempt.statement.span)?);
    let new_checks = changes.iter().filter_map(|change| match change {
        TableChange::AddConstraint(it) => {
            Some((format!("the constraint {}", it.name), it.condition.clone()))
        }
        TableChange::SetNullable { column, is_nullable: false } => {
            Some(("NOT NULL".to_owned(), format!("{} IS NOT NULL", quote(column.last()))))
        }
        _ => None,
    });
    let new_checks = new_checks
        .map(|(description, condition)| Check { description, condition, generates: None })
        .collect();
    let new_rules = rules(&attempt.context.state, base.definition(), new_checks)?;
    let operation = Operation::named(changes.first().map_or("ALTER TABLE", operation_name));
    let change = ops::alter(&attempt.context, &base, &definition, &new_rules, operation).await?;
    Ok(Step::commit(base, change))
}

fn alteration(attempt: &Attempt<'_>, change: &TableChange) -> Result<Alteration> {
    Ok(match change.clone() {
        TableChange::AddColumn { parent, column, position } => {
            Alteration::AddColumn { parent, column: declared(attempt, &column)?, position }
        }
        TableChange::DropColumn { column, if_exists } => {
            Alteration::DropColumn { path: column.parts, if_exists }
        }
        TableChange::RenameColumn { column, to } => {
            Alteration::RenameColumn { path: column.parts, to }
        }
        TableChange::MoveColumn { column, position } => {
            Alteration::MoveColumn { path: column.parts, position }
        }
        TableChange::CommentColumn { column, comment } => {
            Alteration::CommentColumn { path: column.parts, comment }
        }
        TableChange::SetNullable { column, is_nullable } => {
            Alteration::SetNullable { column: column.to_string(), is_nullable }
        }
        TableChange::AddConstraint(constraint) => Alteration::AddConstraint(constraint),
        TableChange::DropConstraint { name, if_exists } => {
            Alteration::DropConstraint { name, if_exists }
        }
        TableChange::SetProperties(properties) => Alteration::SetProperties(properties),
        TableChange::UnsetProperty { key, if_exists } => {
            Alteration::UnsetProperty { key, if_exists }
        }
        TableChange::Comment(comment) => Alteration::Comment(comment),
        TableChange::ClusterBy(columns) => Alteration::ClusterBy(texts(&columns)),
    })
}

fn operation_name(change: &TableChange) -> &'static str {
    match change {
        TableChange::AddColumn { .. } => "ADD COLUMNS",
        TableChange::DropColumn { .. } => "DROP COLUMNS",
        TableChange::RenameColumn { .. } => "RENAME COLUMN",
        TableChange::MoveColumn { .. }
        | TableChange::CommentColumn { .. }
        | TableChange::SetNullable { .. } => "CHANGE COLUMN",
        TableChange::AddConstraint(_) => "ADD CONSTRAINT",
        TableChange::DropConstraint { .. } => "DROP CONSTRAINT",
        TableChange::SetProperties(_) | TableChange::Comment(_) => "SET TBLPROPERTIES",
        TableChange::UnsetProperty { .. } => "UNSET TBLPROPERTIES",
        TableChange::ClusterBy(_) => "CLUSTER BY",
    }
}

fn declared(attempt: &Attempt<'_>, column: &ColumnDefinition) -> Result<NewColumn> {
    let data_type =
        attempt.scope().planned(spark::arrow_type(&column.data_type)).at(&column.span)?;
    let max_length = match column.data_type {
        DataType::Varchar(length) | DataType::Char(length) | DataType::Character(length) => {
            match length {
                Some(CharacterLength::IntegerLength { length, .. }) => Some(length),
                _ => None,
            }
        }
        _ => None,
    };
    let ColumnDefinition { name, is_nullable, comment, generated, .. } = column.clone();
    Ok(NewColumn { name, data_type, is_nullable, comment, generated, max_length })
}

fn texts(names: &[Name]) -> Vec<String> {
    names.iter().map(ToString::to_string).collect()
}
