//! CREATE TABLE, INSERT and INSERT OVERWRITE: whole files in, and perhaps all the old ones out.

use std::sync::Arc;

use datafusion::{arrow::array::RecordBatch, logical_expr::LogicalPlan};
use futures::TryStreamExt;

use super::{
    Context, Result, Rules,
    feed::{Feed, RowChange},
    in_parallel,
    scan::open_files,
};
use crate::lake::{
    Change, DataFile, Definition, FileKind, Metrics, Operation, Reads, Snapshot, Table, TableFile,
    TableWriter, WrittenFile,
};

pub struct Write<'a> {
    pub table: &'a Table,
    /// `None` for a table that doesn't exist yet.
    pub base: Option<&'a Snapshot>,
    pub definition: Arc<Definition>,
    pub rules: Rules,
    /// With the columns and types of the definition's schema. `None` makes an empty table.
    pub rows: Option<LogicalPlan>,
    pub mode: WriteMode,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WriteMode {
    Append,
    Overwrite,
    /// Replaces the table if there is one.
    Create,
}

pub async fn write(context: &Context, write: Write<'_>) -> Result<Change> {
    let files = match &write.rows {
        Some(rows) => write_rows(context, &write, rows).await?,
        None => Vec::new(),
    };
    let removed = match write.base {
        Some(base) if write.mode != WriteMode::Append => base.files()?,
        _ => Vec::new(),
    };
    // A table that is built anew is replaced, which is no deletion of rows.
    let rows_deleted = match write.base {
        Some(base) if write.mode == WriteMode::Overwrite => count_rows(base, &removed).await?,
        _ => 0,
    };
    let rows_inserted = files.iter().map(|file| file.rows).sum();
    let metrics = Metrics { rows_inserted, rows_deleted, ..Metrics::default() };
    let operation = describe(&write, &files);
    let mut actions =
        write.definition.actions_from(write.base.map(|base| base.definition().as_ref()));
    actions.extend(removed.iter().map(|file| file.removal(true)));
    actions.extend(files.into_iter().map(|file| file.into_action(true)));
    let reads =
        if write.mode == WriteMode::Append { Reads::OnlyFilesItRemoves } else { Reads::WholeTable };
    Ok(Change::new(operation, reads, actions, metrics))
}

async fn write_rows(
    context: &Context,
    write: &Write<'_>,
    rows: &LogicalPlan,
) -> Result<Vec<WrittenFile>> {
    let destination = context.staging.destination(write.table, &write.definition);
    let feed = Arc::new(Feed::for_whole_files(context, &write.definition));
    context.monitor().begin("writing", "rows", None);
    let lanes = context.run(rows).await?.into_iter().map(|mut stream| {
        let mut writer = context.writer(&destination, FileKind::Data);
        let (schema, rules) = (write.definition.schema().clone(), write.rules.clone());
        let (feed, monitor) = (feed.clone(), context.monitor().clone());
        async move {
            while let Some(rows) = stream.try_next().await? {
                let rows = RecordBatch::try_new(schema.clone(), rows.columns().to_vec())?;
                rules.enforce(&rows)?;
                feed.record(RowChange::Insert, &[&rows]).await?;
                monitor.advance(rows.num_rows() as u64);
                writer.write(rows).await?;
            }
            Ok(writer)
        }
    });
    Ok(TableWriter::finish_together(in_parallel(lanes).await?).await?)
}

/// From the log, or from the footers of files that it has no count for.
pub(super) async fn count_rows(snapshot: &Snapshot, files: &[TableFile]) -> Result<u64> {
    let uncounted: Vec<_> = files.iter().filter(|file| file.rows().is_none()).cloned().collect();
    let hidden: u64 = uncounted.iter().map(TableFile::deleted_rows).sum();
    let opened = open_files(snapshot.table(), snapshot.definition(), uncounted).await?;
    let stored: usize = opened.iter().flat_map(DataFile::row_groups).map(|group| group.rows).sum();
    Ok(files.iter().filter_map(TableFile::rows).sum::<u64>()
        + (stored as u64).saturating_sub(hidden))
}

fn describe(write: &Write<'_>, files: &[WrittenFile]) -> Operation {
    let name = match (write.mode, write.base.is_some(), write.rows.is_some()) {
        (WriteMode::Create, false, false) => "CREATE TABLE",
        (WriteMode::Create, false, true) => "CREATE TABLE AS SELECT",
        (WriteMode::Create, true, false) => "CREATE OR REPLACE TABLE",
        (WriteMode::Create, true, true) => "CREATE OR REPLACE TABLE AS SELECT",
        _ => "WRITE",
    };
    let partition_by = write.definition.partition_columns().map(|(_, column)| column.name.as_str());
    let mut parameters =
        vec![("partitionBy", serde_json::Value::from_iter(partition_by).to_string())];
    if write.mode != WriteMode::Create {
        parameters.push(("mode", format!("{:?}", write.mode)));
    }
    let metrics = vec![
        ("numFiles", files.len() as u64),
        ("numOutputRows", files.iter().map(|file| file.rows).sum()),
        ("numOutputBytes", files.iter().map(WrittenFile::size).sum()),
    ];
    Operation { name, parameters, metrics, always_commits: write.mode != WriteMode::Append }
}
