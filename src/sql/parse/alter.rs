//! ALTER TABLE and COMMENT ON.

use super::{Parsed, Reader, definition};
use crate::sql::{Position, StatementKind, TableChange};

pub(super) fn alter(reader: &mut Reader) -> Parsed<StatementKind> {
    reader.refuse_any(&["VIEW", "SCHEMA", "DATABASE", "CATALOG", "MATERIALIZED"])?;
    reader.expect("TABLE")?;
    let name = reader.name()?;
    if reader.eat("RENAME TO") {
        return Ok(StatementKind::RenameTable { name, to: reader.name()? });
    }
    Ok(StatementKind::AlterTable { table: name.into(), changes: changes(reader)? })
}

pub(super) fn comment(reader: &mut Reader) -> Parsed<StatementKind> {
    reader.refuse_any(&["ON COLUMN", "ON SCHEMA", "ON CATALOG"])?;
    reader.expect("ON TABLE")?;
    let table = reader.table()?;
    reader.expect("IS")?;
    let comment = (!reader.eat("NULL")).then(|| reader.string()).transpose()?;
    Ok(StatementKind::AlterTable { table, changes: vec![TableChange::Comment(comment)] })
}

fn changes(reader: &mut Reader) -> Parsed<Vec<TableChange>> {
    if reader.eat_any(&["ADD COLUMNS", "ADD COLUMN"]) {
        reader.refuse_any(&["IF NOT EXISTS"])?;
        return reader.list_in_optional_brackets(added_column);
    }
    if reader.eat_any(&["DROP COLUMNS", "DROP COLUMN"]) {
        let if_exists = reader.eat("IF EXISTS");
        return Ok(reader
            .names()?
            .into_iter()
            .map(|column| TableChange::DropColumn { column, if_exists })
            .collect());
    }
    if reader.eat("UNSET TBLPROPERTIES") {
        let if_exists = reader.eat("IF EXISTS");
        return reader.bracketed(|it| {
            Ok(TableChange::UnsetProperty { key: definition::property_key(it)?, if_exists })
        });
    }
    let change = if reader.eat("ADD CONSTRAINT") {
        TableChange::AddConstraint(definition::constraint(reader)?)
    } else if reader.eat("DROP CONSTRAINT") {
        TableChange::DropConstraint { if_exists: reader.eat("IF EXISTS"), name: reader.word()? }
    } else if reader.eat("RENAME COLUMN") {
        let column = reader.name()?;
        reader.expect("TO")?;
        TableChange::RenameColumn { column, to: reader.word()? }
    } else if reader.eat("SET TBLPROPERTIES") {
        TableChange::SetProperties(reader.bracketed(definition::property)?)
    } else if reader.eat("CLUSTER BY") {
        TableChange::ClusterBy(definition::cluster_columns(reader)?)
    } else if reader.eat_any(&["ALTER", "CHANGE"]) {
        changed_column(reader)?
    } else {
        reader.refuse_any(&[
            "DROP FEATURE",
            "OWNER TO",
            "REPLACE COLUMNS",
            "SET LOCATION",
            "SET TAGS",
        ])?;
        return Err(reader.expected("ADD, DROP, ALTER or RENAME of a column or constraint, SET or UNSET TBLPROPERTIES, or CLUSTER BY"));
    };
    Ok(vec![change])
}

fn added_column(reader: &mut Reader) -> Parsed<TableChange> {
    let mut path = reader.name()?;
    let name = path.parts.pop().unwrap_or_default();
    let column = definition::column_after_name(reader, name, path.span)?;
    Ok(TableChange::AddColumn {
        parent: path.parts,
        column,
        position: position(reader)?.unwrap_or(Position::Last),
    })
}

fn changed_column(reader: &mut Reader) -> Parsed<TableChange> {
    reader.eat_before_name("COLUMN");
    let column = reader.name()?;
    if let Some(position) = position(reader)? {
        Ok(TableChange::MoveColumn { column, position })
    } else if reader.eat("COMMENT") {
        Ok(TableChange::CommentColumn { column, comment: reader.string()? })
    } else if reader.eat("SET NOT NULL") {
        Ok(TableChange::SetNullable { column, is_nullable: false })
    } else if reader.eat("DROP NOT NULL") {
        Ok(TableChange::SetNullable { column, is_nullable: true })
    } else if reader.peek("TYPE") {
        Err(reader.error("Changing a column's type needs typeWidening, which is not supported. CREATE OR REPLACE TABLE .. AS SELECT can cast it."))
    } else {
        reader.refuse_any(&["SET DEFAULT", "DROP DEFAULT", "SET MASK", "SYNC IDENTITY"])?;
        Err(reader.expected("COMMENT, FIRST, AFTER, SET NOT NULL or DROP NOT NULL"))
    }
}

fn position(reader: &mut Reader) -> Parsed<Option<Position>> {
    if reader.eat("FIRST") {
        return Ok(Some(Position::First));
    }
    reader.eat("AFTER").then(|| reader.word().map(Position::After)).transpose()
}
