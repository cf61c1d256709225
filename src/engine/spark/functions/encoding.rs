//! Bytes written as text: hexadecimal, Base32 and Base64.

use base64::Engine;
use base64::engine::DecodePaddingMode;
use base64::engine::general_purpose::{GeneralPurpose, GeneralPurposeConfig, STANDARD};
use datafusion::arrow::datatypes::DataType;

use super::Param::*;
use super::{Call, Function};
use crate::engine::spark::Typed;
use crate::engine::spark::cast::print::excerpt;
use crate::engine::spark::data_type::{is_binary, is_text};
use crate::engine::spark::error::{PlanError, Result};
use crate::engine::spark::literal::unhex;
use crate::engine::spark::value::{Fault, Value};

const BASE32: &[u8; 32] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZ234567";

pub const FUNCTIONS: &[Function] = &[
    Function::planned("hex", 1..=1, |call| {
        let is_bytes = is_text(&call.type_of(0)) || is_binary(&call.type_of(0));
        let call = call.taking(if is_bytes { &[Binary] } else { &[Long] })?;
        Ok(call.kernel(DataType::Utf8).rows(|row| {
            Ok(Value::from(match row.value(0) {
                Value::Integer(integer) => format!("{integer:X}"),
                _ => to_digits(row.bytes(0)?, b"0123456789ABCDEF"),
            }))
        }))
    }),
    Function::rows("unhex", &[Text], Binary, |row| Ok(unhex(row.text(0)?).into())),
    Function::rows("base64", &[Binary], Text, |row| {
        // Spark breaks lines as MIME does, at 76 characters.
        let lines: Vec<_> = row.bytes(0)?.chunks(57).map(|line| STANDARD.encode(line)).collect();
        Ok(lines.join("\r\n").into())
    }),
    Function::rows("unbase64", &[Text], Binary, |row| {
        let text = row.text(0)?;
        let is_digit = |it: char| it.is_ascii_alphanumeric() || matches!(it, '+' | '/' | '=');
        let bytes = from_base64(&text.replace(|it| !is_digit(it), ""));
        Ok(bytes.ok_or_else(|| not_valid(text, "base64"))?.into())
    }),
    Function::rows("to_base32", &[Binary], Text, |row| {
        let digits = to_digits(row.bytes(0)?, BASE32);
        let padding = "=".repeat(digits.len().next_multiple_of(8) - digits.len());
        Ok((digits + &padding).into())
    }),
    Function::rows("from_base32", &[Text], Binary, |row| {
        let text = row.text(0)?;
        Ok(from_base32(text).ok_or_else(|| not_valid(text, "base32"))?.into())
    }),
    Function::planned("to_binary try_to_binary", 1..=2, |call| {
        Ok(call.taking(&[Text])?.kernel(DataType::Binary).rows(|row| {
            let (text, format) = (row.text(0)?, row.text_or(1, "hex").to_ascii_lowercase());
            let bytes = match format.as_str() {
                "hex" => unhex(text),
                "utf-8" | "utf8" => Some(text.into()),
                "base64" if text.contains("= ") => None,
                "base64" => from_base64(&text.replace(char::is_whitespace, "")),
                _ => return Err(unknown_format(&format)),
            };
            Ok(bytes.ok_or_else(|| not_valid(text, &format))?.into())
        }))
    }),
];

/// `to_char` of a binary value.
pub(super) fn to_char(call: &Call) -> Result<Typed> {
    let format = call.constant(1, Typed::constant_text)?.to_ascii_lowercase();
    match format.as_str() {
        "base64" | "hex" => Call::of(&format, vec![call.arg(0)]).apply(),
        "utf-8" => Call::of("validate_utf8", vec![call.arg(0)]).apply(),
        _ => Err(PlanError::new(unknown_format(&format))),
    }
}

/// As in Java, the padding may be left out, but not cut short.
pub(super) fn from_base64(text: &str) -> Option<Vec<u8>> {
    const LENIENT: GeneralPurpose = GeneralPurpose::new(
        &base64::alphabet::STANDARD,
        GeneralPurposeConfig::new()
            .with_decode_allow_trailing_bits(true)
            .with_decode_padding_mode(DecodePaddingMode::Indifferent),
    );
    LENIENT.decode(text).ok().filter(|_| !text.ends_with('=') || text.len().is_multiple_of(4))
}

/// Spells the bits with an alphabet whose length is a power of two.
fn to_digits(bytes: &[u8], alphabet: &[u8]) -> String {
    let width = alphabet.len().ilog2() as usize;
    let byte = |index: usize| usize::from(bytes.get(index).copied().unwrap_or(0));
    let digits = (0..bytes.len() * 8).step_by(width).filter_map(|bit| {
        let window = byte(bit / 8) << 8 | byte(bit / 8 + 1);
        alphabet.get((window >> (16 - width - bit % 8)) % alphabet.len())
    });
    digits.copied().map(char::from).collect()
}

/// Passes over what is no digit, as Spark does.
fn from_base32(text: &str) -> Option<Vec<u8>> {
    let digits = text.bytes().take_while(|byte| *byte != b'=');
    let digits = digits.filter_map(|it| BASE32.iter().position(|d| *d == it.to_ascii_uppercase()));
    let (mut bytes, mut pending, mut bits) = (Vec::new(), 0, 0);
    for digit in digits {
        (pending, bits) = (pending << 5 | digit, bits + 5);
        if bits >= 8 {
            bits -= 8;
            bytes.push((pending >> bits) as u8);
        }
    }
    // A last group of one digit holds no whole byte.
    (bits != 5).then_some(bytes)
}

fn not_valid(text: &str, format: &str) -> Fault {
    format!("'{}' is not valid {format}.", excerpt(text))
}

fn unknown_format(format: &str) -> Fault {
    format!("The format of bytes is hex, base64 or utf-8, not '{}'.", excerpt(format))
}
