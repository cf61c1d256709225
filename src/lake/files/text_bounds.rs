//! The statistics of a text column, gathered here and not by the parquet crate.
//!
//! The crate calls `memcmp` twice for each value, which is a fifth of the time of writing a table.
//! A string view holds a short value whole and a long one's first bytes, so most compare as integers.

use datafusion::{
    arrow::{
        array::{Array, MAX_INLINE_VIEW_LEN, StringViewArray},
        buffer::NullBuffer,
    },
    parquet::{
        basic::Type,
        column::writer::ColumnCloseResult,
        data_type::ByteArray,
        file::{metadata::ColumnIndexBuilder, statistics::ValueStatistics},
    },
};

use crate::lake::Result;

#[derive(Default)]
pub(super) struct TextBounds {
    blocks: Vec<Block>,
    rows: usize,
}

/// One array that was written. A page's bounds are those of the blocks that it overlaps.
struct Block {
    rows: std::ops::Range<usize>,
    nulls: Option<NullBuffer>,
    /// The least and the greatest value, or `None` if all are NULL.
    range: Option<(String, String)>,
}

/// As the parquet crate cuts them.
const MAX_BOUND_BYTES: usize = 64;

impl TextBounds {
    pub(super) fn add(&mut self, values: &StringViewArray) {
        let range = match values.nulls() {
            Some(nulls) => extremes(values, nulls.valid_indices()),
            None => extremes(values, 0..values.len()),
        };
        let rows = self.rows..self.rows + values.len();
        self.rows = rows.end;
        let range = range.map(|(least, greatest)| (cut(least).to_owned(), upper_bound(greatest)));
        self.blocks.push(Block { rows, nulls: values.nulls().cloned(), range });
    }

    /// Gives a finished chunk its statistics and its column index.
    pub(super) fn describe(&self, chunk: &mut ColumnCloseResult) -> Result<()> {
        let (range, nulls) = self.summary(0, self.rows);
        let (min, max) =
            range.map(|(min, max)| (ByteArray::from(min), ByteArray::from(max))).unzip();
        // Cutting takes at most one character more than it must.
        let is_whole = |bound: &Option<ByteArray>| {
            bound.as_ref().is_some_and(|it| it.len() + 4 < MAX_BOUND_BYTES)
        };
        let (is_min_exact, is_max_exact) = (is_whole(&min), is_whole(&max));
        let statistics = ValueStatistics::new(min, max, None, Some(nulls as u64), false);
        let statistics = statistics.with_min_is_exact(is_min_exact).with_max_is_exact(is_max_exact);
        chunk.metadata =
            chunk.metadata.clone().into_builder().set_statistics(statistics.into()).build()?;

        let pages = chunk.offset_index.iter().flat_map(|index| index.page_locations());
        let starts: Vec<_> = pages.map(|page| page.first_row_index as usize).collect();
        let mut index = ColumnIndexBuilder::new(Type::BYTE_ARRAY);
        for (&start, &end) in starts.iter().zip(starts.iter().skip(1).chain([&self.rows])) {
            let (range, nulls) = self.summary(start, end);
            let (min, max) = range.filter(|_| nulls < end - start).unwrap_or_default();
            index.append(nulls == end - start, min.into(), max.into(), nulls as i64);
        }
        chunk.column_index = (!starts.is_empty()).then(|| index.build()).transpose()?;
        Ok(())
    }

    /// Bounds for the values of these rows, and how many of them are NULL.
    fn summary(&self, start: usize, end: usize) -> (Option<(&str, &str)>, usize) {
        let blocks =
            self.blocks.iter().skip(self.blocks.partition_point(|block| block.rows.end <= start));
        let blocks = blocks.take_while(|block| block.rows.start < end);
        let ranges = blocks
            .clone()
            .filter_map(|block| block.range.as_ref())
            .map(|(min, max)| (min.as_str(), max.as_str()));
        let nulls = blocks.filter_map(|block| {
            let (from, to) = (start.max(block.rows.start), end.min(block.rows.end));
            Some(block.nulls.as_ref()?.slice(from - block.rows.start, to - from).null_count())
        });
        (ranges.reduce(widen), nulls.sum())
    }
}

fn widen<'a>(a: (&'a str, &'a str), b: (&'a str, &'a str)) -> (&'a str, &'a str) {
    (a.0.min(b.0), a.1.max(b.1))
}

fn extremes(values: &StringViewArray, rows: impl Iterator<Item = usize>) -> Option<(&str, &str)> {
    let views = values.views();
    // Short values by their whole key and row, and long ones by their first four bytes and text.
    let (mut short_least, mut short_greatest) = ((u128::MAX, None), (0, None));
    let (mut long_least, mut long_greatest) = ((u32::MAX, None::<&str>), (0, None));
    for (row, &view) in rows.filter_map(|row| Some((row, views.get(row)?))) {
        if view as u32 <= MAX_INLINE_VIEW_LEN {
            let key = StringViewArray::inline_key_fast(view);
            if key <= short_least.0 {
                short_least = (key, Some(row));
            }
            if key >= short_greatest.0 {
                short_greatest = (key, Some(row));
            }
            continue;
        }
        let prefix = ((view >> 32) as u32).swap_bytes();
        if prefix <= long_least.0 && long_least.1.is_none_or(|least| values.value(row) < least) {
            long_least = (prefix, Some(values.value(row)));
        }
        if prefix >= long_greatest.0 && long_greatest.1 < Some(values.value(row)) {
            long_greatest = (prefix, Some(values.value(row)));
        }
    }
    let short =
        short_least.1.zip(short_greatest.1).map(|(a, b)| (values.value(a), values.value(b)));
    short.into_iter().chain(long_least.1.zip(long_greatest.1)).reduce(widen)
}

fn cut(text: &str) -> &str {
    text.get(..text.floor_char_boundary(MAX_BOUND_BYTES)).unwrap_or(text)
}

/// A short text that is not less than `text`: its start, with the last character raised by one.
fn upper_bound(text: &str) -> String {
    let mut start = cut(text).chars();
    match start.next_back().and_then(|last| char::from_u32(u32::from(last) + 1)) {
        Some(raised) if text.len() > MAX_BOUND_BYTES => format!("{}{raised}", start.as_str()),
        _ => text.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::ChaCha8Rng, seq::IndexedRandom};

    use super::*;

    #[test]
    fn bounds_agree_with_comparing_strings() {
        let mut random = ChaCha8Rng::seed_from_u64(0);
        for _ in 0..2000 {
            let longest = *[3, 16, 80].choose(&mut random).unwrap();
            let mut text = |_| {
                let letters = (0..random.random_range(0..longest)).collect::<Vec<_>>().into_iter();
                let text: String = letters
                    .map(|_| *['\0', 'a', 'a', 'a', 'é', char::MAX].choose(&mut random).unwrap())
                    .collect();
                random.random_bool(0.8).then_some(text)
            };
            let texts: Vec<_> = (0..12).map(&mut text).collect();
            let mut bounds = TextBounds::default();
            texts.chunks(4).for_each(|block| bounds.add(&block.iter().cloned().collect()));

            let (range, nulls) = bounds.summary(4, 12);
            let values = || texts[4..].iter().flatten().map(String::as_str);
            assert_eq!(nulls, 8 - values().count());
            let ((min, max), least, greatest) =
                (range.unwrap(), values().min().unwrap(), values().max().unwrap());
            assert!(min <= least && greatest <= max, "{texts:?}");
            assert!(
                values().any(|it| it.len() > MAX_BOUND_BYTES) || (min, max) == (least, greatest),
                "{texts:?}"
            );
        }
    }
}
