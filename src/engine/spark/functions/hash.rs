//! Digests and hashes.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, StringBuilder};
use datafusion::arrow::datatypes::DataType;
use datafusion::functions::crypto;
use datafusion_spark::function::hash as spark_hash;
use sha1::Sha1;
use sha2::{Digest, Sha224, Sha256, Sha384, Sha512};
use twox_hash::XxHash64;

use super::Param::*;
use super::{Call, Function, MANY, murmur};
use crate::engine::spark::Typed;
use crate::engine::spark::cast::print::excerpt;
use crate::engine::spark::data_type::{is_interval, type_name};
use crate::engine::spark::error::{PlanError, Result};
use crate::engine::spark::kernel::{Operand, Outcome, Row};
use crate::engine::spark::value::{Fault, Value, reader, text_offset};

pub const FUNCTIONS: &[Function] = &[
    Function::planned("sha2", 2..=2, sha2),
    Function::planned("md5", 1..=1, |call| call.taking(&[Binary])?.delegate(crypto::md5())),
    Function::planned("sha1 sha", 1..=1, |call| {
        Ok(call.taking(&[Binary])?.kernel(DataType::Utf8).columns(hex_digests::<Sha1>))
    }),
    Function::planned("crc32", 1..=1, |call| {
        call.taking(&[Binary])?.casting(0, &DataType::Binary)?.delegate(spark_hash::crc32())
    }),
    Function::rows("hmac", &[Binary, Binary, Text], Binary, hmac).optional(1),
    Function::planned("hash", 1..=MANY, |call| {
        of_values(call, DataType::Int32, |seed, bytes| {
            (murmur::bytes(seed as u32, bytes) as i32).into()
        })
    }),
    Function::planned("xxhash64", 1..=MANY, |call| {
        of_values(call, DataType::Int64, |seed, bytes| XxHash64::oneshot(seed as u64, bytes) as i64)
    }),
];

/// Hashes bytes under a seed.
type Mix = fn(i64, &[u8]) -> i64;

/// Each value's hash is the seed of the next.
fn of_values(call: Call, returns: DataType, mix: Mix) -> Result<Typed> {
    let types: Vec<_> = call.args.iter().map(|arg| arg.ty.clone()).collect();
    if let Some(ty) = types.iter().find(|ty| is_interval(ty)) {
        return Err(PlanError::unsupported(format!("{} of {}", call.name, type_name(ty))));
    }
    Ok(call.kernel(returns).seeing_nulls().rows(move |row| {
        let values = row.values().iter().zip(&types);
        Ok(values.fold(42, |seed, (value, ty)| hash(seed, value, ty, mix)).into())
    }))
}

/// Mixes `value` into `seed`. NULL changes nothing.
fn hash(seed: i64, value: &Value, ty: &DataType, mix: Mix) -> i64 {
    match (value, ty) {
        (Value::Null, _) => seed,
        (Value::Boolean(flag), _) => mix(seed, &u32::from(*flag).to_le_bytes()),
        (Value::Integer(integer), _) if ty.primitive_width() <= Some(4) => {
            mix(seed, &(*integer as i32).to_le_bytes())
        }
        (Value::Integer(integer), _) => mix(seed, &integer.to_le_bytes()),
        // Adding zero makes -0.0 hash as 0.0 does.
        (Value::Float(float), DataType::Float32) => mix(seed, &(*float as f32 + 0.0).to_le_bytes()),
        (Value::Float(float), _) => mix(seed, &(float + 0.0).to_le_bytes()),
        (Value::Decimal(digits), DataType::Decimal128(..=18, _)) => {
            mix(seed, &(*digits as i64).to_le_bytes())
        }
        (Value::Decimal(digits), _) => {
            // The fewest bytes that hold the digits and a sign bit.
            let spare = (digits.leading_zeros().max(digits.leading_ones()) - 1) / 8;
            mix(seed, digits.to_be_bytes().get(spare as usize..).unwrap_or_default())
        }
        (Value::Text(text), _) => mix(seed, text.as_bytes()),
        (Value::Bytes(binary), _) => mix(seed, binary),
        (Value::List(items), DataType::List(element) | DataType::Map(element, _)) => {
            items.iter().fold(seed, |seed, item| hash(seed, item, element.data_type(), mix))
        }
        (Value::List(values), DataType::Struct(fields)) => values
            .iter()
            .zip(fields)
            .fold(seed, |seed, (value, field)| hash(seed, value, field.data_type(), mix)),
        (Value::List(_), _) => seed,
    }
}

