//! ALTER TABLE: a new definition, which the rows that are there must already meet.

use std::sync::Arc;

use futures::TryStreamExt;

use super::{
    Context, Result, Rules,
    scan::{open_files, read_in_order},
};
use crate::lake::{Change, Definition, LakeError, Metrics, Operation, Reads, Snapshot};

/// `new_rules` are planned over the old definition, and hold only what the new one adds.
pub async fn alter(
    context: &Context,
    base: &Snapshot,
    definition: &Arc<Definition>,
    new_rules: &Rules,
    operation: Operation,
) -> Result<Change> {
    if !new_rules.is_empty() {
        let files = open_files(base.table(), base.definition(), base.files()?).await?;
        let mut batches = read_in_order(context, &files, base.definition().all_columns());
        context.monitor().begin("checking", "rows", None);
        while let Some(rows) = batches.try_next().await? {
            new_rules.enforce(&rows)?;
            context.monitor().advance(rows.num_rows() as u64);
        }
    }
    check_structs_stay_readable(base, definition).await?;
    let actions = definition.actions_from(Some(base.definition()));
    Ok(Change::new(operation, Reads::WholeTable, actions, Metrics::default()))
}

/// Readers refuse a struct of which a file has no field at all, as after dropping its last old one.
async fn check_structs_stay_readable(base: &Snapshot, definition: &Arc<Definition>) -> Result<()> {
    let old = base.definition();
    for (index, column) in definition.columns().iter().enumerate() {
        let before = old.column_index(&column.name).ok().and_then(|at| old.columns().get(at));
        if before.is_none_or(|before| before.data_type() == column.data_type()) {
            continue;
        }
        for file in open_files(base.table(), definition, base.files()?).await? {
            let Some(group) = file.row_groups().pop() else { continue };
            if let Some(Err(_)) = group.read(vec![index], None).await?.next() {
                let message = format!(
                    "Some files would have none of the fields of a struct in \"{}\". Run OPTIMIZE .. FULL first.",
                    column.name
                );
                return Err(LakeError::Refused(message).into());
            }
        }
    }
    Ok(())
}
