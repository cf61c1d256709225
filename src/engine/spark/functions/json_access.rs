//! `column:path` on JSON text, and the members that `json_tuple` takes out.

use std::borrow::Cow;

use datafusion::arrow::datatypes::DataType;

use super::Call;
use super::Param::Text;
use super::json_tree::{Dialect, Json};
use crate::engine::spark::Typed;
use crate::engine::spark::error::Result;
use crate::engine::spark::kernel::{Kernel, Outcome};
use crate::sql::same_name;

#[derive(Debug)]
pub enum Step {
    /// `.name`, in any letter case.
    Name(String),
    /// `['name']`, in just this case.
    Key(String),
    Index(usize),
    /// `[*]`
    Each,
}

/// A string without its quotes, anything else as JSON, and NULL for `null` or for nothing.
pub fn extract(json: Typed, path: Vec<Step>) -> Result<Typed> {
    let args = Call::of("the : operator", vec![json]).taking(&[Text])?.args;
    Ok(Kernel::new(format!("path{path:?}"), args, DataType::Utf8)
        .rows(move |row| text_at(row.text(0)?, &path)))
}

/// The member of an object whose name is the second argument.
pub(super) fn member(call: Call) -> Result<Typed> {
    Ok(call.taking(&[Text])?.kernel(DataType::Utf8).rows(|row| {
        let path = [Step::Key(row.text(1)?.to_owned())];
        text_at(row.text(0)?, &path)
    }))
}

fn text_at<'a>(text: &'a str, path: &[Step]) -> Outcome<'a> {
    let found = Json::parse(text, Dialect::of_paths())?.and_then(|json| follow(json, path));
    let text: Option<Cow<str>> = found.filter(|it| !matches!(it, Json::Null)).map(|it| it.text());
    Ok(text.into())
}

fn follow<'a>(json: Json<'a>, path: &[Step]) -> Option<Json<'a>> {
    let [step, rest @ ..] = path else { return Some(json) };
    let inner = match (step, json) {
        (Step::Key(key), Json::Object(members)) => {
            members
                .into_iter()
                .rfind(|(name, value)| name == key && !matches!(value, Json::Null))?
                .1
        }
        (Step::Name(sought), Json::Object(members)) => {
            let named = members.into_iter().filter(|(name, _)| same_name(name, sought));
            named.max_by_key(|(name, _)| name == sought)?.1
        }
        (Step::Index(index), Json::Array(items)) => items.into_iter().nth(*index)?,
        (Step::Each, Json::Array(items)) => {
            let each = items.into_iter().map(|item| follow(item, rest).unwrap_or(Json::Null));
            return Some(Json::Array(each.collect()));
        }
        _ => return None,
    };
    follow(inner, rest)
}
