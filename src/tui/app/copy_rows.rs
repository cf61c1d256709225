//! Copying from a grid: a value as it is, and rows as a spreadsheet pastes them.

use super::{App, clipboard::MAX_SENT_BYTES, examine::Examination};
use crate::{
    executor::{Column, Request, Sample},
    tui::widgets::{grid::Row, text::counted},
};

impl App {
    pub fn copy_value(&mut self) {
        let Some((_, value)) = self.grid_mut().and_then(|grid| grid.current()) else { return };
        let value = value.unwrap_or_default().to_owned();
        self.copy(value);
    }

    pub fn copy_row(&mut self) {
        let Some(grid) = self.grid_mut() else { return };
        let columns: Vec<_> = grid.columns().cloned().collect();
        let Some(line) = grid.values().map(|row| tab_separated(&columns, row)) else { return };
        self.copy(line);
    }

    pub fn copy_result(&mut self) {
        let Some(grid) = self.grid_mut() else { return };
        let columns: Vec<_> = grid.columns().cloned().collect();
        let all: Vec<_> = (0..columns.len()).collect();
        match grid.result {
            Some(result) => self.examine(result, Examination::Copy, Request::Sample(all)),
            None => {
                let sample = grid.sample_here(&all);
                self.copy_sample(&columns, &sample);
            }
        }
    }

    pub(super) fn copy_sample(&mut self, columns: &[Column], sample: &Sample) {
        let names: Vec<_> = columns.iter().map(|column| field(&column.name, false)).collect();
        let (mut text, mut copied) = (names.join("\t"), 0);
        for line in sample.rows.iter().map(|row| tab_separated(columns, row)) {
            if text.len() + line.len() >= MAX_SENT_BYTES {
                break;
            }
            text.extend(["\n", &line]);
            copied += 1;
        }
        self.copy(text);
        let rows = counted(copied as u64, "row");
        self.notify(match sample.is_whole && copied == sample.rows.len() {
            true => format!("Copied {rows}."),
            false => format!("Copied only the first {rows}. An export has all of them."),
        });
    }
}

fn tab_separated(columns: &[Column], row: &Row) -> String {
    let fields = columns.iter().zip(row);
    let fields =
        fields.map(|(it, value)| field(value.as_deref().unwrap_or_default(), it.is_numeric));
    fields.collect::<Vec<_>>().join("\t")
}

/// An apostrophe keeps a spreadsheet from taking text for a formula.
fn field(value: &str, is_numeric: bool) -> String {
    let guard =
        if !is_numeric && value.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" };
    match value.contains(['\t', '\n', '\r', '"']) {
        true => format!("\"{guard}{}\"", value.replace('"', "\"\"")),
        false => format!("{guard}{value}"),
    }
}

#[cfg(test)]
mod tests {
    use super::field;

    #[test]
    fn text_stays_one_field_of_text() {
        let fields = ["a", "=1+1", "a\tb", "say \"hi\""].map(|it| field(it, false));
        assert_eq!(fields, ["a", "'=1+1", "\"a\tb\"", "\"say \"\"hi\"\"\""]);
        assert_eq!(field("-5", true), "-5");
    }
}
