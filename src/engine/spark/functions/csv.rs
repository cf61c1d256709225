//! One line of CSV to and from a struct. As in Spark, a backslash escapes a quote by default.

use std::borrow::Cow;

use datafusion::arrow::datatypes::{DataType, Fields};

use super::Param::*;
use super::json_read::exact_type;
use super::record_options::{BadRecords, Options, Times, invalid, schema, spell_schema};
use super::{Call, Function};
use crate::engine::spark::cast::convert;
use crate::engine::spark::cast::print::to_text;
use crate::engine::spark::data_type::{is_datetime, is_text, struct_of, timestamp, type_name};
use crate::engine::spark::error::{PlanError, Result};
use crate::engine::spark::value::{Fault, Value};
use crate::engine::spark::{Typed, decimal};

pub const FUNCTIONS: &[Function] = &[
    Function::planned("from_csv", 2..=3, from_csv),
    Function::planned("to_csv", 1..=2, to_csv),
    Function::planned("schema_of_csv", 1..=2, schema_of_csv),
];

fn from_csv(call: Call) -> Result<Typed> {
    let (ty, mut options) = (schema(&call)?, Options::of(&call, 2)?);
    let fields = flat_fields(&call, &ty)?;
    let (layout, times) = (Layout::new(&mut options, false)?, Times::for_reading(&mut options)?);
    let bad_records = BadRecords::new(&mut options, &ty)?;
    options.finish()?;
    Ok(call.taking(&[Text, Any])?.kernel(ty).rows(move |row| {
        let line = row.text(0)?;
        let (mut cells, mut is_bad) = (layout.split(line).into_iter(), false);
        let values = Value::list(fields.iter().enumerate().map(|(index, field)| {
            if Some(index) == bad_records.kept_in {
                return None;
            }
            let value = cells.next().and_then(|cell| match cell {
                Some(text) => read(text, field.data_type(), &times),
                None => Some(Value::Null),
            });
            is_bad |= value.is_none();
            value
        }));
        bad_records.settle(values, line, is_bad || cells.next().is_some())
    }))
}

/// Unlike a cast, it allows no spaces around an integer, and only `true` and `false` as booleans.
fn read<'a>(text: Cow<'a, str>, ty: &DataType, times: &Times) -> Option<Value<'a>> {
    let text = match ty {
        DataType::Boolean => {
            return text.to_ascii_lowercase().parse::<bool>().ok().map(Value::from);
        }
        DataType::Decimal128(..) => text.replace(',', "").into(),
        _ if is_datetime(ty) => return times.read(&text, ty),
        _ => text,
    };
    let is_refused = match ty.is_floating() {
        true => {
            let words = ["NaN", "Inf", "-Inf", "Infinity", "+Infinity", "-Infinity"];
            !text.contains(char::is_numeric) && !words.contains(&text.trim())
        }
        false => ty.is_numeric() && text.contains(char::is_whitespace),
    };
    convert(&text.into(), &DataType::Utf8, ty, false).ok().filter(|_| !is_refused)
}

fn to_csv(call: Call) -> Result<Typed> {
    let (fields, mut options) = (flat_fields(&call, &call.type_of(0))?, Options::of(&call, 1)?);
    let (layout, times) = (Layout::new(&mut options, true)?, Times::for_writing(&mut options)?);
    let quotes_all = options.flag("quoteAll", false)?;
    options.finish()?;
    Ok(call.kernel(DataType::Utf8).rows(move |row| {
        let cells = row.items(0).iter().zip(&fields).enumerate().map(|(index, (value, field))| {
            let text = match (value, field.data_type()) {
                (Value::Null, _) => None,
                (Value::Integer(count), ty) if is_datetime(ty) => Some(times.write(*count, ty)?),
                (Value::Decimal(digits), DataType::Decimal128(_, scale)) => {
                    Some(decimal::print_as_java(*digits, (*scale).into()))
                }
                (Value::Bytes(bytes), _) => {
                    let pairs: Vec<_> = bytes.iter().map(|byte| format!("{byte:02X}")).collect();
                    Some(format!("[{}]", pairs.join(" ")))
                }
                (_, ty) => Some(to_text(value, ty)?),
            };
            // A line that starts with # would be a comment.
            let is_comment = index == 0 && text.as_deref().is_some_and(|it| it.starts_with('#'));
            Ok(layout.write(text.as_deref(), quotes_all || is_comment))
        });
        let line = cells.collect::<Result<Vec<_>, Fault>>()?.join(&layout.separator);
        Ok((!line.is_empty()).then_some(line).into())
    }))
}

