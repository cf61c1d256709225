//! JSON files: objects one after another, on a line each or indented, or in an array.

mod builder;
mod shape;
mod value;

use datafusion::arrow::array::ArrayRef;
use datafusion::arrow::datatypes::Fields;

use self::builder::{Misfits, ObjectBuilder};
use self::shape::{Inference, ObjectShape};
use self::value::{Members, invalid};
use super::FileError;
use super::chunks::{Chunk, Fault, TextFormat};
use super::decode::TextFiles;
use super::marks::Marks;
use super::options::Options;
use super::reader::Request;
use super::salvage::Salvage;
use super::spelling::Spelling;

#[derive(Debug)]
pub(super) struct Settings {
    spelling: Spelling,
    is_multi_line: bool,
    keeps_scalars_as_text: bool,
    infers_timestamps: bool,
}

impl Settings {
    pub(super) fn new(options: &mut Options) -> Result<Self, FileError> {
        for lenience in ["allowComments", "allowSingleQuotes", "allowUnquotedFieldNames"] {
            options.only(lenience, "false")?;
        }
        options.only("readerCaseSensitive", "false")?;
        Ok(Self {
            spelling: Spelling::new(options)?,
            is_multi_line: options.flag("multiLine")?.unwrap_or(false),
            keeps_scalars_as_text: options.flag("primitivesAsString")?.unwrap_or(false),
            infers_timestamps: options.flag("inferTimestamp")?.unwrap_or(false),
        })
    }
}

#[derive(Debug)]
pub(super) struct Json {
    pub fields: Fields,
    settings: Settings,
    line_ends: [char; 2],
    /// For each file, whether its records end with their line, so that a broken one can be passed.
    /// Empty if a broken one is an error anyway.
    is_by_line: Vec<bool>,
}

pub(super) fn open(
    text: &TextFiles,
    settings: Settings,
    request: &Request<'_>,
) -> Result<Json, FileError> {
    let line_ends = text.line_ends.map(char::from);
    let mut is_by_line = Vec::new();
    if request.bad_records.allows_corrupt() && !settings.is_multi_line {
        for file in text.files.iter() {
            is_by_line.push(text.head(file)?.is_some_and(|head| has_lines(&head, line_ends)));
        }
    }
    let mut json = Json { fields: Fields::empty(), settings, line_ends, is_by_line };
    json.fields = match &request.wanted.schema {
        Some(fields) => fields.clone(),
        None => request.wanted.hinted(json.infer(text, request)?)?,
    };
    Ok(json)
}

/// Not if the text starts with an array, or with an object that goes on over several lines.
fn has_lines(head: &str, line_ends: [char; 2]) -> bool {
    let head = head.trim_start();
    let first_line = head.split(line_ends).next().unwrap_or_default();
    let is_long = |(_, length)| length > first_line.len();
    !head.starts_with('[') && first_line.trim_end() != "{" && !first_record(head).is_ok_and(is_long)
}

impl Json {
    /// Every key of every record, in order of name as Spark has them.
    fn infer(&self, text: &TextFiles, request: &Request<'_>) -> Result<Fields, FileError> {
        let settings = &self.settings;
        let inference = request.infers_types.then_some(Inference {
            keeps_scalars_as_text: settings.keeps_scalars_as_text,
            timestamps: Some(&settings.spelling).filter(|_| settings.infers_timestamps),
        });
        let mut shape = ObjectShape::default();
        let survey = |chunk: &Chunk| {
            let (mut shape, mut salvage) =
                (ObjectShape::default(), request.bad_records.for_inference());
            self.for_each_record(chunk, &mut salvage, |members, _| {
                shape.see(members, inference, 1)
            })?;
            Ok(shape)
        };
        let mut merged = Ok(());
        text.survey(self, request.monitor, survey, |more| {
            merged = merged.clone().and_then(|()| shape.merge(more));
        })?;
        merged.map_err(|cause| FileError::Option(format!("In these JSON files {cause}")))?;
        Ok(shape.fields())
    }

