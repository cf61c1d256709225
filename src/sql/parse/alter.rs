//! ALTER TABLE and COMMENT ON.

use super::{Parsed, Reader, column, definition};
use crate::sql::{Name, Position, StatementKind, TableChange};

pub(super) fn alter(reader: &mut Reader) -> Parsed<StatementKind> {
    reader.refuse_any(&["SCHEMA", "DATABASE", "CATALOG"])?;
    let is_view = reader.eat("VIEW");
    if !is_view && super::dataset::kind(reader).is_none() {
        reader.expect("TABLE")?;
    }
    let name = reader.name()?;
    if reader.eat("RENAME TO") {
        return Ok(StatementKind::RenameTable { name, to: reader.name()? });
    } else if is_view {
        return Err(reader.error("ALTER VIEW can only rename. Use CREATE OR REPLACE VIEW."));
    }
    let changes = changes(reader, &name)?;
    Ok(StatementKind::AlterTable { table: name.into(), changes })
}

pub(super) fn comment(reader: &mut Reader) -> Parsed<StatementKind> {
    let text = |reader: &mut Reader| {
        reader.expect("IS")?;
        (!reader.eat("NULL")).then(|| reader.string()).transpose()
    };
    reader.expect("ON")?;
    if let Some(level) = definition::level(reader) {
        let name = reader.name()?;
        return Ok(StatementKind::CommentOnNamespace { level, name, comment: text(reader)? });
    }
    let is_column = reader.eat("COLUMN");
    if !is_column {
        reader.expect("TABLE")?;
    }
    let mut table = reader.name()?;
    let change = match table.parts.len() {
        _ if !is_column => TableChange::Comment(text(reader)?),
        1 => return Err(reader.expected("table.column")),
        count => TableChange::CommentColumn {
            column: Name { parts: table.parts.split_off(count - 1), span: table.span.clone() },
            comment: text(reader)?.unwrap_or_default(),
        },
    };
    Ok(StatementKind::AlterTable { table: table.into(), changes: vec![change] })
}

fn changes(reader: &mut Reader, table: &Name) -> Parsed<Vec<TableChange>> {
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
    let change = if reader.eat("ADD") {
        column::constraint(reader, table.last())?
            .ok_or_else(|| reader.expected("COLUMNS or CONSTRAINT"))?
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
    let column = column::after_name(reader, name, path.span)?;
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
