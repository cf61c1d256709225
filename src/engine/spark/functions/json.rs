//! Nested values as JSON text.

use datafusion::arrow::datatypes::DataType;

use super::{Call, Function};
use crate::engine::spark::Typed;
use crate::engine::spark::cast::print::to_text;
use crate::engine::spark::data_type::{map_parts, type_name};
use crate::engine::spark::error::{PlanError, Result};
use crate::engine::spark::value::{Fault, Value, reader};
use crate::engine::spark::{calendar, decimal};

pub const FUNCTIONS: &[Function] = &[Function::planned("to_json", 1..=2, to_json)];

fn to_json(call: Call) -> Result<Typed> {
    let ty = call.type_of(0);
    if !ty.is_nested() {
        return Err(call.wrong_type(0, "a struct, array or map"));
    }
    let keeps_nulls = call.args.len() == 2 && keeps_nulls(&call)?;
    Ok(call.kernel(DataType::Utf8).rows(move |row| {
        let mut writer = Writer { json: String::with_capacity(256), keeps_nulls };
        writer.write(row.value(0), &ty)?;
        Ok(writer.json.into())
    }))
}

/// Reads the options of `to_json`, of which we know one.
fn keeps_nulls(call: &Call) -> Result<bool> {
    let options = call.constant(1, Typed::constant)?.to_array()?;
    let options = reader(&options).map_err(PlanError::new)?(0);
    let is =
        |value: &Value, word| value.as_text().is_some_and(|text| text.eq_ignore_ascii_case(word));
    match options.items() {
        [option] if is(option.item(0), "ignoreNullFields") => Ok(is(option.item(1), "false")),
        _ => Err(PlanError::unsupported("An option of to_json other than ignoreNullFields")),
    }
}

struct Writer {
    json: String,
    keeps_nulls: bool,
}

impl Writer {
    fn write(&mut self, value: &Value, ty: &DataType) -> Result<(), Fault> {
        match (value, ty) {
            (Value::Text(text), _) => self.write_text(text),
            (Value::Integer(micros), DataType::Timestamp(_, zone)) => {
                let time = calendar::time(*micros)?.format("%Y-%m-%dT%H:%M:%S%.3f");
                self.write_text(&format!("{time}{}", if zone.is_some() { "Z" } else { "" }));
            }
            (Value::Integer(_), _) if !ty.is_integer() => self.write_text(&to_text(value, ty)?),
            (Value::Float(float), _) if !float.is_finite() => self.write_text(&to_text(value, ty)?),
            (Value::Decimal(digits), DataType::Decimal128(_, scale)) => {
                self.json.push_str(&match (
                    digits.unsigned_abs().to_string().len() as i32,
                    i32::from(*scale),
                ) {
                    // Java writes a decimal below a millionth with an exponent.
                    (length, scale) if scale - length >= 6 => {
                        format!("{}E{}", decimal::print(*digits, length - 1), length - 1 - scale)
                    }
                    (_, scale) => decimal::print(*digits, scale),
                });
            }
            (Value::Bytes(_), _) => {
                return Err(unsupported(ty));
            }
            (Value::List(items), DataType::List(element)) => {
                self.json.push('[');
                for item in items {
                    self.write(item, element.data_type())?;
                    self.json.push(',');
                }
                self.close(']');
            }
            (Value::List(values), DataType::Struct(fields)) => {
                self.json.push('{');
                for (value, field) in values.iter().zip(fields) {
                    if self.keeps_nulls || !value.is_null() {
                        self.write_member(field.name(), value, field.data_type())?;
                    }
                }
                self.close('}');
            }
            (Value::List(entries), _) if let Some((key, value)) = map_parts(ty) => {
                if key.is_nested() {
                    return Err(unsupported(ty));
                }
                self.json.push('{');
                for entry in entries {
                    self.write_member(&to_text(entry.item(0), key)?, entry.item(1), value)?;
                }
                self.close('}');
            }
            _ => self.json.push_str(&to_text(value, ty)?),
        }
        Ok(())
    }

    fn write_member(&mut self, name: &str, value: &Value, ty: &DataType) -> Result<(), Fault> {
        self.write_text(name);
        self.json.push(':');
        self.write(value, ty)?;
        self.json.push(',');
        Ok(())
    }

    /// Ends an array or object, in place of the comma after its last item.
    fn close(&mut self, bracket: char) {
        self.json.truncate(self.json.trim_end_matches(',').len());
        self.json.push(bracket);
    }

    /// Escapes as Spark does, with capitals in `\u001F`, since people hash this text.
    fn write_text(&mut self, text: &str) {
        self.json.push('"');
        let needs_escape = |byte| matches!(byte, b'"' | b'\\' | ..b' ');
        let (plain, rest) =
            text.split_at(text.bytes().position(needs_escape).unwrap_or(text.len()));
        self.json.push_str(plain);
        for character in rest.chars() {
            match character {
                '"' | '\\' => self.json.extend(['\\', character]),
                '\n' => self.json.push_str("\\n"),
                '\r' => self.json.push_str("\\r"),
                '\t' => self.json.push_str("\\t"),
                '\x08' => self.json.push_str("\\b"),
                '\x0c' => self.json.push_str("\\f"),
                ..' ' => self.json.push_str(&format!("\\u{:04X}", u32::from(character))),
                _ => self.json.push(character),
            }
        }
        self.json.push('"');
    }
}

pub(super) fn quoted(text: &str) -> String {
    let mut writer = Writer { json: String::new(), keeps_nulls: false };
    writer.write_text(text);
    writer.json
}

fn unsupported(ty: &DataType) -> Fault {
    format!("to_json of {} is not supported.", type_name(ty))
}
