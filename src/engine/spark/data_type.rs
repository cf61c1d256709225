//! Spark's types as Arrow types.
//!
//! Each Spark type has one Arrow type, except that text and bytes may also be views, and that the
//! fields inside arrays and maps keep whatever name and nullability they came with.

use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Field, FieldRef, IntervalUnit, TimeUnit};
use sqlparser::ast;

use super::decimal::MAX_PRECISION;
use super::error::{PlanError, Result};
use crate::sql::interval::Fields;

pub const UTC: &str = "UTC";
pub const TIMESTAMP_NTZ: DataType = DataType::Timestamp(TimeUnit::Microsecond, None);
pub const TIME: DataType = DataType::Time64(TimeUnit::Microsecond);
pub const MONTH_INTERVAL: DataType = DataType::Interval(IntervalUnit::YearMonth);
/// Whole days, which unlike [`TIME_INTERVAL`] leave a date a date when added to it.
pub const DAY_INTERVAL: DataType = DataType::Interval(IntervalUnit::DayTime);
pub const TIME_INTERVAL: DataType = DataType::Duration(TimeUnit::Microsecond);
/// The type of `make_interval`, with months, days and a time that are kept apart.
pub const CALENDAR_INTERVAL: DataType = DataType::Interval(IntervalUnit::MonthDayNano);

/// The Arrow type of a type written in SQL.
pub fn arrow_type(ty: &ast::DataType) -> Result<DataType> {
    use ast::DataType as Sql;
    use ast::ExactNumberInfo as Digits;
    Ok(match ty {
        Sql::Boolean | Sql::Bool => DataType::Boolean,
        Sql::TinyInt(None) => DataType::Int8,
        Sql::SmallInt(None) => DataType::Int16,
        Sql::Int(None) | Sql::Integer(None) => DataType::Int32,
        Sql::BigInt(None) => DataType::Int64,
        Sql::Float(Digits::None) | Sql::Real => DataType::Float32,
        Sql::Double(Digits::None) | Sql::DoublePrecision => DataType::Float64,
        Sql::Decimal(digits) | Sql::Dec(digits) | Sql::Numeric(digits) => match *digits {
            Digits::None => DataType::Decimal128(10, 0),
            Digits::Precision(precision) => decimal(precision, 0)?,
            Digits::PrecisionAndScale(precision, scale) => decimal(precision, scale)?,
        },
        Sql::String(None) | Sql::Varchar(_) | Sql::Char(_) | Sql::Character(_) => DataType::Utf8,
        Sql::Binary(None) => DataType::Binary,
        Sql::Date => DataType::Date32,
        Sql::Time(None | Some(6), ast::TimezoneInfo::None) => TIME,
        Sql::Timestamp(None, ast::TimezoneInfo::None) => timestamp(),
        Sql::TimestampNtz(None) | Sql::Timestamp(None, ast::TimezoneInfo::WithoutTimeZone) => {
            TIMESTAMP_NTZ
        }
        Sql::Interval { fields: None, precision: None } => CALENDAR_INTERVAL,
        Sql::Interval { fields: Some(fields), precision: None }
            if let Some(fields) = Fields::named(&fields.to_string()) =>
        {
            fields.data_type()
        }
        Sql::Array(ast::ArrayElemTypeDef::AngleBracket(element)) => array_of(arrow_type(element)?),
        Sql::Map(key, value) => map_of(arrow_type(key)?, arrow_type(value)?),
        Sql::Struct(fields, _) => {
            let fields = fields.iter().map(|field| match &field.field_name {
                Some(name) => Ok((name.value.clone(), arrow_type(&field.field_type)?)),
                None => Err(PlanError::new("Each field of a STRUCT type needs a name.")),
            });
            struct_of(fields.collect::<Result<Vec<_>>>()?)
        }
        other => match other.to_string().to_uppercase().as_str() {
            "BYTE" => DataType::Int8,
            "SHORT" => DataType::Int16,
            "LONG" => DataType::Int64,
            "TIMESTAMP_LTZ" => timestamp(),
            "VOID" => DataType::Null,
            name => return Err(PlanError::unsupported(format!("The type {name}"))),
        },
    })
}

