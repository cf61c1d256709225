//! The new values that one clause has for one row group, in whatever order they arrive.

use std::{collections::BTreeSet, sync::Arc};

use datafusion::{
    arrow::{
        array::{AsArray, RecordBatch},
        compute::interleave_record_batch,
        datatypes::UInt64Type,
    },
    execution::memory_pool::MemoryReservation,
};

use super::target::row_of;
use crate::{
    lake::{BATCH_ROWS, held_bytes},
    ops::{
        Result,
        spill::{Segment, Spill},
    },
};

/// Each batch has the rows' ids, and then the values of the clause's columns.
#[derive(Default)]
pub(super) struct Updates {
    /// Shared with other row groups, so that filing a row copies none of its values.
    batches: Vec<Arc<Held>>,
    entries: Vec<Entry>,
    /// The stretches of the row group that the entries fall in.
    stretches: BTreeSet<usize>,
    spilled: Vec<Segment>,
}

/// About a page, which is decoded whole for any row in it.
const STRETCH_ROWS: usize = 1 << 14;

#[derive(Clone, Copy)]
struct Entry {
    row: u32,
    batch: u32,
    index: u32,
}

/// A batch that counts against the memory limit for as long as anyone holds it.
pub(super) struct Held {
    rows: RecordBatch,
    bytes: usize,
    reservation: Arc<MemoryReservation>,
}

/// Batches like those of [`Updates`], with their rows in the order of the row group.
#[derive(Clone, Default)]
pub(super) struct Sorted(pub(super) Vec<RecordBatch>);

impl Held {
    pub(super) fn new(rows: RecordBatch, reservation: &Arc<MemoryReservation>) -> Arc<Self> {
        let bytes = held_bytes(&rows) + rows.num_rows() * size_of::<Entry>();
        reservation.grow(bytes);
        Arc::new(Self { rows, bytes, reservation: reservation.clone() })
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        self.reservation.shrink(self.bytes);
    }
}

impl Updates {
    /// Files row `index` of the batch as the new values of the group's `row`.
    #[inline]
    pub(super) fn push(&mut self, batch: &Arc<Held>, index: usize, row: usize) {
        if !self.batches.last().is_some_and(|last| Arc::ptr_eq(last, batch)) {
            self.batches.push(batch.clone());
        }
        if self
            .entries
            .last()
            .is_none_or(|last| last.row as usize / STRETCH_ROWS != row / STRETCH_ROWS)
        {
            self.stretches.insert(row / STRETCH_ROWS);
        }
        self.entries.push(Entry {
            row: row as u32,
            batch: self.batches.len() as u32 - 1,
            index: index as u32,
        });
    }

    pub(super) fn push_all(&mut self, batch: &Arc<Held>) {
        ids(&batch.rows)
            .iter()
            .enumerate()
            .for_each(|(index, id)| self.push(batch, index, row_of(*id)));
    }

    /// Whether comparing these now would use most of what it decodes. A snapshot in the table's own
    /// order then streams through, and is never held whole.
    pub(super) fn is_worth_comparing(&self, memory: usize) -> bool {
        // Each comparison reads dictionaries and its first page again, so larger ones cost less.
        let least_rows = (memory >> 14).clamp(1 << 17, 1 << 18);
        self.entries.len() >= least_rows
            && self.entries.len() * 2 > self.stretches.len() * STRETCH_ROWS
    }

    /// Leaves behind what is on disk.
    pub(super) fn take_held(&mut self) -> Self {
        let spilled = std::mem::take(&mut self.spilled);
        std::mem::replace(self, Self { spilled, ..Self::default() })
    }

    pub(super) fn spill(&mut self, spill: &Spill) -> Result<()> {
        let segment = spill.append(&self.take_held().into_sorted()?.0)?;
        self.spilled.extend(segment);
        Ok(())
    }

    pub(super) fn spilled_bytes(&self) -> usize {
        self.spilled.iter().map(|segment| segment.bytes).sum()
    }

    pub(super) fn into_sorted(self) -> Result<Sorted> {
        /// With more runs than this in a batch, copying beats slicing.
        const MAX_RUNS: usize = 32;
        let mut entries = self.entries;
        let mut batches: Vec<_> = self.batches.iter().map(|held| held.rows.clone()).collect();
        for segment in &self.spilled {
            for rows in segment.read()? {
                let batch = batches.len() as u32;
                entries.extend(ids(&rows).iter().zip(0..).map(|(id, index)| Entry {
                    row: row_of(*id) as u32,
                    batch,
                    index,
                }));
                batches.push(rows);
            }
        }
        // A stable sort finds the runs that are in order already.
        entries.sort_by_key(|entry| entry.row);
        let batches: Vec<_> = batches.iter().collect();
        let mut sorted = Vec::new();
        for chunk in entries.chunks(BATCH_ROWS) {
            let runs = chunk.chunk_by(|a, b| a.batch == b.batch && a.index + 1 == b.index);
            let runs: Vec<_> = runs.take(MAX_RUNS + 1).collect();
            if runs.len() <= MAX_RUNS {
                sorted.extend(runs.iter().filter_map(|run| {
                    let first = run.first()?;
                    Some(batches.get(first.batch as usize)?.slice(first.index as usize, run.len()))
                }));
            } else {
                let picks: Vec<_> = chunk
                    .iter()
                    .map(|entry| (entry.batch as usize, entry.index as usize))
                    .collect();
                sorted.push(interleave_record_batch(&batches, &picks)?);
            }
        }
        Ok(Sorted(sorted))
    }
}

impl Sorted {
    pub(super) fn len(&self) -> usize {
        self.0.iter().map(RecordBatch::num_rows).sum()
    }

    pub(super) fn rows(&self) -> impl Iterator<Item = usize> {
        self.0.iter().flat_map(ids).map(|id| row_of(*id))
    }

    pub(super) fn cursor(&self) -> Cursor<'_> {
        Cursor { batches: &self.0, offset: 0 }
    }
}

pub(super) fn ids(rows: &RecordBatch) -> &[u64] {
    rows.column(0).as_primitive::<UInt64Type>().values()
}

/// Hands out sorted updates in step with the batches of a row group.
pub(super) struct Cursor<'a> {
    batches: &'a [RecordBatch],
    offset: usize,
}

impl<'a> Cursor<'a> {
    /// The next `count` updates, as ranges of batches.
    pub(super) fn take(
        &mut self,
        mut count: usize,
    ) -> Vec<(&'a RecordBatch, std::ops::Range<usize>)> {
        self.advance(|rest| {
            let taken = count.min(rest.len());
            count -= taken;
            taken
        })
    }

    /// The next updates that are for rows before `end`.
    pub(super) fn take_before(
        &mut self,
        end: usize,
    ) -> Vec<(&'a RecordBatch, std::ops::Range<usize>)> {
        self.advance(|rest| rest.partition_point(|id| row_of(*id) < end))
    }

    fn advance(
        &mut self,
        mut wanted_of: impl FnMut(&[u64]) -> usize,
    ) -> Vec<(&'a RecordBatch, std::ops::Range<usize>)> {
        let mut pieces = Vec::new();
        while let Some((batch, later)) = self.batches.split_first() {
            let start = self.offset;
            self.offset += wanted_of(ids(batch).get(start..).unwrap_or_default());
            pieces.extend((start < self.offset).then_some((batch, start..self.offset)));
            if self.offset < batch.num_rows() {
                break;
            }
            (self.batches, self.offset) = (later, 0);
        }
        pieces
    }
}
