//! A result as an Excel workbook. Rows wait in a temporary file until it is finished.
//!
//! What Excel would alter goes in as text: a number of over 15 digits, a day before March 1900, a
//! time finer than a millisecond.

use std::io::{self, Seek, Write};

use chrono::{NaiveDate, NaiveDateTime, NaiveTime, Timelike};
use datafusion::arrow::datatypes::{DataType, Schema};
use datafusion::arrow::record_batch::RecordBatch;
use rust_xlsxwriter::{Format, Workbook, Worksheet, XlsxError};

use super::{Formatter, OutputError};

const MOST_ROWS: usize = (1 << 20) - 1;
const MOST_COLUMNS: usize = 1 << 14;
const MOST_DIGITS: usize = 15;
/// Day 0, for days from March 1900 on. Before that Excel counts a leap day that never was.
const EPOCH: NaiveDate = NaiveDate::from_ymd_opt(1899, 12, 30).expect("a date");
const DAYS: std::ops::Range<f64> = 61.0..2_958_466.0;

pub(super) struct SheetWriter {
    book: Workbook,
    columns: Vec<Column>,
    /// Below the header.
    rows: usize,
    out: Box<dyn Write + Send>,
}

struct Column {
    name: String,
    data_type: DataType,
    format: Format,
    /// In characters. A number or date that is too wide for its column shows as `###`.
    width: usize,
}

impl SheetWriter {
    pub(super) fn new(schema: &Schema, out: Box<dyn Write + Send>) -> Result<Self, OutputError> {
        if schema.fields().len() > MOST_COLUMNS {
            return Err(OutputError::TooLargeForExcel("A sheet has at most 16,384 columns".into()));
        }
        let mut book = Workbook::new();
        let sheet = book.add_worksheet_with_constant_memory()?.set_freeze_panes(1, 0)?;
        let mut columns = Vec::new();
        for (place, field) in (0..).zip(schema.fields()) {
            let (name, data_type) = (field.name().clone(), field.data_type().clone());
            sheet.write_string_with_format(0, place, &name, &Format::new().set_bold())?;
            let format = Format::new().set_num_format(number_format(&data_type));
            columns.push(Column { width: name.chars().count(), name, data_type, format });
        }
        Ok(Self { book, columns, rows: 0, out })
    }

    pub(super) fn write(&mut self, batch: &RecordBatch) -> Result<(), OutputError> {
        if self.rows + batch.num_rows() > MOST_ROWS {
            let limit = "A sheet has at most 1,048,575 rows below its header";
            return Err(OutputError::TooLargeForExcel(limit.into()));
        }
        let values = batch.columns().iter().map(|column| Formatter::new(column));
        let values = values.collect::<Result<Vec<_>, _>>()?;
        let sheet = self.book.worksheet_from_index(0)?;
        for row in 0..batch.num_rows() {
            self.rows += 1;
            for ((place, column), values) in (0..).zip(&mut self.columns).zip(&values) {
                let Some(text) = values.value(row) else { continue };
                column.write(sheet, (self.rows as u32, place), text).map_err(|error| match error {
                    XlsxError::MaxStringLengthExceeded => OutputError::TooLargeForExcel(format!(
                        "A cell holds at most 32,767 characters, and {:?} has more in row {}",
                        column.name, self.rows
                    )),
                    other => other.into(),
                })?;
            }
        }
        Ok(())
    }

    pub(super) fn finish(mut self) -> Result<(), OutputError> {
        let sheet = self.book.worksheet_from_index(0)?;
        for (place, column) in (0..).zip(&self.columns) {
            sheet.set_column_width(place, column.width.clamp(8, 60) as f64 + 2.0)?;
        }
        // By way of a file, so that a closed pipe is an I/O error of our own.
        let mut file = tempfile::tempfile()?;
        self.book.save_to_writer(&mut file)?;
        file.rewind()?;
        io::copy(&mut file, &mut self.out)?;
        Ok(self.out.flush()?)
    }
}

impl Column {
    fn write(
        &mut self,
        sheet: &mut Worksheet,
        (row, place): (u32, u16),
        text: String,
    ) -> Result<(), XlsxError> {
        self.width = self.width.max(text.chars().count());
        match number(&self.data_type, &text) {
            Some(number) => sheet.write_number_with_format(row, place, number, &self.format),
            None if self.data_type == DataType::Boolean => {
                sheet.write_boolean(row, place, text == "true")
            }
            // No text is written as a formula, and the prefix keeps it so when the cell is edited.
            None if text.starts_with(['=', '+', '-', '@']) => {
                sheet.write_string_with_format(row, place, text, &Format::new().set_quote_prefix())
            }
            None => sheet.write_string(row, place, text),
        }
        .map(drop)
    }
}

/// The number that Excel keeps for a value, if that loses nothing.
fn number(data_type: &DataType, text: &str) -> Option<f64> {
    let serial = |time: NaiveDateTime| {
        let millis = (time - EPOCH.and_time(NaiveTime::MIN)).num_milliseconds();
        let days = millis as f64 / 86_400_000.0;
        (DAYS.contains(&days) && time.nanosecond().is_multiple_of(1_000_000)).then_some(days)
    };
    match data_type {
        DataType::Date32 | DataType::Date64 => serial(text.parse::<NaiveDate>().ok()?.into()),
        DataType::Timestamp(..) => serial(text.replacen(' ', "T", 1).parse().ok()?),
        float if float.is_floating() => text.parse().ok().filter(|it: &f64| it.is_finite()),
        exact if exact.is_numeric() => {
            let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
            let digits = whole.bytes().chain(fraction.trim_end_matches('0').bytes());
            let significant = digits.skip_while(|byte| matches!(byte, b'-' | b'0')).count();
            text.parse().ok().filter(|_| significant <= MOST_DIGITS)
        }
        _ => None,
    }
}

/// Excel's own choice would show a long whole number as `1.2E+11`.
fn number_format(data_type: &DataType) -> String {
    match *data_type {
        DataType::Date32 | DataType::Date64 => "yyyy-mm-dd".into(),
        DataType::Timestamp(..) => "yyyy-mm-dd hh:mm:ss".into(),
        // A format has at most 30 decimals.
        DataType::Decimal128(_, scale @ 1..) => format!("0.{}", "0".repeat(scale.min(30) as usize)),
        _ if data_type.is_floating() => "General".into(),
        _ => "0".into(),
    }
}
