//! Rows that a table keeps beside its own, as Parquet files among its state.

use std::sync::Arc;

use datafusion::{
    arrow::{array::RecordBatch, datatypes::SchemaRef},
    catalog::{MemTable, TableProvider},
    datasource::{
        file_format::parquet::ParquetFormat,
        listing::{ListingOptions, ListingTable, ListingTableConfig, ListingTableUrl},
        provider_as_source,
    },
    logical_expr::{LogicalPlan, LogicalPlanBuilder},
};
use futures::{StreamExt, TryStreamExt, stream};

use super::{Context, Result, scan::nullable_schema};
use crate::lake::{LakeError, Table};

pub struct KeptRows {
    /// For `Definition::remembering`. The file goes again unless the attempt commits.
    pub name: String,
    pub count: u64,
    /// Reads them back, as often as is wanted.
    pub plan: LogicalPlan,
}

/// Runs the plan once, and stores its rows in no particular order. Their names must differ.
pub async fn keep_rows(context: &Context, table: &Table, rows: &LogicalPlan) -> Result<KeptRows> {
    let schema = nullable_schema(rows);
    let named = schema.clone();
    let batches = stream::select_all(context.run(rows).await?).map(move |rows| {
        Ok::<_, LakeError>(RecordBatch::try_new(named.clone(), rows?.columns().to_vec())?)
    });
    // A dry run stores nothing, and must still be able to read.
    if context.staging.is_dry_run {
        let batches: Vec<_> = batches.try_collect().await?;
        let count = batches.iter().map(|rows| rows.num_rows() as u64).sum();
        let plan = scan(Arc::new(MemTable::try_new(schema, vec![batches])?))?;
        return Ok(KeptRows { name: "none.parquet".to_owned(), count, plan });
    }
    let (name, count) = context.staging.write_state_rows(table, &schema, batches.boxed()).await?;
    let plan = kept_rows(table, std::slice::from_ref(&name), schema)?;
    Ok(KeptRows { name, count, plan })
}

/// The rows of these files, by name under `schema`. A column that a file lacks is NULL.
pub fn kept_rows(table: &Table, names: &[String], schema: SchemaRef) -> Result<LogicalPlan> {
    if names.is_empty() {
        return scan(Arc::new(MemTable::try_new(schema, vec![Vec::new()])?));
    }
    let urls = names.iter().map(|name| Ok(ListingTableUrl::try_new(table.state_url(name)?, None)?));
    let config = ListingTableConfig::new_with_multi_paths(urls.collect::<Result<_>>()?)
        .with_listing_options(ListingOptions::new(Arc::new(ParquetFormat::default())))
        .with_schema(schema);
    scan(Arc::new(ListingTable::try_new(config)?))
}

fn scan(rows: Arc<dyn TableProvider>) -> Result<LogicalPlan> {
    Ok(LogicalPlanBuilder::scan("kept", provider_as_source(rows), None)?.build()?)
}
