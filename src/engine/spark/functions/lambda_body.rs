//! Runs a lambda's body for the elements of all arrays in a batch at once.
//!
//! The body is compiled here, over a batch with one row for each call. What it uses of the row
//! around it becomes a plain argument, so the optimizer never sees inside a lambda.

use std::ops::Range;
use std::sync::Arc;

use datafusion::arrow::array::{
    Array, ArrayRef, AsArray, Int32Array, ListArray, RecordBatch, UInt32Array, new_empty_array,
};
use datafusion::arrow::buffer::OffsetBuffer;
use datafusion::arrow::compute::{concat, take};
use datafusion::arrow::datatypes::{DataType, Field, Int32Type};
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{Column, DFSchema, exec_datafusion_err, exec_err};
use datafusion::error::Result as RunResult;
use datafusion::logical_expr::Expr;

use crate::engine::spark::Typed;
use crate::engine::spark::data_type::array_of;
use crate::engine::spark::error::{PlanError, Result, describe_error};
use crate::engine::spark::kernel::{Kernel, Operand};
use crate::engine::spark::typed::compile;

/// A lambda that has yet to learn the types of its parameters.
pub struct Lambda<'a> {
    /// A name for each parameter, which nothing else in the plan has.
    pub variables: Vec<String>,
    /// Plans the body, given the parameters' values.
    pub body: Box<dyn Fn(Vec<Typed>) -> Result<Typed> + 'a>,
}

/// The elements of a batch's arrays, and the length of each array.
type Arrays = (ArrayRef, Vec<usize>);

pub(super) struct Body {
    /// Its columns are numbered: the two parameters, and then what it captures.
    value: Typed,
    captured: Vec<Expr>,
}

impl Body {
    pub fn new(
        lambda: &Lambda,
        types: [DataType; 2],
        plan: impl FnOnce(Vec<Typed>) -> Result<Typed>,
    ) -> Result<Self> {
        let variable = |index| Column::from_name(format!("{}.{index}", lambda.variables.concat()));
        let mut inputs = Vec::from([0, 1].map(variable).map(Expr::Column));
        let values = inputs.iter().zip(types).map(|(expr, ty)| Typed { expr: expr.clone(), ty });
        let body = plan(values.collect())?;
        if body.expr.is_volatile() {
            return Err(PlanError::unsupported("A random value in a lambda"));
        }
        let numbered = body.expr.transform_down(|expr| {
            let is_input = matches!(
                expr,
                Expr::Column(_)
                    | Expr::OuterReferenceColumn(..)
                    | Expr::AggregateFunction(_)
                    | Expr::WindowFunction(_)
                    | Expr::ScalarSubquery(_)
                    | Expr::Exists(_)
                    | Expr::InSubquery(_)
            );
            if !is_input {
                return Ok(Transformed::no(expr));
            }
            let position = inputs.iter().position(|known| *known == expr).unwrap_or(inputs.len());
            if position == inputs.len() {
                inputs.push(expr);
            }
            let column = Column::from_name(position.to_string());
            Ok(Transformed::new(column.into(), true, TreeNodeRecursion::Jump))
        });
        let value = Typed { expr: numbered?.data, ty: body.ty };
        Ok(Self { value, captured: inputs.split_off(2) })
    }

    /// The results for each element and its index.
    pub fn map(self, array: Typed) -> Typed {
        let ty = self.value.ty.clone();
        self.kernel("transform", vec![array], ty, |calls, _| {
            let owners = calls
                .ranges
                .iter()
                .zip(0..)
                .flat_map(|(range, row)| range.clone().map(move |_| row));
            let indexes = calls.ranges.iter().flat_map(|range| 0..range.len() as i32);
            let elements = pick(&calls.elements, calls.ranges.iter().cloned().flatten())?;
            let indexes = Arc::new(Int32Array::from_iter_values(indexes));
            Ok((calls.run([elements, indexes], &owners.collect::<Vec<_>>())?, calls.lengths()))
        })
    }

