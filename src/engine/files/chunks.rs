//! Text files, decoded and cut into chunks of whole records that threads parse side by side.

use std::fmt::Debug;
use std::io::{BufRead, BufReader, Read};
use std::ops::ControlFlow;
use std::sync::Arc;

use datafusion::arrow::array::ArrayRef;
use datafusion::datasource::file_format::file_compression_type::FileCompressionType;
use encoding_rs::{Decoder, DecoderResult, Encoding};

use super::FileError;
use super::listing::DataFile;
use super::parallel::map_in_order;
use crate::lake::Monitor;

/// Small enough for a core's cache, and large enough for a batch of some thousand rows.
const CHUNK_BYTES: usize = 1 << 20;
const READ_BYTES: usize = 64 << 10;
const LONGEST_RECORD: usize = 128 << 20;

/// A format whose records can be told apart without parsing them.
pub(super) trait TextFormat: Debug + Send + Sync {
    /// Where the records of a file start in its text.
    fn start(&self, file: usize) -> usize;

    /// The length of the whole records in a text that starts with a record.
    fn whole_records(&self, file: usize, text: &str) -> usize;

    /// The chunk's values for some of the table's columns, and the number of its rows.
    fn read(&self, chunk: &Chunk, columns: &[usize]) -> Result<(Vec<ArrayRef>, usize), Fault>;
}

pub(super) struct Chunk {
    pub file: usize,
    pub text: String,
    /// The first character of the file that is not blank.
    pub opening: Option<char>,
    pub is_last: bool,
    /// Where it starts in the file's text.
    start: usize,
}

/// What is wrong at a position in a text.
#[derive(Debug)]
pub(super) struct Fault {
    pub at: usize,
    pub message: String,
}

impl Fault {
    pub(super) fn new(at: usize, message: impl Into<String>) -> Self {
        Self { at, message: message.into() }
    }
}

#[derive(Clone, Debug)]
pub(super) struct TextFiles {
    pub files: Arc<[DataFile]>,
    pub encoding: &'static Encoding,
}

impl TextFiles {
    /// Runs `work` on every chunk and gives `consume` the results in order, until it breaks.
    pub(super) fn for_each_chunk<T: Send>(
        &self,
        format: &dyn TextFormat,
        threads: usize,
        work: impl Fn(&Chunk) -> Result<T, Fault> + Sync,
        mut consume: impl FnMut(T) -> ControlFlow<()>,
    ) -> Result<(), FileError> {
        let chunks = self.files.iter().enumerate().flat_map(|(index, file)| {
            let mut state = Some(self.decode(file));
            std::iter::from_fn(move || {
                Some(state.take()?.and_then(|mut text| {
                    let chunk = text.next_chunk(index, format)?;
                    state = (!chunk.is_last).then_some(Ok(text));
                    Ok((file, chunk))
                }))
            })
        });
        let work = |chunk: Result<(&DataFile, Chunk), FileError>| {
            let (file, chunk) = chunk?;
            work(&chunk).map_err(|fault| self.locate(file, chunk.start + fault.at, fault.message))
        };
        let outcome = map_in_order(chunks, threads, work, |result| match result {
            Ok(value) => consume(value).map_break(Ok),
            Err(error) => ControlFlow::Break(Err(error)),
        });
        outcome.break_value().unwrap_or(Ok(()))
    }

    /// Like [`Self::for_each_chunk`], on every core and to the end, unless it is cancelled.
    pub(super) fn survey<T: Send>(
        &self,
        format: &dyn TextFormat,
        monitor: &Monitor,
        work: impl Fn(&Chunk) -> Result<T, Fault> + Sync,
        mut consume: impl FnMut(T),
    ) -> Result<(), FileError> {
        let threads = std::thread::available_parallelism().map_or(1, usize::from);
        self.for_each_chunk(format, threads, work, |value| {
            consume(value);
            monitor.check().map_or(ControlFlow::Break(()), ControlFlow::Continue)
        })?;
        monitor.check().map_err(FileError::Cancelled)
    }

    /// The whole lines in the first megabyte of a file.
    pub(super) fn head(&self, file: &DataFile) -> Result<String, FileError> {
        let mut text = self.decode(file)?;
        text.fill(CHUNK_BYTES)?;
        if !text.is_finished {
            let Some(end) = text.held.rfind(['\n', '\r']) else {
                return Err(FileError::file(&file.path, "the first line is longer than 1 MiB."));
            };
            text.held.truncate(end + 1);
        }
        Ok(text.held)
    }