fn decimal(precision: u64, scale: i64) -> Result<DataType> {
    match (u8::try_from(precision), i8::try_from(scale)) {
        (Ok(precision @ 1..=MAX_PRECISION), Ok(scale @ 0..)) if scale as u8 <= precision => {
            Ok(DataType::Decimal128(precision, scale))
        }
        _ => Err(PlanError::new(format!(
            "DECIMAL({precision},{scale}) is not a type: the precision runs from 1 to \
             {MAX_PRECISION}, and the scale from 0 to the precision."
        ))),
    }
}

/// The type as Spark spells it, such as `decimal(12,2)` or `array<int>`.
pub fn type_name(ty: &DataType) -> String {
    let name = match &canonical(ty) {
        DataType::Null => "void",
        DataType::Boolean => "boolean",
        DataType::Int8 => "tinyint",
        DataType::Int16 => "smallint",
        DataType::Int32 => "int",
        DataType::Int64 => "bigint",
        DataType::Float32 => "float",
        DataType::Float64 => "double",
        DataType::Utf8 | DataType::Utf8View => "string",
        DataType::Binary | DataType::BinaryView => "binary",
        DataType::Date32 => "date",
        DataType::Time64(_) => "time(6)",
        DataType::Timestamp(_, Some(_)) => "timestamp",
        DataType::Timestamp(_, None) => "timestamp_ntz",
        DataType::Interval(IntervalUnit::MonthDayNano) => "interval",
        ty if let Some(fields) = Fields::of(ty) => {
            return format!("interval {fields}").to_lowercase();
        }
        DataType::Decimal128(precision, scale) => return format!("decimal({precision},{scale})"),
        DataType::List(element) => return format!("array<{}>", type_name(element.data_type())),
        DataType::Struct(fields) => {
            let name =
                |field: &FieldRef| format!("{}:{}", field.name(), type_name(field.data_type()));
            return format!("struct<{}>", fields.iter().map(name).collect::<Vec<_>>().join(","));
        }
        other => match map_parts(other) {
            Some((key, value)) => return format!("map<{},{}>", type_name(key), type_name(value)),
            None => return other.to_string().to_lowercase(),
        },
    };
    name.to_owned()
}

/// The type that `CREATE TABLE AS` stores for a result column.
pub fn stored_type(ty: &DataType) -> Result<DataType> {
    let ty = canonical(ty);
    if let Some((key, value)) = map_parts(&ty) {
        return Ok(map_of(stored_type(key)?, stored_type(value)?));
    }
    Ok(match ty {
        DataType::Utf8 | DataType::Utf8View => DataType::Utf8,
        DataType::Binary | DataType::BinaryView => DataType::Binary,
        DataType::List(element) => array_of(stored_type(element.data_type())?),
        DataType::Struct(fields) => {
            let stored =
                |field: &FieldRef| Ok((field.name().clone(), stored_type(field.data_type())?));
            struct_of(fields.iter().map(stored).collect::<Result<Vec<_>>>()?)
        }
        ty if is_number(&ty) || is_datetime(&ty) || ty == DataType::Boolean => ty,
        ty => {
            return Err(PlanError::new(format!(
                "A table can't store the type {}. Cast the value to another type.",
                type_name(&ty)
            )));
        }
    })
}

