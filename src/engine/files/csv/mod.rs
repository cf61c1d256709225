//! CSV files: their columns, matched across files by header, and their rows.

mod header;
mod records;

use datafusion::arrow::array::ArrayRef;
use datafusion::arrow::datatypes::{DataType, Field, Fields};

use self::header::Header;
use self::records::{NO_QUOTE, Record, Records};
use super::FileError;
use super::chunks::{Chunk, Fault, TextFiles, TextFormat};
use super::column::Column;
use super::infer::Guess;
use super::names::Names;
use super::options::Options;
use crate::lake::Monitor;
use crate::sql::did_you_mean;

/// The CSV options. Those that are `None` were not given.
#[derive(Debug)]
pub(super) struct Settings {
    header: Option<bool>,
    separator: Option<String>,
    quote: u8,
    escape: u8,
    null_value: Option<String>,
    skip_rows: Option<usize>,
    /// Whether a bad record gives NULLs rather than an error.
    is_permissive: bool,
}

impl Settings {
    pub(super) fn new(options: &mut Options) -> Result<Self, FileError> {
        let character = |text: &str| match text.as_bytes() {
            [] | [0] => Some(NO_QUOTE),
            [byte] => byte.is_ascii_punctuation().then_some(*byte),
            _ => None,
        };
        let quote = options.parsed("quote", "one punctuation mark", character)?.unwrap_or(b'"');
        let escape = options.parsed("escape", "one punctuation mark", character)?.unwrap_or(quote);
        let separator = options.parsed("sep", "text without quotes or line breaks", |text| {
            let is_clear = !text.bytes().any(|byte| [quote, b'\n', b'\r'].contains(&byte));
            (is_clear && !text.is_empty()).then(|| text.replace("\\t", "\t"))
        })?;
        let is_permissive = options.parsed("mode", "'FAILFAST' or 'PERMISSIVE'", |mode| {
            let is_permissive = mode.eq_ignore_ascii_case("PERMISSIVE");
            (is_permissive || mode.eq_ignore_ascii_case("FAILFAST")).then_some(is_permissive)
        })?;
        Ok(Self {
            header: options.flag("header")?,
            separator,
            quote,
            escape,
            null_value: options.text("nullValue"),
            skip_rows: options.parsed("skipRows", "a whole number", |text| text.parse().ok())?,
            is_permissive: is_permissive.unwrap_or(false),
        })
    }
}

#[derive(Debug)]
pub(super) struct Csv {
    settings: Settings,
    fields: Fields,
    files: Vec<Layout>,
}

/// How one file's fields fall into the table.
#[derive(Debug)]
struct Layout {
    header: Header,
    /// For each of the table's columns, its place in this file's records.
    places: Vec<Option<usize>>,
}

pub(super) fn open(
    text: &TextFiles,
    settings: Settings,
    declared: Option<Fields>,
    infers_types: bool,
    monitor: &Monitor,
) -> Result<(Fields, Csv), FileError> {
    let mut headers = Vec::new();
    for file in text.files.iter() {
        let header = header::read(&text.head(file)?, &settings);
        headers.push(header.map_err(|fault| text.locate(file, fault.at, fault.message))?);
    }
    let is_inferred = declared.is_none() && infers_types;
    let mut csv = match declared {
        Some(fields) => Csv::declared(settings, headers, fields)?,
        None => Csv::by_name(settings, headers),
    };
    if is_inferred {
        csv.infer(text, monitor)?;
    }
    csv.fields = super::with_views(&csv.fields);
    Ok((csv.fields.clone(), csv))
}

impl Csv {
    /// Every column that any file has, as text.
    fn by_name(settings: Settings, headers: Vec<Header>) -> Self {
        let names: Names = headers.iter().flat_map(|header| &header.names).collect();
        let fields: Fields = names.iter().map(|n| Field::new(n, DataType::Utf8, true)).collect();
        let layout = |header| Layout { places: places_by_name(&header, &fields), header };
        let files = headers.into_iter().map(layout).collect();
        Self { settings, fields, files }
    }

    /// A declared schema picks columns by name. Where there is no header, or where it is as wide
    /// as the schema and no name contradicts the order, the schema names them by position.
    fn declared(
        settings: Settings,
        headers: Vec<Header>,
        fields: Fields,
    ) -> Result<Self, FileError> {
        for field in &fields {
            Column::new(field).map_err(FileError::Option)?;
        }
        let spelled: Names = headers.iter().flat_map(|header| &header.names).collect();
        let is_unknown = |field: &Field| spelled.position(field.name()).is_none();
        if settings.header.is_none() && spelled.len() > 0 && fields.iter().all(|f| is_unknown(f)) {
            let hint = fields.first().map(|field| did_you_mean(field.name(), spelled.iter()));
            return Err(FileError::Option(format!(
                "None of the schema's names is on the first line.{} Set header => false if that \
                 line is a row, or header => true to rename its columns.",
                hint.unwrap_or_default()
            )));
        }
        let layout = |mut header: Header| {
            let named = places_by_name(&header, &fields);
            let is_in_order = (named.iter().zip(&fields).enumerate())
                .all(|(at, (place, field))| *place == Some(at) || is_unknown(field));
            if settings.header == Some(false) {
                header.names = (0..fields.len()).map(header::unnamed).collect();
            } else if !is_in_order || header.names.len() != fields.len() {
                return Layout { header, places: named };
            }
            Layout { header, places: (0..fields.len()).map(Some).collect() }
        };
        let files: Vec<Layout> = headers.into_iter().map(layout).collect();
        for (column, field) in fields.iter().enumerate() {
            if spelled.len() > 0 && files.iter().all(|file| file.place(column).is_none()) {
                return Err(FileError::Option(format!(
                    "The schema's column {:?} is in no file's header.{}",
                    field.name(),
                    did_you_mean(field.name(), spelled.iter())
                )));
            }
        }
        Ok(Self { settings, fields, files })
    }

