//! Sizes as Spark's settings spell them.

/// Reads `1048576`, `128m`, `128MB` or `1.5 GiB`. Every unit is a power of 1,024, as in Spark.
pub fn parse_size(text: &str) -> Option<u64> {
    let text = text.trim().to_ascii_lowercase();
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let unit = unit.strip_suffix("ib").or(unit.strip_suffix('b')).unwrap_or(unit);
    let power = ["", "k", "m", "g", "t"].iter().position(|it| *it == unit)?;
    let bytes = number.trim().parse::<f64>().ok()? * (1_u64 << (10 * power)) as f64;
    (bytes >= 1.0).then_some(bytes as u64)
}