    /// An array of one value: `start`, once the body has merged each element into it in turn.
    pub fn fold(self, array: Typed, start: Typed) -> Typed {
        let ty = start.ty.clone();
        self.kernel("aggregate", vec![array, start], ty, |calls, operands| {
            let start =
                operands.get(1).ok_or_else(|| exec_datafusion_err!("A start is missing."))?;
            // With the longest arrays first, those that have ended are always at the back.
            let mut arrays: Vec<_> = (0_u32..).zip(calls.ranges.iter().cloned()).collect();
            arrays.sort_by_key(|(_, range)| std::cmp::Reverse(range.len()));
            let mut places: Vec<_> = (0_u32..).zip(arrays.iter().map(|(row, _)| *row)).collect();
            places.sort_by_key(|(_, row)| *row);
            let mut totals = pick(
                &start.array,
                arrays.iter().map(|(row, _)| start.index(*row as usize) as u32),
            )?;
            let mut finished = Vec::new();
            while !arrays.is_empty() {
                let (owners, next): (Vec<_>, Vec<_>) =
                    arrays.iter_mut().map_while(|(row, range)| Some((*row, range.next()?))).unzip();
                if owners.len() < arrays.len() {
                    finished.push(pick(&totals, owners.len() as u32..arrays.len() as u32)?);
                    arrays.truncate(owners.len());
                }
                totals = calls
                    .run([totals.slice(0, owners.len()), pick(&calls.elements, next)?], &owners)?;
            }
            let pieces: Vec<_> =
                finished.iter().rev().chain([&totals]).map(AsRef::as_ref).collect();
            let totals = pick(&concat(&pieces)?, places.iter().map(|(place, _)| *place))?;
            let present = (0_u32..).zip(&calls.is_present).filter(|(_, is_present)| **is_present);
            let lengths = calls.is_present.iter().map(|is_present| usize::from(*is_present));
            Ok((pick(&totals, present.map(|(row, _)| row))?, lengths.collect()))
        })
    }

    /// A stable merge sort, in which each round compares the heads of all runs that are merging.
    pub fn sort(self, array: Typed) -> Typed {
        let ty =
            if let DataType::List(element) = &array.ty { element.data_type() } else { &array.ty };
        self.kernel("array_sort", vec![array.clone()], ty.clone(), |calls, _| {
            let runs = |range: &Range<u32>| range.clone().map(|at| vec![at]).collect();
            let mut arrays: Vec<Vec<Vec<u32>>> = calls.ranges.iter().map(runs).collect();
            while arrays.iter().any(|runs| runs.len() > 1) {
                let mut merges = Vec::new();
                for (runs, row) in arrays.iter_mut().zip(0..) {
                    let mut runs = runs.drain(..).map(Vec::into_iter);
                    while let Some(left) = runs.next() {
                        merges.push(Merge {
                            row,
                            left,
                            right: runs.next().unwrap_or_default(),
                            done: Vec::new(),
                        });
                    }
                }
                calls.merge(merges.iter_mut().collect())?;
                for Merge { row, left, right, done } in merges {
                    if let Some(runs) = arrays.get_mut(row as usize) {
                        runs.push(done.into_iter().chain(left).chain(right).collect());
                    }
                }
            }
            Ok((pick(&calls.elements, arrays.into_iter().flatten().flatten())?, calls.lengths()))
        })
    }

    /// A function of an array, which is NULL where that is.
    fn kernel(
        self,
        name: &str,
        mut args: Vec<Typed>,
        element: DataType,
        compute: fn(&Calls, &[Operand]) -> RunResult<Arrays>,
    ) -> Typed {
        let (own, body) = (args.len(), self.value);
        // A kernel takes arguments of any type, so theirs needn't be known.
        args.extend(self.captured.into_iter().map(|expr| Typed { expr, ty: DataType::Null }));
        // The name tells bodies apart. Their text would leave out the types of their casts.
        let mut hasher = std::hash::DefaultHasher::new();
        std::hash::Hash::hash(&body.expr, &mut hasher);
        let name = format!("{name}[{:x}]", std::hash::Hasher::finish(&hasher));
        let kernel = Kernel::new(name, args, array_of(element.clone()));
        let field = Arc::new(Field::new("element", element, true));
        let run = move |operands: &[Operand], rows| -> RunResult<ArrayRef> {
            let calls = Calls::new(&body, operands, own, rows)?;
            let (values, lengths) = compute(&calls, operands)?;
            let (offsets, nulls) = (OffsetBuffer::from_lengths(lengths), calls.is_present.into());
            Ok(Arc::new(ListArray::try_new(Arc::clone(&field), offsets, values, Some(nulls))?))
        };
        kernel.columns(move |operands, rows| {
            run(operands, rows).map_err(|error| describe_error(&error))
        })
    }
}

