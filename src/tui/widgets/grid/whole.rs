//! What concerns a grid's whole result: its filter and sort, a search, and jumps to far rows.

use regex::Regex;

use super::{Grid, Row};
use crate::{
    executor::{Column, Place, Refinement, ResultSet, Sample, Search, Sort},
    sql,
};

impl Grid {
    pub fn columns(&self) -> impl Iterator<Item = &Column> {
        self.columns.iter().map(|it| &it.column)
    }

    /// The cursor's row and column.
    pub fn place(&self) -> (usize, usize) {
        (self.row, self.column)
    }

    pub fn values(&self) -> Option<&Row> {
        self.row_at(self.row)
    }

    /// Whether the last row has been seen.
    pub fn has_end(&self) -> bool {
        self.is_complete || self.failure.is_some()
    }

    /// What is in force, or on its way.
    pub fn refinement(&self) -> Refinement {
        self.requested.as_ref().unwrap_or(&self.refinement).clone()
    }

    /// The cursor's column ascending, then descending, then as the rows came.
    pub fn next_sort(&self) -> Refinement {
        let (now, column) = (self.refinement(), self.column);
        let sort = match now.sort.filter(|sort| sort.column == column) {
            None => Some(Sort { column, is_descending: false }),
            Some(Sort { is_descending: false, .. }) => Some(Sort { column, is_descending: true }),
            Some(_) => None,
        };
        Refinement { sort, ..now }
    }

    /// What is in force, narrowed to the value under the cursor.
    pub fn only_this_value(&self) -> Option<Refinement> {
        let (now, (column, value)) = (self.refinement(), self.current()?);
        let condition = equality(column, value);
        let filter = match now.filter {
            None => condition,
            Some(earlier) if earlier.to_lowercase().contains("or") => {
                format!("({earlier}) AND {condition}")
            }
            Some(earlier) => format!("{earlier} AND {condition}"),
        };
        Some(Refinement { filter: Some(filter), ..now })
    }

    /// Shows the rows that were requested, from their top. Columns stay where they are.
    pub fn take_refined(&mut self, result: ResultSet) {
        self.refinement = self.requested.take().unwrap_or_default();
        (self.result, self.failure) = (Some(result.id), None);
        (self.row, self.rows_seen, self.is_complete) = (0, 0, false);
        self.pages.clear();
        for (index, it) in self.columns.iter_mut().enumerate() {
            it.width = it.width.max(super::widest(&result.first_page.rows, index, &it.column));
            if self.refinement.sort.is_some_and(|sort| sort.column == index) {
                it.width = it.width.max(super::text::width_of(&it.column.name) + 2);
            }
        }
        self.add_page(result.first_page);
    }

    pub fn jump(&mut self, Place { row, column, page }: Place) {
        (self.row, self.column) = (row, column.unwrap_or(self.column));
        self.add_page(page);
    }

    /// Freezes the columns up to the cursor's, or thaws them if those are the frozen ones.
    pub fn toggle_freeze(&mut self) {
        self.frozen = if self.frozen == self.column + 1 { 0 } else { self.column + 1 };
    }

    /// Whatever the letter case. No text ends the search.
    pub fn search_for(&mut self, text: &str) -> Result<(), regex::Error> {
        let pattern = || Regex::new(&format!("(?i){}", regex::escape(text)));
        self.pattern = (!text.is_empty()).then(pattern).transpose()?;
        Ok(())
    }

    /// Searches the rows that were all given at once, and says whether it found a match.
    pub fn find_here(&mut self, search: &Search) -> bool {
        let mut matches =
            self.pages.iter().filter_map(|(index, rows)| search.in_page(*index, rows));
        let found = if search.is_backwards { matches.next_back() } else { matches.next() };
        (self.row, self.column) = found.unwrap_or(self.place());
        found.is_some()
    }

    /// These columns of the rows that were all given at once.
    pub fn sample_here(&self, columns: &[usize]) -> Sample {
        let rows = self.pages.values().flatten().map(|row| Sample::pick(row, columns));
        Sample { rows: rows.collect(), is_whole: !self.is_excerpt }
    }
}

/// The condition that a column has the value that is shown so.
fn equality(column: &Column, value: Option<&str>) -> String {
    let name = sql::quote(&column.name);
    let Some(value) = value else { return format!("{name} IS NULL") };
    let text = sql::string_literal(value);
    match column.type_name.split('(').next().unwrap_or_default() {
        "tinyint" | "smallint" | "int" | "bigint" | "decimal" | "boolean" => {
            format!("{name} = {value}")
        }
        "string" => format!("{name} = {text}"),
        "binary" => format!("{name} = X'{}'", value.replace(['[', ' ', ']'], "")),
        "date" => format!("{name} = DATE {text}"),
        "float" | "double" => format!("{name} = {}({text})", column.type_name),
        _ => format!("string({name}) = {text}"),
    }
}