    fn for_each_record(
        &self,
        chunk: &Chunk,
        salvage: &mut Salvage,
        mut visit: impl FnMut(&Members<'_>, &mut Salvage) -> Result<(), String>,
    ) -> Result<(), Fault> {
        let (is_array, is_by_line) = (chunk.opening == Some('['), self.is_by_line(chunk.file));
        let is_between = |c: char| {
            c.is_ascii_whitespace()
                || self.line_ends.contains(&c)
                || is_array && matches!(c, '[' | ',' | ']')
        };
        let mut rest = chunk.text.trim_start_matches(is_between);
        while !rest.is_empty() {
            let at = chunk.text.len() - rest.len();
            let fault = |message| Fault::new(at, message);
            let scope =
                if is_by_line { rest.split(self.line_ends).next().unwrap_or(rest) } else { rest };
            let (members, length) = match first_record(scope) {
                Ok((members, length)) => (Some(members), length),
                Err(message) if is_by_line => {
                    let is_kept = salvage.corrupt(scope, message).map_err(fault)?;
                    (is_kept.then(Members::default), scope.len())
                }
                Err(message) => return Err(fault(message)),
            };
            let (record, after) = rest.split_at_checked(length).unwrap_or((rest, ""));
            if let Some(members) = members {
                visit(&members, salvage).map_err(fault)?;
                salvage.end_row(|| record);
            }
            rest = after.trim_start_matches(is_between);
        }
        let content = chunk.text.trim_end();
        if is_array && chunk.is_last && !content.ends_with(']') {
            return Err(Fault::new(
                content.len(),
                "the array is never closed. Is the file cut short?",
            ));
        }
        Ok(())
    }

    fn is_by_line(&self, file: usize) -> bool {
        self.is_by_line.get(file) == Some(&true)
    }
}

impl TextFormat for Json {
    fn start(&self, _: usize) -> usize {
        0
    }

    fn whole_records(&self, file: usize, text: &str) -> usize {
        if self.is_by_line(file) {
            return text.rfind(self.line_ends).map_or(0, |at| at + 1);
        }
        let (mut length, mut depth, mut in_string, mut escaped) = (0, 0_usize, false, None);
        for (at, byte) in Marks::new(text, *b"{}\"\\\\") {
            match byte {
                _ if escaped == Some(at) => {}
                b'"' => in_string = !in_string,
                b'\\' => escaped = Some(at + 1),
                _ if in_string => {}
                b'{' => depth += 1,
                _ => {
                    depth = depth.saturating_sub(1);
                    length = if depth == 0 { at + 1 } else { length };
                }
            }
        }
        length
    }

    fn read(
        &self,
        chunk: &Chunk,
        columns: &[usize],
        salvage: &mut Salvage,
    ) -> Result<(Vec<ArrayRef>, usize), Fault> {
        let fields = columns.iter().filter_map(|index| self.fields.get(*index));
        let builder = ObjectBuilder::new(fields, &self.settings.spelling);
        let mut builder = builder.map_err(|message| Fault::new(0, message))?;
        let mut misfits = Misfits { are_kept: salvage.leftovers().is_some(), first: None };
        let mut rows = 0;
        self.for_each_record(chunk, salvage, |members, salvage| {
            rows += 1;
            let more = builder.push(members, &mut misfits)?;
            salvage.leftovers().into_iter().for_each(|leftovers| leftovers.push_str(&more));
            misfits.first.take().map_or(Ok(()), |message| salvage.mismatch(message))
        })?;
        Ok((builder.finish().map_err(|error| Fault::new(0, error.to_string()))?, rows))
    }
}

/// The object that a text starts with, and its length.
fn first_record(text: &str) -> Result<(Members<'_>, usize), String> {
    let mut stream = serde_json::Deserializer::from_str(text).into_iter();
    match text.starts_with('{').then(|| stream.next()).flatten() {
        Some(members) => Ok((members.map_err(invalid)?, stream.byte_offset())),
        None => Err("a record must be a JSON object, which starts with `{`.".to_owned()),
    }
}