fn schema_of_csv(call: Call) -> Result<Typed> {
    let (line, mut options) = (call.constant(0, Typed::constant_text)?, Options::of(&call, 1)?);
    let (layout, times) = (Layout::new(&mut options, false)?, Times::for_reading(&mut options)?);
    options.finish()?;
    if line.is_empty() {
        return Err(PlanError::new("An empty line has no schema."));
    }
    let infer = |text: Cow<str>| {
        let whole = exact_type(&text.replace(',', ""))
            .filter(|ty| matches!(ty, DataType::Decimal128(_, 0)));
        let is_full_date = text.trim().len() == "2000-01-01".len() || !text.contains(['-', ':']);
        let date = Some(DataType::Date32).filter(|_| is_full_date);
        let others = [Some(DataType::Float64), date, Some(timestamp()), Some(DataType::Boolean)];
        let candidates =
            [Some(DataType::Int32), Some(DataType::Int64), whole].into_iter().chain(others);
        candidates.flatten().find(|ty| read(text.clone(), ty, &times).is_some())
    };
    let types = layout.split(&line).into_iter().map(|cell| cell.and_then(infer));
    let fields =
        types.enumerate().map(|(at, ty)| (format!("_c{at}"), ty.unwrap_or(DataType::Utf8)));
    Ok(Typed::literal(spell_schema(&struct_of(fields)).as_str()))
}

fn flat_fields(call: &Call, ty: &DataType) -> Result<Fields> {
    match ty {
        DataType::Struct(fields) if fields.iter().all(|field| !field.data_type().is_nested()) => {
            Ok(fields.clone())
        }
        _ if is_text(ty) => Err(call.wrong_type(0, "a struct")),
        _ => Err(PlanError::unsupported(format!("{} of {}", call.name, type_name(ty)))),
    }
}

struct Layout {
    separator: String,
    quote: char,
    escape: char,
    null: String,
    trims_start: bool,
    trims_end: bool,
}

impl Layout {
    fn new(options: &mut Options, trims: bool) -> Result<Self> {
        let (sep, delimiter) = (options.text("sep"), options.text("delimiter"));
        let separator = sep.or(delimiter).map_or(",".to_owned(), |it| it.replace("\\t", "\t"));
        if separator.is_empty() || separator.contains('\\') {
            return Err(invalid("sep", "characters other than a backslash", &separator));
        }
        Ok(Self {
            separator,
            quote: options.character("quote", '"')?,
            escape: options.character("escape", '\\')?,
            null: options.text("nullValue").unwrap_or_default(),
            trims_start: options.flag("ignoreLeadingWhiteSpace", trims)?,
            trims_end: options.flag("ignoreTrailingWhiteSpace", trims)?,
        })
    }

    /// The cells of a line, of which those that stand for NULL are `None`.
    fn split<'a>(&self, line: &'a str) -> Vec<Option<Cow<'a, str>>> {
        let (mut cells, mut rest) = (Vec::new(), Some(line));
        while let Some(mut text) = rest {
            if self.trims_start {
                text = self.after_blanks(text);
            }
            let cell = match text.strip_prefix(self.quote).filter(|quoted| !quoted.is_empty()) {
                Some(quoted) => {
                    let (cell, after) = self.unquote(quoted);
                    rest = after;
                    Some(cell.into())
                }
                None => {
                    let (cell, after) = self.until_separator(text);
                    rest = after;
                    Some(self.trimmed(cell)).filter(|cell| !cell.is_empty()).map(Cow::from)
                }
            };
            cells.push(cell.filter(|cell| *cell != self.null));
        }
        cells
    }

    /// Reads a cell after its opening quote. One that goes on after a closing quote keeps its quotes.
    fn unquote<'a>(&self, text: &'a str) -> (String, Option<&'a str>) {
        let (mut cell, mut characters) = (String::new(), text.chars());
        while let Some(character) = characters.next() {
            let rest = characters.as_str();
            if character == self.escape && rest.starts_with([self.quote, self.escape]) {
                cell.extend(characters.next());
            } else if character != self.quote {
                cell.push(character);
            } else if let ("", after) = self.until_separator(self.after_blanks(rest)) {
                return (cell, after);
            } else {
                let (tail, after) = self.until_separator(rest);
                return (
                    self.trimmed(&format!("{character}{cell}{character}{tail}")).into(),
                    after,
                );
            }
        }
        (cell, None)
    }

    fn until_separator<'a>(&self, text: &'a str) -> (&'a str, Option<&'a str>) {
        text.split_once(&self.separator).map_or((text, None), |(cell, rest)| (cell, Some(rest)))
    }

    fn after_blanks<'a>(&self, text: &'a str) -> &'a str {
        text.trim_start_matches(|it| it <= ' ' && !self.separator.starts_with(it))
    }

    fn trimmed<'a>(&self, cell: &'a str) -> &'a str {
        let cell = cell.trim_start_matches(|it| self.trims_start && it <= ' ');
        cell.trim_end_matches(|it| self.trims_end && it <= ' ')
    }

    fn write(&self, cell: Option<&str>, is_quoted: bool) -> String {
        let text = cell.map_or(self.null.as_str(), |cell| self.trimmed(cell));
        let needs_quotes = is_quoted
            || (text.is_empty() && cell.is_some())
            || text.contains([self.quote, '\n', '\r'])
            || text.contains(&self.separator);
        if !needs_quotes {
            return text.to_owned();
        }
        let escaped = text.chars().flat_map(|it| {
            [self.quote, self.escape].contains(&it).then_some(self.escape).into_iter().chain([it])
        });
        [self.quote].into_iter().chain(escaped).chain([self.quote]).collect()
    }
}
