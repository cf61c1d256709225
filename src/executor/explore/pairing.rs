//! Which rows came, which went, and which of those are one row that changed.

use std::collections::{HashMap, HashSet};

use datafusion::arrow::{
    array::ArrayRef,
    error::ArrowError,
    row::{RowConverter, Rows, SortField},
};

use crate::{executor::Ending, lake::Monitor};

/// A key is sought among this many leading columns.
const KEY_COLUMNS: usize = 8;

/// The columns of one version's rows. Two sides have the same types.
pub(super) type Side = Vec<ArrayRef>;

/// Rows are given by their places in their sides.
#[derive(Debug, Default)]
pub(super) struct Pairing {
    pub key: Vec<usize>,
    pub changed: Vec<(usize, usize)>,
    pub added: Vec<usize>,
    pub removed: Vec<usize>,
}

impl Pairing {
    /// Equal rows cancel one for one: NULL is NULL, and other values are compared bit for bit.
    /// The rest are paired by the first key that no two rows of a side share: the primary key,
    /// or else a leading column alone or with those before it.
    pub(super) fn of(
        old: &Side,
        new: &Side,
        primary_key: Option<Vec<usize>>,
        monitor: &Monitor,
    ) -> Result<Self, Ending> {
        let all: Vec<_> = (0..new.len()).collect();
        let mut pairing = Self::cancel(&encode(old, new, &all)?);
        if pairing.added.is_empty() || pairing.removed.is_empty() {
            return Ok(pairing);
        }
        let leading = 0..new.len().min(KEY_COLUMNS);
        let guesses = leading.flat_map(|last| [vec![last], (0..=last).collect()]).skip(1);
        for key in primary_key.into_iter().chain(guesses) {
            monitor.check()?;
            let keys = encode(old, new, &key)?;
            if keys.iter().all(is_unique) {
                pairing.pair(&keys);
                pairing.key = key;
                break;
            }
        }
        Ok(pairing)
    }

    fn cancel([old, new]: &[Rows; 2]) -> Self {
        let mut counts = HashMap::<_, usize>::new();
        old.iter().for_each(|row| *counts.entry(row).or_default() += 1);
        let mut take = |row| {
            counts.get_mut(&row).filter(|count| **count > 0).map(|count| *count -= 1).is_some()
        };
        let added = (0..new.num_rows()).filter(|index| !take(new.row(*index))).collect();
        let removed = (0..old.num_rows()).filter(|index| take(old.row(*index))).collect();
        Self { added, removed, ..Self::default() }
    }

    fn pair(&mut self, [old, new]: &[Rows; 2]) {
        let mut gone: HashMap<_, _> = self.removed.iter().map(|at| (old.row(*at), *at)).collect();
        self.added.retain(|to| {
            let from = gone.remove(&new.row(*to));
            self.changed.extend(from.map(|from| (from, *to)));
            from.is_none()
        });
        self.removed.retain(|at| gone.contains_key(&old.row(*at)));
    }
}

fn is_unique(keys: &Rows) -> bool {
    let mut seen = HashSet::new();
    keys.iter().all(|key| seen.insert(key))
}

fn encode(old: &Side, new: &Side, columns: &[usize]) -> Result<[Rows; 2], ArrowError> {
    let [old, new] = [old, new]
        .map(|side| columns.iter().filter_map(|it| side.get(*it).cloned()).collect::<Side>());
    let fields = new.iter().map(|values| SortField::new(values.data_type().clone()));
    let converter = RowConverter::new(fields.collect())?;
    Ok([converter.convert_columns(&old)?, converter.convert_columns(&new)?])
}
