//! A merge as the table's history tells it, under Spark's names.

use super::{Action, Clause, Merge, rewrite::Rewritten};
use crate::{
    lake::{Operation, TableFile, WrittenFile},
    sql::When,
};

/// `counts` are the rows that each clause changed.
pub(super) fn describe(
    merge: &Merge,
    counts: &[u64],
    rewritten: &Rewritten,
    new_files: &[WrittenFile],
) -> Operation {
    let updates = |clause: &Clause| matches!(clause.action, Action::Update(_));
    let deletes = |clause: &Clause| matches!(clause.action, Action::Delete);
    let is_matched = |clause: &Clause| clause.when == When::Matched;
    let rows = |is_wanted: &dyn Fn(&Clause) -> bool| merge.rows_where(counts, is_wanted);
    let (updated, deleted) = (rows(&updates), rows(&deletes));
    let inserted = rows(&|clause| clause.when == When::NotMatched);

    let added = || rewritten.added.iter().chain(new_files);
    let output_rows: u64 = added().map(|file| file.rows).sum();
    let copied = output_rows.saturating_sub(inserted + updated);
    let (files_added, bytes_added) = (added().count() as u64, added().map(WrittenFile::size).sum());
    let (files_removed, bytes_removed) =
        (rewritten.removed.len() as u64, rewritten.removed.iter().map(TableFile::size).sum());
    let files = [
        ("numCopiedRows", copied),
        ("numAddedFiles", files_added),
        ("numAddedBytes", bytes_added),
        ("numRemovedFiles", files_removed),
        ("numRemovedBytes", bytes_removed),
    ];
    let (name, metrics) = match &merge.source {
        None if merge.clauses.iter().all(deletes) => {
            ("DELETE", [&[("numDeletedRows", deleted)], &files[..]].concat())
        }
        None => ("UPDATE", [&[("numUpdatedRows", updated)], &files[..]].concat()),
        Some(_) => (
            "MERGE",
            vec![
                ("numTargetRowsInserted", inserted),
                ("numTargetRowsUpdated", updated),
                ("numTargetRowsMatchedUpdated", rows(&|it| updates(it) && is_matched(it))),
                (
                    "numTargetRowsNotMatchedBySourceUpdated",
                    rows(&|it| updates(it) && !is_matched(it)),
                ),
                ("numTargetRowsDeleted", deleted),
                ("numTargetRowsMatchedDeleted", rows(&|it| deletes(it) && is_matched(it))),
                (
                    "numTargetRowsNotMatchedBySourceDeleted",
                    rows(&|it| deletes(it) && !is_matched(it)),
                ),
                ("numTargetRowsCopied", copied),
                ("numOutputRows", output_rows),
                ("numTargetFilesAdded", files_added),
                ("numTargetBytesAdded", bytes_added),
                ("numTargetFilesRemoved", files_removed),
                ("numTargetBytesRemoved", bytes_removed),
            ],
        ),
    };
    let predicate = serde_json::Value::from_iter(merge.predicate_text.clone()).to_string();
    Operation { name, parameters: vec![("predicate", predicate)], metrics, always_commits: false }
}
