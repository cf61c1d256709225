//! ALTER TABLE: a new definition, which the rows that are there must already meet.

use futures::TryStreamExt;

use super::{
    Context, Result, Rules,
    scan::{open_files, read_in_order},
};
use crate::lake::{Change, Definition, Metrics, Operation, Reads, Snapshot};

/// `new_rules` are planned over the old definition, and hold only what the new one adds.
pub async fn alter(
    context: &Context,
    base: &Snapshot,
    definition: &Definition,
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
    let actions = definition.actions_from(Some(base.definition()));
    Ok(Change::new(operation, Reads::WholeTable, actions, Metrics::default()))
}
