//! CSV: RFC 4180, inference, and files as people save them.

use std::fmt::Write;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::{Folder, check, check_errors, query, refused};

#[test]
fn quoting_follows_rfc_4180() {
    let head = "a string|b string";
    check(
        "t.csv",
        &[
            ("a,b\n\"x,\"\"y\"\"\",\"1\r\n2\"", "", &format!("{head}\nx,\"y\"|1\r\n2")),
            ("a,b\n,\"\"\n", "", &format!("{head}\nNULL|")),
            ("a,b\n5\" disk,c:\\\n", "", &format!("{head}\n5\" disk|c:\\")),
            ("a,b\n\"x\\\"\\\\\",\"\\n\"\"\"\n", "escape=\\", &format!("{head}\nx\"\\|\\n\"")),
            ("a,b\n'x,y',\"\n", "quote='", &format!("{head}\nx,y|\"")),
            ("a,b\n\"x,y\"\n", "quote=", &format!("{head}\n\"x|y\"")),
            ("a||b\nx|y||\"||\"\n", "delimiter=||", &format!("{head}\nx|y|||")),
            ("a,b\nNA,1\n2,NA\n", "nullValue=NA", "a int|b int\nNULL|1\n2|NULL"),
        ],
    );
}

#[test]
fn files_as_people_save_them_read_like_the_clean_one() {
    let clean = "id int|name string\n1|Zoë\n2|b";
    let cases = [
        ("\u{feff}id,name\r\n1,Zoë\r\n2,b\r\n", ""),
        ("id,name\r1,Zoë\r2,b", ""),
        ("id;name\n1;Zoë\n2;b\n", ""),
        ("id\tname\n1\tZoë\n2\tb\n", ""),
        ("id\tname\n1\tZoë\n2\tb\n", "sep=\\t"),
        ("sep=;\nid;name\n1;Zoë\n2;b\n", ""),
        ("\n,\nid,name\n\n1,Zoë\n,\n  \n2,b\n\n", ""),
        ("id,name,,\n1,Zoë,,\n2,b,,\n", ""),
        ("id,name\n1,Zoë,\n2,b,\n", ""),
        (" id , name\n 1 ,Zoë\n2,b\n", ""),
        ("\"id\",\"name\"\n\"1\",\"Zoë\"\n\"2\",\"b\"\n", ""),
        ("The \"best\n\nid,name\n1,Zoë\n2,b\n", "skipRows=2"),
        ("Staff\n\nid,name\n1,Zoë\n2,b\n", ""),
        ("id, name\n1, \"Zoë\"\n2, b\n", ""),
        ("1;Zoë\n2;b\n", "header=false&schema=id INT, name STRING"),
        ("Staff\nid;name\n1;Zoë\n2;b\n", ""),
        ("Staff,,\n,,\n,id,name\n,1,Zoë\n,2,b\n", ""),
        ("#,\"x\nid,name\n1,Zoë\n#\"\n2,b\n#", "comment=#"),
        ("id,name~1,Zoë~2,b~\n", "lineSep=~"),
        (
            "id, name\n1, \"Zoë\"\n2,\tb \n",
            "ignoreLeadingWhiteSpace=true&ignoreTrailingWhiteSpace=true",
        ),
        ("id,name\n1,Zoë\n2,\"\"\n", "emptyValue=b"),
        ("name,id\n1,Zoë\n2,b\n", "enforceSchema=true&schema=id INT, name STRING"),
    ];
    check("t.csv", &cases.map(|(content, options)| (content, options, clean)));

    let text = "\u{feff}id,name\n1,Zoë\n2,b\n";
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin = b"id,name\n1,Zo\xEB\n2,b\n".to_vec();
    let folder = Folder::with(&[("wide.csv", utf16), ("latin.csv", latin)]);
    assert_eq!(folder.read("wide.csv", "encoding=latin1").unwrap(), clean);
    assert_eq!(folder.read("latin.csv", "encoding=windows-1252").unwrap(), clean);
    refused(folder.read("latin.csv", ""), "line 2: the text is not valid UTF-8. Name its encoding");
}

