//! The native notebook: a `.sql` file whose cells start at `-- %%` lines.

use std::{fs, path::Path, sync::Arc};

use super::{WorkspaceError, decode, save};

const MARKER: &str = "-- %%";
const MARKDOWN_TAG: &str = "[markdown]";
const MAX_BYTES: u64 = 64 << 20;

#[derive(Debug, Clone, Default)]
pub struct Notebook {
    pub cells: Vec<Cell>,
    /// The file as it was last read or written, or `None` for a notebook that has no file yet.
    on_disk: Option<Arc<[u8]>>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Cell {
    pub kind: CellKind,
    /// One line, empty for an untitled cell.
    pub title: String,
    /// SQL or Markdown, with `\n` between lines.
    pub source: String,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum CellKind {
    #[default]
    Sql,
    Markdown,
}

impl Notebook {
    pub fn new(cells: Vec<Cell>) -> Self {
        Self { cells, on_disk: None }
    }

    pub fn load(path: &Path) -> Result<Self, WorkspaceError> {
        if fs::metadata(path).map_err(WorkspaceError::io("open", path))?.len() > MAX_BYTES {
            let message = format!("a notebook may be at most {} MiB", MAX_BYTES >> 20);
            return Err(WorkspaceError::Invalid { path: path.to_owned(), message });
        }
        let bytes = fs::read(path).map_err(WorkspaceError::io("read", path))?;
        Ok(Self { cells: parse(&decode(path, &bytes)?), on_disk: Some(bytes.into()) })
    }

    /// Saves atomically, unless another program changed the file and `overwrite` is not set.
    pub fn save(&mut self, path: &Path, overwrite: bool) -> Result<(), WorkspaceError> {
        if !overwrite && path.exists() {
            let current = fs::read(path).map_err(WorkspaceError::io("read", path))?;
            if self.on_disk.as_deref() != Some(&current) {
                return Err(WorkspaceError::ChangedOnDisk(path.to_owned()));
            }
        }
        let bytes = self.to_bytes(path)?;
        save(path, &bytes)?;
        self.on_disk = Some(bytes);
        Ok(())
    }

    fn to_bytes(&self, path: &Path) -> Result<Arc<[u8]>, WorkspaceError> {
        let text = render(&self.cells);
        let Some(old_bytes) = &self.on_disk else { return Ok(text.into_bytes().into()) };
        let old_text = decode(path, old_bytes)?;
        if parse(&old_text) == self.cells {
            return Ok(old_bytes.clone());
        }
        let text = if old_text.contains("\r\n") { text.replace('\n', "\r\n") } else { text };
        Ok(text.into_bytes().into())
    }
}

fn parse(text: &str) -> Vec<Cell> {
    let mut cells = Vec::new();
    let mut cell = Cell::default();
    let mut is_marked = false;
    // Where nothing else ends a line, a carriage return does.
    let text =
        if text.trim_end().contains('\n') { text.to_owned() } else { text.replace('\r', "\n") };
    for line in text.lines() {
        if let Some(next) = parse_marker(line) {
            cells.extend(finish(std::mem::replace(&mut cell, next), is_marked));
            is_marked = true;
            continue;
        }
        let line =
            if is_escaped_marker(line) { line.strip_prefix("-- ") } else { None }.unwrap_or(line);
        cell.source += match cell.kind {
            CellKind::Sql => line,
            CellKind::Markdown => {
                line.strip_prefix("-- ").or(line.strip_prefix("--")).unwrap_or(line)
            }
        };
        cell.source.push('\n');
    }
    cells.extend(finish(cell, is_marked));
    cells
}

fn parse_marker(line: &str) -> Option<Cell> {
    let rest = line.strip_prefix(MARKER)?;
    if rest.starts_with(|c: char| !c.is_whitespace()) {
        return None;
    }
    let rest = rest.trim();
    let (kind, title) = match rest.strip_prefix(MARKDOWN_TAG).or(rest.strip_suffix(MARKDOWN_TAG)) {
        Some(title) => (CellKind::Markdown, title.trim()),
        None => (CellKind::Sql, rest),
    };
    Some(Cell { kind, title: title.to_owned(), source: String::new() })
}

/// A line of a cell that would read as a marker is stored behind one more `-- `.
fn is_escaped_marker(line: &str) -> bool {
    line.strip_prefix("-- ").is_some_and(needs_escape)
}

fn needs_escape(line: &str) -> bool {
    let bare = line.trim_start_matches("-- ");
    line.len() > bare.len() && parse_marker(&format!("-- {bare}")).is_some()
}

/// Blank text above the first marker is no cell.
fn finish(mut cell: Cell, is_marked: bool) -> Option<Cell> {
    cell.source = cell.source.trim_matches('\n').to_owned();
    (is_marked || !cell.source.trim().is_empty()).then_some(cell)
}

fn render(cells: &[Cell]) -> String {
    let mut text = String::new();
    for cell in cells {
        if !text.is_empty() {
            text.push('\n');
        }
        let is_markdown = cell.kind == CellKind::Markdown;
        // A plain SQL file stays one.
        if cells.len() > 1 || is_markdown || !cell.title.is_empty() {
            let tag = if is_markdown { MARKDOWN_TAG } else { "" };
            let title = cell.title.replace(['\r', '\n'], " ");
            let words = [MARKER, tag, &title].into_iter().filter(|word| !word.is_empty());
            text += &words.collect::<Vec<_>>().join(" ");
            text.push('\n');
        }
        for line in cell.source.lines() {
            let line = match (is_markdown, line) {
                (true, "") => "--".to_owned(),
                (true, line) => format!("-- {line}"),
                (false, line) => line.to_owned(),
            };
            if needs_escape(&line) {
                text += "-- ";
            }
            text += &line;
            text.push('\n');
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cell(kind: CellKind, title: &str, source: &str) -> Cell {
        Cell { kind, title: title.to_owned(), source: source.to_owned() }
    }

    #[test]
    fn markers_split_cells() {
        let text = "SELECT 0\n-- %% [markdown]\n-- # Hi\n--\n-- there\n\n-- %% Load\n-- %%sql\nSELECT 1;\n";
        let expected = [
            cell(CellKind::Sql, "", "SELECT 0"),
            cell(CellKind::Markdown, "", "# Hi\n\nthere"),
            cell(CellKind::Sql, "Load", "-- %%sql\nSELECT 1;"),
        ];
        assert_eq!(parse(text), expected);
        assert_eq!(parse(&text.replace('\n', "\r")), expected);
    }

    #[test]
    fn text_that_looks_like_a_marker_stays_in_its_cell() {
        let cells = [
            cell(CellKind::Sql, "", "SELECT '\n-- %% a\n-- -- %%\n'"),
            cell(CellKind::Markdown, "Notes", "%% b\n-- %% c"),
            cell(CellKind::Sql, "", ""),
        ];
        assert_eq!(parse(&render(&cells)), cells);
    }

    #[test]
    fn an_unedited_notebook_saves_byte_for_byte_and_an_edited_one_keeps_its_line_ends() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.sql");
        let odd = "\u{feff}\r\n-- %%   One  \r\n\r\nSELECT 1\r\n\r\n\r\n-- %%\r\nSELECT 2";
        fs::write(&path, odd).unwrap();
        let mut notebook = Notebook::load(&path).unwrap();
        notebook.save(&path, false).unwrap();
        assert_eq!(fs::read_to_string(&path).unwrap(), odd);

        notebook.cells[1].source = "SELECT 3".to_owned();
        notebook.save(&path, false).unwrap();
        let expected = "-- %% One\r\nSELECT 1\r\n\r\n-- %%\r\nSELECT 3\r\n";
        assert_eq!(fs::read_to_string(&path).unwrap(), expected);
    }

    #[test]
    fn a_file_changed_on_disk_is_overwritten_only_on_request() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.sql");
        fs::write(&path, "SELECT 1").unwrap();
        let mut notebook = Notebook::load(&path).unwrap();
        fs::write(&path, "SELECT 2").unwrap();
        assert!(matches!(notebook.save(&path, false), Err(WorkspaceError::ChangedOnDisk(_))));
        assert_eq!(fs::read_to_string(&path).unwrap(), "SELECT 2");
        notebook.save(&path, true).unwrap();
        assert_eq!(fs::read_to_string(&path).unwrap(), "SELECT 1");
    }
}