/// The Arrow type that stands for `ty` in expressions. Files and scans bring many others.
pub fn canonical(ty: &DataType) -> DataType {
    match ty {
        DataType::Dictionary(_, values) => canonical(values),
        DataType::LargeUtf8 => DataType::Utf8,
        DataType::LargeBinary | DataType::FixedSizeBinary(_) => DataType::Binary,
        DataType::UInt8 => DataType::Int16,
        DataType::UInt16 => DataType::Int32,
        DataType::UInt32 => DataType::Int64,
        DataType::UInt64 => DataType::Decimal128(20, 0),
        DataType::Float16 => DataType::Float32,
        DataType::Decimal32(precision, scale @ 0..)
        | DataType::Decimal64(precision, scale @ 0..) => DataType::Decimal128(*precision, *scale),
        DataType::Date64 => DataType::Date32,
        DataType::Time32(_) | DataType::Time64(_) => TIME,
        DataType::Timestamp(_, Some(_)) => timestamp(),
        DataType::Timestamp(_, None) => TIMESTAMP_NTZ,
        DataType::Duration(_) => TIME_INTERVAL,
        DataType::LargeList(element) | DataType::FixedSizeList(element, _) => {
            canonical(&DataType::List(Arc::clone(element)))
        }
        _ => with_parts(ty, canonical),
    }
}

/// An array, map or struct type with each of the types directly inside it changed.
pub fn with_parts(ty: &DataType, change: impl Fn(&DataType) -> DataType) -> DataType {
    let inner = |field: &FieldRef| {
        Arc::new(field.as_ref().clone().with_data_type(change(field.data_type())))
    };
    match ty {
        DataType::List(element) => DataType::List(inner(element)),
        DataType::Map(entries, sorted) => DataType::Map(inner(entries), *sorted),
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(inner).collect()),
        other => other.clone(),
    }
}

pub fn timestamp() -> DataType {
    DataType::Timestamp(TimeUnit::Microsecond, Some(UTC.into()))
}

pub fn array_of(element: DataType) -> DataType {
    DataType::List(Arc::new(Field::new("element", element, true)))
}

pub fn map_of(key: DataType, value: DataType) -> DataType {
    let entry = vec![Field::new("key", key, false), Field::new("value", value, true)];
    DataType::Map(Arc::new(Field::new_struct("key_value", entry, false)), false)
}

pub fn struct_of(fields: impl IntoIterator<Item = (String, DataType)>) -> DataType {
    DataType::Struct(fields.into_iter().map(|(name, ty)| Field::new(name, ty, true)).collect())
}

/// The key and value types, if `ty` is a map.
pub fn map_parts(ty: &DataType) -> Option<(&DataType, &DataType)> {
    let DataType::Map(entries, _) = ty else { return None };
    let DataType::Struct(entry) = entries.data_type() else { return None };
    Some((entry.first()?.data_type(), entry.last()?.data_type()))
}

pub fn is_text(ty: &DataType) -> bool {
    matches!(ty, DataType::Utf8 | DataType::Utf8View)
}

pub fn is_binary(ty: &DataType) -> bool {
    matches!(ty, DataType::Binary | DataType::BinaryView)
}

pub fn is_number(ty: &DataType) -> bool {
    ty.is_signed_integer() || ty.is_floating() || matches!(ty, DataType::Decimal128(..))
}

pub fn is_datetime(ty: &DataType) -> bool {
    matches!(ty, DataType::Date32 | DataType::Timestamp(..))
}

pub fn is_interval(ty: &DataType) -> bool {
    Fields::of(ty).is_some() || *ty == CALENDAR_INTERVAL
}

/// The type as DDL spells it, with quotes where a name needs them.
pub fn sql_type(data_type: &DataType) -> String {
    match data_type {
        DataType::List(element) => format!("ARRAY<{}>", sql_type(element.data_type())),
        DataType::Struct(fields) => {
            let fields = fields.iter().map(|it| {
                format!("{}: {}", crate::sql::quote(it.name()), sql_type(it.data_type()))
            });
            format!("STRUCT<{}>", fields.collect::<Vec<_>>().join(", "))
        }
        DataType::Map(entries, _) if let DataType::Struct(parts) = entries.data_type() => {
            let parts = parts.iter().map(|it| sql_type(it.data_type()));
            format!("MAP<{}>", parts.collect::<Vec<_>>().join(", "))
        }
        other => type_name(other).to_uppercase(),
    }
}
