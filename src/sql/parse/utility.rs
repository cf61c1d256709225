//! OPTIMIZE, USE, SET, SHOW and DESCRIBE.

use sqlparser::tokenizer::Token;

use super::{Parsed, Reader, definition};
use crate::sql::{Aspect, Name, Optimize, Show, StatementKind};

pub(super) fn optimize(reader: &mut Reader) -> Parsed<StatementKind> {
    let table = reader.table()?;
    reader.refuse_any(&["WHERE", "ZORDER BY", "VORDER", "FULL"])?;
    Ok(StatementKind::Optimize(Optimize { table }))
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
    for aspect in ["DATABASE", "DETAIL", "FUNCTION", "QUERY", "SCHEMA"] {
        if reader.eat_before_name(aspect) {
            return Err(reader.error(format!("DESCRIBE {aspect} is not supported")));
        }
    }
    reader.eat_before_name("TABLE");
    let extended = reader.eat_before_name("EXTENDED") || reader.eat_before_name("FORMATTED");
    Ok(StatementKind::Describe { table: reader.table()?, aspect: Aspect::Columns { extended } })
}
