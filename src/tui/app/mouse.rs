//! The mouse acts on the targets that the last frame left.

use std::{
    cell::RefCell,
    time::{Duration, Instant},
};

use crossterm::event::{KeyCode, MouseButton, MouseEvent, MouseEventKind};

use super::App;
use crate::tui::{
    Screen,
    commands::Scope,
    screens::flow,
    widgets::{
        canvas::{Area, Canvas},
        marks::{Act, Gesture, Pointer, Target},
        scroll::Motion,
    },
};

const DOUBLE_CLICK: Duration = Duration::from_millis(400);
const MIN_PANE_WIDTH: i32 = 12;

#[derive(Default)]
pub struct Mouse {
    pub targets: RefCell<Vec<Target>>,
    /// Where the user has put the rule right of a screen's list.
    list_width: Option<i32>,
    /// Where the last frame had it.
    shown_list_width: std::cell::Cell<i32>,
    dragged: Option<Act>,
    last_click: Option<((i32, i32), Instant)>,
}

impl App {
    pub fn toggle_mouse(&mut self) {
        self.preferences.has_mouse ^= true;
        self.notify(match self.preferences.has_mouse {
            true => "The mouse clicks, scrolls and resizes.",
            false => "The mouse is the terminal's, for selecting text.",
        });
    }

    pub fn widen_list(&mut self, columns: i32) {
        self.mouse.list_width = Some(self.mouse.shown_list_width.get() + columns);
    }

    /// Gives a list and the pane right of it, with a rule between them that can be dragged.
    pub fn split_off_list(&self, canvas: &mut Canvas<'_>, usual_width: i32) -> (Area, Area) {
        let fitted =
            |width: i32| width.max(MIN_PANE_WIDTH).min(canvas.width() - MIN_PANE_WIDTH).max(0);
        let x = self.mouse.list_width.map_or(usual_width, fitted);
        self.mouse.shown_list_width.set(x);
        let mut rule = canvas.part(Area::new(x, 0, 1, canvas.height()));
        rule.target(Gesture::Drag, |app, pointer| app.mouse.list_width = Some(pointer.x));
        canvas.split_columns(x)
    }

    pub(super) fn take_mouse(&mut self, event: MouseEvent) {
        let (x, y) = (i32::from(event.column), i32::from(event.row));
        let mut pointer = Pointer { x, is_alternate: false, is_double: false };
        let pans_the_flow = self.screen == Screen::Flow && self.overlays.is_empty();
        let motion = match event.kind {
            MouseEventKind::Down(button) => {
                let earlier = self.mouse.last_click.replace(((x, y), self.now));
                pointer.is_alternate = button == MouseButton::Right || !event.modifiers.is_empty();
                pointer.is_double = earlier
                    .is_some_and(|(place, at)| place == (x, y) && self.now - at < DOUBLE_CLICK);
                self.notice = None;
                self.mouse.dragged = self.take_targets((x, y), |it| it == Gesture::Drag).pop();
                for act in self.take_targets((x, y), |it| it != Gesture::Drag) {
                    act(self, pointer);
                }
                None
            }
            MouseEventKind::Drag(_) => {
                let dragged = self.mouse.dragged.take();
                dragged.iter().for_each(|act| act(self, pointer));
                self.mouse.dragged = dragged;
                None
            }
            MouseEventKind::Up(_) | MouseEventKind::Moved => None,
            MouseEventKind::ScrollUp => Some((Motion::Up, KeyCode::Up)),
            MouseEventKind::ScrollDown => Some((Motion::Down, KeyCode::Down)),
            MouseEventKind::ScrollLeft => Some((Motion::Left, KeyCode::Left)),
            MouseEventKind::ScrollRight => Some((Motion::Right, KeyCode::Right)),
        };
        if pans_the_flow {
            flow::mouse::pan(self, event);
        } else if let Some((motion, key)) = motion {
            for act in self.take_targets((x, y), |it| it == Gesture::Touch) {
                act(self, pointer);
            }
            match self.scopes().contains(&Scope::Edit) {
                true => self.notebook.edit(|editor| _ = editor.press(key.into())),
                false => self.go(motion),
            }
        }
    }

    /// A target acts once, as it knows only the state that it was drawn from.
    fn take_targets(&self, (x, y): (i32, i32), is_meant: impl Fn(Gesture) -> bool) -> Vec<Act> {
        let mut targets = self.mouse.targets.borrow_mut();
        let hit = targets.extract_if(.., |it| is_meant(it.gesture) && it.area.contains(x, y));
        hit.map(|it| it.act).collect()
    }
}
