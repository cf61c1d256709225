//! The top of a CSV file: its separator, the names of its columns, and where its rows start.

use datafusion::arrow::datatypes::DataType;

use super::Settings;
use super::records::{Dialect, Record, Records, STRAY_QUOTE};
use crate::engine::files::MOST_COLUMNS;
use crate::engine::files::chunks::Fault;
use crate::engine::files::infer::Guess;
use crate::engine::files::names::Names;
use crate::engine::files::spelling::Spelling;

/// The separators that spreadsheets and databases write, the default first.
const SEPARATORS: [&str; 4] = [",", ";", "\t", "|"];
/// This many records at the top tell the separator, and whether a title stands over the header.
const SAMPLE: usize = 20;

#[derive(Debug)]
pub(super) struct Header {
    pub dialect: Dialect,
    /// Distinct names. There are none in an empty file.
    pub names: Vec<String>,
    /// Where the rows start in the file's text.
    pub rows_start: usize,
}

/// A record near the top of a file.
struct Line {
    start: usize,
    end: usize,
    cells: Vec<String>,
}

impl Line {
    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }

    fn has_typed_cell(&self) -> bool {
        self.cells.iter().any(|cell| is_typed([cell]))
    }
}

/// Whether the values are all numbers, all dates, or all of another type that is not text.
fn is_typed<'a>(values: impl IntoIterator<Item = &'a String>) -> bool {
    let mut guess = Guess::default();
    values.into_iter().for_each(|value| guess.see(value, &Spelling::ISO));
    guess.data_type() != DataType::Utf8
}

fn column(rows: &[Line], place: usize) -> impl Iterator<Item = &String> {
    rows.iter().filter_map(move |row| row.cells.get(place))
}

pub(super) fn read(head: &str, settings: &Settings) -> Result<Header, Fault> {
    let line_ends = settings.dialect.line_ends;
    let mut top = (0..settings.skip_rows.unwrap_or(0))
        .try_fold(0, |top, _| line_after(head, top, line_ends))
        .or(head.is_empty().then_some(0))
        .ok_or_else(|| Fault::new(0, "`skipRows` passes the end of the file, or its first MiB."))?;
    let mut separator = settings.has_separator.then_some(settings.dialect.separator.as_str());
    if let Some((named, next)) = excel_separator(head, top, line_ends) {
        (separator, top) = (separator.or(Some(named)), next);
    }
    let dialect =
        |separator: &str| Dialect { separator: separator.to_owned(), ..settings.dialect.clone() };
    let has_header = settings.header.unwrap_or(true);
    let may_have_title = has_header && settings.skip_rows.is_none();
    let mut dialect = match separator {
        Some(separator) => dialect(separator),
        None => choose(SEPARATORS.map(dialect), head, top, has_header, may_have_title),
    };
    if has_header && settings.finds_padding {
        let first_line = head
            .get(top..)
            .unwrap_or_default()
            .trim_start()
            .split(line_ends.map(char::from))
            .next();
        let mut later_names =
            first_line.unwrap_or_default().split(&dialect.separator).skip(1).peekable();
        dialect.trims_start =
            later_names.peek().is_some() && later_names.all(|name| name.starts_with(' '));
    }

    let lines = sample(head, top, &dialect)?;
    let lines = if may_have_title { below_title(head, &lines, line_ends)? } else { &lines };
    let Some(first) = lines.first() else {
        return Ok(Header { dialect, names: Vec::new(), rows_start: top });
    };
    if first.cells.len() > MOST_COLUMNS {
        return Err(Fault::new(first.start, format!("there are over {MOST_COLUMNS} columns.")));
    }
    if first.cells.iter().any(|cell| cell.contains('\0')) {
        let message = "the line holds zero bytes. If this is text, try encoding => 'UTF-16LE'.";
        return Err(Fault::new(first.start, message));
    }
    if settings.header.is_none() {
        refuse_row(lines)?;
    }
    let (names, rows_start) = match has_header {
        true => (distinct(&first.cells), first.end),
        false => ((0..first.cells.len()).map(unnamed).collect(), top),
    };
    Ok(Header { dialect, names, rows_start })
}

/// Spark's name for a column that has none.
pub(super) fn unnamed(position: usize) -> String {
    format!("_c{position}")
}

fn line_after(head: &str, start: usize, line_ends: [u8; 2]) -> Option<usize> {
    let rest = head.get(start..)?;
    let (length, end) = rest.split_at_checked(rest.find(line_ends.map(char::from))?)?;
    Some(start + length.len() + if end.starts_with("\r\n") { 2 } else { 1 })
}

/// Excel's convention of a first line `sep=;`, and where the next line starts.
fn excel_separator(head: &str, top: usize, line_ends: [u8; 2]) -> Option<(&str, usize)> {
    let next = line_after(head, top, line_ends)?;
    let named = head.get(top..next)?.strip_prefix("sep=")?.trim_end_matches(['\n', '\r']);
    (named.len() == 1).then_some((named, next))
}

