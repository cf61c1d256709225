//! Excel workbooks.

use rust_xlsxwriter::{Format, Workbook, Worksheet};

use super::{Folder, refused};

const TABLE: &str = "id int|code string|price double|day date|at timestamp|time string|ok boolean\n\
                     1|007|0.1|2024-01-01|2024-01-01 18:00:00|06:00:00|true\n\
                     2|a,\"b\"\nc|1.0E20|2024-01-02|2024-01-02 00:00:00|NULL|NULL";

/// Writes [`TABLE`] with its corner at a cell, and an empty row between its rows.
fn table(sheet: &mut Worksheet, top: u32, left: u16) {
    let mut time = |row, column, days: f64, pattern| {
        sheet
            .write_with_format(
                top + row,
                left + column,
                days,
                &Format::new().set_num_format(pattern),
            )
            .unwrap();
    };
    time(1, 3, 45292.0, "d/m/yyyy");
    time(3, 3, 45293.0, "mmm d, yyyy");
    time(1, 4, 45292.75, "d/m/yy h:mm");
    time(3, 4, 45293.0, "d/m/yy h:mm");
    time(1, 5, 0.25, "h:mm");
    sheet.write_row(top, left, ["id", "code", "price", "day", "at", "time", "ok"]).unwrap();
    for (row, id, code, price) in [(1, 1, "007", 0.1), (3, 2, "a,\"b\"\nc", 1e20)] {
        sheet.write(top + row, left, id).unwrap().write(top + row, left + 1, code).unwrap();
        sheet.write(top + row, left + 2, price).unwrap();
    }
    sheet.write(top + 1, left + 6, true).unwrap();
}

fn workbook() -> Folder {
    let mut book = Workbook::new();
    book.add_worksheet().set_name("Lists").unwrap().set_hidden(true).write(0, 0, "x").unwrap();
    table(book.add_worksheet().set_name("Plain").unwrap().set_active(true), 0, 0);
    let titled = book.add_worksheet().set_name("Q1 '24").unwrap();
    table(titled.write(0, 0, "Sales of the quarter").unwrap(), 2, 1);
    Folder::with(&[("t.xlsx", book.save_to_buffer().unwrap()), ("~$t.xlsx", Vec::new())])
}

#[test]
fn a_sheet_reads_the_same_wherever_its_table_stands() {
    let folder = workbook();
    for options in [
        "",
        "format=excel&headerRows=1",
        "sheet=q1 '24",
        "dataAddress=Q1 '24&skipRows=2",
        "dataAddress='Q1 ''24'!B3",
        "dataAddress=$A$1:G9",
    ] {
        assert_eq!(folder.read("", options).as_deref(), Ok(TABLE), "{options}");
    }
    let corner = folder.read("", "dataAddress=Plain!B2:C2&header=false");
    assert_eq!(corner.unwrap(), "_c0 string|_c1 double\n007|0.1");
}

#[test]
fn errors_name_the_sheet_or_the_row() {
    let folder = workbook();
    refused(folder.read("", "sheetName=Plan"), r#"The sheets are ["Lists", "Plain", "Q1 '24"]"#);
    refused(folder.read("", "dataAddress=Plain!C3:A1"), "`dataAddress` takes a sheet");
    refused(folder.read("", "schemaHints=code INT"), "t.xlsx, row 4: \"a,");
}

#[test]
fn an_empty_first_sheet_is_passed_over_and_a_cover_is_not_taken_for_the_table() {
    let read = |first: &[&str], has_table: bool| {
        let mut book = Workbook::new();
        book.add_worksheet().write_column(0, 0, first.iter().copied()).unwrap();
        let second = book.add_worksheet();
        if has_table {
            table(second, 0, 0);
        }
        Folder::with(&[("t.xlsx", book.save_to_buffer().unwrap())]).read("", "")
    };
    assert_eq!(read(&[], true).unwrap(), TABLE);
    assert_eq!(read(&["name", "x"], false).unwrap(), "name string\nx");
    refused(read(&["Sales", "Exported in May"], true), "may be a cover. Set `sheetName`");
    refused(read(&[], false), "this is empty");
}
