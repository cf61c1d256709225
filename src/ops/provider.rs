//! A table, or some of its files, as something that a query scans.

use std::sync::Arc;

use async_trait::async_trait;
use datafusion::{
    arrow::datatypes::SchemaRef,
    catalog::{Session, TableProvider},
    common::DFSchema,
    error::Result as QueryResult,
    execution::{SendableRecordBatchStream, SessionState, TaskContext},
    logical_expr::{Expr, TableProviderFilterPushDown, TableType},
    physical_plan::{
        ExecutionPlan,
        stream::RecordBatchStreamAdapter,
        streaming::{PartitionStream, StreamingTableExec},
    },
};
use futures::{StreamExt, TryStreamExt, stream};

use super::{
    Result,
    scan::{open_groups, read_group},
    skip::{Interest, keep_of_interest},
};
use crate::lake::{RowGroup, Snapshot, TableFile};

pub fn provider(snapshot: &Snapshot) -> Result<Arc<dyn TableProvider>> {
    snapshot.check_readable()?;
    let own = || Arc::new(OwnScan { snapshot: snapshot.clone(), only: None }) as _;
    Ok(snapshot.provider()?.unwrap_or_else(own))
}

/// The rows of files that some version of the table had, with the columns of `snapshot`.
pub fn provider_of_files(
    snapshot: &Snapshot,
    files: Vec<TableFile>,
) -> Result<Arc<dyn TableProvider>> {
    snapshot.check_readable()?;
    Ok(Arc::new(OwnScan { snapshot: snapshot.clone(), only: Some(files) }))
}

/// A scan by the reader that operations use. It takes the features that deltalake's refuses.
#[derive(Debug)]
struct OwnScan {
    snapshot: Snapshot,
    only: Option<Vec<TableFile>>,
}

#[derive(Debug)]
struct Lane {
    schema: SchemaRef,
    columns: Vec<usize>,
    groups: Vec<RowGroup>,
}

impl OwnScan {
    async fn groups(&self, interest: Interest) -> Result<Vec<RowGroup>> {
        let (snapshot, interests) = (&self.snapshot, [interest]);
        let files = match &self.only {
            Some(files) => files.clone(),
            None => keep_of_interest(snapshot.files()?, &snapshot.file_statistics()?, &interests),
        };
        open_groups(snapshot.table(), snapshot.definition(), files, &interests).await
    }
}

#[async_trait]
impl TableProvider for OwnScan {
    fn schema(&self) -> SchemaRef {
        self.snapshot.definition().schema().clone()
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    fn supports_filters_pushdown(
        &self,
        filters: &[&Expr],
    ) -> QueryResult<Vec<TableProviderFilterPushDown>> {
        Ok(vec![TableProviderFilterPushDown::Inexact; filters.len()])
    }

    async fn scan(
        &self,
        session: &dyn Session,
        projection: Option<&Vec<usize>>,
        filters: &[Expr],
        limit: Option<usize>,
    ) -> QueryResult<Arc<dyn ExecutionPlan>> {
        let columns =
            projection.cloned().unwrap_or_else(|| self.snapshot.definition().all_columns());
        let schema = Arc::new(self.schema().project(&columns)?);
        let table = DFSchema::try_from(self.schema())?;
        let state = session.as_any().downcast_ref::<SessionState>();
        let interest = state.map(|state| Interest::in_rows_where(filters, &table, state));
        let groups = self.groups(interest.unwrap_or_default()).await?;
        let count = session.config().target_partitions().clamp(1, groups.len().max(1));
        let lanes = (0..count).map(|lane| {
            let groups = groups.iter().skip(lane).step_by(count).cloned().collect();
            Arc::new(Lane { schema: schema.clone(), columns: columns.clone(), groups }) as _
        });
        let lanes = lanes.collect();
        Ok(Arc::new(StreamingTableExec::try_new(schema, lanes, None, [], false, limit)?))
    }
}

impl PartitionStream for Lane {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn execute(&self, _: Arc<TaskContext>) -> SendableRecordBatchStream {
        let columns = self.columns.clone();
        let batches =
            stream::iter(self.groups.clone()).flat_map(move |it| read_group(it, columns.clone()));
        Box::pin(RecordBatchStreamAdapter::new(self.schema.clone(), batches.err_into()))
    }
}
