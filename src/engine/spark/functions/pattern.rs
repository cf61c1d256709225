//! Functions that match text against a regular expression or a LIKE pattern.

use regex::Regex;

use super::Param::{self, *};
use super::text::split_at;
use super::{Call, Function};
use crate::engine::spark::error::Result;
use crate::engine::spark::java_regex::{self, expand, for_each_match, group};
use crate::engine::spark::kernel::{Outcome, Row};
use crate::engine::spark::value::Value;
use crate::engine::spark::{Typed, predicate};

pub const FUNCTIONS: &[Function] = &[
    Function::planned("like ilike", 2..=2, |call| {
        predicate::like(call.arg(0), call.arg(1), '\\', call.name == "ilike")
    }),
    Function::planned("rlike regexp regexp_like", 2..=2, |call| {
        matching(call, &[Text], Boolean, |regex, row| Ok(regex.is_match(row.text(0)?).into()))
    }),
    Function::planned("regexp_extract", 2..=3, |call| {
        matching(call, &[Text, Text, Int], Text, |regex, row| match regex.captures(row.text(0)?) {
            Some(captures) => Ok(group(&captures, row.integer_or(2, 1))?.into()),
            None => Ok("".into()),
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
            let found = regex.find(row.text(0)?).filter(|found| !found.is_empty());
            Ok(found.map(|found| found.as_str()).into())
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
    compute: for<'a> fn(&Regex, &Row<'a>) -> Outcome<'a>,
) -> Result<Typed> {
    let call = call.taking(params)?;
    let regex = call.pattern(1, java_regex::compile)?;
    Ok(call.kernel(returns.data_type()).rows(move |row| compute(regex.of(row)?.as_ref(), row)))
}

fn extract_all<'a>(regex: &Regex, text: &'a str, index: i64) -> Outcome<'a> {
    let mut groups = Vec::new();
    for_each_match(regex, text, |captures| group(captures, index).map(|text| groups.push(text)))?;
    Ok(Value::list(groups))
}

fn replace<'a>(regex: &Regex, row: &Row<'a>) -> Outcome<'a> {
    let (replacement, position) = (row.text(2)?, row.integer_or(3, 1));
    if position < 1 {
        return Err("The position in regexp_replace must be 1 or more.".to_owned());
    }
    let (head, text) = split_at(row.text(0)?, position - 1);
    let (mut replaced, mut copied) = (head.to_owned(), 0);
    if position == 1 || !text.is_empty() {
        for_each_match(regex, text, |captures| {
            let found = captures.get_match();
            replaced.push_str(text.get(copied..found.start()).unwrap_or_default());
            copied = found.end();
            expand(replacement, captures, &mut replaced)
        })?;
    }
    Ok((replaced + text.get(copied..).unwrap_or_default()).into())
}

fn split<'a>(regex: &Regex, row: &Row<'a>) -> Outcome<'a> {
    let text = row.text(0)?;
    let limit = usize::try_from(row.integer_or(2, -1)).ok().filter(|limit| *limit > 0);
    let (mut parts, mut start) = (Vec::new(), 0);
    for_each_match(regex, text, |captures| {
        let found = captures.get_match();
        // An empty match at the start makes no empty part, nor does the empty pattern at the end.
        let is_edge = found.end() == 0 || (regex.as_str().is_empty() && found.end() == text.len());
        if !is_edge && limit.is_none_or(|limit| parts.len() + 1 < limit) {
            parts.extend(text.get(start..found.start()));
            start = found.end();
        }
        Ok(())
    })?;
    parts.extend(text.get(start..));
    Ok(Value::list(parts))
}
