//! Functions that make rows out of an array, a map or their arguments.

use datafusion::arrow::datatypes::DataType;

use super::map::each_part;
use super::{Call, MANY, json_access};
use crate::engine::spark::Typed;
use crate::engine::spark::data_type::{array_of, map_parts, type_name};
use crate::engine::spark::error::{PlanError, Result};
use crate::engine::spark::value::Value;

pub const NAMES: [&str; 8] = [
    "explode",
    "explode_outer",
    "posexplode",
    "posexplode_outer",
    "inline",
    "inline_outer",
    "stack",
    "json_tuple",
];

/// Arrays of one length, whose elements become the rows.
pub struct Generator {
    /// Each column's default name, and its array.
    pub columns: Vec<(String, Typed)>,
    /// Whether a NULL or empty input gives one row of NULLs rather than none.
    pub is_outer: bool,
}

/// Plans a call of one of [`NAMES`].
pub fn plan(call: Call) -> Result<Generator> {
    match call.name.as_str() {
        "stack" => stack(call),
        "json_tuple" => json_tuple(call),
        _ => elements(call),
    }
}

/// `stack(rows, value, ..)` fills its rows from left to right, and the rest with NULL.
fn stack(call: Call) -> Result<Generator> {
    const MOST_ROWS: usize = 100_000;
    call.check_arity(&(2..=MANY))?;
    let rows = usize::try_from(call.constant(0, Typed::constant_integer)?).unwrap_or(0);
    if !(1..=MOST_ROWS).contains(&rows) {
        return Err(PlanError::new(format!("stack makes from 1 to {MOST_ROWS} rows.")));
    }
    let width = (call.args.len() - 1).div_ceil(rows);
    let columns = (0..width).map(|column| {
        let values: Vec<_> = (0..rows).map(|row| call.arg(1 + row * width + column)).collect();
        let mut types = values.iter().filter(|it| !it.ty.is_null()).map(|it| type_name(&it.ty));
        if let Some(first) = types.next()
            && let Some(other) = types.find(|other| *other != first)
        {
            return Err(PlanError::new(format!(
                "A column of stack must have one type, but has {first} and {other}."
            )));
        }
        Ok((format!("col{column}"), Call::of("array", values).apply()?))
    });
    Ok(Generator { columns: columns.collect::<Result<_>>()?, is_outer: false })
}

/// One row, with a column for each member that is asked for.
fn json_tuple(call: Call) -> Result<Generator> {
    call.check_arity(&(2..=MANY))?;
    let columns = (1..call.args.len()).map(|index| {
        let value = json_access::member(Call::of(&call.name, vec![call.arg(0), call.arg(index)]))?;
        Ok((format!("c{}", index - 1), Call::of("array", vec![value]).apply()?))
    });
    Ok(Generator { columns: columns.collect::<Result<_>>()?, is_outer: false })
}

fn elements(call: Call) -> Result<Generator> {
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