    fn infer(&mut self, text: &TextFiles, monitor: &Monitor) -> Result<(), FileError> {
        let mut guesses = vec![Guess::default(); self.fields.len()];
        let survey = |chunk: &Chunk| {
            let mut guesses = vec![Guess::default(); self.fields.len()];
            self.for_each_row(chunk, |layout, record| {
                for (guess, place) in guesses.iter_mut().zip(&layout.places) {
                    if let Some(value) = self.value(record, *place) {
                        guess.see(value);
                    }
                }
                Ok(())
            })?;
            Ok(guesses)
        };
        text.survey(self, monitor, survey, |more| {
            guesses.iter_mut().zip(more).for_each(|(guess, more)| guess.merge(more));
        })?;

        // Semicolons come from places where 1.250 is a thousand and more, so such a column stays text.
        if self.files.iter().any(|file| file.header.dialect.separator == ";") {
            guesses.iter_mut().filter(|it| it.may_be_grouped()).for_each(|it| *it = Guess::TEXT);
        }
        let fields = self.fields.iter().zip(&guesses);
        let fields = fields.map(|(field, guess)| Field::new(field.name(), guess.data_type(), true));
        let mut fields: Vec<Field> = fields.collect();
        // A spreadsheet pads its rows with columns that have neither a name nor a value.
        while self.settings.header != Some(false)
            && let Some(last) = fields.len().checked_sub(1).filter(|last| *last > 0)
            && guesses.get(last).is_some_and(Guess::is_empty)
            && fields.last().is_some_and(|field| *field.name() == header::unnamed(last))
        {
            fields.pop();
        }
        self.fields = fields.into();
        Ok(())
    }

    fn for_each_row(
        &self,
        chunk: &Chunk,
        mut visit: impl FnMut(&Layout, &Record<'_>) -> Result<(), String>,
    ) -> Result<(), Fault> {
        let Some(layout) = self.files.get(chunk.file) else { return Ok(()) };
        let width = layout.header.names.len();
        let mut records = Records::new(&chunk.text, &layout.header.dialect);
        let mut record = Record::new();
        while let Some(at) = records.next(&mut record)? {
            // Separators that trail a record lose nothing.
            let fits = record.get(width..).is_some_and(|extra| extra.iter().all(Option::is_none));
            if !fits && !self.settings.is_permissive {
                return Err(Fault::new(at, self.wrong_width(layout, &record)));
            }
            visit(layout, &record).map_err(|message| Fault::new(at, message))?;
        }
        Ok(())
    }

    fn wrong_width(&self, layout: &Layout, record: &Record<'_>) -> String {
        let (found, width) = (record.len(), layout.header.names.len());
        let separator = &layout.header.dialect.separator;
        let advice = match found < width {
            true => "To fill short records with NULL, set mode => 'PERMISSIVE'.",
            false => "A field that holds the separator needs quotes around it.",
        };
        let fields = if found == 1 { "field" } else { "fields" };
        format!(
            "the record has {found} {fields} where {width} are expected, with sep => \
             {separator:?}. {advice}"
        )
    }

    #[inline]
    fn value<'r>(&self, record: &'r Record<'_>, place: Option<usize>) -> Option<&'r str> {
        let text = record.get(place?)?.as_deref()?;
        (self.settings.null_value.as_deref() != Some(text)).then_some(text)
    }
}

impl TextFormat for Csv {
    fn start(&self, file: usize) -> usize {
        self.files.get(file).map_or(0, |layout| layout.header.rows_start)
    }

    fn whole_records(&self, file: usize, text: &str) -> usize {
        self.files.get(file).map_or(0, |layout| Records::whole(text, &layout.header.dialect))
    }

    fn read(&self, chunk: &Chunk, columns: &[usize]) -> Result<(Vec<ArrayRef>, usize), Fault> {
        let mut builders = Vec::new();
        for (index, field) in columns.iter().filter_map(|i| Some((*i, self.fields.get(*i)?))) {
            builders.push((index, Column::new(field).map_err(|message| Fault::new(0, message))?));
        }
        let mut rows = 0;
        self.for_each_row(chunk, |layout, record| {
            rows += 1;
            for (index, column) in &mut builders {
                match column.push(self.value(record, layout.place(*index))) {
                    Err(message) if !self.settings.is_permissive => return Err(message),
                    _ => {}
                }
            }
            Ok(())
        })?;
        Ok((builders.into_iter().map(|(_, column)| column.finish()).collect(), rows))
    }
}

impl Layout {
    fn place(&self, column: usize) -> Option<usize> {
        *self.places.get(column)?
    }
}

fn places_by_name(header: &Header, fields: &Fields) -> Vec<Option<usize>> {
    let names: Names = header.names.iter().collect();
    fields.iter().map(|field| names.position(field.name())).collect()
}
