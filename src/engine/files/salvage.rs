//! What becomes of bad records: an error, unless `mode` or a column for them says otherwise.
//!
//! A *mismatch* is a value that is not of its column's type. A *corrupt* record can't be split into
//! the expected fields at all.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, BooleanBuilder, StringBuilder};
use datafusion::arrow::compute::filter;
use datafusion::arrow::datatypes::{DataType, Field, FieldRef, Fields};
use serde_json::Value;

use super::FileError;
use super::chunks::{Chunk, Fault, TextFormat};
use super::listing::DataFile;
use super::options::Options;
use super::schema::Wanted;
use crate::sql::same_name;

pub(super) const RESCUED_COLUMN: &str = "_rescued_data";
const CORRUPT_COLUMN: &str = "_corrupt_record";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Mode {
    FailFast,
    Permissive,
    DropMalformed,
}

#[derive(Clone, Debug, Default)]
pub(super) struct BadRecords {
    mode: Option<Mode>,
    corrupt_column: Option<String>,
    rescued_column: Option<String>,
    /// The rescued column is there only because the statement names it. A query that doesn't read
    /// it, as after `* EXCEPT`, would lose values without a word, so that one fails instead.
    is_rescue_implied: bool,
}

impl BadRecords {
    /// For any format with columns. `is_named` says that the statement names `_rescued_data`.
    pub(super) fn new(options: &mut Options, is_named: bool) -> Result<Self, FileError> {
        let evolutions = [("none", Some(false)), ("rescue", Some(true)), ("addNewColumns", None)];
        let rescues = options.choice("schemaEvolutionMode", &evolutions)?.flatten();
        let asked = options.text("rescuedDataColumn");
        let is_rescue_implied = asked.is_none() && rescues.is_none();
        let default = rescues.unwrap_or(is_named).then(|| RESCUED_COLUMN.to_owned());
        Ok(Self { rescued_column: asked.or(default), is_rescue_implied, ..Self::default() })
    }

    /// For formats that are read record by record. Takes its own columns out of the schema.
    pub(super) fn with_mode(
        mut self,
        options: &mut Options,
        wanted: &mut Wanted,
    ) -> Result<Self, FileError> {
        let modes = [
            ("FAILFAST", Mode::FailFast),
            ("PERMISSIVE", Mode::Permissive),
            ("DROPMALFORMED", Mode::DropMalformed),
        ];
        self.mode = options.choice("mode", &modes)?;
        let declared = |name: &str| wanted.column(name).map(|field| field.name().clone());
        let named = options.text("columnNameOfCorruptRecord");
        self.corrupt_column = declared(named.as_deref().unwrap_or(CORRUPT_COLUMN)).or(named);
        if let Some(name) = declared(self.rescued_column.as_deref().unwrap_or(RESCUED_COLUMN)) {
            (self.rescued_column, self.is_rescue_implied) = (Some(name), false);
        }
        *wanted = wanted.without(|name| self.names().any(|own| same_name(own, name)));
        Ok(self)
    }

    /// The columns that follow those of the files. A file's own `_rescued_data` is left as it is.
    pub(super) fn columns_after(&mut self, stored: &Fields) -> Result<Vec<FieldRef>, FileError> {
        let is_taken = |name: &String| stored.iter().any(|field| same_name(field.name(), name));
        self.rescued_column.take_if(|name| self.is_rescue_implied && is_taken(name));
        if let Some(name) = self.names().find(|name| is_taken(name)) {
            let message = format!("The files have a column {name:?}, so bad records need another.");
            return Err(FileError::Option(message));
        }
        Ok(self.names().map(|name| Arc::new(Field::new(name, DataType::Utf8, true))).collect())
    }

    pub(super) fn allows_corrupt(&self) -> bool {
        self.for_inference().allows_corrupt()
    }

    pub(super) fn for_inference(&self) -> Salvage {
        Salvage::new(self, self.rescued_column.is_some(), None)
    }

