//! Spark's `hash`: 32-bit MurmurHash3, with each value's hash the seed of the next.

use datafusion::arrow::datatypes::DataType;

use crate::engine::spark::value::Value;

pub const SEED: u32 = 42;

/// Mixes `value` into `seed`. NULL changes nothing.
pub fn hash(seed: u32, value: &Value, ty: &DataType) -> u32 {
    match (value, ty) {
        (Value::Null, _) => seed,
        (Value::Boolean(flag), _) => bytes(seed, &u32::from(*flag).to_le_bytes()),
        (Value::Integer(integer), _) if ty.primitive_width() <= Some(4) => {
            bytes(seed, &(*integer as i32).to_le_bytes())
        }
        (Value::Integer(integer), _) => bytes(seed, &integer.to_le_bytes()),
        // Adding zero makes -0.0 hash as 0.0 does.
        (Value::Float(float), DataType::Float32) => {
            bytes(seed, &(*float as f32 + 0.0).to_le_bytes())
        }
        (Value::Float(float), _) => bytes(seed, &(float + 0.0).to_le_bytes()),
        (Value::Decimal(digits), DataType::Decimal128(..=18, _)) => {
            bytes(seed, &(*digits as i64).to_le_bytes())
        }
        (Value::Decimal(digits), _) => {
            // The fewest bytes that hold the digits and a sign bit.
            let spare = (digits.leading_zeros().max(digits.leading_ones()) - 1) / 8;
            bytes(seed, digits.to_be_bytes().get(spare as usize..).unwrap_or_default())
        }
        (Value::Text(text), _) => bytes(seed, text.as_bytes()),
        (Value::Bytes(binary), _) => bytes(seed, binary),
        (Value::List(items), DataType::List(element) | DataType::Map(element, _)) => {
            items.iter().fold(seed, |seed, item| hash(seed, item, element.data_type()))
        }
        (Value::List(values), DataType::Struct(fields)) => values
            .iter()
            .zip(fields)
            .fold(seed, |seed, (value, field)| hash(seed, value, field.data_type())),
        (Value::List(_), _) => seed,
    }
}

/// Unlike the standard, Spark mixes each trailing byte in as a signed word of its own.
fn bytes(seed: u32, bytes: &[u8]) -> u32 {
    let (words, tail) = bytes.as_chunks();
    let words = words.iter().map(|word| u32::from_le_bytes(*word));
    let mixed =
        words.chain(tail.iter().map(|byte| *byte as i8 as u32)).fold(seed, |state, word| {
            let word = word.wrapping_mul(0xcc9e_2d51).rotate_left(15).wrapping_mul(0x1b87_3593);
            (state ^ word).rotate_left(13).wrapping_mul(5).wrapping_add(0xe654_6b64)
        });
    let state = mixed ^ bytes.len() as u32;
    let state = (state ^ state >> 16).wrapping_mul(0x85eb_ca6b);
    let state = (state ^ state >> 13).wrapping_mul(0xc2b2_ae35);
    state ^ state >> 16
}