#[test]
fn inference_changes_no_value() {
    for (values, data_type, shown) in [
        ("1\n-2147483648", "int", None),
        ("1\n2147483648", "bigint", None),
        ("1\n12345678901234567890", "decimal(20,0)", None),
        ("001\n2", "string", None),
        ("+4420\n1", "string", None),
        ("12E4\n1", "string", None),
        ("1.5\n2\n1e-05\nNaN", "double", Some("1.5\n2.0\n1.0E-5\nNaN")),
        ("0.30000000000000004", "double", None),
        ("0.5\n9007199254740993", "decimal(17,1)", Some("0.5\n9007199254740993.0")),
        ("0.12345678901234567890", "decimal(21,20)", None),
        ("1.0e999", "string", None),
        (&"9".repeat(39), "string", None),
        ("TRUE\nfalse", "boolean", Some("true\nfalse")),
        ("true\n1", "string", None),
        ("2024-02-29\n9999-12-31", "date", None),
        ("2023-02-29\n2023-02-28", "string", None),
        ("01/02/2024", "string", None),
        (
            "2024-01-01\n2024-01-01T10:00:00.5+02:00\n2024-01-01 10:30",
            "timestamp",
            Some("2024-01-01 00:00:00\n2024-01-01 08:00:00.5\n2024-01-01 10:30:00"),
        ),
        ("2024-01-01 10:00:00.1234567", "string", None),
    ] {
        let expected = format!("v {data_type}\n{}", shown.unwrap_or(values));
        check("t.csv", &[(&format!("v\n{values}\n"), "", &expected)]);
    }
    let either = "a;b\n1.250;1.250\n980;0.125\n";
    check("t.csv", &[(either, "", "a string|b double\n1.250|1.25\n980|0.125")]);
    check("t.csv", &[("v\n1.50\n", "inferColumnTypes=false", "v string\n1.50")]);
}

#[test]
fn every_column_gets_a_name_of_its_own() {
    check(
        "t.csv",
        &[
            ("a,a\n1,2\n", "", "a0 int|a1 int\n1|2"),
            ("a,A,a0,\n1,2,3,4\n", "", "a0_ int|A1 int|a0 int|_c3 int\n1|2|3|4"),
            (",v\n0,x\n", "", "_c0 int|v string\n0|x"),
            ("1,x\n", "header=false", "_c0 int|_c1 string\n1|x"),
            ("1|x,y\n2|z\n", "header=false", "_c0 int|_c1 string\n1|x,y\n2|z"),
            ("1|2|3,x\n", "header=false", "_c0 string|_c1 string\n1|2|3|x"),
            ("1;x\n", "header=false&schema=line STRING", "line string\n1;x"),
            (
                "1;2;3;4;x,y\n",
                "header=false",
                "_c0 int|_c1 int|_c2 int|_c3 int|_c4 string\n1|2|3|4|x,y",
            ),
            ("land,2023\nx,1\n", "", "land string|2023 int\nx|1"),
            ("tags\na|b\nc|d\n", "", "tags string\na|b\nc|d"),
            ("a,b\n", "", "a string|b string"),
        ],
    );
}

#[test]
fn a_schema_picks_by_name_or_renames_by_position() {
    let schema = "schema=B DECIMAL(4,2), a DATE";
    let expected = "B decimal(4,2)|a date\n1.01|2024-01-02";
    check(
        "t.csv",
        &[
            ("a,x,b\n2024-01-02,?,1.005\n", schema, expected),
            ("price,day\n101e-2,2024-01-02 23:00:00\n", &format!("{schema}&header=true"), expected),
            ("1.014,2024-01-02\n", &format!("{schema}&header=false"), expected),
            (
                "a,b\nx\n1,2,3\n",
                "schema=a INT, b INT&mode=PERMISSIVE",
                "a int|b int\nNULL|NULL\n1|2",
            ),
            ("", "schema=a INT", "a int"),
        ],
    );
}