/// One batch of arrays, and what the body captures of their rows.
struct Calls<'a> {
    body: &'a Typed,
    captured: &'a [Operand],
    elements: ArrayRef,
    /// Each row's place in `elements`.
    ranges: Vec<Range<u32>>,
    is_present: Vec<bool>,
}

struct Merge {
    row: u32,
    left: std::vec::IntoIter<u32>,
    right: std::vec::IntoIter<u32>,
    done: Vec<u32>,
}

impl<'a> Calls<'a> {
    fn new(body: &'a Typed, operands: &'a [Operand], own: usize, rows: usize) -> RunResult<Self> {
        let Some(([list, ..], captured)) = operands.split_at_checked(own) else {
            return exec_err!("A lambda has no array.");
        };
        let lists = list.array.as_list::<i32>();
        let is_present = |row| lists.is_valid(list.index(row));
        let range = |row| match lists.value_offsets().get(list.index(row)..) {
            Some(&[start, end, ..]) if is_present(row) => start as u32..end as u32,
            _ => 0..0,
        };
        let (ranges, is_present) = (0..rows).map(|row| (range(row), is_present(row))).unzip();
        Ok(Self { body, captured, elements: Arc::clone(lists.values()), ranges, is_present })
    }

    fn lengths(&self) -> Vec<usize> {
        self.ranges.iter().map(ExactSizeIterator::len).collect()
    }

    /// The body's results for these values of its parameters, each in the row that owns it.
    fn run(&self, parameters: [ArrayRef; 2], owners: &[u32]) -> RunResult<ArrayRef> {
        if owners.is_empty() {
            return Ok(new_empty_array(&self.body.ty));
        }
        let mut columns = Vec::from(parameters);
        for operand in self.captured {
            columns.push(pick(
                &operand.array,
                owners.iter().map(|row| operand.index(*row as usize) as u32),
            )?);
        }
        let columns =
            columns.into_iter().enumerate().map(|(at, column)| (at.to_string(), column, true));
        let batch = RecordBatch::try_from_iter_with_nullable(columns)?;
        compile(&self.body.expr, &DFSchema::try_from(batch.schema())?)?
            .evaluate(&batch)?
            .into_array(owners.len())
    }

    /// Goes on until one side of each merge is empty.
    fn merge(&self, mut merges: Vec<&mut Merge>) -> RunResult<()> {
        loop {
            merges.retain(|merge| merge.left.len() > 0 && merge.right.len() > 0);
            if merges.is_empty() {
                return Ok(());
            }
            let heads = |side: fn(&Merge) -> &[u32]| {
                pick(&self.elements, merges.iter().filter_map(|merge| side(merge).first().copied()))
            };
            // As in Java, the later element comes first, and only a negative result moves it.
            let pairs =
                [heads(|merge| merge.right.as_slice())?, heads(|merge| merge.left.as_slice())?];
            let orders =
                self.run(pairs, &merges.iter().map(|merge| merge.row).collect::<Vec<_>>())?;
            for (merge, order) in merges.iter_mut().zip(orders.as_primitive::<Int32Type>()) {
                let next = match order {
                    None => return exec_err!("The lambda of array_sort gave NULL."),
                    Some(..0) => merge.right.next(),
                    Some(_) => merge.left.next(),
                };
                merge.done.extend(next);
            }
        }
    }
}

fn pick(array: &ArrayRef, indexes: impl IntoIterator<Item = u32>) -> RunResult<ArrayRef> {
    Ok(take(array, &UInt32Array::from_iter_values(indexes), None)?)
}
