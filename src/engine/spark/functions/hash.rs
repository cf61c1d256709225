//! Digests, and encodings of bytes as text.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, StringBuilder};
use datafusion::arrow::datatypes::DataType;
use datafusion::functions::{crypto, string};
use datafusion_spark::function::{hash as spark_hash, string as spark_string};
use sha2::{Digest, Sha224, Sha256, Sha384, Sha512};

use super::Param::*;
use super::{Call, Function, MANY};
use crate::engine::spark::Typed;
use crate::engine::spark::data_type::{is_binary, is_text};
use crate::engine::spark::error::{PlanError, Result};
use crate::engine::spark::kernel::Operand;
use crate::engine::spark::literal::unhex;
use crate::engine::spark::value::{Fault, Value, reader, text_offset};

pub const FUNCTIONS: &[Function] = &[
    Function::planned("sha2", 2..=2, sha2),
    Function::planned("md5", 1..=1, |call| call.taking(&[Binary])?.delegate(crypto::md5())),
    Function::planned("sha1 sha", 1..=1, |call| as_bytes(call)?.delegate(spark_hash::sha1())),
    Function::planned("crc32", 1..=1, |call| as_bytes(call)?.delegate(spark_hash::crc32())),
    Function::planned("xxhash64", 1..=MANY, |call| call.delegate(spark_hash::xxhash64())),
    Function::planned("base64", 1..=1, |call| {
        let encoded = Typed::call(
            datafusion::functions::encoding::encode(),
            vec![as_bytes(call)?.arg(0), Typed::literal("base64pad")],
        )?;
        // Spark breaks lines as MIME does.
        Ok(Call::of("mime_lines", vec![encoded]).kernel(DataType::Utf8).rows(|row| {
            let lines: Vec<_> = row.bytes(0)?.chunks(76).map(String::from_utf8_lossy).collect();
            Ok(lines.join("\r\n").into())
        }))
    }),
    Function::planned("hex", 1..=1, |call| {
        let is_bytes = is_text(&call.type_of(0)) || is_binary(&call.type_of(0));
        let call = call.taking(if is_bytes { &[Binary] } else { &[Long] })?;
        Ok(call.kernel(DataType::Utf8).rows(|row| {
            Ok(Value::from(match row.value(0) {
                Value::Integer(integer) => format!("{integer:X}"),
                _ => row.bytes(0)?.iter().map(|byte| format!("{byte:02X}")).collect(),
            }))
        }))
    }),
    Function::rows("unhex", &[Text], Binary, |row| Ok(unhex(row.text(0)?).into())),
    Function::planned("soundex", 1..=1, |call| {
        call.taking(&[Text])?.delegate(spark_string::soundex())
    }),
    Function::planned("uuid", 0..=0, |call| call.delegate(string::uuid())),
];

fn as_bytes(call: Call) -> Result<Call> {
    call.taking(&[Binary])?.casting(0, &DataType::Binary)
}

fn sha2(call: Call) -> Result<Typed> {
    let call = call.taking(&[Binary, Int])?;
    let digests = match call.constant(1, Typed::constant_integer)? {
        224 => hex_digests::<Sha224>,
        0 | 256 => hex_digests::<Sha256>,
        384 => hex_digests::<Sha384>,
        512 => hex_digests::<Sha512>,
        bits => {
            return Err(PlanError::new(format!("sha2 has 224, 256, 384 or 512 bits, not {bits}.")));
        }
    };
    Ok(call.kernel(DataType::Utf8).columns(digests))
}

/// Hashes a batch without allocating for each row.
fn hex_digests<D: Digest>(operands: &[Operand], rows: usize) -> Result<ArrayRef, Fault> {
    let width = <D as Digest>::output_size() * 2;
    text_offset(rows * width)?;
    let mut digests = StringBuilder::with_capacity(rows, rows * width);
    let read = reader(&operands.first().ok_or("sha2 has no argument.")?.array)?;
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
