//! The options of `read_files`. Each is taken by the code that acts on it, and one that nothing
//! took is an error.

use datafusion::arrow::datatypes::{Field, Fields};
use encoding_rs::Encoding;

use super::FileError;
use super::listing::DataFile;
use super::names::Names;
use crate::engine::spark::arrow_type;
use crate::sql::{did_you_mean, parse_columns};

/// Other spellings that Spark and Databricks accept, and the name that we go by.
const ALIASES: [(&str, &str); 4] = [
    ("delimiter", "sep"),
    ("charset", "encoding"),
    ("inferSchema", "inferColumnTypes"),
    ("fileNamePattern", "pathGlobFilter"),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Format {
    Csv,
    Json,
    Parquet,
}

impl Format {
    fn name(self) -> &'static str {
        match self {
            Self::Csv => "csv",
            Self::Json => "json",
            Self::Parquet => "parquet",
        }
    }

    fn of(file: &DataFile) -> Option<Self> {
        let name = file.name().to_lowercase();
        match name.strip_suffix(".gz").unwrap_or(&name).rsplit_once('.')?.1 {
            "csv" | "tsv" => Some(Self::Csv),
            "json" | "jsonl" | "ndjson" => Some(Self::Json),
            "parquet" => Some(Self::Parquet),
            _ => None,
        }
    }
}

pub(super) struct Options {
    left: Vec<(String, String)>,
    asked: Vec<&'static str>,
}

impl Options {
    pub(super) fn new(given: &[(String, String)]) -> Result<Self, FileError> {
        let mut left: Vec<(String, String)> = Vec::new();
        for (name, value) in given {
            let alias = ALIASES.iter().find(|(alias, _)| alias.eq_ignore_ascii_case(name));
            let name = alias.map_or(name.as_str(), |(_, name)| name);
            if left.iter().any(|(earlier, _)| earlier.eq_ignore_ascii_case(name)) {
                return Err(FileError::Option(format!("The option `{name}` is given twice.")));
            }
            left.push((name.to_owned(), value.clone()));
        }
        Ok(Self { left, asked: Vec::new() })
    }

    pub(super) fn text(&mut self, name: &'static str) -> Option<String> {
        self.asked.push(name);
        let position = self.left.iter().position(|(given, _)| given.eq_ignore_ascii_case(name))?;
        Some(self.left.remove(position).1)
    }

    /// An option that `parse` reads, or refuses because it is not what is `expected`.
    pub(super) fn parsed<T>(
        &mut self,
        name: &'static str,
        expected: &str,
        parse: impl FnOnce(&str) -> Option<T>,
    ) -> Result<Option<T>, FileError> {
        let Some(value) = self.text(name) else { return Ok(None) };
        parse(&value).map(Some).ok_or_else(|| {
            FileError::Option(format!("The option `{name}` takes {expected}, not {value:?}."))
        })
    }

    pub(super) fn flag(&mut self, name: &'static str) -> Result<Option<bool>, FileError> {
        self.parsed(name, "true or false", |value| value.to_lowercase().parse().ok())
    }

    pub(super) fn encoding(&mut self) -> Result<&'static Encoding, FileError> {
        let by_label = |label: &str| Encoding::for_label_no_replacement(label.as_bytes());
        let encoding = self.parsed("encoding", "a name such as 'windows-1252'", by_label)?;
        Ok(encoding.unwrap_or(encoding_rs::UTF_8))
    }

    /// The format that was asked for, or else the one that the files' names agree on.
    pub(super) fn format(&mut self, files: &[DataFile]) -> Result<Format, FileError> {
        let asked = self.parsed("format", "'csv', 'json' or 'parquet'", |value| {
            [Format::Csv, Format::Json, Format::Parquet]
                .into_iter()
                .find(|format| format.name().eq_ignore_ascii_case(value))
        })?;
        let Some(format) = asked.or_else(|| files.iter().find_map(Format::of)) else {
            let name = files.first().map(DataFile::name).unwrap_or_default();
            return Err(FileError::Option(format!(
                "The name {name:?} doesn't tell its format. Set `format` to 'csv', 'json' or \
                 'parquet'; no other is supported."
            )));
        };
        let is_stray = |file: &&DataFile| Format::of(file).or(asked) != Some(format);
        match files.iter().find(is_stray) {
            Some(stray) if files.len() > 1 => Err(FileError::file(
                &stray.path,
                format!(
                    "this is not named as a {0} file. Leave it out with \
                     pathGlobFilter => '*.{0}'.",
                    format.name()
                ),
            )),
            _ => Ok(format),
        }
    }

    pub(super) fn schema(&mut self) -> Result<Option<Fields>, FileError> {
        let Some(text) = self.text("schema") else { return Ok(None) };
        let invalid = |cause: String| FileError::Option(format!("In the option `schema`: {cause}"));
        let mut names = Names::default();
        let mut fields = Vec::new();
        for column in parse_columns(&text).map_err(|error| invalid(error.to_string()))? {
            if names.insert(&column.name) != fields.len() {
                return Err(invalid(format!("the column {:?} is declared twice.", column.name)));
            }
            let data_type = arrow_type(&column.data_type).map_err(|e| invalid(e.to_string()))?;
            // Spark too reads every column of a file as nullable, whatever is declared.
            fields.push(Field::new(column.name, data_type, true));
        }
        Ok(Some(fields.into()))
    }

    /// Refuses an option that nothing took.
    pub(super) fn finish(mut self, format: Format) -> Result<(), FileError> {
        // These ask for what always happens: records may span lines, and schemas are merged.
        self.flag("multiLine")?;
        self.flag("mergeSchema")?;
        if format == Format::Json {
            self.parsed("mode", "only 'FAILFAST' for JSON", |mode| {
                mode.eq_ignore_ascii_case("FAILFAST").then_some(())
            })?;
        }
        let Some((name, _)) = self.left.first() else { return Ok(()) };
        self.asked.sort_unstable();
        Err(FileError::Option(format!(
            "The option `{name}` is not supported for {} files.{} The options are {}.",
            format.name(),
            did_you_mean(name, self.asked.iter().copied()),
            self.asked.join(", ")
        )))
    }
}
