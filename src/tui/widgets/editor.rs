//! Text being typed. ratatui-textarea edits it; drawing is ours, for highlighting and wrapping.

use std::ops::Range;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui_textarea::{CursorMove, TextArea};

use super::canvas::{Area, Canvas};
use super::text;
use crate::tui::theme::Role;

const PAGE_LINES: usize = 10;
const UNDO_STEPS: usize = 10_000;

#[derive(Debug)]
pub struct Editor {
    area: Box<TextArea<'static>>,
    /// The history is ours, because the text area's takes a replacement back in two steps.
    done: Vec<Change>,
    undone: Vec<Change>,
}

/// Bytes of the text, and what stood there before.
#[derive(Debug)]
struct Change {
    range: Range<usize>,
    replaced: String,
}

/// An editor of one line.
#[derive(Debug)]
pub struct Field {
    editor: Editor,
}

impl Editor {
    /// Starts with the cursor at the end.
    pub fn new(text: &str) -> Self {
        let mut editor = Self { area: text_area(text), done: Vec::new(), undone: Vec::new() };
        editor.jump_to_end();
        editor
    }

    pub fn text(&self) -> String {
        self.area.lines().join("\n")
    }

    /// A byte offset into [`Self::text`].
    pub fn cursor(&self) -> usize {
        let cursor = self.area.cursor();
        self.offset((cursor.0, cursor.1))
    }

    pub fn selection(&self) -> Option<Range<usize>> {
        self.area.selection_range().map(|(start, end)| self.offset(start)..self.offset(end))
    }

    /// Returns the text that the key cut out, if it did.
    pub fn press(&mut self, key: KeyEvent) -> Option<String> {
        self.record(|editor| editor.take_key(key));
        let cut = self.area.yank_text();
        self.area.set_yank_text("");
        (!cut.is_empty()).then_some(cut)
    }

    /// Terminals send a pasted line break as a carriage return.
    pub fn paste(&mut self, text: &str) {
        self.record(|it| _ = it.area.insert_str(text.replace("\r\n", "\n").replace('\r', "\n")));
    }

    /// One step for undo. The cursor ends up after the new text.
    pub fn replace(&mut self, range: Range<usize>, text: &str) {
        self.record(|editor| editor.splice(range, text));
    }

    /// Takes the same text spaced differently, and keeps the cursor behind the same character.
    pub fn respace(&mut self, text: &str) {
        let old = self.text();
        let before = old.get(..self.cursor()).unwrap_or_default();
        let passed = before.chars().filter(|it| !it.is_whitespace()).count();
        let ends = text.char_indices().filter(|(_, it)| !it.is_whitespace()).take(passed);
        let cursor = ends.last().map_or(0, |(at, it)| at + it.len_utf8());
        self.replace(0..old.len(), text);
        self.select(cursor..cursor);
    }

    /// Acts on the selected lines, or else the cursor's. Only if all are comments do they come back.
    pub fn toggle_comment(&mut self, marker: &str) {
        let (text, selection) = (self.text(), self.selection().filter(|it| !it.is_empty()));
        let cursor = self.cursor();
        let Range { start, end } = selection.clone().unwrap_or(cursor..cursor);
        // A selection that ends at the start of a line leaves that line alone.
        let end =
            end - usize::from(end > start && text.get(..end).is_some_and(|it| it.ends_with('\n')));
        let start = text.get(..start).and_then(|it| it.rfind('\n')).map_or(0, |at| at + 1);
        let end = text.get(end..).and_then(|it| it.find('\n')).map_or(text.len(), |at| end + at);
        let toggled = toggled(text.get(start..end).unwrap_or_default(), marker);
        self.replace(start..end, &toggled);
        let cursor = (cursor + toggled.len()).saturating_sub(end - start).max(start);
        self.select(selection.map_or(cursor..cursor, |_| start..start + toggled.len()));
    }

    /// An empty range only places the cursor.
    pub fn select(&mut self, range: Range<usize>) {
        self.jump(self.place(range.start));
        if !range.is_empty() {
            self.area.start_selection();
            self.area.move_cursor(self.place(range.end));
        }
    }

    pub fn undo(&mut self) {
        let undone = self.done.pop().map(|change| self.revert(change));
        self.undone.extend(undone);
    }

    pub fn redo(&mut self) {
        let done = self.undone.pop().map(|change| self.revert(change));
        self.done.extend(done);
    }

    pub fn go_to_start(&mut self) {
        self.jump(CursorMove::Jump(0, 0));
    }

    pub fn select_all(&mut self) {
        self.area.select_all();
    }

    fn take_key(&mut self, key: KeyEvent) {
        // The text area pages by a viewport that it has only when it draws itself.
        match (key.code, key.modifiers) {
            (KeyCode::PageUp, _) => (0..PAGE_LINES).for_each(|_| self.jump(CursorMove::Up)),
            (KeyCode::PageDown, _) => (0..PAGE_LINES).for_each(|_| self.jump(CursorMove::Down)),
            (KeyCode::Char('v'), KeyModifiers::CONTROL | KeyModifiers::ALT) => {}
            (KeyCode::Char('u'), KeyModifiers::CONTROL) => _ = self.area.delete_line_by_head(),
            (KeyCode::Home, KeyModifiers::CONTROL) => self.jump(CursorMove::Jump(0, 0)),
            (KeyCode::End, KeyModifiers::CONTROL) => self.jump_to_end(),
            (KeyCode::Enter, _) => self.break_line(),
            _ => _ = self.area.input(key),
        }
    }

