//! The options of CSV files, and of sheets that are read as CSV.

use super::records::{Dialect, NO_BYTE};
use crate::engine::files::FileError;
use crate::engine::files::options::Options;
use crate::engine::files::sheet::ROW_END;
use crate::engine::files::spelling::Spelling;

/// Those that are `None` were not given.
#[derive(Debug)]
pub struct Settings {
    pub dialect: Dialect,
    /// If not, each file's own is found.
    pub(super) has_separator: bool,
    /// Whether a header such as `a, b` shows that blanks follow the separators.
    pub(super) finds_padding: bool,
    pub(super) header: Option<bool>,
    /// Whether a schema names columns by position, whatever the header says.
    pub(super) enforces_schema: bool,
    pub(super) null_value: Option<String>,
    pub(super) skip_rows: Option<usize>,
    pub(super) spelling: Spelling,
}

impl Settings {
    pub fn new(options: &mut Options) -> Result<Self, FileError> {
        let mut mark = |name| {
            options.parsed(name, "one punctuation mark", |text| match text.as_bytes() {
                [] | [0] => Some(NO_BYTE),
                [byte] => byte.is_ascii_punctuation().then_some(*byte),
                _ => None,
            })
        };
        let quote = mark("quote")?.unwrap_or(b'"');
        let (escape, comment) = (mark("escape")?.unwrap_or(quote), mark("comment")?);
        let line_ends = options.line_ends()?;
        let separator = options.parsed("sep", "text without quotes or line breaks", |text| {
            let is_clear = !text.bytes().any(|byte| byte == quote || line_ends.contains(&byte));
            (is_clear && !text.is_empty()).then(|| text.replace("\\t", "\t"))
        })?;
        if line_ends.contains(&quote) || line_ends.contains(&escape) {
            return Err(FileError::Option("`lineSep` can't be the quote or its escape.".into()));
        }
        // Records may always span lines.
        options.flag("multiLine")?;
        let has_separator = separator.is_some();
        let trims_start = options.flag("ignoreLeadingWhiteSpace")?;
        let finds_padding = !has_separator && trims_start.is_none();
        let dialect = Dialect {
            separator: separator.unwrap_or_else(|| ",".to_owned()),
            quote,
            escape,
            comment: comment.unwrap_or(NO_BYTE),
            line_ends,
            trims_start: trims_start.unwrap_or(false),
            trims_end: options.flag("ignoreTrailingWhiteSpace")?.unwrap_or(false),
            empty_value: options.text("emptyValue").unwrap_or_default(),
        };
        Ok(Self {
            has_separator,
            finds_padding,
            ..Self::with(dialect, Spelling::new(options)?, options)?
        })
    }

    /// A sheet's own dates arrive as ISO 8601, so it takes no pattern.
    pub fn for_sheets(options: &mut Options) -> Result<Self, FileError> {
        let dialect = Dialect {
            separator: ",".to_owned(),
            quote: b'"',
            escape: b'"',
            comment: NO_BYTE,
            line_ends: [ROW_END; 2],
            trims_start: false,
            trims_end: false,
            empty_value: String::new(),
        };
        let header = options.choice("headerRows", &[("0", false), ("1", true)])?;
        let settings = Self::with(dialect, Spelling::in_zone(options.zone), options)?;
        match (header, settings.header) {
            (Some(_), Some(_)) => {
                Err(FileError::Option("Give `header` or `headerRows`, not both.".into()))
            }
            (one, other) => Ok(Self { header: one.or(other), ..settings }),
        }
    }

    fn with(
        dialect: Dialect,
        spelling: Spelling,
        options: &mut Options,
    ) -> Result<Self, FileError> {
        options.only("readerCaseSensitive", "false")?;
        options.only("preferDate", "true")?;
        Ok(Self {
            dialect,
            has_separator: true,
            finds_padding: false,
            header: options.flag("header")?,
            enforces_schema: options.flag("enforceSchema")?.unwrap_or(false),
            null_value: options.text("nullValue"),
            skip_rows: options.parsed("skipRows", "a whole number", |text| text.parse().ok())?,
            spelling,
        })
    }
}
