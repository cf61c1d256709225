//! The options of `read_files`. Each is taken by the code that acts on it, and one that nothing
//! took is an error.

use encoding_rs::Encoding;

use super::FileError;
use super::decode::LINE_ENDS;
use super::format::Format;
use super::listing::Ignored;
use crate::engine::spark::Mode;
use crate::sql::{Zone, did_you_mean};

/// Other spellings that Spark and Databricks accept, and the name that we go by.
const ALIASES: [(&str, &str); 5] = [
    ("delimiter", "sep"),
    ("sheet", "sheetName"),
    ("charset", "encoding"),
    ("inferSchema", "inferColumnTypes"),
    ("fileNamePattern", "pathGlobFilter"),
];

#[derive(Clone)]
pub struct Options {
    /// These two concern both the listing and the reading.
    pub(super) zone: Zone,
    pub(super) ignored: Ignored,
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
        let mut options = Self {
            zone: Mode::current().zone,
            ignored: Ignored::default(),
            left,
            asked: Vec::new(),
        };
        let zone = options.parsed("timeZone", "a region or an offset", |it| it.parse().ok())?;
        options.zone = zone.unwrap_or(options.zone);
        options.ignored = Ignored {
            missing: options.flag("ignoreMissingFiles")?.unwrap_or(false),
            corrupt: options.flag("ignoreCorruptFiles")?.unwrap_or(false),
        };
        Ok(options)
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

    /// An option that is one of some words, in any case.
    pub(super) fn choice<T: Copy>(
        &mut self,
        name: &'static str,
        choices: &[(&str, T)],
    ) -> Result<Option<T>, FileError> {
        let words: Vec<_> = choices.iter().map(|(word, _)| format!("'{word}'")).collect();
        self.parsed(name, &words.join(" or "), |value| {
            choices.iter().find(|(word, _)| word.eq_ignore_ascii_case(value)).map(|(_, it)| *it)
        })
    }

    /// An option of which we support one value, as that is what always happens.
    pub(super) fn only(&mut self, name: &'static str, supported: &str) -> Result<(), FileError> {
        let is_supported = |value: &str| value.eq_ignore_ascii_case(supported).then_some(());
        self.parsed(name, &format!("only {supported}"), is_supported).map(drop)
    }

    /// Either of the two bytes ends a record.
    pub(super) fn line_ends(&mut self) -> Result<[u8; 2], FileError> {
        let ends =
            self.parsed("lineSep", "a line break or one ASCII character", |text| {
                match text.as_bytes() {
                    b"\n" | b"\r" | b"\r\n" | br"\n" | br"\r" | br"\r\n" => Some(LINE_ENDS),
                    [byte] => Some([*byte; 2]),
                    _ => None,
                }
            })?;
        Ok(ends.unwrap_or(LINE_ENDS))
    }

    /// Refuses an option that nothing took.
    pub(super) fn finish(mut self, format: Format) -> Result<(), FileError> {
        let Some((name, _)) = self.left.first() else { return Ok(()) };
        self.asked.sort_unstable();
        let advice = if format == Format::Text { " Is `format` meant to be another?" } else { "" };
        Err(FileError::Option(format!(
            "The option `{name}` is not supported for {} files.{}{advice} The options are {}.",
            format.name(),
            did_you_mean(name, self.asked.iter().copied()),
            self.asked.join(", ")
        )))
    }
}
