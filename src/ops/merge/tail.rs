//! The small files that merges leave behind with their inserts.
//!
//! Left alone, a merge every minute would add a file every minute. So they are marked, and once a
//! partition has several, the next merge folds them into one in the same commit.

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
};

use deltalake::kernel::Action;

use crate::{
    lake::{Destination, Partition, Snapshot, TableFile, WrittenFile},
    ops::{Context, Result, optimize},
};

const TAIL_TAG: &str = "lakebook.tail";
const FOLDED_AT_ONCE: usize = 8;
/// A file of this share of the target size is left for OPTIMIZE, which bounds what a merge rewrites.
const SMALL_SHARE: u64 = 16;

/// The actions that add `new_files`, and fold older small ones that the merge hasn't `replaced`.
pub(super) async fn add_and_tidy(
    context: &Context,
    base: &Snapshot,
    destination: &Arc<Destination>,
    new_files: Vec<WrittenFile>,
    replaced: &[TableFile],
) -> Result<Vec<Action>> {
    let is_small = |size| size < destination.file_size / SMALL_SHARE;
    let mark = |file: WrittenFile| {
        if is_small(file.size()) { file.tagged(TAIL_TAG, "true") } else { file }
    };
    let mut tails = BTreeMap::<_, Vec<_>>::new();
    if !new_files.is_empty() {
        let replaced: HashSet<_> = replaced.iter().map(TableFile::path).collect();
        for file in base.files()? {
            if is_small(file.size())
                && file.tag(TAIL_TAG).is_some()
                && !replaced.contains(&file.path())
            {
                tails
                    .entry(Partition::of_file(&file, &destination.definition)?)
                    .or_default()
                    .push(file);
            }
        }
    }
    let mut actions: Vec<_> =
        new_files.into_iter().map(|file| mark(file).into_action(true)).collect();
    for files in tails.into_values().filter(|files| files.len() >= FOLDED_AT_ONCE) {
        context.monitor().begin("compacting", "rows", files.iter().map(TableFile::rows).sum());
        let folded = optimize::rewrite(context, destination, files.clone(), &[]).await?;
        actions.extend(optimize::moved(&files, folded.into_iter().map(mark)));
    }
    Ok(actions)
}
