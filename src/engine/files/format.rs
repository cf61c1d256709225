//! The formats of files, by name and by extension.

use datafusion::datasource::file_format::file_compression_type::FileCompressionType;

use super::FileError;
use super::listing::DataFile;
use super::options::Options;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Format {
    Csv,
    Json,
    Parquet,
    Text,
    Binary,
    Xlsx,
}

/// Each format's names, the usual one first, and its extensions.
const FORMATS: [(Format, &[&str], &[&str]); 6] = [
    (Format::Csv, &["csv"], &["csv", "tsv"]),
    (Format::Json, &["json"], &["json", "jsonl", "ndjson"]),
    (Format::Parquet, &["parquet"], &["parquet"]),
    (Format::Text, &["text"], &["txt", "log"]),
    (Format::Binary, &["binaryFile"], &[]),
    (Format::Xlsx, &["xlsx", "excel"], &["xlsx", "xlsm"]),
];
const CHOICES: &str = "'csv', 'json', 'parquet', 'xlsx', 'text' or 'binaryFile'";

const PACKINGS: [(&str, FileCompressionType); 4] = [
    (".gz", FileCompressionType::GZIP),
    (".bz2", FileCompressionType::BZIP2),
    (".xz", FileCompressionType::XZ),
    (".zst", FileCompressionType::ZSTD),
];

impl Format {
    /// The format that was asked for, or else the one that the files' names agree on.
    pub(super) fn choose(options: &mut Options, files: &[DataFile]) -> Result<Self, FileError> {
        let asked = options.parsed("format", CHOICES, Self::named)?;
        if let Some(format @ (Self::Text | Self::Binary)) = asked {
            return Ok(format);
        }
        // CSV and JSON are often saved as .txt, so that extension decides only when no other does.
        let stated = |file: &DataFile| Self::of(file).filter(|format| *format != Self::Text);
        let found = || files.iter().find_map(stated).or_else(|| files.iter().find_map(Self::of));
        let Some(format) = asked.or_else(found) else {
            let name = files.first().map(DataFile::name).unwrap_or_default();
            return Err(FileError::Option(format!(
                "The name {name:?} doesn't tell its format. Set `format` to {CHOICES}; no other \
                 is supported."
            )));
        };
        let is_stray = |file: &&DataFile| stated(file).or(asked).or(Self::of(file)) != Some(format);
        match files.iter().find(is_stray) {
            Some(stray) if files.len() > 1 => {
                let (names, extensions) = format.spellings();
                let [name, extension] = [names, extensions].map(|it| it.first().unwrap_or(&""));
                let message = format!(
                    "this is not named as a {name} file. Leave it out with \
                     pathGlobFilter => '*.{extension}'."
                );
                Err(FileError::file(&stray.path, message))
            }
            _ => Ok(format),
        }
    }

    pub(super) fn name(self) -> &'static str {
        self.spellings().0.first().unwrap_or(&"")
    }

    fn spellings(self) -> (&'static [&'static str], &'static [&'static str]) {
        let row = FORMATS.iter().find(|(format, ..)| *format == self);
        row.map(|(_, names, extensions)| (*names, *extensions)).unwrap_or_default()
    }

    fn named(name: &str) -> Option<Self> {
        let is_meant = |names: &[&str]| names.iter().any(|known| known.eq_ignore_ascii_case(name));
        FORMATS.iter().find(|(_, names, _)| is_meant(names)).map(|(format, ..)| *format)
    }

    fn of(file: &DataFile) -> Option<Self> {
        let (name, _) = unpacked(file);
        let extension = name.rsplit_once('.')?.1;
        FORMATS.iter().find(|(.., known)| known.contains(&extension)).map(|(format, ..)| *format)
    }
}

/// How a text file is compressed, and its name in lower case without the extension that says so.
pub(super) fn unpacked(file: &DataFile) -> (String, FileCompressionType) {
    let name = file.name().to_lowercase();
    let packed =
        PACKINGS.iter().find_map(|(end, how)| Some((name.strip_suffix(end)?.into(), *how)));
    packed.unwrap_or((name, FileCompressionType::UNCOMPRESSED))
}
