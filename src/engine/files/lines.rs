//! The format `text`: one column, with a row for each line or for each file.

use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, StringViewArray};
use datafusion::arrow::datatypes::{DataType, Field, Fields};

use super::FileError;
use super::chunks::{Chunk, Fault, TextFormat};
use super::options::Options;
use super::salvage::Salvage;
use super::schema::Wanted;

#[derive(Debug)]
pub(super) enum Lines {
    /// Ended by a line feed, a carriage return, or both.
    Usual,
    EndedBy(String),
    WholeFile,
}

pub(super) fn open(options: &mut Options, wanted: &Wanted) -> Result<(Fields, Lines), FileError> {
    let is_given = |text: &str| (!text.is_empty()).then(|| Lines::EndedBy(text.to_owned()));
    let lines = options.parsed("lineSep", "some text", is_given)?.unwrap_or(Lines::Usual);
    let lines = if options.flag("wholeText")? == Some(true) { Lines::WholeFile } else { lines };
    let default = || wanted.hinted(vec![Field::new("value", DataType::Utf8, true)].into());
    let fields = wanted.schema.clone().map_or_else(default, Ok)?;
    match &fields[..] {
        [only] if *only.data_type() == DataType::Utf8 => Ok((super::with_views(&fields), lines)),
        _ => Err(FileError::Option("The format 'text' has one column, a STRING.".to_owned())),
    }
}

impl TextFormat for Lines {
    fn start(&self, _: usize) -> usize {
        0
    }

    fn whole_records(&self, _: usize, text: &str) -> usize {
        match self {
            // A carriage return at the end may be half of a line end.
            Self::Usual => {
                text.strip_suffix('\r').unwrap_or(text).rfind(['\n', '\r']).map_or(0, |at| at + 1)
            }
            Self::EndedBy(end) => {
                text.match_indices(end).last().map_or(0, |(at, _)| at + end.len())
            }
            Self::WholeFile => 0,
        }
    }

    fn read(
        &self,
        chunk: &Chunk,
        columns: &[usize],
        _: &mut Salvage,
    ) -> Result<(Vec<ArrayRef>, usize), Fault> {
        let text = chunk.text.as_str();
        let values = match self {
            Self::Usual if text.contains('\r') => {
                let text = text.replace("\r\n", "\n");
                StringViewArray::from_iter_values(text.split_terminator(['\n', '\r']))
            }
            Self::Usual => StringViewArray::from_iter_values(text.split_terminator('\n')),
            Self::EndedBy(end) => StringViewArray::from_iter_values(text.split_terminator(end)),
            Self::WholeFile => StringViewArray::from_iter_values([text]),
        };
        let rows = values.len();
        Ok((vec![Arc::new(values) as ArrayRef; columns.len()], rows))
    }
}
