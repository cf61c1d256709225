//! The options `schema` and `schemaHints`.

use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Field, FieldRef, Fields};
use sqlparser::tokenizer::{Token, Tokenizer};

use super::FileError;
use super::names::Names;
use super::options::Options;
use crate::engine::spark::data_type::{array_of, map_of, map_parts};
use crate::engine::spark::{arrow_type, type_name};
use crate::sql::{SparkDialect, parse_columns, same_name};

/// What the user says about the columns: all of them, or the types of some.
#[derive(Clone, Debug, Default)]
pub(super) struct Wanted {
    pub schema: Option<Fields>,
    /// A column or a path into one, and its type.
    hints: Vec<(Vec<String>, DataType)>,
}

impl Wanted {
    pub(super) fn new(options: &mut Options) -> Result<Self, FileError> {
        let schema = options.text("schema").map(|text| columns(&text).map_err(invalid("schema")));
        let hints = options.text("schemaHints").filter(|text| !text.trim().is_empty());
        if schema.is_some() && hints.is_some() {
            let message = "`schemaHints` adjusts inferred types, so it can't go with `schema`.";
            return Err(FileError::Option(message.to_owned()));
        }
        let hints = hints.map(|text| parse_hints(&text).map_err(invalid("schemaHints")));
        Ok(Self { schema: schema.transpose()?, hints: hints.transpose()?.unwrap_or_default() })
    }

    /// The column with the name and type that were given for it.
    pub(super) fn column(&self, name: &str) -> Option<FieldRef> {
        let declared = self.schema.iter().flatten().find(|field| same_name(field.name(), name));
        declared.cloned().or_else(|| {
            self.hints.iter().find_map(|(path, data_type)| match path.as_slice() {
                [only] if same_name(only, name) => Some(Arc::new(field(name, data_type.clone()))),
                _ => None,
            })
        })
    }

    pub(super) fn without(&self, is_left_out: impl Fn(&str) -> bool) -> Self {
        let kept =
            |all: &Fields| all.iter().filter(|it| !is_left_out(it.name())).cloned().collect();
        let mut hints = self.hints.clone();
        hints.retain(|(path, _)| !path.first().is_some_and(|name| is_left_out(name)));
        Self { schema: self.schema.as_ref().map(kept), hints }
    }

    /// Inferred columns with the hints' types. A hint for a column that no file has adds it.
    pub(super) fn hinted(&self, inferred: Fields) -> Result<Fields, FileError> {
        let hinted = self.hints.iter().try_fold(inferred, |fields, (path, data_type)| {
            let is_no_struct = |found| format!("{} leads into {found}.", path.join("."));
            with_field(&fields, path, data_type).map_err(is_no_struct)
        });
        hinted.map_err(invalid("schemaHints"))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.schema.is_none() && self.hints.is_empty()
    }
}

fn invalid(option: &'static str) -> impl Fn(String) -> FileError {
    move |cause| FileError::Option(format!("In the option `{option}`: {cause}"))
}

/// Spark too reads every column of a file as nullable, whatever is declared.
fn field(name: &str, data_type: DataType) -> Field {
    Field::new(name, data_type, true)
}

fn columns(text: &str) -> Result<Fields, String> {
    let mut names = Names::default();
    let mut fields = Vec::new();
    for column in parse_columns(text).map_err(|error| error.to_string())? {
        if names.insert(&column.name) != fields.len() {
            return Err(format!("the column {:?} is declared twice.", column.name));
        }
        fields.push(field(&column.name, arrow_type(&column.data_type).map_err(|e| e.to_string())?));
    }
    Ok(fields.into())
}

/// Hints are a schema whose names may be paths. Each path is quoted as one name, with a mark that
/// no name holds in place of its dots.
fn parse_hints(text: &str) -> Result<Vec<(Vec<String>, DataType)>, String> {
    const DOT: &str = "\u{1f}";
    let tokens = Tokenizer::new(&SparkDialect, text).with_unescape(false).tokenize();
    let mut tokens = tokens.map_err(|error| error.to_string())?.into_iter().peekable();
    let mut quoted = String::new();
    while let Some(token) = tokens.next() {
        match token {
            Token::Word(word) if tokens.peek() == Some(&Token::Period) => {
                quoted.extend(["`", &word.value]);
                while tokens.next_if_eq(&Token::Period).is_some() {
                    let Some(Token::Word(word)) = tokens.next() else {
                        return Err("a name must follow a dot.".to_owned());
                    };
                    quoted.extend([DOT, &word.value]);
                }
                quoted.push('`');
            }
            other => quoted.push_str(&other.to_string()),
        }
    }
    let hint = |field: &FieldRef| {
        (field.name().split(DOT).map(str::to_owned).collect(), field.data_type().clone())
    };
    Ok(columns(&quoted)?.iter().map(hint).collect())
}

/// The error is the type that the path can't enter.
fn with_field(fields: &Fields, path: &[String], hint: &DataType) -> Result<Fields, String> {
    let Some((name, rest)) = path.split_first() else { return Ok(fields.clone()) };
    let mut fields: Vec<Field> = fields.iter().map(|field| field.as_ref().clone()).collect();
    match fields.iter_mut().find(|field| same_name(field.name(), name)) {
        Some(found) => found.set_data_type(with_type(found.data_type(), rest, hint)?),
        None => {
            let (empty, is_array) =
                (DataType::Struct(Fields::empty()), rest.first().is_some_and(|it| it == "element"));
            fields.push(field(
                name,
                with_type(&if is_array { array_of(empty) } else { empty }, rest, hint)?,
            ))
        }
    }
    Ok(fields.into())
}

fn with_type(found: &DataType, path: &[String], hint: &DataType) -> Result<DataType, String> {
    let Some((step, rest)) = path.split_first() else { return Ok(hint.clone()) };
    Ok(match (found, map_parts(found)) {
        (DataType::Struct(fields), _) => DataType::Struct(with_field(fields, path, hint)?),
        (DataType::List(item), _) if same_name(step, "element") => {
            array_of(with_type(item.data_type(), rest, hint)?)
        }
        (_, Some((key, value))) if same_name(step, "key") => {
            map_of(with_type(key, rest, hint)?, value.clone())
        }
        (_, Some((key, value))) if same_name(step, "value") => {
            map_of(key.clone(), with_type(value, rest, hint)?)
        }
        _ => return Err(format!("a value of the type {}", type_name(found))),
    })
}
