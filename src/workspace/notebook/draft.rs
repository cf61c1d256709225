//! Edits that are not saved yet, and how they meet their file again.

use std::path::{Component, PathBuf};

use serde::{Deserialize, Serialize};
use twox_hash::XxHash64;

use super::{Cell, Notebook};
use crate::workspace::Workspace;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Draft {
    /// From the workspace's root. `None` for a notebook that has no file yet.
    pub path: Option<PathBuf>,
    /// The [`Notebook::digest`] of the file that the edits started from.
    pub base: Option<u64>,
    pub cells: Vec<Cell>,
}

impl Draft {
    /// The file as it is now. If that is not the draft's base, saving over it is a conflict.
    pub fn open_file(&mut self, workspace: &Workspace) -> Notebook {
        // No draft may steer a save out of the workspace.
        self.path.take_if(|path| !path.components().all(|it| matches!(it, Component::Normal(_))));
        let Some(path) = &self.path else { return Notebook::default() };
        // A notebook that knows of no file is refused wherever one exists.
        let mut notebook = Notebook::load(&workspace.root().join(path)).unwrap_or_default();
        let is_unseen = notebook.digest() != self.base && notebook.cells != self.cells;
        notebook.on_disk.iter_mut().for_each(|file| file.is_unseen = is_unseen);
        notebook
    }
}

impl Notebook {
    /// Stands for the file that it may be saved over without a question.
    pub fn digest(&self) -> Option<u64> {
        let file = self.on_disk.as_ref().filter(|file| !file.is_unseen)?;
        Some(XxHash64::oneshot(0, &file.bytes))
    }
}