    /// Turns a position in a file's text into a line. Lines are counted only now, by reading the
    /// file again, which keeps that cost away from files that have nothing wrong.
    pub(super) fn locate(&self, file: &DataFile, at: usize, message: String) -> FileError {
        let count_lines = || {
            let mut text = self.decode(file)?;
            let (mut line, mut previous, mut left) = (1, 0, at);
            loop {
                let is_valid = text.decode_more(READ_BYTES)?;
                for byte in text.held.bytes().take(left) {
                    line += u64::from(byte == b'\r' || byte == b'\n' && previous != b'\r');
                    previous = byte;
                }
                left = left.saturating_sub(text.held.len());
                if left == 0 || text.is_finished || !is_valid {
                    return Ok(line);
                }
                text.held.clear();
            }
        };
        match count_lines() {
            Ok(line) => FileError::Record { path: file.path.clone(), line, message },
            Err(error) => error,
        }
    }

    fn decode<'a>(&'a self, file: &'a DataFile) -> Result<Text<'a>, FileError> {
        let is_gzip = file.path.extension().is_some_and(|end| end.eq_ignore_ascii_case("gz"));
        let packing =
            if is_gzip { FileCompressionType::GZIP } else { FileCompressionType::UNCOMPRESSED };
        let bytes = packing
            .convert_read(file.open()?)
            .map_err(|error| FileError::file(&file.path, error.to_string()))?;
        Ok(Text {
            source: self,
            file,
            bytes: BufReader::with_capacity(READ_BYTES, bytes),
            decoder: self.encoding.new_decoder(),
            held: String::new(),
            start: 0,
            opening: None,
            is_finished: false,
        })
    }
}

/// One file, as far as it has been decoded.
struct Text<'a> {
    source: &'a TextFiles,
    file: &'a DataFile,
    bytes: BufReader<Box<dyn Read + Send>>,
    decoder: Decoder,
    /// Decoded and not yet handed out. It stands at `start` in the file's text.
    held: String,
    start: usize,
    opening: Option<char>,
    is_finished: bool,
}

impl Text<'_> {
    fn next_chunk(&mut self, file: usize, format: &dyn TextFormat) -> Result<Chunk, FileError> {
        self.fill(CHUNK_BYTES)?;
        if self.start == 0 {
            self.take(format.start(file));
        }
        self.opening = self.opening.or_else(|| self.held.trim_start().chars().next());
        let length = loop {
            if self.is_finished {
                break self.held.len();
            }
            match format.whole_records(file, &self.held) {
                0 if self.held.len() >= LONGEST_RECORD => {
                    let blank = self.held.len() - self.held.trim_start().len();
                    let message = "the record is longer than 128 MiB. Is a quote or brace open?";
                    return Err(self.source.locate(self.file, self.start + blank, message.into()));
                }
                0 => self.fill((2 * self.held.len()).clamp(CHUNK_BYTES, LONGEST_RECORD))?,
                length => break length,
            }
        };
        let start = self.start;
        let text = self.take(length);
        Ok(Chunk { file, text, opening: self.opening, is_last: self.is_finished, start })
    }

    fn take(&mut self, length: usize) -> String {
        let rest = self.held.split_off(self.held.floor_char_boundary(length));
        let taken = std::mem::replace(&mut self.held, rest);
        self.start += taken.len();
        taken
    }

    fn fill(&mut self, length: usize) -> Result<(), FileError> {
        if self.decode_more(length)? {
            return Ok(());
        }
        let message = format!(
            "the text is not valid {}. Name its encoding, as in encoding => 'windows-1252'.",
            self.decoder.encoding().name()
        );
        Err(self.source.locate(self.file, self.start + self.held.len(), message))
    }

    /// Decodes until `length` bytes are held or the file ends. False at bytes that are not text.
    fn decode_more(&mut self, length: usize) -> Result<bool, FileError> {
        let expected = length.min(self.file.size as usize);
        self.held.reserve((expected + READ_BYTES).saturating_sub(self.held.len()));
        while self.held.len() < length && !self.is_finished {
            let bytes = self.bytes.fill_buf().map_err(FileError::io(&self.file.path))?;
            let is_end = bytes.is_empty();
            let (result, read) =
                self.decoder.decode_to_string_without_replacement(bytes, &mut self.held, is_end);
            self.bytes.consume(read);
            match result {
                DecoderResult::InputEmpty => self.is_finished = is_end,
                DecoderResult::OutputFull => self.held.reserve(READ_BYTES),
                DecoderResult::Malformed(..) => return Ok(false),
            }
        }
        Ok(true)
    }
}
