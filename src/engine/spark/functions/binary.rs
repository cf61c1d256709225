//! Functions on bytes: the forms of string functions that count bytes, and character sets.

use datafusion::arrow::datatypes::DataType;
use datafusion::logical_expr::Operator;

use super::Param::*;
use super::text::{check_length, substring_range};
use super::{Body, Call, Function, MANY};
use crate::engine::spark::Typed;
use crate::engine::spark::cast::print::excerpt;
use crate::engine::spark::data_type::is_binary;
use crate::engine::spark::error::Result;
use crate::engine::spark::kernel::{Outcome, Row};
use crate::engine::spark::predicate::{case, compare};
use crate::engine::spark::value::Fault;

pub const FUNCTIONS: &[Function] = &[
    Function::rows("encode", &[Text, Text], Binary, |row| {
        let (text, name) = (row.text(0)?, row.text(1)?);
        let bytes = Charset::named(name)?.encode(text);
        Ok(bytes.ok_or_else(|| format!("'{}' can't be written in {name}.", excerpt(text)))?.into())
    }),
    Function::planned("decode", 2..=MANY, |call| {
        if call.args.len() > 2 {
            return first_match(&call);
        }
        Ok(call.taking(&[Binary, Text])?.kernel(DataType::Utf8).rows(|row| {
            let name = row.text(1)?;
            let text = Charset::named(name)?.decode(row.bytes(0)?);
            Ok(text.ok_or_else(|| format!("The bytes are not valid {name}."))?.into())
        }))
    }),
    Function::rows("is_valid_utf8", &[Binary], Boolean, |row| {
        Ok(str::from_utf8(row.bytes(0)?).is_ok().into())
    }),
    Function::rows("make_valid_utf8", &[Binary], Text, |row| {
        Ok(String::from_utf8_lossy(row.bytes(0)?).into_owned().into())
    }),
    Function::rows("validate_utf8 try_validate_utf8", &[Binary], Text, |row| {
        Ok(Charset::Utf8.decode(row.bytes(0)?).ok_or("The bytes are not valid UTF-8.")?.into())
    }),
];

/// What string functions do when all their strings are binary. Otherwise they read it as text.
const FORMS: &[Function] = &[
    Function::rows("substring substr", &[Binary, Int, Int], Binary, |row| {
        Ok(part(row.bytes(0)?, row.integer(1)?, row.integer_or(2, i32::MAX.into())).to_vec().into())
    })
    .optional(1),
    Function::rows("left", &[Binary, Int], Binary, |row| {
        Ok(part(row.bytes(0)?, 1, row.integer(1)?).to_vec().into())
    }),
    Function::rows("overlay", &[Binary, Binary, Int, Int], Binary, |row| {
        let (bytes, inserted, position) = (row.bytes(0)?, row.bytes(1)?, row.integer(2)?);
        let replaced = Some(row.integer_or(3, -1)).filter(|count| *count >= 0);
        let after = position + replaced.unwrap_or(inserted.len() as i64);
        let (head, tail) = (part(bytes, 1, position - 1), part(bytes, after, i32::MAX.into()));
        Ok([head, inserted, tail].concat().into())
    })
    .optional(1),
    Function::rows("lpad", &[Binary, Int, Binary], Binary, |row| pad(row, true)).optional(1),
    Function::rows("rpad", &[Binary, Int, Binary], Binary, |row| pad(row, false)).optional(1),
    Function::rows("reverse", &[Binary], Binary, |row| {
        Ok(Vec::from_iter(row.bytes(0)?.iter().rev().copied()).into())
    }),
    Function::rows("contains", &[Binary, Binary], Boolean, |row| {
        Ok(memchr::memmem::find(row.bytes(0)?, row.bytes(1)?).is_some().into())
    }),
    Function::rows("startswith", &[Binary, Binary], Boolean, |row| {
        Ok(row.bytes(0)?.starts_with(row.bytes(1)?).into())
    }),
    Function::rows("endswith", &[Binary, Binary], Boolean, |row| {
        Ok(row.bytes(0)?.ends_with(row.bytes(1)?).into())
    }),
];

/// The form for bytes that a call asks for, if it does.
pub(super) fn form(call: &Call) -> Option<&'static Function> {
    let form = FORMS.iter().find(|form| form.names().any(|name| name == call.name))?;
    let Body::Rows { params, .. } = form.body else { return None };
    let mut args = params.iter().zip(&call.args);
    args.all(|(param, arg)| *param != Binary || is_binary(&arg.ty)).then_some(form)
}

fn part(bytes: &[u8], position: i64, count: i64) -> &[u8] {
    let (skipped, count) = substring_range(|| bytes.len() as i64, position, count);
    let within = |at: i64| at.clamp(0, bytes.len() as i64) as usize;
    bytes.get(within(skipped)..within(skipped + count)).unwrap_or_default()
}

