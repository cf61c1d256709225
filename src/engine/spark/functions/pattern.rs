//! Functions that match text against a regular expression or a LIKE pattern.

use super::Param::{self, *};
use super::text::split_at;
use super::{Call, Function};
use crate::engine::spark::error::Result;
use crate::engine::spark::java_regex::JavaRegex;
use crate::engine::spark::kernel::{Outcome, Row};
use crate::engine::spark::value::Value;
use crate::engine::spark::{Typed, predicate};

pub const FUNCTIONS: &[Function] = &[
    Function::planned("like ilike", 2..=2, |call| {
        predicate::like(call.arg(0), call.arg(1), '\\', call.name == "ilike")
    }),
    Function::planned("rlike regexp regexp_like", 2..=2, |call| {
        matching(call, &[Text], Boolean, |regex, row| Ok(regex.is_match(row.text(0)?)?.into()))
    }),
    Function::planned("regexp_extract", 2..=3, |call| {
        matching(call, &[Text, Text, Int], Text, |regex, row| {
            match regex.matches(row.text(0)?).next() {
                Some(found) => Ok(found?.group(row.integer_or(2, 1))?.into()),
                None => Ok("".into()),
            }
        })
    }),
    Function::planned("regexp_extract_all", 2..=3, |call| {
        matching(call, &[Text, Text, Int], Texts, |regex, row| {
            extract_all(regex, row.text(0)?, row.integer_or(2, 1))
        })
    }),
    Function::planned("regexp_count", 2..=2, |call| {
        matching(call, &[Text], Int, |regex, row| {
            Ok(extract_all(regex, row.text(0)?, 0)?.items().len().into())
        })
    }),
    Function::planned("regexp_substr", 2..=2, |call| {
        matching(call, &[Text], Text, |regex, row| {
            let found =
                regex.matches(row.text(0)?).next().map(|found| found?.group(0)).transpose()?;
            Ok(found.filter(|found| !found.is_empty()).into())
        })
    }),
    Function::planned("regexp_replace", 3..=4, |call| {
        matching(call, &[Text, Text, Text, Int], Text, replace)
    }),
    Function::planned("split", 2..=3, |call| matching(call, &[Text, Text, Int], Texts, split)),
];

/// Plans a function whose second argument is a regular expression.
fn matching(
    call: Call,
    params: &[Param],
    returns: Param,
    compute: for<'a> fn(&JavaRegex, &Row<'a>) -> Outcome<'a>,
) -> Result<Typed> {
    let call = call.taking(params)?;
    let regex = call.pattern(1, JavaRegex::compile)?;
    Ok(call.kernel(returns.data_type()).rows(move |row| compute(regex.of(row)?.as_ref(), row)))
}

fn extract_all<'a>(regex: &JavaRegex, text: &'a str, index: i64) -> Outcome<'a> {
    let groups = regex.matches(text).map(|found| found?.group(index));
    Ok(Value::list(groups.collect::<Result<Vec<_>, _>>()?))
}

fn replace<'a>(regex: &JavaRegex, row: &Row<'a>) -> Outcome<'a> {
    let (replacement, position) = (row.text(2)?, row.integer_or(3, 1));
    if position < 1 {
        return Err("The position in regexp_replace must be 1 or more.".to_owned());
    }
    let (head, text) = split_at(row.text(0)?, position - 1);
    let (mut replaced, mut copied) = (head.to_owned(), 0);
    if position == 1 || !text.is_empty() {
        for found in regex.matches(text) {
            let found = found?;
            replaced.push_str(text.get(copied..found.start).unwrap_or_default());
            found.expand(replacement, &mut replaced)?;
            copied = found.end;
        }
    }
    Ok((replaced + text.get(copied..).unwrap_or_default()).into())
}

fn split<'a>(regex: &JavaRegex, row: &Row<'a>) -> Outcome<'a> {
    let text = row.text(0)?;
    let limit = usize::try_from(row.integer_or(2, -1)).ok().filter(|limit| *limit > 0);
    let (mut parts, mut start) = (Vec::new(), 0);
    for found in regex.matches(text) {
        let found = found?;
        // An empty match at the start makes no empty part, nor does the empty pattern at the end.
        let is_edge = found.end == 0 || (regex.is_empty() && found.end == text.len());
        if !is_edge && limit.is_none_or(|limit| parts.len() + 1 < limit) {
            parts.extend(text.get(start..found.start));
            start = found.end;
        }
    }
    parts.extend(text.get(start..));
    Ok(Value::list(parts))
}
