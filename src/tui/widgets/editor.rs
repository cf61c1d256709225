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
}

/// An editor of one line.
#[derive(Debug)]
pub struct Field {
    editor: Editor,
}

impl Editor {
    /// Starts with the cursor at the end.
    pub fn new(text: &str) -> Self {
        let mut area = TextArea::from(text.split('\n'));
        area.set_max_histories(UNDO_STEPS);
        area.set_tab_length(2);
        area.move_cursor(CursorMove::Bottom);
        area.move_cursor(CursorMove::End);
        Self { area: Box::new(area) }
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

    pub fn press(&mut self, key: KeyEvent) {
        // The text area pages by a viewport that it has only when it draws itself.
        match (key.code, key.modifiers) {
            (KeyCode::PageUp, _) => (0..PAGE_LINES).for_each(|_| self.jump(CursorMove::Up)),
            (KeyCode::PageDown, _) => (0..PAGE_LINES).for_each(|_| self.jump(CursorMove::Down)),
            (KeyCode::Char('v'), KeyModifiers::CONTROL) => _ = self.area.paste(),
            (KeyCode::Char('v'), KeyModifiers::ALT) => {}
            (KeyCode::Home, KeyModifiers::CONTROL) => self.jump(CursorMove::Jump(0, 0)),
            (KeyCode::End, KeyModifiers::CONTROL) => {
                self.jump(CursorMove::Bottom);
                self.jump(CursorMove::End);
            }
            (KeyCode::Enter, _) => self.break_line(),
            _ => _ = self.area.input(key),
        }
    }

    /// Terminals send a pasted line break as a carriage return.
    pub fn paste(&mut self, text: &str) {
        self.area.insert_str(text.replace("\r\n", "\n").replace('\r', "\n"));
    }

    pub fn undo(&mut self) {
        self.area.undo();
    }

    pub fn redo(&mut self) {
        self.area.redo();
    }

    pub fn go_to_start(&mut self) {
        self.jump(CursorMove::Jump(0, 0));
    }

    pub fn select_all(&mut self) {
        self.area.select_all();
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

impl Field {
    pub fn new(text: &str) -> Self {
        Self { editor: Editor::new(text) }
    }

    pub fn text(&self) -> String {
        self.editor.text().replace('\n', " ")
    }

    pub fn press(&mut self, key: KeyEvent) {
        match (key.code, key.modifiers) {
            (KeyCode::Char('u'), KeyModifiers::CONTROL) => {
                _ = self.editor.area.delete_line_by_head()
            }
            _ => self.editor.press(key),
        }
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