/// The dialect that splits the most records as it splits the header; a comma when it is a tie.
///
/// Where a title may stand first, the last record speaks for the header. It takes more than a split
/// in two, which `a|b` in a lone column would give: a third field, or a number or a date. With no
/// header, all records must split alike, into over twice the fields that commas give, and the first
/// must have a number or a date.
fn choose(
    [comma, others @ ..]: [Dialect; 4],
    head: &str,
    top: usize,
    has_header: bool,
    may_have_title: bool,
) -> Dialect {
    let score = |dialect: &Dialect| {
        let lines = sample(head, top, dialect).unwrap_or_default();
        let width = |line: &Line| line.cells.len();
        let count = |model: &Line| lines.iter().filter(|line| width(line) == width(model)).count();
        let first = lines.first().filter(|line| width(line) > 1);
        if !has_header {
            let even = first.filter(|line| count(line) == lines.len());
            return match dialect.separator.as_str() {
                "," => 2 * even.map_or(0, width),
                _ => even.filter(|line| line.has_typed_cell()).map_or(0, width),
            };
        }
        let is_row = |line: &&Line| width(line) > 2 || width(line) == 2 && line.has_typed_cell();
        first.or(lines.last().filter(|line| may_have_title && is_row(line))).map_or(0, count)
    };
    let scored = others.into_iter().map(|dialect| (score(&dialect), dialect));
    scored.fold((score(&comma), comma), |best, next| if next.0 > best.0 { next } else { best }).1
}

/// The first records. One that is broken ends the sample, unless it is the very first.
fn sample(head: &str, top: usize, dialect: &Dialect) -> Result<Vec<Line>, Fault> {
    let mut records = Records::new(head.get(top..).unwrap_or_default(), dialect);
    let mut record = Record::new();
    let mut lines = Vec::new();
    while lines.len() < SAMPLE {
        let next = records.next(&mut record).and_then(|start| match start {
            Some(start) if records.has_stray_quote => Err(Fault::new(start, STRAY_QUOTE)),
            _ => Ok(start),
        });
        match next {
            Ok(Some(start)) => {
                let cells = record.iter().map(|cell| cell.as_deref().unwrap_or("").trim().into());
                let end = top + records.position();
                lines.push(Line { start: top + start, end, cells: cells.collect() });
            }
            Err(fault) if lines.is_empty() => return Err(Fault { at: top + fault.at, ..fault }),
            _ => break,
        }
    }
    Ok(lines)
}

/// The lines from the header on. A title has one cell, or two, where a line below it has many. It
/// is passed over only if that line is surely a header: all names, over a column that is not text.
fn below_title<'a>(head: &str, lines: &'a [Line], line_ends: [u8; 2]) -> Result<&'a [Line], Fault> {
    let widest = lines.iter().map(Line::filled).max().unwrap_or(0);
    let is_title = |line: &Line| match line.filled() {
        // `,value` heads a frame that was saved with its index.
        1 => widest > 1 && line.cells != ["", line.cells.last().map_or("", String::as_str)],
        filled => filled == 2 && widest > 4,
    };
    let count = lines.iter().take_while(|line| is_title(line)).count();
    let Some(([first, ..], from_header @ [header, rows @ ..])) = lines.split_at_checked(count)
    else {
        return Ok(lines);
    };
    // A narrow table with a record that is too wide has no title.
    if rows.iter().filter(|row| row.cells.len() == first.cells.len()).count() * 2 > rows.len()
        && first.cells.len() < header.cells.len()
    {
        return Ok(lines);
    }
    if header.filled() == widest
        && !header.has_typed_cell()
        && rows.iter().all(|row| row.cells.len() == header.cells.len())
        && (0..header.cells.len()).any(|place| is_typed(column(rows, place)))
    {
        return Ok(from_header);
    }
    let starts = std::iter::successors(Some(0), |start| line_after(head, *start, line_ends));
    let above = starts.take_while(|start| *start < header.start).count();
    let message = format!(
        "this looks like a title, since line {} has {} fields. If that is the header, set \
         skipRows => {above}; if this is, set skipRows => 0.",
        above + 1,
        header.cells.len()
    );
    Err(Fault::new(first.start, message))
}

/// A first line whose numbers and dates stand over numbers and dates is a row, and taking it for
/// names would lose it. Years, as in `country,2023,2024`, are likelier to be names.
fn refuse_row(lines: &[Line]) -> Result<(), Fault> {
    let Some((first, rows)) = lines.split_first() else { return Ok(()) };
    let mut evidence = None;
    for (place, cell) in first.cells.iter().enumerate().filter(|(_, cell)| !cell.is_empty()) {
        if is_typed(column(rows, place)) {
            if !is_typed(column(lines, place)) {
                return Ok(());
            }
            let is_year = cell.parse().is_ok_and(|year: u16| (1900..2100).contains(&year));
            evidence = evidence.or(Some(cell).filter(|_| !is_year));
        }
    }
    let Some(cell) = evidence else { return Ok(()) };
    let message = format!(
        "this looks like a row and not a header, since it holds {cell:?}. Set header => false, or \
         header => true if these are names."
    );
    Err(Fault::new(first.start, message))
}

/// As in Spark, a name that repeats in any case gets its position: `a,A` becomes `a0,A1`.
fn distinct(cells: &[String]) -> Vec<String> {
    let given: Names = cells.iter().collect();
    let mut uses = vec![0; given.len()];
    for position in cells.iter().filter_map(|cell| given.position(cell)) {
        uses.get_mut(position).into_iter().for_each(|count| *count += 1);
    }
    let mut taken = given.clone();
    let name = |(position, cell): (usize, &String)| {
        let mut name = match given.position(cell).and_then(|at| uses.get(at)) {
            _ if cell.is_empty() => unnamed(position),
            Some(1) => return cell.clone(),
            _ => format!("{cell}{position}"),
        };
        while taken.position(&name).is_some() {
            name.push('_');
        }
        taken.insert(&name);
        name
    };
    cells.iter().enumerate().map(name).collect()
}
