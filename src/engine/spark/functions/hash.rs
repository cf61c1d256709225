//! Digests, and encodings of bytes as text.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, StringBuilder};
use datafusion::arrow::datatypes::DataType;
use datafusion::functions::{crypto, encoding, string};
use datafusion_spark::function::{hash as spark_hash, string as spark_string};
use sha2::{Digest, Sha224, Sha256, Sha384, Sha512};

use super::Param::*;
use super::{Call, Function, MANY, murmur};
use crate::engine::spark::Typed;
use crate::engine::spark::data_type::{is_binary, is_interval, is_text, type_name};
use crate::engine::spark::error::{PlanError, Result};
use crate::engine::spark::kernel::Operand;
use crate::engine::spark::literal::unhex;
use crate::engine::spark::value::{Fault, Value, reader, text_offset};

pub const FUNCTIONS: &[Function] = &[
    Function::planned("sha2", 2..=2, sha2),
    Function::planned("md5", 1..=1, |call| call.taking(&[Binary])?.delegate(crypto::md5())),
    Function::planned("sha1 sha", 1..=1, |call| as_bytes(call)?.delegate(spark_hash::sha1())),
    Function::planned("crc32", 1..=1, |call| as_bytes(call)?.delegate(spark_hash::crc32())),
    Function::planned("hash", 1..=MANY, |call| {
        let types: Vec<_> = call.args.iter().map(|arg| arg.ty.clone()).collect();
        Ok(hashable(call, |_| true)?.kernel(DataType::Int32).seeing_nulls().rows(move |row| {
            let values = row.values().iter().zip(&types);
            Ok((values.fold(murmur::SEED, |seed, (value, ty)| murmur::hash(seed, value, ty))
                as i32)
                .into())
        }))
    }),
    Function::planned("xxhash64", 1..=MANY, |call| {
        // datafusion-spark's hash of a long decimal isn't Spark's.
        let agrees =
            |ty: &DataType| !ty.is_nested() && !matches!(ty, DataType::Decimal128(19.., _));
        hashable(call, agrees)?.delegate(spark_hash::xxhash64())
    }),
    Function::planned("unbase64", 1..=1, |call| {
        let kernel = call.taking(&[Text])?.kernel(DataType::Utf8);
        let unbroken = kernel.rows(|row| Ok(row.text(0)?.replace(['\r', '\n'], "").into()));
        Typed::call(encoding::decode(), vec![unbroken, Typed::literal("base64")])
    }),
    Function::planned("encode", 2..=2, |call| {
        as_bytes(in_utf8(call)?.taking(&[Text])?).map(|call| call.arg(0))
    }),
    Function::planned("decode", 2..=2, |call| {
        Ok(in_utf8(call)?.taking(&[Binary])?.kernel(DataType::Utf8).rows(|row| {
            Ok(String::from_utf8(row.bytes(0)?.into())
                .map_err(|_| "The bytes are not valid UTF-8.")?
                .into())
        }))
    }),
    Function::planned("base64", 1..=1, |call| {
        let encoded = Typed::call(
            encoding::encode(),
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

fn hashable(call: Call, is_supported: fn(&DataType) -> bool) -> Result<Call> {
    match call.args.iter().find(|arg| is_interval(&arg.ty) || !is_supported(&arg.ty)) {
        Some(arg) => {
            Err(PlanError::unsupported(format!("{} of {}", call.name, type_name(&arg.ty))))
        }
        None => Ok(call),
    }
}

fn in_utf8(call: Call) -> Result<Call> {
    match call.constant(1, Typed::constant_text)? {
        charset if charset.eq_ignore_ascii_case("UTF-8") => Ok(call),
        charset => Err(PlanError::unsupported(format!("The character set {charset}"))),
    }
}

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
