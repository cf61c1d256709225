//! Parquet: Spark's types, and one schema across files.

use std::sync::Arc;

use datafusion::arrow::array::*;
use datafusion::parquet::arrow::ArrowWriter;
use datafusion::parquet::data_type::{Int96, Int96Type};
use datafusion::parquet::file::writer::SerializedFileWriter;
use datafusion::parquet::schema::parser::parse_message_type;

use super::{Folder, query, refused};

fn file(columns: Vec<(&str, ArrayRef)>) -> Vec<u8> {
    let batch = RecordBatch::try_from_iter(columns).unwrap();
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap()
}

#[test]
fn int96_is_microseconds_in_utc_up_to_year_9999() {
    // Nanoseconds of the day in two halves, then the Julian day of 9999-12-31.
    let value = Int96::from(vec![1_000_001_000, 0, 5_373_484]);
    let schema = Arc::new(parse_message_type("message m { required int96 at; }").unwrap());
    let mut writer = SerializedFileWriter::new(Vec::new(), schema, Default::default()).unwrap();
    let mut group = writer.next_row_group().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    column.typed::<Int96Type>().write_batch(&[value], None, None).unwrap();
    column.close().unwrap();
    group.close().unwrap();
    let folder = Folder::with(&[("t.parquet", writer.into_inner().unwrap())]);
    assert_eq!(folder.read("", "").unwrap(), "at timestamp\n9999-12-31 00:00:01.000001");
}

#[test]
fn files_merge_by_name_into_sparks_types() {
    let first = file(vec![
        ("n", Arc::new(Int32Array::from(vec![1]))),
        ("big", Arc::new(UInt64Array::from(vec![u64::MAX]))),
    ]);
    let second = file(vec![
        ("at", Arc::new(TimestampMillisecondArray::from(vec![1500]))),
        ("n", Arc::new(Int64Array::from(vec![1 << 40]))),
    ]);
    let folder = Folder::with(&[("k=a/1.parquet", first), ("k=b/2.parquet", second)]);
    assert_eq!(
        query(folder.open("", "").unwrap(), "SELECT * FROM t ORDER BY k").unwrap(),
        "n bigint|big decimal(20,0)|at timestamp|k string\n\
         1|18446744073709551615|NULL|a\n\
         1099511627776|NULL|1970-01-01 00:00:01.5|b"
    );
    let table = folder.open("", "schema=N STRING").unwrap().with_metadata_column();
    let sql = "SELECT n, _metadata.file_name AS f FROM t WHERE _metadata.file_name > '2'";
    assert_eq!(query(table, sql).unwrap(), "n string|f string\n1099511627776|2.parquet");
}

#[test]
fn a_clash_or_a_damaged_file_is_named() {
    let folder = Folder::with(&[
        ("a.parquet", file(vec![("n", Arc::new(Int32Array::from(vec![1])))])),
        ("b.parquet", file(vec![("n", Arc::new(StringArray::from(vec!["x"])))])),
        ("c.parquet", file(vec![("N", Arc::new(Int32Array::from(vec![1])))])),
        ("d.parquet", b"PAR1 and no more".to_vec()),
    ]);
    refused(folder.read("[ab]*", ""), "b.parquet: the column \"n\" is string here and int in");
    refused(folder.read("[ac]*", ""), "c.parquet: the column \"N\" clashes with \"n\"");
    refused(folder.read("[ad]*", ""), "d.parquet: this is not a whole Parquet file");
}

#[test]
fn a_schema_finds_nested_fields_in_any_case() {
    let point = RecordBatch::try_from_iter([("X", Arc::new(Int32Array::from(vec![1])) as _)]);
    let point = Arc::new(StructArray::from(point.unwrap()));
    let folder = Folder::with(&[("t.parquet", file(vec![("p", point)]))]);
    assert_eq!(folder.read("", "schema=P STRUCT<x: BIGINT>").unwrap(), "p struct<X:bigint>\n{1}");
    refused(folder.read("", "schema=p STRUCT<why: INT>"), "\"why\" is in no file");
}
