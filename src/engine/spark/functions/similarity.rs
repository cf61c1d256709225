//! How alike strings are, and whether one is a valid card number.

use datafusion_spark::function::string as spark_string;

use super::Function;
use super::Param::*;
use super::character::digit_value;

pub const FUNCTIONS: &[Function] = &[
    Function::rows("levenshtein", &[Text, Text, Int], Int, |row| {
        let distance = strsim::levenshtein(row.text(0)?, row.text(1)?) as i64;
        Ok(if distance > row.integer_or(2, i64::MAX) { -1 } else { distance }.into())
    })
    .optional(1),
    Function::rows("jaro_winkler_similarity", &[Text, Text], Double, |row| {
        let units = |text: &str| Vec::from_iter(text.encode_utf16());
        Ok(jaro_winkler(&units(row.text(0)?), &units(row.text(1)?)).into())
    }),
    Function::planned("soundex", 1..=1, |call| {
        call.taking(&[Text])?.delegate(spark_string::soundex())
    }),
    Function::rows("luhn_check", &[Text], Boolean, |row| {
        let text = row.text(0)?;
        let terms = text.chars().rev().enumerate().map(|(index, digit)| {
            let weighted = u64::from(digit_value(digit)?) << (index % 2);
            Some(weighted / 10 + weighted % 10)
        });
        let sum: Option<u64> = terms.sum();
        Ok((!text.is_empty() && sum.is_some_and(|sum| sum % 10 == 0)).into())
    }),
];

/// Unlike `strsim`, Spark counts half a transposition, and always rewards a common prefix.
fn jaro_winkler(left: &[u16], right: &[u16]) -> f64 {
    if left == right {
        return 1.0;
    }
    let (short, long) = if left.len() > right.len() { (right, left) } else { (left, right) };
    let reach = (long.len() / 2).saturating_sub(1);
    let (mut matched, mut is_taken) = (Vec::new(), vec![false; long.len()]);
    for (index, unit) in short.iter().enumerate() {
        let near = long.iter().zip(&mut is_taken).take(index + reach + 1);
        let mut near = near.skip(index.saturating_sub(reach));
        if let Some((_, is_taken)) = near.find(|(other, is_taken)| *other == unit && !**is_taken) {
            *is_taken = true;
            matched.push(unit);
        }
    }
    if matched.is_empty() {
        return 0.0;
    }
    let taken = long.iter().zip(is_taken).filter_map(|(unit, is_taken)| is_taken.then_some(unit));
    let misplaced = taken.zip(&matched).filter(|(unit, other)| unit != *other).count() as f64;
    let count = matched.len() as f64;
    let shares = count / left.len() as f64 + count / right.len() as f64;
    let jaro = (shares + (count - misplaced / 2.0) / count) / 3.0;
    let prefix = left.iter().zip(right).take(4).take_while(|(left, right)| left == right).count();
    jaro + 0.1 * prefix as f64 * (1.0 - jaro)
}
