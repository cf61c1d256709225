//! Aggregates that keep a small summary of their rows, as DataFusion functions.

use std::fmt::Debug;
use std::sync::Arc;

use datafusion::arrow::array::ArrayRef;
use datafusion::arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::{ScalarValue, not_impl_err};
use datafusion::error::{DataFusionError, Result};
use datafusion::logical_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion::logical_expr::{
    Accumulator, AggregateUDF, AggregateUDFImpl, Signature, Volatility,
};

use crate::engine::spark::value::{Fault, Value, build, reader};

pub trait Summary: Debug + Send + Sync {
    /// Takes in a row, in which nothing is NULL.
    fn add(&mut self, row: &[Value]) -> Result<(), Fault>;

    /// Takes in the [`Self::value`] of a summary of other rows.
    fn merge(&mut self, other: &Value) -> Result<(), Fault>;

    fn value(&self) -> Value<'_>;

    fn heap_bytes(&self) -> usize {
        0
    }
}

/// The aggregate whose result, of the type `ty`, is the value of a summary that `start` begins.
pub fn summarizing(
    name: &'static str,
    ty: DataType,
    start: fn() -> Box<dyn Summary>,
) -> Arc<AggregateUDF> {
    let signature = Signature::variadic_any(Volatility::Immutable);
    Arc::new(Summarizing { name, ty, signature, start }.into())
}

#[derive(Debug)]
struct Summarizing {
    name: &'static str,
    ty: DataType,
    signature: Signature,
    start: fn() -> Box<dyn Summary>,
}

impl AggregateUDFImpl for Summarizing {
    fn name(&self) -> &str {
        self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(self.ty.clone())
    }

    fn state_fields(&self, args: StateFieldsArgs) -> Result<Vec<FieldRef>> {
        Ok(vec![Arc::new(Field::new(format!("{}[summary]", args.name), self.ty.clone(), true))])
    }

    fn accumulator(&self, args: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        if args.is_distinct {
            return not_impl_err!("DISTINCT in a statistic or a bitmap, beside other aggregates");
        }
        Ok(Box::new(Running { summary: (self.start)(), ty: self.ty.clone() }))
    }
}

impl PartialEq for Summarizing {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Summarizing {}

impl std::hash::Hash for Summarizing {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        state.write(self.name.as_bytes());
    }
}

#[derive(Debug)]
struct Running {
    summary: Box<dyn Summary>,
    ty: DataType,
}

impl Accumulator for Running {
    fn update_batch(&mut self, columns: &[ArrayRef]) -> Result<()> {
        each_row(columns, |row| self.summary.add(row)).map_err(DataFusionError::Execution)
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        each_row(states, |row| row.iter().try_for_each(|other| self.summary.merge(other)))
            .map_err(DataFusionError::Execution)
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        Ok(vec![self.evaluate()?])
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        let array = build(vec![self.summary.value()], &self.ty);
        ScalarValue::try_from_array(&array.map_err(DataFusionError::Execution)?, 0)
    }

    fn size(&self) -> usize {
        size_of_val(self) + size_of_val(&*self.summary) + self.summary.heap_bytes()
    }
}

/// Visits the rows in which nothing is NULL.
fn each_row(
    columns: &[ArrayRef],
    mut visit: impl FnMut(&[Value]) -> Result<(), Fault>,
) -> Result<(), Fault> {
    let readers = columns.iter().map(|column| reader(column)).collect::<Result<Vec<_>, _>>()?;
    let mut row = Vec::new();
    for index in 0..columns.first().map_or(0, |column| column.len()) {
        row.clear();
        row.extend(readers.iter().map(|read| read(index)));
        if !row.iter().any(Value::is_null) {
            visit(&row)?;
        }
    }
    Ok(())
}
