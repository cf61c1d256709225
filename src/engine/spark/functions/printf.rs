//! `format_string`, with the specifiers of Java's `Formatter`.

use std::sync::LazyLock;

use datafusion::arrow::datatypes::{DataType, i256};
use regex::Regex;

use super::Param::*;
use super::number_pattern::grouped;
use super::text::{check_length, split_at};
use super::{Function, MANY};
use crate::engine::spark::cast::print::{excerpt, to_legacy_text};
use crate::engine::spark::data_type::{is_binary, type_name};
use crate::engine::spark::decimal;
use crate::engine::spark::value::{Fault, Value};

pub const FUNCTIONS: &[Function] = &[Function::planned("format_string printf", 1..=MANY, |call| {
    let call = call.taking(&[Text, Any])?;
    let types: Vec<_> = call.args.iter().map(|arg| arg.ty.clone()).collect();
    let format = call.pattern(0, compile)?;
    Ok(call.kernel(DataType::Utf8).seeing_nulls().rows(move |row| {
        if row.value(0).is_null() {
            return Ok(Value::Null);
        }
        let mut text = String::new();
        for piece in format.of(row)?.iter() {
            match piece {
                Piece::Text(plain) => text.push_str(plain),
                Piece::Value(specifier) => {
                    let ty = types.get(specifier.argument).ok_or_else(|| {
                        format!("The format has no value for {}.", specifier.written)
                    })?;
                    text.push_str(&specifier.format(row.value(specifier.argument), ty)?);
                }
            }
        }
        Ok(text.into())
    }))
})];

#[derive(Clone)]
enum Piece {
    Text(String),
    Value(Specifier),
}

#[derive(Clone)]
struct Specifier {
    written: String,
    /// Counts from 1.
    argument: usize,
    flags: String,
    width: usize,
    precision: Option<usize>,
    conversion: char,
}

fn compile(format: &str) -> Result<Vec<Piece>, Fault> {
    static SPECIFIER: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(r"%(?:([0-9]+)\$)?([-#+ 0,(<]*)([0-9]+)?(?:\.([0-9]+))?((?s:.)?)").ok()
    });
    let (mut pieces, mut copied, mut next, mut previous) = (Vec::new(), 0, 0, 0);
    for found in SPECIFIER.iter().flat_map(|specifier| specifier.captures_iter(format)) {
        let (all, group) = (found.get_match(), |index| found.get(index).map(|it| it.as_str()));
        let number = |index| {
            group(index)
                .map(|digits: &str| check_length(digits.parse().unwrap_or(i64::MAX)))
                .transpose()
        };
        pieces.push(Piece::Text(format.get(copied..all.start()).unwrap_or_default().to_owned()));
        copied = all.end();
        if let mark @ ("%%" | "%n") = all.as_str() {
            pieces.push(Piece::Text(if mark == "%n" { "\n" } else { "%" }.to_owned()));
            continue;
        }
        let flags = group(2).unwrap_or_default();
        previous = match number(1)? {
            _ if flags.contains('<') => previous,
            Some(position) => position,
            None => {
                next += 1;
                next
            }
        };
        let specifier = Specifier {
            written: excerpt(all.as_str()),
            argument: previous,
            flags: flags.replace('<', ""),
            width: number(3)?.unwrap_or(0),
            precision: number(4)?,
            conversion: group(5).and_then(|letter| letter.chars().next()).unwrap_or(' '),
        };
        if !specifier.is_valid() {
            return Err(format!(
                "{} in a format is not valid, or not supported.",
                specifier.written
            ));
        }
        pieces.push(Piece::Value(specifier));
    }
    pieces.push(Piece::Text(format.get(copied..).unwrap_or_default().to_owned()));
    Ok(pieces)
}

impl Specifier {
    fn has(&self, flag: char) -> bool {
        self.flags.contains(flag)
    }

    fn is_valid(&self) -> bool {
        let (flags, takes_precision) = match self.conversion {
            's' | 'S' | 'b' | 'B' => ("-", true),
            'c' | 'C' => ("-", false),
            'd' => ("-+ 0,(", false),
            'o' | 'x' | 'X' => ("-#0", false),
            'e' | 'E' => ("-+ 0(", true),
            'f' | 'g' | 'G' => ("-+ 0,(", true),
            _ => return false,
        };
        let paddings = self.flags.matches(['-', '0']).count();
        self.argument > 0
            && self.flags.chars().all(|flag| flags.contains(flag))
            && (takes_precision || self.precision.is_none())
            && paddings <= usize::from(self.width > 0)
    }

