//! Computes `row_number`, `rank` and `dense_rank` in one pass over sorted rows.
//!
//! DataFusion's window operator builds a state and a batch for each partition, which is most of
//! the work when the latest row of each of millions of keys is wanted. Its top-N rewrite keeps a
//! heap for each key, and can't spill. The sort before this pass can.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, RecordBatch, UInt64Array};
use datafusion::arrow::compute::{concat, partition};
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::config::ConfigOptions;
use datafusion::error::Result;
use datafusion::execution::SendableRecordBatchStream;
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_expr::window::{StandardWindowExpr, WindowExpr};
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::windows::{BoundedWindowAggExec, WindowUDFExpr};
use datafusion::physical_plan::{ExecutionPlan, InputOrderMode};
use futures::StreamExt;

use super::operator::Operator;

#[derive(Debug)]
pub struct RankInOnePass;

impl PhysicalOptimizerRule for RankInOnePass {
    fn optimize(
        &self,
        plan: Arc<dyn ExecutionPlan>,
        _: &ConfigOptions,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let replaced = plan.transform_up(|plan| {
            Ok(match plan.downcast_ref().and_then(ranking) {
                Some(operator) => Transformed::yes(Arc::new(operator) as _),
                None => Transformed::no(plan),
            })
        });
        Ok(replaced?.data)
    }

    fn name(&self) -> &str {
        "rank_in_one_pass"
    }

    fn schema_check(&self) -> bool {
        true
    }
}

fn ranking(window: &BoundedWindowAggExec) -> Option<Operator> {
    let counters = window.window_expr().iter().map(|call| Counter::of(call.as_ref()));
    let counters: Vec<_> = counters.collect::<Option<_>>()?;
    let schema = window.schema();
    let adapt = move |batches: SendableRecordBatchStream| -> SendableRecordBatchStream {
        let (mut counters, widened) = (counters.clone(), Arc::clone(&schema));
        let ranked = batches.map(move |batch| {
            let batch = batch?;
            let mut columns = batch.columns().to_vec();
            for counter in &mut counters {
                columns.push(counter.count(&batch)?);
            }
            Ok(RecordBatch::try_new(Arc::clone(&widened), columns)?)
        });
        Box::pin(RecordBatchStreamAdapter::new(Arc::clone(&schema), ranked))
    };
    (window.input_order_mode == InputOrderMode::Sorted).then(|| Operator {
        name: "RankExec",
        input: Arc::clone(window.input()),
        properties: Arc::clone(window.properties()),
        adapt: Arc::new(adapt),
    })
}

#[derive(Clone)]
struct Counter {
    partitions: Runs,
    /// The rows that share a rank. For `row_number`, none do.
    peers: Option<Runs>,
    is_dense: bool,
    rows: u64,
    rank: u64,
}

impl Counter {
    fn of(call: &dyn WindowExpr) -> Option<Self> {
        let function = call.as_any().downcast_ref::<StandardWindowExpr>()?.get_standard_func_expr();
        let name = function.as_any().downcast_ref::<WindowUDFExpr>()?.fun().name();
        let runs = |keys| Runs { keys, last: Vec::new() };
        let peers = match name {
            "row_number" => None,
            "rank" | "dense_rank" => {
                Some(runs(call.order_by().iter().map(|key| Arc::clone(&key.expr)).collect()))
            }
            _ => return None,
        };
        let partitions = runs(call.partition_by().to_vec());
        Some(Self { partitions, peers, is_dense: name == "dense_rank", rows: 0, rank: 0 })
    }

    fn count(&mut self, batch: &RecordBatch) -> Result<ArrayRef> {
        let peers = match &mut self.peers {
            Some(peers) => peers.starts(batch)?,
            None => vec![true; batch.num_rows()],
        };
        let starts = self.partitions.starts(batch)?.into_iter().zip(peers);
        let ranks = starts.map(|(starts_partition, starts_peers)| {
            if starts_partition {
                (self.rows, self.rank) = (0, 0);
            }
            self.rows += 1;
            if starts_peers || self.rows == 1 {
                self.rank = if self.is_dense { self.rank + 1 } else { self.rows };
            }
            self.rank
        });
        Ok(Arc::new(UInt64Array::from_iter_values(ranks)))
    }
}

/// Finds where keys change, from one batch to the next too.
#[derive(Clone)]
struct Runs {
    keys: Vec<Arc<dyn PhysicalExpr>>,
    /// The keys of the last row seen.
    last: Vec<ArrayRef>,
}

impl Runs {
    /// Whether each row differs from the one before it.
    fn starts(&mut self, batch: &RecordBatch) -> Result<Vec<bool>> {
        let rows = batch.num_rows();
        if self.keys.is_empty() || rows == 0 {
            return Ok(vec![false; rows]);
        }
        let keys = self.keys.iter().map(|key| key.evaluate(batch)?.into_array(rows));
        let keys = keys.collect::<Result<Vec<_>>>()?;
        let seam = self.last.iter().zip(&keys).map(|(last, key)| concat(&[last, &key.slice(0, 1)]));
        let seam = seam.collect::<Result<Vec<_>, _>>()?;
        let goes_on = !seam.is_empty() && partition(&seam)?.len() == 1;
        self.last = keys.iter().map(|key| key.slice(rows - 1, 1)).collect();
        let runs = partition(&keys)?.ranges().into_iter();
        Ok(runs
            .flat_map(|run| run.clone().map(move |row| row == run.start && (row > 0 || !goes_on)))
            .collect())
    }
}