    /// Makes one step for undo of whatever `edit` does to the text.
    fn record(&mut self, edit: impl FnOnce(&mut Self)) {
        let old = self.text();
        edit(self);
        let new = self.text();
        if old != new {
            let same = old.bytes().zip(new.bytes()).take_while(|(a, b)| a == b).count();
            let start = old.floor_char_boundary(same);
            let (old, new) = (old.split_at(start).1, new.split_at(start).1);
            let same = old.chars().rev().zip(new.chars().rev()).take_while(|(a, b)| a == b);
            let same: usize = same.map(|(it, _)| it.len_utf8()).sum();
            let replaced = old.split_at(old.len() - same).0.to_owned();
            self.done.push(Change { range: start..start + new.len() - same, replaced });
            self.done.drain(..self.done.len().saturating_sub(UNDO_STEPS));
            self.undone.clear();
        }
    }

    /// Gives the change that reverts this in turn.
    fn revert(&mut self, Change { range, replaced }: Change) -> Change {
        let removed = self.text().get(range.clone()).unwrap_or_default().to_owned();
        self.splice(range.clone(), &replaced);
        Change { range: range.start..range.start + replaced.len(), replaced: removed }
    }

    fn splice(&mut self, range: Range<usize>, text: &str) {
        let old = self.text();
        if let (Some(before), Some(after)) = (old.get(..range.start), old.get(range.end..)) {
            self.area = text_area(&[before, text, after].concat());
            self.jump(self.place(before.len() + text.len()));
        }
    }

    /// The text area jumps no further than 65,535 rows and columns.
    fn place(&self, offset: usize) -> CursorMove {
        let text = self.text();
        let before = text.split_at(text.floor_char_boundary(offset)).0;
        let column = before.rsplit('\n').next().unwrap_or_default().chars().count();
        let [row, column] =
            [before.matches('\n').count(), column].map(|it| it.try_into().unwrap_or(u16::MAX));
        CursorMove::Jump(row, column)
    }

    fn jump_to_end(&mut self) {
        self.jump(CursorMove::Bottom);
        self.jump(CursorMove::End);
    }

    fn jump(&mut self, to: CursorMove) {
        self.area.cancel_selection();
        self.area.move_cursor(to);
    }

    /// The new line starts with the indentation of the one before it.
    fn break_line(&mut self) {
        let cursor = self.area.cursor();
        let line = self.area.lines().get(cursor.0).map_or("", String::as_str);
        let indent = line.chars().take(cursor.1).take_while(|c| matches!(c, ' ' | '\t'));
        self.area.insert_str(std::iter::once('\n').chain(indent).collect::<String>());
    }

    fn offset(&self, (row, column): (usize, usize)) -> usize {
        let lines = self.area.lines();
        let above: usize = lines.iter().take(row).map(|line| line.len() + 1).sum();
        let before = lines.get(row).into_iter().flat_map(|line| line.chars().take(column));
        above + before.map(char::len_utf8).sum::<usize>()
    }
}

fn text_area(text: &str) -> Box<TextArea<'static>> {
    let mut area = TextArea::from(text.split('\n'));
    area.set_max_histories(0);
    area.set_tab_length(2);
    Box::new(area)
}

/// The markers go in one column, at the least indentation. Blank lines get none.
fn toggled(lines: &str, marker: &str) -> String {
    let indent = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let filled = || lines.split('\n').filter(|line| !line.trim().is_empty());
    let is_comment = filled().all(|line| line.split_at(indent(line)).1.starts_with(marker));
    let column = filled().map(indent).min().unwrap_or(0);
    let toggle = |line: &str| {
        let (margin, rest) =
            line.split_at(if is_comment { indent(line) } else { column.min(indent(line)) });
        match rest.strip_prefix(marker).filter(|_| is_comment) {
            Some(rest) => [margin, rest.strip_prefix(' ').unwrap_or(rest)].concat(),
            None if rest.trim().is_empty() => line.to_owned(),
            None => format!("{margin}{marker} {rest}"),
        }
    };
    lines.split('\n').map(toggle).collect::<Vec<_>>().join("\n")
}

impl Field {
    pub fn new(text: &str) -> Self {
        Self { editor: Editor::new(text) }
    }

    pub fn text(&self) -> String {
        self.editor.text().replace('\n', " ")
    }

    pub fn press(&mut self, key: KeyEvent) {
        self.editor.press(key);
    }

    pub fn paste(&mut self, text: &str) {
        self.editor.paste(&text.replace(['\r', '\n'], " "));
    }

    /// Draws on the canvas's first row, moved left as far as keeps the cursor in view.
    pub fn draw(&self, canvas: &mut Canvas<'_>, placeholder: &str) {
        let typed = self.text();
        canvas.span(0, 0, &text::pointer(true, true));
        let mut canvas = canvas.part(Area::new(2, 0, canvas.width() - 2, 1));
        let cursor = text::width_of(typed.get(..self.editor.cursor()).unwrap_or_default());
        let left = (canvas.width() - 1 - cursor).min(0);
        let span =
            if typed.is_empty() { Role::Faint.span(placeholder) } else { Role::Text.span(typed) };
        canvas.span(left, 0, &span);
        canvas.place_cursor(left + cursor, 0);
    }
}
