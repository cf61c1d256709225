//! A footer's statistics: as JSON for the log, and as bounds by which row groups are skipped.

use std::collections::{BTreeMap, HashSet};

use datafusion::{
    arrow::{
        array::{Array, ArrayRef, BooleanArray, UInt64Array},
        compute::{SortOptions, sort_limit},
        datatypes::{DataType, Field},
        util::display::{ArrayFormatter, FormatOptions},
    },
    common::{self, pruning::PruningStatistics},
    parquet::{
        arrow::arrow_reader::statistics::StatisticsConverter,
        basic::Type as PhysicalType,
        file::metadata::{ParquetMetaData, RowGroupMetaData},
    },
    scalar::ScalarValue,
};
use serde::Serialize;
use serde_json::value::RawValue;

use super::{DataFile, reader::Source};
use crate::lake::{Definition, Result};

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct FileStatistics<'a> {
    num_records: i64,
    min_values: BTreeMap<&'a str, Box<RawValue>>,
    max_values: BTreeMap<&'a str, Box<RawValue>>,
    null_count: BTreeMap<&'a str, u64>,
}

/// What can't be stated safely is left out, which readers take as "could be anything".
pub(super) fn to_json(footer: &ParquetMetaData, definition: &Definition) -> Result<String> {
    let mut file =
        FileStatistics { num_records: footer.file_metadata().num_rows(), ..Default::default() };
    for column in definition.indexed_columns() {
        let Some(bounds) = Bounds::of(footer, &column.stored) else { continue };
        let name = column.stored.name().as_str();
        let nulls = bounds.null_counts();
        file.null_count
            .extend(nulls.as_ref().and_then(|it| Some((name, it.iter().sum::<Option<u64>>()?))));
        let extreme = |values: Option<ArrayRef>, descending| {
            let (values, nulls) = (values?, nulls.as_ref()?);
            let mut groups = footer.row_groups().iter().zip(nulls).enumerate();
            let is_known = groups.all(|(at, (group, nulls))| {
                values.is_valid(at) || nulls == Some(group.num_rows().unsigned_abs())
            });
            let options = SortOptions { descending, nulls_first: false };
            Some((
                name,
                json_value(
                    &sort_limit(&values, Some(options), Some(1)).ok().filter(|_| is_known)?,
                )?,
            ))
        };
        file.min_values.extend(extreme(bounds.mins(), false));
        // Parquet leaves NaN out of its bounds, and SQL sorts it above every number.
        file.max_values
            .extend(extreme(bounds.maxes().filter(|it| !it.data_type().is_floating()), true));
    }
    Ok(serde_json::to_string(&file)?)
}

fn json_value(value: &ArrayRef) -> Option<Box<RawValue>> {
    const FORMAT: FormatOptions = FormatOptions::new()
        .with_timestamp_format(Some("%Y-%m-%dT%H:%M:%S%.f"))
        .with_timestamp_tz_format(Some("%Y-%m-%dT%H:%M:%S%.fZ"));
    let formatter = ArrayFormatter::try_new(value, &FORMAT).ok()?;
    let text = (!value.is_empty() && value.is_valid(0))
        .then(|| formatter.value(0).try_to_string().ok())??;
    let json = match value.data_type() {
        // A number goes in as its digits: a double would round a wide decimal.
        numeric if numeric.is_numeric() => text,
        // Readers can't parse the sign of a year outside 0 to 9999.
        temporal if temporal.is_temporal() && text.starts_with(['+', '-']) => return None,
        DataType::Utf8View | DataType::Date32 | DataType::Timestamp(..) => {
            serde_json::to_string(&text).ok()?
        }
        _ => return None,
    };
    RawValue::from_string(json).ok()
}

/// The statistics of one flat column, for each row group.
struct Bounds<'a> {
    converter: StatisticsConverter<'a>,
    groups: &'a [RowGroupMetaData],
}

impl<'a> Bounds<'a> {
    fn of(footer: &'a ParquetMetaData, field: &'a Field) -> Option<Self> {
        let schema = footer.file_metadata().schema_descr();
        let leaf =
            schema.columns().iter().position(|it| it.path().parts() == [field.name().as_str()])?;
        let groups = footer.row_groups();
        // INT96 has no order, and old writers compared bytes as signed.
        let is_sound = groups.iter().filter_map(|group| group.columns().get(leaf)).all(|chunk| {
            match chunk.column_type() {
                PhysicalType::INT96 => false,
                PhysicalType::BYTE_ARRAY | PhysicalType::FIXED_LEN_BYTE_ARRAY => chunk
                    .statistics()
                    .is_none_or(|it| !it.is_min_max_deprecated() || it.min_bytes_opt().is_none()),
                _ => true,
            }
        });
        let converter = StatisticsConverter::from_column_index(leaf, field, schema)
            .ok()
            .filter(|_| is_sound)?;
        Some(Self { converter: converter.with_missing_null_counts_as_zero(false), groups })
    }

    fn mins(&self) -> Option<ArrayRef> {
        self.converter.row_group_mins(self.groups).ok()
    }

    fn maxes(&self) -> Option<ArrayRef> {
        self.converter.row_group_maxes(self.groups).ok()
    }

    fn null_counts(&self) -> Option<UInt64Array> {
        self.converter.row_group_null_counts(self.groups).ok()
    }
}

/// The row groups of one file, by the table's column names.
pub struct RowGroupStatistics<'a>(pub &'a DataFile);

impl RowGroupStatistics<'_> {
    fn bounds(&self, column: &common::Column) -> Option<Bounds<'_>> {
        let (index, field) = self.0.definition.schema().column_with_name(&column.name)?;
        let Source::Stored { root, .. } = self.0.sources.get(index)? else { return None };
        let stored = self.0.footer.schema().fields().get(*root)?;
        Bounds::of(self.0.footer.metadata(), stored)
            .filter(|_| stored.data_type() == field.data_type())
    }
}

impl PruningStatistics for RowGroupStatistics<'_> {
    fn min_values(&self, column: &common::Column) -> Option<ArrayRef> {
        self.bounds(column)?.mins()
    }

    fn max_values(&self, column: &common::Column) -> Option<ArrayRef> {
        self.bounds(column)?.maxes()
    }

    fn null_counts(&self, column: &common::Column) -> Option<ArrayRef> {
        Some(std::sync::Arc::new(self.bounds(column)?.null_counts()?))
    }

    fn row_counts(&self) -> Option<ArrayRef> {
        let counts =
            self.0.footer.metadata().row_groups().iter().map(|it| it.num_rows().unsigned_abs());
        Some(std::sync::Arc::new(UInt64Array::from_iter_values(counts)))
    }

    fn num_containers(&self) -> usize {
        self.0.footer.metadata().num_row_groups()
    }

    fn contained(&self, _: &common::Column, _: &HashSet<ScalarValue>) -> Option<BooleanArray> {
        None
    }
}
