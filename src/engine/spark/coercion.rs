//! The type in which values of different types meet.

use datafusion::arrow::datatypes::DataType;

use super::cast::{OnFault, cast};
use super::data_type::{
    TIMESTAMP_NTZ, array_of, is_binary, is_datetime, is_number, is_text, map_of, map_parts,
    struct_of, timestamp, type_name,
};
use super::error::{PlanError, Result};
use super::{Mode, Typed, decimal};
use crate::sql::interval::Fields;
use crate::sql::same_name;

/// Casts `values` to their common type. `what` names them in the error.
pub fn unify(values: Vec<Typed>, what: &str) -> Result<(Vec<Typed>, DataType)> {
    let ty = common_type_of(values.iter().map(|value| &value.ty), what)?;
    let values = values.into_iter().map(|value| cast(value, &ty, OnFault::Fail));
    Ok((values.collect::<Result<_>>()?, ty))
}

/// The type that all of `types` widen to.
pub fn common_type_of<'a>(
    types: impl IntoIterator<Item = &'a DataType>,
    what: &str,
) -> Result<DataType> {
    let mut types: Vec<_> = types.into_iter().collect();
    if !Mode::current().is_ansi {
        // Text goes first, and takes in types that have nothing else in common.
        types.sort_by_key(|ty| !is_text(ty));
    }
    types.into_iter().try_fold(DataType::Null, |common, ty| {
        common_type(&common, ty).ok_or_else(|| {
            let (left, right) = (type_name(&common), type_name(ty));
            PlanError::new(format!("{what} must have a common type, but {left} and {right} don't."))
        })
    })
}

pub fn common_type(left: &DataType, right: &DataType) -> Option<DataType> {
    if left == right {
        return Some(left.clone());
    }
    widen(left, right).or_else(|| widen(right, left))
}

/// The rules for two different types, each stated for one order.
fn widen(left: &DataType, right: &DataType) -> Option<DataType> {
    if let Some(((left_key, left), (right_key, right))) = map_parts(left).zip(map_parts(right)) {
        return Some(map_of(common_type(left_key, right_key)?, common_type(left, right)?));
    }
    let is_ansi = Mode::current().is_ansi;
    Some(match (left, right) {
        (DataType::Null, _) => right.clone(),
        (DataType::Utf8, DataType::Utf8View) | (DataType::Binary, DataType::BinaryView) => {
            right.clone()
        }
        _ if is_text(left) && !is_ansi => {
            let is_promoted = is_number(right) || is_datetime(right) || Fields::of(right).is_some();
            is_promoted.then(|| left.clone())?
        }
        (DataType::Float32, _) if right.is_signed_integer() && !is_ansi => DataType::Float32,
        _ if is_text(left) => match right {
            _ if right.is_signed_integer() => DataType::Int64,
            _ if is_number(right) => DataType::Float64,
            _ if is_datetime(right) || is_binary(right) => right.clone(),
            DataType::Boolean | DataType::Time64(_) => right.clone(),
            _ => return None,
        },
        _ if left.is_floating() && is_number(right) => DataType::Float64,
        _ if left.is_signed_integer() && right.is_signed_integer() => {
            std::cmp::max_by_key(left, right, |ty| ty.primitive_width()).clone()
        }
        (DataType::Decimal128(..), _) => wider_decimal(left, right)?,
        (DataType::Date32, DataType::Timestamp(..)) => right.clone(),
        _ if *left == TIMESTAMP_NTZ && *right == timestamp() => timestamp(),
        _ if let Some(fields) = Fields::of(left) => fields.union(Fields::of(right)?)?.data_type(),
        (DataType::List(left), DataType::List(right)) => {
            array_of(common_type(left.data_type(), right.data_type())?)
        }
        (DataType::Struct(left), DataType::Struct(right)) if left.len() == right.len() => {
            let fields = left.iter().zip(right).map(|(left, right)| {
                let ty = common_type(left.data_type(), right.data_type())?;
                same_name(left.name(), right.name()).then(|| (left.name().clone(), ty))
            });
            struct_of(fields.collect::<Option<Vec<_>>>()?)
        }
        _ => return None,
    })
}

/// Keeps the integer digits of both, and as many fraction digits as then fit.
fn wider_decimal(left: &DataType, right: &DataType) -> Option<DataType> {
    let (left, right) = (decimal::digits(left)?, decimal::digits(right)?);
    let whole = (left.0 - left.1).max(right.0 - right.1);
    let scale = left.1.max(right.1).min(i32::from(decimal::MAX_PRECISION) - whole);
    Some(decimal::bounded(whole + scale, scale))
}
