//! JSON: its three layouts, inference, and declared types.

use super::{Folder, check, check_errors, query};

#[test]
fn lines_arrays_and_indented_objects_read_alike() {
    let expected = "a string|b bigint\n}\"é|1\nNULL|2";
    let layouts = [
        "{\"b\":1,\"a\":\"}\\\"\\u00e9\"}\r\n\r\n{\"B\":2}\r\n",
        "\u{feff}[{\"b\":1,\"a\":\"}\\\"é\"},{\"b\":2,\"a\":null}]",
        "[\n  {\n    \"b\": 1,\n    \"a\": \"}\\\"é\"\n  },\n  {\n    \"b\": 2\n  }\n]\n",
        "{\n  \"b\": 1,\n  \"a\": \"}\\\"é\"\n}\n{\n  \"b\": 2\n}",
    ];
    check("t.json", &layouts.map(|content| (content, "", expected)));
}

#[test]
fn inference_changes_no_value() {
    for (first, second, expected) in [
        ("1", "12345678901234567890", "decimal(20,0)\n1\n12345678901234567890"),
        ("1", "25e-1", "double\n1.0\n2.5"),
        ("\"001\"", "1.50", "string\n001\n1.50"),
        ("{\"x\": 1}", "[true]", "string\n{\"x\": 1}\n[true]"),
        ("{}", "null", "string\n{}\nNULL"),
        ("[]", "[1, null]", "array<bigint>\n[]\n[1, null]"),
        ("null", "{\"y\":[{\"z\":true}]}", "struct<y:array<struct<z:boolean>>>\nNULL\n{[{true}]}"),
        ("{\"y\":1}", "{\"x\":\"a\"}", "struct<x:string,y:bigint>\n{null, 1}\n{a, null}"),
    ] {
        let content = format!("{{\"v\":{first}}}\n{{\"v\":{second}}}");
        check("t.json", &[(&content, "", &format!("v {expected}"))]);
    }
}

#[test]
fn a_schema_gives_the_types() {
    let content = r#"{"M":{"k":"1"},"d":"2024-01-02","s":{"x":1},"other":0} {}"#;
    check(
        "t.json",
        &[
            (
                content,
                "schema=d DATE, m MAP<STRING, INT>, s STRING",
                "d date|m map<string,int>|s string\n2024-01-02|{k -> 1}|{\"x\":1}\nNULL|NULL|NULL",
            ),
            ("{\"a\":[1.0]}", "inferColumnTypes=false", "a string\n[1.0]"),
        ],
    );
}

#[test]
fn a_key_that_first_appears_at_record_100_000_is_kept() {
    let rows = "{\"a\":\"{\\\\\",\"b\":{}},\n".repeat(99_999);
    let folder = Folder::with(&[("t.json", format!("[{rows}{{\"late\":7}}]"))]);
    let totals = query(folder.open("t.json", "").unwrap(), "SELECT count(a) a, sum(late) l FROM t");
    assert_eq!(totals.unwrap(), "a bigint|l bigint\n99999|7");
}

#[test]
fn errors_name_the_line_and_the_cause() {
    let deep = format!("{{\"a\":{}{}}}", "[".repeat(100_000), "]".repeat(100_000));
    check_errors(
        "t.json",
        &[
            ("{\"a\":1}\n{\"a\":\n{\"a\":3}\n", "", "t.json, line 2: the record is not valid JSON"),
            ("{\"a\":1}\n42\n", "", "line 2: a record must be a JSON object"),
            ("[{\"a\":1},\n{\"a\":2}\n", "", "line 2: the array is never closed"),
            ("{\"a\":1,\"A\":2}", "", "line 1: the key \"A\" stands twice"),
            ("{\"a\":1}\n{\"a\":1.5}", "schema=a INT", "line 2: \"1.5\" in the column \"a\""),
            ("{\"a\":1}", "schema=a ARRAY<INT>", "is not a valid array<int>"),
            ("{\"a\":1}", "header=true", "`header` is not supported for json files"),
            (&deep, "", "values nest more than 32 deep"),
        ],
    );
}

#[test]
fn hints_and_options_adjust_inference() {
    let content = r#"{"u":{"n":1,"d":"31.01.2024"},"l":[{"x":1}],"t":"2024-01-01T10:00:00Z"}"#;
    check(
        "t.json",
        &[
            (
                content,
                "schemaHints=u.d DATE, `l`.element.X INT, t TIMESTAMP&dateFormat=dd.MM.yyyy",
                "l array<struct<x:int>>|t timestamp|u struct<d:date,n:bigint>\n\
                 [{1}]|2024-01-01 10:00:00|{2024-01-31, 1}",
            ),
            (
                content,
                "primitivesAsString=true&inferTimestamp=true&schemaHints=u MAP<STRING,STRING>",
                "l array<struct<x:string>>|t timestamp|u map<string,string>\n\
                 [{1}]|2024-01-01 10:00:00|{n -> 1, d -> 31.01.2024}",
            ),
            ("{\"a\":1};{\"a\":2};", "lineSep=;", "a bigint\n1\n2"),
        ],
    );
    check_errors(
        "t.json",
        &[(content, "schemaHints=t.x INT", "t.x leads into a value of the type string")],
    );
}
