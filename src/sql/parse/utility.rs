//! OPTIMIZE, VACUUM, RESTORE, USE, SET, SHOW and DESCRIBE.

use sqlparser::tokenizer::Token;

use super::{Parsed, Reader, definition};
use crate::sql::{AsOf, Aspect, Name, Optimize, Show, StatementKind};

pub(super) fn optimize(reader: &mut Reader) -> Parsed<StatementKind> {
    Ok(StatementKind::Optimize(Optimize {
        table: reader.table()?,
        is_full: reader.eat("FULL"),
        partitions_where: reader
            .eat("WHERE")
            .then(|| reader.expression().map(Box::new))
            .transpose()?,
        zorder_by: if reader.eat("ZORDER BY") { reader.names()? } else { Vec::new() },
        is_vorder: reader.eat("VORDER"),
    }))
}

pub(super) fn vacuum(reader: &mut Reader) -> Parsed<StatementKind> {
    let table = reader.table()?;
    reader.refuse_any(&["LITE", "USING"])?;
    // Every VACUUM lists the table's folder.
    reader.eat("FULL");
    let retain_hours = reader.eat("RETAIN").then(|| reader.number()).transpose()?;
    if retain_hours.is_some() {
        reader.expect("HOURS")?;
    }
    Ok(StatementKind::Vacuum { table, retain_hours, is_dry_run: reader.eat("DRY RUN") })
}

pub(super) fn restore(reader: &mut Reader) -> Parsed<StatementKind> {
    reader.eat_before_name("TABLE");
    let table = reader.table()?;
    reader.eat("TO");
    let to = if reader.eat("VERSION AS OF") {
        AsOf::Version(Box::new(reader.expression()?))
    } else if reader.eat("TIMESTAMP AS OF") {
        AsOf::Timestamp(Box::new(reader.expression()?))
    } else {
        return Err(reader.expected("VERSION AS OF or TIMESTAMP AS OF"));
    };
    Ok(StatementKind::Restore { table, to })
}

pub(super) fn use_namespace(reader: &mut Reader) -> Parsed<StatementKind> {
    Ok(StatementKind::Use { level: definition::level(reader), name: reader.name()? })
}

pub(super) fn set(reader: &mut Reader) -> Parsed<StatementKind> {
    let key = reader.name()?.to_string();
    reader.expect_token(&Token::Eq)?;
    let value = reader.string().or_else(|_| {
        reader.text_of(|reader| {
            while !reader.is_at_end() {
                reader.skip();
            }
            Ok(())
        })
    })?;
    Ok(StatementKind::Set { key, value })
}

pub(super) fn show(reader: &mut Reader) -> Parsed<StatementKind> {
    if reader.eat_any(&["COLUMNS IN", "COLUMNS FROM"]) {
        return Ok(StatementKind::Describe { table: reader.table()?, aspect: Aspect::ColumnNames });
    }
    if reader.eat("TBLPROPERTIES") {
        let table = reader.table()?;
        let has_key = reader.peek_token(&Token::LParen);
        let key = if has_key { reader.bracketed(definition::property_key)?.pop() } else { None };
        return Ok(StatementKind::Describe { table, aspect: Aspect::Properties { key } });
    }
    reader.refuse_any(&["CREATE TABLE", "FUNCTIONS", "PARTITIONS"])?;
    let views_only = reader.eat("VIEWS");
    let show = if views_only || reader.eat("TABLES") {
        Show::Tables { views_only, within: within(reader)?, like: like(reader)? }
    } else if reader.eat_any(&["SCHEMAS", "DATABASES"]) {
        Show::Schemas { within: within(reader)?, like: like(reader)? }
    } else if reader.eat_any(&["LAKEHOUSES", "CATALOGS"]) {
        Show::Lakehouses { like: like(reader)? }
    } else {
        return Err(
            reader.expected("TABLES, VIEWS, SCHEMAS, LAKEHOUSES, COLUMNS IN or TBLPROPERTIES")
        );
    };
    Ok(StatementKind::Show(show))
}

fn within(reader: &mut Reader) -> Parsed<Option<Name>> {
    reader.eat_any(&["IN", "FROM"]).then(|| reader.name()).transpose()
}

fn like(reader: &mut Reader) -> Parsed<Option<String>> {
    (reader.eat("LIKE") || !reader.is_at_end()).then(|| reader.string()).transpose()
}

pub(super) fn describe(reader: &mut Reader) -> Parsed<StatementKind> {
    if reader.eat_before_name("HISTORY") {
        let table = reader.table()?;
        let limit = reader.eat("LIMIT").then(|| reader.number()).transpose()?;
        return Ok(StatementKind::Describe { table, aspect: Aspect::History { limit } });
    }
    if reader.eat_before_name("DETAIL") {
        return Ok(StatementKind::Describe { table: reader.table()?, aspect: Aspect::Detail });
    }
    for aspect in ["DATABASE", "FUNCTION", "QUERY", "SCHEMA"] {
        if reader.eat_before_name(aspect) {
            return Err(reader.error(format!("DESCRIBE {aspect} is not supported")));
        }
    }
    reader.eat_before_name("TABLE");
    let extended = reader.eat_before_name("EXTENDED") || reader.eat_before_name("FORMATTED");
    Ok(StatementKind::Describe { table: reader.table()?, aspect: Aspect::Columns { extended } })
}
