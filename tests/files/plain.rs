//! The formats `text` and `binaryFile`.

use super::{Folder, check, check_errors, query};

#[test]
fn text_has_a_row_for_each_line() {
    check(
        "t.txt",
        &[
            ("a,\"\r\n\r\n b\rc\n", "", "value string\na,\"\n\n b\nc"),
            ("a\n||b", "lineSep=||&schema=line STRING", "line string\na\n\nb"),
        ],
    );
    check_errors(
        "t.txt",
        &[("a", "schema=a INT", "one column, a STRING"), ("a", "sep=;", "Is `format` meant")],
    );

    // The first chunk ends between the two bytes of a line end.
    let folder = Folder::with(&[("t.json", format!("x{}", "\r\n".repeat(1 << 20)))]);
    for (options, rows) in [("format=text", 1 << 20), ("format=text&wholetext=true", 1)] {
        let counted = query(folder.open("", options).unwrap(), "SELECT count(*) n FROM t");
        assert_eq!(counted.unwrap(), format!("n bigint\n{rows}"));
    }
}

#[test]
fn a_binary_file_is_one_row() {
    let folder = Folder::with(&[("k=1/a.png", &[0, 255][..]), ("k=2/b.csv.gz", &[])]);
    let table = folder.open("", "format=binaryFile").unwrap();
    let sql = "SELECT content, length, k, path LIKE 'file:/%/a.png' p FROM t WHERE \"modificationTime\" <= now() ORDER BY k";
    assert_eq!(
        query(table, sql).unwrap(),
        "content binary|length bigint|k int|p boolean\n[00 FF]|2|1|true\n[]|0|2|false"
    );
}
