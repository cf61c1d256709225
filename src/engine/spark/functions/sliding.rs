//! Aggregates over a moving window frame, computed afresh for each frame.
//!
//! DataFusion subtracts the values that leave a frame. With doubles that is inexact, and one huge
//! or infinite value would spoil every frame after it.

use std::sync::Arc;

use datafusion::arrow::array::ArrayRef;
use datafusion::arrow::compute::concat;
use datafusion::arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use datafusion::error::Result;
use datafusion::logical_expr::function::AccumulatorArgs;
use datafusion::logical_expr::{Accumulator, AggregateUDF, AggregateUDFImpl, Signature};

/// `function`, for a frame whose start moves.
pub fn recomputed(function: Arc<AggregateUDF>) -> Arc<AggregateUDF> {
    Arc::new(Recomputed(function).into())
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Recomputed(Arc<AggregateUDF>);

impl AggregateUDFImpl for Recomputed {
    fn name(&self) -> &str {
        "recomputed"
    }

    fn signature(&self) -> &Signature {
        self.0.signature()
    }

    fn coerce_types(&self, types: &[DataType]) -> Result<Vec<DataType>> {
        self.0.coerce_types(types)
    }

    fn return_type(&self, types: &[DataType]) -> Result<DataType> {
        self.0.return_type(types)
    }

    fn accumulator(&self, args: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        let (function, schema) = (Arc::clone(&self.0), args.schema.clone());
        let (return_field, exprs, fields) =
            (args.return_field, args.exprs.to_vec(), args.expr_fields.to_vec());
        let start = move || {
            function.accumulator(AccumulatorArgs {
                return_field: Arc::clone(&return_field),
                schema: &schema,
                ignore_nulls: false,
                order_bys: &[],
                is_reversed: false,
                name: function.name(),
                is_distinct: false,
                exprs: &exprs,
                expr_fields: &fields,
            })
        };
        Ok(Box::new(Frame { columns: Vec::new(), start: Box::new(start) }))
    }
}

struct Frame {
    /// The arguments of the rows in the frame.
    columns: Vec<ArrayRef>,
    start: Box<dyn Fn() -> Result<Box<dyn Accumulator>> + Send + Sync>,
}

impl Accumulator for Frame {
    fn update_batch(&mut self, entering: &[ArrayRef]) -> Result<()> {
        if self.columns.is_empty() {
            self.columns = entering.to_vec();
            return Ok(());
        }
        for (column, entering) in self.columns.iter_mut().zip(entering) {
            *column = concat(&[column.as_ref(), entering.as_ref()])?;
        }
        Ok(())
    }

    fn retract_batch(&mut self, leaving: &[ArrayRef]) -> Result<()> {
        for (column, leaving) in self.columns.iter_mut().zip(leaving) {
            let count = leaving.len().min(column.len());
            *column = column.slice(count, column.len() - count);
        }
        Ok(())
    }

    fn supports_retract_batch(&self) -> bool {
        true
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        let mut accumulator = (self.start)()?;
        if !self.columns.is_empty() {
            accumulator.update_batch(&self.columns)?;
        }
        accumulator.evaluate()
    }

    fn size(&self) -> usize {
        self.columns.iter().map(|column| column.get_array_memory_size()).sum()
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        datafusion::common::internal_err!("A window frame has no partial state")
    }

    fn merge_batch(&mut self, _: &[ArrayRef]) -> Result<()> {
        self.state().map(drop)
    }
}

impl std::fmt::Debug for Frame {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.columns.fmt(formatter)
    }
}
