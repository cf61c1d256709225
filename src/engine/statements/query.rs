//! Queries, and the small results of SHOW and DESCRIBE.

use std::sync::Arc;

use datafusion::{
    arrow::{
        array::{ArrayRef, RecordBatch, RecordBatchOptions, StringArray},
        datatypes::Schema,
    },
    physical_plan::{execute_stream, stream::RecordBatchStreamAdapter},
};
use futures::{StreamExt, TryStreamExt, stream};
use sqlparser::ast;

use crate::engine::{Result, Rows, attempt::Attempt};

/// Returns with the first rows computed, so that a join which doesn't fit in memory fails while the
/// statement can still be tried another way.
pub(super) async fn query(attempt: &mut Attempt<'_>, query: &ast::Query) -> Result<Rows> {
    let plan = attempt.query(query, attempt.scope()).await?;
    let state = attempt.state();
    let mut batches = execute_stream(state.create_physical_plan(&plan).await?, state.task_ctx())?;
    let first = batches.try_next().await?;

    // A physical plan numbers the columns that share a name.
    let computed = batches.schema();
    let fields = computed.fields().iter().zip(plan.schema().fields());
    let fields = fields
        .map(|(field, named)| field.as_ref().clone().with_name(named.name()).with_nullable(true));
    let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
    let named = schema.clone();
    let rest = first.is_some().then_some(batches);
    let batches =
        stream::iter(first.map(Ok)).chain(stream::iter(rest).flatten()).map(move |rows| {
            let rows = rows?;
            let options = RecordBatchOptions::new().with_row_count(Some(rows.num_rows()));
            Ok(RecordBatch::try_new_with_options(named.clone(), rows.columns().to_vec(), &options)?)
        });
    let mut read: Vec<_> =
        attempt.read.iter().map(|(table, version)| (table.to_string(), *version)).collect();
    read.sort();
    read.dedup();
    Ok(Rows { stream: Box::pin(RecordBatchStreamAdapter::new(schema, batches)), read })
}

pub(super) fn rows_of<'a>(columns: impl IntoIterator<Item = (&'a str, ArrayRef)>) -> Result<Rows> {
    Ok(batch_of(columns)?.into())
}

pub(super) fn batch_of<'a>(
    columns: impl IntoIterator<Item = (&'a str, ArrayRef)>,
) -> Result<RecordBatch> {
    let columns = columns.into_iter().map(|(name, values)| (name, values, true));
    Ok(RecordBatch::try_from_iter_with_nullable(columns)?)
}

impl From<RecordBatch> for Rows {
    fn from(rows: RecordBatch) -> Self {
        let stream = RecordBatchStreamAdapter::new(rows.schema(), stream::iter([Ok(rows)]));
        Self { stream: Box::pin(stream), read: Vec::new() }
    }
}

pub(super) fn texts(values: impl IntoIterator<Item = impl AsRef<str>>) -> ArrayRef {
    Arc::new(StringArray::from_iter_values(values.into_iter().collect::<Vec<_>>()))
}
