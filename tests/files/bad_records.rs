//! Bad records: reported, rescued, or dropped on request.

use super::{Folder, check, check_errors, query};
use crate::harness::Lake;

const CSV: &str = "a,b\n1,x\noops,y\n3\n4,z,extra\n5,\"q\"r\n";
const JSON: &str = "{\"a\":1}\n{\"a\":\"oops\"}\n{\"a\":3,\n[4]\n{\"a\":5}\n";

/// The rows, with the folder's path left out of `_file_path`.
fn rescued(name: &str, content: &str, options: &str) -> Vec<String> {
    let folder = Folder::with(&[(name, content)]);
    let read = folder.read(name, &format!("rescuedDataColumn=r&{options}")).unwrap();
    let path = format!(",\"_file_path\":\"file:{}/{name}\"", folder.0.path().display());
    read.replace(&path, "…").lines().skip(1).map(Into::into).collect()
}

#[test]
fn what_fits_no_column_is_rescued() {
    assert_eq!(
        rescued("t.csv", CSV, "schema=a INT, b STRING"),
        [
            "1|x|NULL",
            r#"NULL|y|{"a":"oops"…}"#,
            r#"3|NULL|{"_corrupt_record":"3"…}"#,
            r#"4|z|{"_corrupt_record":"4,z,extra","_c2":"extra"…}"#,
            r#"5|"q"r|{"_corrupt_record":"5,\"q\"r"…}"#,
        ]
    );
    assert_eq!(rescued("t.csv", "a,b\n1,x\n2,\n", "schema=a INT"), [r#"1|{"b":"x"…}"#, "2|NULL"]);
    assert_eq!(
        rescued("t.json", JSON, "schemaHints=a INT"),
        [
            "1|NULL",
            r#"NULL|{"a":"oops"…}"#,
            r#"NULL|{"_corrupt_record":"{\"a\":3,"…}"#,
            r#"NULL|{"_corrupt_record":"[4]"…}"#,
            "5|NULL",
        ]
    );
    let nested = "{\n\"s\":{\"x\":1,\"y\":2},\n\"l\":[1,\"b\"],\"new\":[0]}\n{\"s\":5,\"l\":[]}";
    assert_eq!(
        rescued("t.json", nested, "schema=s STRUCT<x: INT>, l ARRAY<INT>"),
        [r#"{1}|[1, null]|{"s":{"y":2},"l":[1,"b"],"new":[0]…}"#, r#"NULL|[]|{"s":5…}"#]
    );
}

#[test]
fn modes_drop_or_keep_bad_records() {
    let schema = "schema=a INT, b STRING";
    check(
        "t.csv",
        &[
            (CSV, &format!("{schema}&mode=dropMalformed"), "a int|b string\n1|x"),
            (CSV, "mode=DROPMALFORMED", "a string|b string\n1|x\noops|y"),
            (
                "a,b\n1,x\noops,y\r\n3\n",
                &format!("{schema}, _corrupt_record STRING"),
                "a int|b string|_corrupt_record string\n1|x|NULL\nNULL|y|oops,y\n3|NULL|3",
            ),
        ],
    );
    check(
        "t.json",
        &[
            (JSON, "schema=a INT&mode=DROPMALFORMED", "a int\n1\n5"),
            (JSON, "schema=a INT&mode=PERMISSIVE", "a int\n1\nNULL\nNULL\nNULL\n5"),
            (
                "{\"a\n{\"a\":2}",
                "columnNameOfCorruptRecord=c",
                "a bigint|c string\nNULL|{\"a\n2|NULL",
            ),
        ],
    );
    let table = Folder::with(&[("t.csv", CSV)]);
    let counted = query(
        table.open("", &format!("{schema}&mode=DROPMALFORMED")).unwrap(),
        "SELECT count(*) n FROM t",
    );
    assert_eq!(counted.unwrap(), "n bigint\n1");
}

#[test]
fn a_record_whose_end_is_unknown_is_an_error_in_any_mode() {
    check_errors(
        "t.csv",
        &[
            ("a,b\n1,\"x\n2,y\n3,\"z\"\n", "mode=DROPMALFORMED", "line 2: a quoted field goes on"),
            (CSV, "rescuedDataColumn=r&mode=FAILFAST", "line 4: the record has 1 field"),
            ("a\n1\n", "rescuedDataColumn=A", "The files have a column \"A\""),
        ],
    );
    check_errors(
        "t.json",
        &[("[{\"a\":1},\n{\"a\"}]", "mode=PERMISSIVE", "line 2: the record is not")],
    );
}

#[test]
fn naming_rescued_data_adds_it_and_leaving_it_out_loses_nothing() {
    let mut lake = Lake::new();
    lake.write("Files/good.csv", "a\n1\n");
    lake.write("Files/bad.csv", "a\n1\nx\n");
    lake.write("Files/own.json", r#"{"_rescued_data":"mine"}"#);
    assert_eq!(lake.cli(&["sql", "SELECT 1 AS a", "-o", "Files/t.parquet"]).0, 0);
    let bad = "read_files('Files/bad.csv', schemaHints => 'a INT')";
    lake.run(&format!("CREATE TEMPORARY VIEW raw AS SELECT * FROM {bad}"));
    for (sql, expected) in [
        ("SELECT * FROM read_files('Files/good.csv')", "1"),
        ("SELECT * FROM read_files('Files/good.csv', schemaEvolutionMode => 'none')", "1"),
        ("SELECT * EXCEPT (_rescued_data) FROM read_files('Files/good.csv')", "1"),
        ("SELECT * EXCEPT (_rescued_data) FROM read_files('Files/t.parquet')", "1"),
        ("SELECT _rescued_data FROM read_files('Files/own.json')", "mine"),
        ("SELECT a FROM raw WHERE _rescued_data IS NULL", "1"),
        ("SELECT max(get_json_object(_rescued_data, '$.a')) FROM raw", "x"),
    ] {
        assert_eq!(lake.rows(sql), [expected], "{sql}");
    }
    for columns in ["*", "* EXCEPT (_rescued_data)"] {
        let error = lake.error(&format!("SELECT {columns} FROM {bad}"));
        assert!(error.contains("bad.csv, line 3: \"x\""), "{error}");
    }
}