    fn format(&self, value: &Value, ty: &DataType) -> Result<String, Fault> {
        let unsuited = || format!("{} can't format a {}.", self.written, type_name(ty));
        let cut = |text: &str| {
            split_at(text, self.precision.map_or(i64::MAX, |it| it as i64)).0.to_owned()
        };
        let text = match (self.conversion.to_ascii_lowercase(), value) {
            ('b', Value::Null | Value::Boolean(false)) => cut("false"),
            ('b', _) => cut("true"),
            (_, Value::Null) => cut("null"),
            // Spark hands over a date as its count of days.
            ('s', Value::Integer(integer)) => cut(&integer.to_string()),
            ('s', _) if !ty.is_nested() && !is_binary(ty) => cut(&to_legacy_text(value, ty)?),
            ('c', Value::Integer(code)) if *ty != DataType::Int64 => {
                u32::try_from(*code).ok().and_then(char::from_u32).ok_or_else(unsuited)?.into()
            }
            ('d', Value::Integer(integer)) => {
                self.signed(*integer < 0, &integer.unsigned_abs().to_string(), true)
            }
            (radix @ ('o' | 'x'), Value::Integer(integer)) => {
                let unused = 64 - 8 * ty.primitive_width().unwrap_or(8).min(8);
                let bits = (*integer as u64) << unused >> unused;
                let (prefix, digits) = if radix == 'o' {
                    ("0", format!("{bits:o}"))
                } else {
                    ("0x", format!("{bits:x}"))
                };
                self.zero_padded(if self.has('#') { prefix } else { "" }, &digits, "")
            }
            ('e' | 'f' | 'g', Value::Float(float)) if float.is_nan() => "NaN".to_owned(),
            (style @ ('e' | 'f' | 'g'), Value::Float(float)) => {
                let digits = spell(float.abs(), style, self.precision.unwrap_or(6));
                let digits = digits.as_deref().unwrap_or("Infinity");
                self.signed(float.is_sign_negative(), digits, float.is_finite())
            }
            _ => return Err(unsuited()),
        };
        let text = if self.conversion.is_uppercase() { text.to_uppercase() } else { text };
        let padding = " ".repeat(self.width.saturating_sub(text.encode_utf16().count()));
        Ok(if self.has('-') { text + &padding } else { padding + &text })
    }

    fn signed(&self, is_negative: bool, digits: &str, is_finite: bool) -> String {
        let (before, after) = match is_negative {
            true if self.has('(') => ("(", ")"),
            true => ("-", ""),
            false if self.has('+') => ("+", ""),
            false if self.has(' ') => (" ", ""),
            false => ("", ""),
        };
        if !is_finite {
            return [before, digits, after].concat();
        }
        let whole = digits.find(['.', 'e']).unwrap_or(digits.len());
        let (whole, rest) = split_at(digits, whole as i64);
        let digits = grouped(whole, if self.has(',') { 3 } else { 0 }) + rest;
        self.zero_padded(before, &digits, after)
    }

    fn zero_padded(&self, before: &str, digits: &str, after: &str) -> String {
        let missing = self.width.saturating_sub(before.len() + digits.len() + after.len());
        [before, &"0".repeat(if self.has('0') { missing } else { 0 }), digits, after].concat()
    }
}

/// Unlike C, Java rounds the shortest digits that identify the double, and a half goes up.
fn spell(float: f64, style: char, precision: usize) -> Option<String> {
    let (digits, scale) = decimal::from_float(float)?;
    // The digits to `places` after the point, when `scale` of them stand after it.
    let fixed = |scale: i32, places: usize| {
        let kept = scale.min(i32::try_from(places).ok()?);
        let rounded = decimal::shift(digits, kept - scale)?.to_i128()?;
        let zeros = "0".repeat((places as i64 - i64::from(kept.max(0))) as usize);
        let point = if kept <= 0 && places > 0 { "." } else { "" };
        let tens = "0".repeat(kept.min(0).unsigned_abs() as usize);
        Some([&decimal::print(rounded, kept), &tens, point, &zeros].concat())
    };
    let places = if style == 'g' { precision.max(1) - 1 } else { precision };
    let leading = digits.to_string().len() as i32 - 1;
    let leading = leading + i32::from(fixed(leading, places)?.starts_with("10"));
    let exponent = if digits == i256::ZERO { 0 } else { leading - scale };
    match style {
        'f' => fixed(scale, precision),
        'g' if (-4..=places as i32).contains(&exponent) => {
            fixed(scale, (places as i32 - exponent) as usize)
        }
        _ => Some(format!("{}e{exponent:+03}", fixed(leading, places)?)),
    }
}
