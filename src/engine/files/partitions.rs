//! Columns that come from folder names, as in `year=2024/month=1/part.csv`.

use std::sync::Arc;

use datafusion::arrow::array::ArrayRef;
use datafusion::arrow::datatypes::{Field, FieldRef, Fields};
use percent_encoding::percent_decode_str;

use super::FileError;
use super::column::Column;
use super::infer::Guess;
use super::listing::DataFile;
use super::names::Names;

/// What Hive and Spark write for NULL.
const NULL: &str = "__HIVE_DEFAULT_PARTITION__";

/// A column that has one value for each file.
#[derive(Clone, Debug)]
pub(super) struct Constant {
    pub field: FieldRef,
    pub by_file: ArrayRef,
}

#[derive(Default)]
pub(super) struct Partitions {
    names: Names,
    /// For each name, each file's value.
    values: Vec<Vec<Option<String>>>,
}

impl Partitions {
    pub(super) fn find(files: &[DataFile]) -> Self {
        let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let mut found = Self::default();
        for (index, file) in files.iter().enumerate() {
            let folders = file.below.parent().into_iter().flatten();
            let pairs = folders.filter_map(|folder| folder.to_str()?.split_once('='));
            for (name, value) in pairs.filter(|(name, _)| !name.is_empty()) {
                let position = found.names.insert(&decode(name));
                found.values.resize_with(found.names.len(), || vec![None; files.len()]);
                if let Some(slot) = found.values.get_mut(position).and_then(|v| v.get_mut(index)) {
                    *slot = (value != NULL && !value.is_empty()).then(|| decode(value));
                }
            }
        }
        found
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.names.position(name).is_some()
    }

    /// The partition columns, leaving out any that the files hold themselves.
    pub(super) fn columns(
        &self,
        files: &[DataFile],
        stored: &Fields,
        declared: Option<&Fields>,
        infers_types: bool,
    ) -> Result<Vec<Constant>, FileError> {
        let stored: Names = stored.iter().map(|field| field.name()).collect();
        let mut columns = Vec::new();
        for (position, (name, values)) in self.names.iter().zip(&self.values).enumerate() {
            if stored.position(name).is_some() {
                continue;
            }
            let mut declared = declared.into_iter().flatten();
            let declared =
                declared.find(|field| self.names.position(field.name()) == Some(position));
            let field = declared.cloned().unwrap_or_else(|| {
                let mut guess = Guess::default();
                values.iter().flatten().filter(|_| infers_types).for_each(|text| guess.see(text));
                Arc::new(Field::new(name, guess.data_type(), true))
            });
            let mut column = Column::new(&field).map_err(FileError::Option)?;
            for (file, value) in files.iter().zip(values) {
                column
                    .push(value.as_deref())
                    .map_err(|cause| FileError::file(&file.path, cause))?;
            }
            columns.push(Constant { by_file: column.finish(), field });
        }
        Ok(columns)
    }
}