    /// A chunk's values for some columns of a table that has `width`, these included.
    pub(super) fn read(
        &self,
        format: &dyn TextFormat,
        (file, chunk): (&DataFile, &Chunk),
        columns: &[usize],
        width: usize,
    ) -> Result<(Vec<ArrayRef>, usize), Fault> {
        let stored = width - self.names().count();
        let rescues = self.rescued_column.is_some()
            && (!self.is_rescue_implied || columns.iter().any(|column| column + 1 == width));
        if self.mode != Some(Mode::DropMalformed) && columns.iter().all(|it| *it < stored) {
            return format.read(chunk, columns, &mut Salvage::new(self, rescues, None));
        }
        // Whether a record is bad must not depend on the columns that a query happens to read.
        let mut salvage = Salvage::new(self, rescues, Some(file));
        let (mut all, rows) = format.read(chunk, &Vec::from_iter(0..stored), &mut salvage)?;
        let mut notes = salvage.notes.unwrap_or_default();
        all.extend(self.corrupt_column.as_ref().map(|_| Arc::new(notes.corrupt.finish()) as _));
        all.extend(self.rescued_column.as_ref().map(|_| Arc::new(notes.rescued.finish()) as _));
        let kept = notes.kept.finish();
        let picked = columns.iter().filter_map(|column| all.get(*column));
        let picked: Result<_, _> = picked.map(|values| filter(values, &kept)).collect();
        let picked = picked.map_err(|error| Fault::new(0, error.to_string()))?;
        Ok((picked, rows - kept.false_count()))
    }

    fn names(&self) -> impl Iterator<Item = &String> {
        self.corrupt_column.iter().chain(&self.rescued_column)
    }
}

/// What a reader tells about each record of a chunk.
pub(super) struct Salvage {
    mode: Option<Mode>,
    rescues: bool,
    keeps_corrupt: bool,
    /// `None` if the scan has no use for them.
    notes: Option<Notes>,
}

#[derive(Default)]
struct Notes {
    file_path: String,
    /// The JSON members of the record in hand that have no column, and whether it is bad.
    leftovers: String,
    is_bad: bool,
    corrupt: StringBuilder,
    rescued: StringBuilder,
    kept: BooleanBuilder,
}

impl Salvage {
    fn new(policy: &BadRecords, rescues: bool, notes_on: Option<&DataFile>) -> Self {
        let notes = |file: &DataFile| Notes {
            file_path: Value::from(file.url()).to_string(),
            ..Notes::default()
        };
        let keeps_corrupt = policy.corrupt_column.is_some();
        let mode = policy.mode.or((rescues || keeps_corrupt).then_some(Mode::Permissive));
        Self { mode, rescues, keeps_corrupt, notes: notes_on.map(notes) }
    }

    /// Where the record's values that have no column go, if they are wanted. See [`push_member`].
    #[inline]
    pub(super) fn leftovers(&mut self) -> Option<&mut String> {
        self.notes.as_mut().filter(|_| self.rescues).map(|notes| &mut notes.leftovers)
    }

    pub(super) fn mismatch(&mut self, message: String) -> Result<(), String> {
        match self.mode {
            _ if self.rescues => {}
            None | Some(Mode::FailFast) => {
                return Err(format!("{message} To keep such values, select {RESCUED_COLUMN} too."));
            }
            _ => self.notes.iter_mut().for_each(|notes| notes.is_bad = true),
        }
        Ok(())
    }

    /// Says whether the record is still to be read, as far as it goes.
    pub(super) fn corrupt(&mut self, record: &str, message: String) -> Result<bool, String> {
        if !self.allows_corrupt() {
            return Err(message);
        }
        if self.mode == Some(Mode::DropMalformed) {
            return Ok(false);
        }
        self.notes.iter_mut().for_each(|notes| notes.is_bad = true);
        if !self.keeps_corrupt
            && let Some(leftovers) = self.leftovers()
        {
            push_text_member(leftovers, CORRUPT_COLUMN, record);
        }
        Ok(true)
    }

    /// Follows each record that became a row.
    #[inline]
    pub(super) fn end_row<'a>(&mut self, record: impl FnOnce() -> &'a str) {
        let Some(notes) = &mut self.notes else { return };
        let is_bad = std::mem::take(&mut notes.is_bad);
        notes.kept.append_value(!is_bad || self.mode != Some(Mode::DropMalformed));
        notes.corrupt.append_option(is_bad.then(record));
        let mut leftovers = std::mem::take(&mut notes.leftovers);
        notes.rescued.append_option((!leftovers.is_empty()).then(|| {
            push_member(&mut leftovers, "_file_path", &notes.file_path);
            format!("{{{leftovers}}}")
        }));
    }

    fn allows_corrupt(&self) -> bool {
        matches!(self.mode, Some(Mode::Permissive | Mode::DropMalformed))
    }
}

/// Adds to the members of a JSON object, which are held without its braces.
pub(super) fn push_member(members: &mut String, key: &str, json: &str) {
    let comma = if members.is_empty() { "" } else { "," };
    members.extend([comma, &Value::from(key).to_string(), ":", json]);
}

pub(super) fn push_text_member(members: &mut String, key: &str, text: &str) {
    push_member(members, key, &Value::from(text).to_string());
}