#[test]
fn errors_name_the_line_and_the_cause() {
    check_errors(
        "t.csv",
        &[
            ("a,b\n\"1\n\",2\r\n3\n", "", "t.csv, line 4: the record has 1 field where 2 are"),
            ("a,b\n1,2\n1,2,3\n", "", "line 3: the record has 3 fields"),
            ("a,b\n1,\"2\n3,4\n", "", "line 2: a quote opens here and is never closed"),
            ("a,b\n1,\"x\\\"y\"\n", "", "line 2: a quoted field goes on after its closing quote"),
            ("a\n1\nx\n", "schema=a INT", "line 3: \"x\" in the column \"a\" is not a valid int"),
            ("a\n99.995\n", "schema=a DECIMAL(4,2)", "is not a valid decimal(4,2)"),
            ("Sales\n\na,b\nx,y\n", "", "set skipRows => 2"),
            ("Sales,,\na,b,2024\n1,2,3\n", "", "set skipRows => 1"),
            ("Sales\na;b;c\nx;y;z\n", "", "set skipRows => 1"),
            ("a,b\n1,2\nv,w,x,y,z\n3,4\n", "", "line 3: the record has 5 fields"),
            ("d\n01/02/2024\n", "schemaHints=d DATE", "as in dateFormat => 'dd/MM/yyyy'"),
            ("d\n45292\n", "schemaHints=d DATE", "is not a valid date"),
            ("a;b\n1,5;x\n", "schemaHints=a DOUBLE", "A comma could mark decimals or thousands"),
            ("a\n", "schema=a INT&schemaHints=a INT", "can't go with `schema`"),
            ("a\n", "preferDate=false", "`preferDate` takes only true"),
            ("x,1.5\ny,2\n", "", "line 1: this looks like a row and not a header"),
            ("a\0,\0b\0\n\0", "", "encoding => 'UTF-16LE'"),
            ("id,name,x\n", "schema=nmae STRING", "Did you mean \"name\"?"),
            (
                "a\n",
                "heder=true",
                "`heder` is not supported for csv files. Did you mean \"header\"?",
            ),
            ("a\n", "header=yes", "`header` takes true or false"),
            ("a\n", "sep=;&delimiter=,", "`sep` is given twice"),
            ("a\n", "format=xml", "`format` takes 'csv', 'json', 'parquet', 'xlsx'"),
            ("", "", "t.csv: this is empty"),
            (
                "x,y\nz,w\n",
                "schema=a STRING, b STRING",
                "Set header => false if that line is a row",
            ),
        ],
    );
}

#[test]
fn random_fields_survive_being_cut_into_chunks() {
    const PIECES: [&str; 8] =
        ["\"", ",", "\n", "\r\n", "日本", "\\", " ", "a rather longer piece of text"];
    let mut random = Xoshiro256PlusPlus::seed_from_u64(7);
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(["id", "text"]).unwrap();
    let mut expected = String::from("id int|text string");
    for id in 0..20_000 {
        let pieces = if id == 9_000 { 300_000 } else { random.random_range(1..30) };
        let text: String = (0..pieces).map(|_| PIECES[random.random_range(0..8)]).collect();
        writer.write_record([&id.to_string(), &text]).unwrap();
        write!(expected, "\n{id}|{text}").unwrap();
    }
    let folder = Folder::with(&[("t.csv", writer.into_inner().unwrap())]);
    assert!(folder.read("t.csv", "").unwrap() == expected);
}

#[test]
fn a_late_record_decides_the_type_and_has_its_line() {
    let rows = "1,some filler text\n".repeat(150_000);
    let folder = Folder::with(&[("t.csv", format!("n,text\n{rows}007,last\n"))]);
    let last = query(folder.open("t.csv", "").unwrap(), "SELECT n FROM t WHERE text = 'last'");
    assert_eq!(last.unwrap(), "n string\n007");

    let folder = Folder::with(&[("t.csv", format!("n,text\n{rows}\"open\n"))]);
    let table = folder.open("t.csv", "inferColumnTypes=false").unwrap();
    assert_eq!(query(table.clone(), "SELECT n FROM t LIMIT 1").unwrap(), "n string\n1");
    refused(query(table, "SELECT count(*) FROM t"), "line 150002: a quote opens here");
}

#[test]
fn patterns_and_zones_say_how_times_are_spelled() {
    check(
        "t.csv",
        &[
            (
                "d,s\n01/02/2024,2024-01-02\n",
                "dateFormat=dd/MM/yyyy",
                "d date|s string\n2024-02-01|2024-01-02",
            ),
            (
                "t\n01.07.2024 12:00\n2024-01-01\n",
                "timestampFormat=dd.MM.yyyy HH:mm&timeZone=Europe/Paris",
                "t timestamp\n2024-07-01 10:00:00\n2023-12-31 23:00:00",
            ),
            (
                "t\n2024-01-01 10:00:00\n2024-01-01T10:00:00.1234560Z\n",
                "timeZone=-05:00",
                "t timestamp\n2024-01-01 15:00:00\n2024-01-01 10:00:00.123456",
            ),
            (
                "d\n2024/1/31\n20240131\n31-JAN-2024\n\"January 31, 2024\"\n",
                "schema=d DATE",
                &format!("d date{}", "\n2024-01-31".repeat(4)),
            ),
            (
                "a,b\n1,2\n",
                "schemaHints=B DECIMAL(3, 1), later DATE",
                "a int|b decimal(3,1)|later date\n1|2.0|NULL",
            ),
        ],
    );
}
