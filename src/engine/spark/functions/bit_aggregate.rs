//! Aggregates that combine bits: of integers, and of bitmaps.

use datafusion::arrow::datatypes::DataType;
use datafusion::functions_aggregate::bit_and_or_xor;

use super::Function;
use super::Param::*;
use super::bits::{BITMAP_BITS, integer_first};
use super::summary::{Summary, summarizing};
use crate::engine::spark::value::{Fault, Value};

pub const FUNCTIONS: &[Function] = &[
    Function::planned("bit_and bit_or", 1..=1, |mut call| {
        call.modifiers.distinct = false;
        let function = match call.name.as_str() {
            "bit_and" => bit_and_or_xor::bit_and_udaf(),
            _ => bit_and_or_xor::bit_or_udaf(),
        };
        integer_first(call)?.aggregate(function)
    }),
    Function::planned("bit_xor", 1..=1, |call| {
        let ty = integer_first(call.clone())?.type_of(0);
        if !call.modifiers.distinct {
            return integer_first(call)?.aggregate(bit_and_or_xor::bit_xor_udaf());
        }
        // In groups, DataFusion's ignores DISTINCT.
        call.of_collected(Vec::new(), ty, |row| {
            Ok(row.items(0).iter().filter_map(Value::as_integer).reduce(|a, b| a ^ b).into())
        })
    }),
    Function::planned("bitmap_construct_agg", 1..=1, |call| {
        let function = summarizing("bitmap_of_positions", DataType::Binary, Bitmap::union);
        call.taking(&[Long])?.aggregate(function)
    }),
    Function::planned("bitmap_or_agg", 1..=1, |call| {
        let function = summarizing("bitmap_union", DataType::Binary, Bitmap::union);
        call.casting(0, &DataType::Binary)?.aggregate(function)
    }),
    Function::planned("bitmap_and_agg", 1..=1, |call| {
        let function = summarizing("bitmap_intersection", DataType::Binary, Bitmap::intersection);
        call.casting(0, &DataType::Binary)?.aggregate(function)
    }),
];

#[derive(Debug)]
struct Bitmap {
    bytes: Vec<u8>,
    combine: fn(u8, u8) -> u8,
}

impl Bitmap {
    const BYTES: usize = BITMAP_BITS as usize / 8;

    fn union() -> Box<dyn Summary> {
        Box::new(Self { bytes: vec![0; Self::BYTES], combine: |left, right| left | right })
    }

    fn intersection() -> Box<dyn Summary> {
        Box::new(Self { bytes: vec![u8::MAX; Self::BYTES], combine: |left, right| left & right })
    }
}

impl Summary for Bitmap {
    fn add(&mut self, row: &[Value]) -> Result<(), Fault> {
        let [Value::Integer(position)] = row else {
            return row.iter().try_for_each(|bitmap| self.merge(bitmap));
        };
        let byte = usize::try_from(*position).ok().and_then(|bit| self.bytes.get_mut(bit / 8));
        let outside = || format!("A bitmap's positions are 0 to 32767, not {position}.");
        *byte.ok_or_else(outside)? |= 1 << (position & 7);
        Ok(())
    }

    fn merge(&mut self, other: &Value) -> Result<(), Fault> {
        if let Value::Bytes(other) = other {
            let padded = other.iter().copied().chain(std::iter::repeat(0));
            for (byte, other) in self.bytes.iter_mut().zip(padded) {
                *byte = (self.combine)(*byte, other);
            }
        }
        Ok(())
    }

    fn value(&self) -> Value<'_> {
        Value::Bytes(self.bytes.as_slice().into())
    }

    fn heap_bytes(&self) -> usize {
        Self::BYTES
    }
}
