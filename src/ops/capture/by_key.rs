//! Rows in batches that never split a key, with only one batch or one key in memory at a time.

use std::ops::Range;

use datafusion::{
    arrow::{
        array::{ArrayRef, RecordBatch},
        compute::{concat_batches, partition},
        datatypes::SchemaRef,
    },
    logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder},
};
use futures::{StreamExt, TryStreamExt, stream};

use crate::ops::{
    Context, OpError, Result,
    scan::{Batches, nullable_schema, plan_over},
};

/// Sorts the rows by `keys`. `work` gets a batch and the rows of each key in it, and gives columns of `output`.
pub(super) async fn by_key(
    context: &Context,
    rows: LogicalPlan,
    keys: &[usize],
    output: SchemaRef,
    work: impl Fn(&RecordBatch, &[Range<usize>]) -> Result<Vec<ArrayRef>> + Send + 'static,
) -> Result<LogicalPlan> {
    let schema = nullable_schema(&rows);
    let order = keys.iter().map(|key| Expr::from(rows.schema().qualified_field(*key)));
    let order: Vec<_> = order.map(|key| key.sort(true, true)).collect();
    let sorted = LogicalPlanBuilder::from(rows).sort(order)?.build()?;
    let sorted = stream::iter(context.run(&sorted).await?).flatten().map_err(OpError::from);
    let grouper =
        Grouper { sorted: sorted.fuse().boxed(), schema, keys: keys.to_vec(), held: Vec::new() };
    let batches = stream::try_unfold(grouper, async |mut grouper: Grouper| {
        Ok::<_, OpError>(grouper.next().await?.map(|rows| (rows, grouper)))
    });
    let (keys, schema, monitor) = (keys.to_vec(), output.clone(), context.monitor().clone());
    let batches = batches.map(move |rows| {
        let rows = rows?;
        monitor.check()?;
        Ok(RecordBatch::try_new(schema.clone(), work(&rows, &runs(&rows, &keys)?)?)?)
    });
    Ok(plan_over("changes", &output, vec![batches.boxed()])?.build()?)
}

struct Grouper {
    sorted: Batches,
    schema: SchemaRef,
    keys: Vec<usize>,
    /// Rows whose last key may go on in the next batch.
    held: Vec<RecordBatch>,
}

impl Grouper {
    async fn next(&mut self) -> Result<Option<RecordBatch>> {
        let mut rest = Vec::new();
        while let Some(rows) = self.sorted.try_next().await? {
            match runs(&rows, &self.keys)?.pop() {
                None => {}
                Some(Range { start: 0, .. }) => self.held.push(rows),
                Some(last) => {
                    self.held.push(rows.slice(0, last.start));
                    rest.push(rows.slice(last.start, last.len()));
                    break;
                }
            }
        }
        let whole = std::mem::replace(&mut self.held, rest);
        Ok((!whole.is_empty()).then(|| concat_batches(&self.schema, &whole)).transpose()?)
    }
}

fn runs(rows: &RecordBatch, keys: &[usize]) -> Result<Vec<Range<usize>>> {
    Ok(partition(rows.project(keys)?.columns())?.ranges())
}
