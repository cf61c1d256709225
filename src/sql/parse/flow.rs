//! Flows into a streaming table: appends, and AUTO CDC.

use sqlparser::tokenizer::Token;

use super::{Parsed, Reader, SyntaxError};
use crate::sql::{Capture, ColumnSet, CreateFlow, FlowAction, FlowBody, StatementKind};

const CAPTURE: [&str; 2] = ["AUTO CDC", "APPLY CHANGES"];

/// After CREATE FLOW.
pub(super) fn create(reader: &mut Reader) -> Parsed<StatementKind> {
    let name = Some(reader.name()?.last().to_owned());
    // It stays in the notebook, which is the only place that a flow has.
    reader.eat("COMMENT").then(|| reader.string()).transpose()?;
    let after = reader.eat("DEPENDS ON").then(|| reader.names()).transpose()?.unwrap_or_default();
    reader.expect("AS")?;
    let is_capture = reader.eat_any(&CAPTURE);
    if !is_capture {
        reader.expect("INSERT")?;
    }
    let mut is_once = reader.eat("ONCE");
    reader.expect("INTO")?;
    is_once |= reader.eat_before_name("ONCE");
    let target = reader.name()?;
    let body = if is_capture { capture(reader, is_once) } else { append(reader, is_once) }?;
    Ok(StatementKind::Flow(Box::new(CreateFlow { name, target, after, body })))
}

/// After APPLY or AUTO, for change capture that stands alone.
pub(super) fn unnamed(reader: &mut Reader) -> Parsed<StatementKind> {
    if !reader.eat_any(&["CHANGES INTO", "CDC INTO"]) {
        return Err(reader.expected("APPLY CHANGES INTO or AUTO CDC INTO"));
    }
    let (target, body) = (reader.name()?, capture(reader, false)?);
    Ok(StatementKind::Flow(Box::new(CreateFlow { name: None, target, after: Vec::new(), body })))
}

/// The flow that ends CREATE STREAMING TABLE, if it has one.
pub(super) fn of_table(reader: &mut Reader) -> Parsed<Option<FlowBody>> {
    if reader.eat("FLOW") {
        reader.refuse_any(&["REPLACE USING", "REPLACE WHERE"])?;
        let is_capture = reader.eat_any(&CAPTURE);
        if !is_capture {
            reader.expect("INSERT")?;
        }
        let is_once = reader.eat("ONCE");
        return if is_capture { capture(reader, is_once) } else { append(reader, is_once) }
            .map(Some);
    }
    (reader.eat("AS") || reader.peek_query()).then(|| append(reader, false)).transpose()
}

/// Spark's flows leave out BY NAME, and go by name all the same.
fn append(reader: &mut Reader, is_once: bool) -> Parsed<FlowBody> {
    reader.eat("BY NAME");
    reader.refuse_any(&["REPLACE USING", "REPLACE WHERE"])?;
    Ok(FlowBody { is_once, query: reader.query()?, action: FlowAction::Append })
}

fn capture(reader: &mut Reader, is_once: bool) -> Parsed<FlowBody> {
    reader.expect("FROM")?;
    let is_snapshot = reader.eat("SNAPSHOT");
    let query = match reader.peek_query() {
        true => reader.query()?,
        false => reader.whole_relation()?,
    };
    reader.refuse_any(&["WITH VERSION"])?;
    let (mut capture, span) = reader.spanned(capture_clauses)?;
    let fault = if is_snapshot == capture.sequence.is_some() {
        Some(if is_snapshot {
            "A snapshot takes no SEQUENCE BY"
        } else {
            "Events need SEQUENCE BY, which orders them"
        })
    } else if is_snapshot
        && (capture.deletes_when.is_some()
            || capture.truncates_when.is_some()
            || capture.ignores_nulls_in.is_some())
    {
        Some("A snapshot takes neither APPLY AS nor IGNORE NULL UPDATES")
    } else {
        (capture.truncates_when.is_some() && capture.history.is_some())
            .then_some("APPLY AS TRUNCATE is only for SCD TYPE 1")
    };
    if let Some(message) = fault {
        return Err(SyntaxError::new(message, span));
    }
    capture.span = span;
    Ok(FlowBody { is_once, query, action: FlowAction::Capture(Box::new(capture)) })
}

/// As in Spark, the clauses after KEYS may come in any order.
fn capture_clauses(reader: &mut Reader) -> Parsed<Capture> {
    let all = || ColumnSet::AllExcept(Vec::new());
    reader.expect("KEYS")?;
    let (keys, span) = reader.spanned(|reader| reader.bracketed(Reader::name))?;
    let (mut sequence, mut deletes_when, mut truncates_when) = (None, None, None);
    let (mut ignores_nulls_in, mut columns, mut tracked, mut keeps_history) =
        (None, None, None, None);
    while !reader.is_at_end() {
        if sequence.is_none() && reader.eat("SEQUENCE BY") {
            sequence = Some(reader.expression()?);
        } else if deletes_when.is_none() && reader.eat("APPLY AS DELETE WHEN") {
            deletes_when = Some(reader.expression()?);
        } else if truncates_when.is_none() && reader.eat("APPLY AS TRUNCATE WHEN") {
            truncates_when = Some(reader.expression()?);
        } else if ignores_nulls_in.is_none() && reader.eat("IGNORE NULL UPDATES") {
            ignores_nulls_in = Some(if reader.eat("ON") { column_set(reader)? } else { all() });
        } else if tracked.is_none() && reader.eat("TRACK HISTORY ON") {
            tracked = Some(column_set(reader)?);
        } else if keeps_history.is_none() && reader.eat("STORED AS SCD TYPE") {
            let kind = reader.number::<u8>().ok().filter(|it| matches!(it, 1 | 2));
            keeps_history =
                Some(kind.ok_or_else(|| reader.error("The SCD types are 1 and 2"))? == 2);
        } else {
            reader.refuse_any(&[
                "COLUMNS TO UPDATE",
                "STORED AS BITEMPORAL",
                "SYSTEM SEQUENCE BY",
            ])?;
            if columns.is_some() || !reader.eat("COLUMNS") {
                return Err(reader
                    .expected("a clause of AUTO CDC that is not there yet, such as SEQUENCE BY"));
            }
            columns = Some(column_set(reader)?);
        }
    }
    let history = match (keeps_history, tracked) {
        (Some(true), tracked) => Some(tracked.unwrap_or_else(all)),
        (_, Some(_)) => {
            return Err(SyntaxError::new("TRACK HISTORY needs STORED AS SCD TYPE 2", span));
        }
        (_, None) => None,
    };
    let columns = columns.unwrap_or_else(all);
    Ok(Capture {
        keys,
        sequence,
        deletes_when,
        truncates_when,
        ignores_nulls_in,
        columns,
        history,
        span,
    })
}

fn column_set(reader: &mut Reader) -> Parsed<ColumnSet> {
    if !reader.eat_token(&Token::Mul) {
        return reader.names().map(ColumnSet::Only);
    }
    let except = reader.eat("EXCEPT").then(|| reader.names()).transpose()?;
    Ok(ColumnSet::AllExcept(except.unwrap_or_default()))
}
