//! Functions that make rows out of an array or a map.

use datafusion::arrow::datatypes::DataType;

use super::Call;
use super::map::each_part;
use crate::engine::spark::Typed;
use crate::engine::spark::data_type::{array_of, map_parts};
use crate::engine::spark::error::Result;
use crate::engine::spark::value::Value;

pub const NAMES: [&str; 6] =
    ["explode", "explode_outer", "posexplode", "posexplode_outer", "inline", "inline_outer"];

/// Arrays of one length, whose elements become the rows.
pub struct Generator {
    /// Each column's default name, and its array.
    pub columns: Vec<(String, Typed)>,
    /// Whether a NULL or empty input gives one row of NULLs rather than none.
    pub is_outer: bool,
}

/// Plans a call of one of [`NAMES`].
pub fn plan(call: Call) -> Result<Generator> {
    call.check_arity(&(1..=1))?;
    let (input, is_inline) = (call.arg(0), call.name.starts_with("inline"));
    let part = |index, name: &str, ty: &DataType| {
        (name.to_owned(), each_part(input.clone(), index, ty.clone()))
    };
    let mut columns = match (&input.ty, map_parts(&input.ty)) {
        (DataType::List(element), _)
            if let (true, DataType::Struct(fields)) = (is_inline, element.data_type()) =>
        {
            let fields = fields.iter().enumerate();
            fields.map(|(index, field)| part(index, field.name(), field.data_type())).collect()
        }
        _ if is_inline => return Err(call.wrong_type(0, "an array of structs")),
        (DataType::List(_), _) => vec![("col".to_owned(), input.clone())],
        (_, Some((key, value))) => vec![part(0, "key", key), part(1, "value", value)],
        _ => return Err(call.wrong_type(0, "an array or a map")),
    };
    let is_outer = call.name.ends_with("_outer");
    if call.name.starts_with("pos") {
        let kernel = call.kernel(array_of(DataType::Int32));
        columns.insert(
            0,
            ("pos".to_owned(), kernel.rows(|row| Ok(Value::list(0..row.items(0).len())))),
        );
    }
    Ok(Generator { columns, is_outer })
}