fn pad<'a>(row: &Row<'a>, on_left: bool) -> Outcome<'a> {
    let width = row.integer(1)?;
    let bytes = part(row.bytes(0)?, 1, width);
    let filler = if row.value(2).is_null() { &[0] } else { row.bytes(2)? };
    let missing = check_length(width - bytes.len() as i64)?;
    let padding: Vec<_> = filler.iter().copied().cycle().take(missing).collect();
    Ok(if on_left { [&padding, bytes] } else { [bytes, &padding] }.concat().into())
}

/// Oracle's `decode(value, sought, result, .., otherwise)`, in which NULL matches NULL.
fn first_match(call: &Call) -> Result<Typed> {
    let (pairs, otherwise) = call.args.get(1..).unwrap_or_default().as_chunks();
    let branches = pairs.iter().map(|[sought, result]| {
        let is_match = compare(call.arg(0), Operator::IsNotDistinctFrom, sought.clone())?;
        Ok((is_match.expr, result.clone()))
    });
    // In Spark the missing default is a string, which takes part in the result's type.
    let missing = || Typed::null().arrow_cast(&DataType::Utf8);
    case(branches.collect::<Result<_>>()?, otherwise.first().cloned().unwrap_or_else(missing))
}

#[derive(Clone, Copy, PartialEq)]
enum Charset {
    Ascii,
    Latin1,
    Utf8,
    /// Big-endian, unless a byte order mark says otherwise.
    Utf16,
    Utf16Big,
    Utf16Little,
    Utf32,
}

impl Charset {
    const NAMES: [(&str, Self); 7] = [
        ("US-ASCII", Self::Ascii),
        ("ISO-8859-1", Self::Latin1),
        ("UTF-8", Self::Utf8),
        ("UTF-16", Self::Utf16),
        ("UTF-16BE", Self::Utf16Big),
        ("UTF-16LE", Self::Utf16Little),
        ("UTF-32", Self::Utf32),
    ];

    fn named(name: &str) -> Result<Self, Fault> {
        let found = Self::NAMES.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
        found.map(|(_, charset)| *charset).ok_or_else(|| {
            let known = Self::NAMES.map(|(name, _)| name).join(", ");
            format!("The character set '{}' is not one of {known}.", excerpt(name))
        })
    }

    fn encode(self, text: &str) -> Option<Vec<u8>> {
        let units = text.encode_utf16();
        Some(match self {
            Self::Ascii if !text.is_ascii() => return None,
            Self::Ascii | Self::Utf8 => text.into(),
            Self::Latin1 => text.chars().map(|it| it.try_into().ok()).collect::<Option<_>>()?,
            Self::Utf16 if !text.is_empty() => {
                [0xFEFF].into_iter().chain(units).flat_map(u16::to_be_bytes).collect()
            }
            Self::Utf16 | Self::Utf16Big => units.flat_map(u16::to_be_bytes).collect(),
            Self::Utf16Little => units.flat_map(u16::to_le_bytes).collect(),
            Self::Utf32 => text.chars().flat_map(|it| u32::from(it).to_be_bytes()).collect(),
        })
    }

    fn decode(self, bytes: &[u8]) -> Option<String> {
        match (self, bytes) {
            (Self::Ascii, _) if !bytes.is_ascii() => None,
            (Self::Ascii | Self::Utf8, _) => String::from_utf8(bytes.into()).ok(),
            (Self::Latin1, _) => Some(bytes.iter().copied().map(char::from).collect()),
            (Self::Utf16, [0xFF, 0xFE, rest @ ..]) | (Self::Utf16Little, rest) => {
                String::from_utf16(&units(rest, u16::from_le_bytes)?).ok()
            }
            (Self::Utf16, [0xFE, 0xFF, rest @ ..]) | (Self::Utf16 | Self::Utf16Big, rest) => {
                String::from_utf16(&units(rest, u16::from_be_bytes)?).ok()
            }
            (Self::Utf32, [0xFF, 0xFE, 0, 0, rest @ ..]) => {
                units(rest, u32::from_le_bytes)?.into_iter().map(char::from_u32).collect()
            }
            (Self::Utf32, [0, 0, 0xFE, 0xFF, rest @ ..] | rest) => {
                units(rest, u32::from_be_bytes)?.into_iter().map(char::from_u32).collect()
            }
        }
    }
}

fn units<const N: usize, T>(bytes: &[u8], read: fn([u8; N]) -> T) -> Option<Vec<T>> {
    let (units, rest) = bytes.as_chunks();
    rest.is_empty().then(|| units.iter().copied().map(read).collect())
}
