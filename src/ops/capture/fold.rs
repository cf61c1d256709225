//! The rows that a key's events make. Everything here is a row's index, and values are copied last.
//!
//! Events apply in the order of their sequence. On a tie a delete comes last, and before it the
//! event with the greatest values.

use std::{cmp::Ordering, ops::Range, sync::Arc};

use datafusion::{
    arrow::{
        array::{
            Array, ArrayRef, BooleanArray, DynComparator, Int32Array, RecordBatch, UInt64Array,
            make_comparator,
        },
        compute::{SortOptions, filter_record_batch, take},
    },
    common::cast::as_int32_array,
};

use super::{DELETES, Layout, SEQUENCE};
use crate::ops::Result;

pub(super) struct Fold<'a> {
    layout: &'a Layout,
    events: &'a RecordBatch,
    /// Each column, with the order of its rows.
    values: Vec<(&'a ArrayRef, DynComparator)>,
    sequences: &'a ArrayRef,
    by_sequence: DynComparator,
    against_truncation: Option<DynComparator>,
    effects: &'a Int32Array,
}

struct Version {
    /// For each column, the event that has its value.
    values: Vec<usize>,
    start: usize,
    end: Option<usize>,
    is_gone: bool,
}

impl<'a> Fold<'a> {
    pub(super) fn new(layout: &'a Layout, events: &'a RecordBatch) -> Result<Self> {
        let compare = |a: &dyn Array, b: &dyn Array| make_comparator(a, b, SortOptions::default());
        let width = events.schema_ref().index_of(SEQUENCE)?;
        let values = events.columns().iter().take(width).map(|it| Ok((it, compare(it, it)?)));
        let sequences = events.column(width);
        let truncation = layout.truncated_at.as_ref().map(|it| it.to_array()).transpose()?;
        Ok(Self {
            layout,
            events,
            values: values.collect::<Result<_>>()?,
            sequences,
            by_sequence: compare(sequences, sequences)?,
            against_truncation: truncation.map(|it| compare(sequences, &it)).transpose()?,
            effects: as_int32_array(events.column(width + 1))?,
        })
    }

    /// An event that gives no value in its step never will, as more events only hide more.
    pub(super) fn worth_keeping(&self, keys: &[Range<usize>]) -> Result<Vec<ArrayRef>> {
        let mut is_kept = vec![false; self.events.num_rows()];
        for key in keys {
            for step in self.steps(&self.in_order(key)) {
                for giver in (0..=self.values.len()).filter_map(|column| self.giver(step, column)) {
                    is_kept.get_mut(giver).into_iter().for_each(|it| *it = true);
                }
            }
        }
        let kept = filter_record_batch(self.events, &BooleanArray::from(is_kept))?;
        Ok(kept.columns().to_vec())
    }

    pub(super) fn versions(&self, keys: &[Range<usize>]) -> Result<Vec<ArrayRef>> {
        let mut versions = Vec::new();
        keys.iter().for_each(|key| self.add_versions(key, &mut versions));
        let pick = |values: &ArrayRef, row: &dyn Fn(&Version) -> Option<usize>| {
            let rows = versions.iter().map(|version| row(version).map(|it| it as u64));
            take(values, &rows.collect::<UInt64Array>(), None)
        };
        let values = self.values.iter().enumerate();
        let values = values.map(|(at, (values, _))| pick(values, &|it| it.values.get(at).copied()));
        let is_gone = BooleanArray::from_iter(versions.iter().map(|it| Some(it.is_gone)));
        let added = [
            pick(self.sequences, &|it| Some(it.start)),
            pick(self.sequences, &|it| it.end),
            Ok(Arc::new(is_gone) as ArrayRef),
        ];
        Ok(values.chain(added).collect::<Result<_, _>>()?)
    }

    fn add_versions(&self, key: &Range<usize>, versions: &mut Vec<Version>) {
        let width = self.values.len();
        let gone = |at| Version { values: vec![at; width], start: at, end: None, is_gone: true };
        let events = self.in_order(key);
        if events.is_empty() {
            versions.push(gone(key.start));
        }
        let mut open: Option<Version> = None;
        for step in self.steps(&events) {
            let Some(&last) = step.last() else { continue };
            let old = |column: usize| open.as_ref().and_then(|it| it.values.get(column).copied());
            // With no giver and no old value, the last event has the NULL that is wanted.
            let values =
                (0..width).map(|at| self.giver(step, at).or_else(|| old(at)).unwrap_or(last));
            let (values, deletes): (Vec<_>, _) = (values.collect(), self.deletes(last));
            match open.as_mut().filter(|it| !deletes && self.is_same_version(&it.values, &values)) {
                Some(same) => {
                    same.values = values;
                    versions.push(gone(last));
                }
                None => {
                    versions.extend(open.take().map(|it| Version { end: Some(last), ..it }));
                    match deletes {
                        true => versions.push(gone(last)),
                        false => {
                            open = Some(Version { values, start: last, end: None, is_gone: false })
                        }
                    }
                }
            }
        }
        versions.extend(open);
    }

    /// A key's events that no truncation has made void.
    fn in_order(&self, key: &Range<usize>) -> Vec<usize> {
        let counts =
            |row: &usize| self.against_truncation.as_ref().is_none_or(|it| it(*row, 0).is_gt());
        let mut events: Vec<_> = key.clone().filter(counts).collect();
        events.sort_unstable_by(|&a, &b| {
            let by_values =
                || self.values.iter().map(|(_, order)| order(a, b)).find(|it| it.is_ne());
            (self.by_sequence)(a, b)
                .then_with(|| self.deletes(a).cmp(&self.deletes(b)))
                .then_with(|| by_values().unwrap_or(Ordering::Equal))
        });
        events
    }

    /// The runs of events between which no state can be seen: ties, or without history all of them.
    fn steps<'e>(&'e self, events: &'e [usize]) -> impl Iterator<Item = &'e [usize]> {
        events.chunk_by(|a, b| self.layout.tracked.is_none() || (self.by_sequence)(*a, *b).is_eq())
    }

    /// The last event of a step that sets a column, which may be the one that the table has yet to gain.
    fn giver(&self, step: &[usize], column: usize) -> Option<usize> {
        step.iter().rev().copied().find(|&event| {
            let is_null = self.values.get(column).is_none_or(|(values, _)| values.is_null(event));
            let rule = usize::try_from(self.effects.value(event)).ok();
            let rule = rule.and_then(|it| self.layout.null_rules.get(it));
            !(is_null && rule.and_then(|it| it.get(column)) == Some(&true))
        })
    }

    fn is_same_version(&self, old: &[usize], new: &[usize]) -> bool {
        self.layout.tracked.iter().flatten().all(|&at| {
            let column = self.values.get(at).zip(old.get(at).zip(new.get(at)));
            column.is_none_or(|((_, order), (old, new))| order(*old, *new).is_eq())
        })
    }

    fn deletes(&self, event: usize) -> bool {
        self.effects.value(event) == DELETES
    }
}
