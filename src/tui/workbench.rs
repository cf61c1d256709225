//! The app joined to an executor, with no terminal: messages in, frames out.

use std::{
    sync::mpsc::{self, Receiver, Sender},
    time::Instant,
};

use ratatui::{
    buffer::Buffer,
    layout::{Position, Rect},
};

use super::{
    Exit, Start, TuiError,
    app::{App, Effect, Message},
    image,
    theme::Theme,
    widgets::{canvas::Canvas, status::SPINNER_STEP},
};
use crate::{
    executor::{Executor, Options},
    workspace::Workspace,
};

/// No flood of messages keeps a frame back for longer than this many.
const MAX_MESSAGES_PER_FRAME: usize = 256;

pub struct Workbench {
    pub(super) app: App,
    executor: Executor,
    sender: Sender<Message>,
    receiver: Receiver<Message>,
    exit: Option<Exit>,
}

impl Workbench {
    pub fn open(
        workspace: Workspace,
        options: Options,
        theme: Option<&str>,
        start: Start,
    ) -> Result<Self, TuiError> {
        let app = App::new(&workspace, Theme::named(theme)?, start, Instant::now());
        let (sender, receiver) = mpsc::channel();
        let events = sender.clone();
        let emit = move |event| _ = events.send(Message::Job(Box::new(event)));
        let executor = Executor::start(workspace, options, emit)?;
        let mut workbench = Self { app, executor, sender, receiver, exit: None };
        workbench.handle(Message::Tick);
        Ok(workbench)
    }

    /// Takes a key, a paste or a resize.
    pub fn input(&mut self, event: crossterm::event::Event) {
        self.handle(Message::Input(event));
    }

    /// Waits until there is something new to draw. With no job running that may be for ever.
    pub fn wait(&mut self) {
        let first = match self.is_busy() {
            true => self.receiver.recv_timeout(SPINNER_STEP).ok(),
            false => self.receiver.recv().ok(),
        };
        self.handle(first.unwrap_or(Message::Tick));
        for _ in 0..MAX_MESSAGES_PER_FRAME {
            let Ok(message) = self.receiver.try_recv() else { break };
            self.handle(message);
        }
    }

    /// Waits until every job has ended.
    pub fn settle(&mut self) {
        self.handle(Message::Tick);
        while self.is_busy() && self.exit.is_none() {
            self.wait();
        }
    }

    pub fn is_busy(&self) -> bool {
        !self.app.jobs.is_idle()
    }

    pub fn exit(&self) -> Option<Exit> {
        self.exit
    }

    /// The screen as plain text.
    pub fn text(&self, size: (u16, u16)) -> String {
        image::text(&self.frame(size))
    }

    /// Cancels every job, and waits for commits in flight.
    pub fn close(self) {
        self.executor.shutdown();
    }

    pub(super) fn frame(&self, (width, height): (u16, u16)) -> Buffer {
        let mut buffer = Buffer::empty(Rect::new(0, 0, width, height));
        self.draw(&mut buffer);
        buffer
    }

    /// Returns where the cursor belongs, if text is being typed.
    pub(super) fn draw(&self, buffer: &mut Buffer) -> Option<Position> {
        let mut cursor = None;
        self.app.draw(&mut Canvas::new(buffer, &mut cursor));
        self.app.theme.paint(buffer);
        cursor
    }

    pub(super) fn sender(&self) -> Sender<Message> {
        self.sender.clone()
    }

    fn handle(&mut self, message: Message) {
        if self.exit.is_some() {
            return;
        }
        for effect in self.app.update(message, Instant::now()) {
            match effect {
                Effect::Submit(id, job) => self.executor.submit(id, job),
                Effect::Cancel(id) => self.executor.cancel(id),
                Effect::Release(result) => self.executor.release(result),
                Effect::Exit(exit) => self.exit = Some(exit),
            }
        }
    }
}
