//! Copying: to the workbench's own clipboard, and through the terminal to the user's.

use super::App;
use crate::tui::widgets::text::counted;

/// In Base64 this stays under the 1 MiB at which tmux drops a sequence.
pub(super) const MAX_SENT_BYTES: usize = 750_000;

impl App {
    /// Also says that it did.
    pub fn copy(&mut self, text: String) {
        let size = match text.lines().count() {
            0 => return self.notify("There is nothing to copy."),
            1 => counted(text.chars().count() as u64, "character"),
            lines => counted(lines as u64, "line"),
        };
        if text.len() <= MAX_SENT_BYTES {
            self.notify(format!("Copied {size}."));
            self.jobs.copy(text.clone());
        } else {
            self.notify(format!(
                "A terminal takes at most 750 kB, so only ^V here has the {size}."
            ));
        }
        self.clipboard = text;
    }
}