fn sha2(call: Call) -> Result<Typed> {
    let call = call.taking(&[Binary, Int])?;
    call.constant(1, Typed::constant)?;
    let digests = match call.arg(1).constant_integer() {
        Some(224) => hex_digests::<Sha224>,
        Some(0 | 256) => hex_digests::<Sha256>,
        Some(384) => hex_digests::<Sha384>,
        Some(512) => hex_digests::<Sha512>,
        // Spark gives NULL, with which a mistyped size would make all rows look alike.
        _ => return Err(PlanError::new("sha2 has 224, 256, 384 or 512 bits.")),
    };
    Ok(call.kernel(DataType::Utf8).columns(digests))
}

/// RFC 2104.
fn hmac<'a>(row: &Row<'a>) -> Outcome<'a> {
    let (key, message, algorithm) = (row.bytes(0)?, row.bytes(1)?, row.text_or(2, "SHA-256"));
    type Algorithm = fn(&[u8]) -> Vec<u8>;
    let (digest, block): (Algorithm, _) =
        match algorithm.to_uppercase().replace("SHA-", "SHA").as_str() {
            "MD5" => (|bytes| <md5::Md5 as md5::Digest>::digest(bytes).to_vec(), 64),
            "SHA1" => (|bytes| Sha1::digest(bytes).to_vec(), 64),
            "SHA224" => (|bytes| Sha224::digest(bytes).to_vec(), 64),
            "SHA256" => (|bytes| Sha256::digest(bytes).to_vec(), 64),
            "SHA384" => (|bytes| Sha384::digest(bytes).to_vec(), 128),
            "SHA512" => (|bytes| Sha512::digest(bytes).to_vec(), 128),
            _ => return Err(format!("hmac has no algorithm '{}'.", excerpt(algorithm))),
        };
    if key.is_empty() {
        return Err("The key of hmac can't be empty.".to_owned());
    }
    let mut key = if key.len() > block { digest(key) } else { key.to_vec() };
    key.resize(block, 0);
    let keyed = |pad: u8, bytes: &[u8]| {
        digest(&Vec::from_iter(key.iter().map(|byte| byte ^ pad).chain(bytes.iter().copied())))
    };
    Ok(keyed(0x5c, &keyed(0x36, message)).into())
}

/// Hashes a batch without allocating for each row.
fn hex_digests<D: Digest>(operands: &[Operand], rows: usize) -> Result<ArrayRef, Fault> {
    let width = <D as Digest>::output_size() * 2;
    text_offset(rows * width)?;
    let mut digests = StringBuilder::with_capacity(rows, rows * width);
    let read = reader(&operands.first().ok_or("A digest has no argument.")?.array)?;
    let hex_digit = |nibble: u8| nibble + if nibble < 10 { b'0' } else { b'a' - 10 };
    let mut hex = vec![0; width];
    for row in 0..rows {
        let digest = match read(row) {
            Value::Text(text) => D::digest(text.as_bytes()),
            Value::Bytes(bytes) => D::digest(bytes),
            _ => {
                digests.append_null();
                continue;
            }
        };
        for (pair, byte) in hex.as_chunks_mut().0.iter_mut().zip(digest) {
            *pair = [hex_digit(byte >> 4), hex_digit(byte & 15)];
        }
        digests.append_option(str::from_utf8(&hex).ok());
    }
    Ok(Arc::new(digests.finish()))
}
