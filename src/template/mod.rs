//! The workspaces that `lakebook init` makes. Their files are embedded in the binary.

mod adventureworks;
mod calendar;
mod dice;
mod landing;
mod orders;
mod words;
mod wwi;

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use include_dir::{Dir, DirEntry, include_dir};

pub use self::landing::{can_deliver, deliver_next_day};
use crate::engine::files::FileError;
use crate::workspace::{WorkspaceError, save};

static NOTEBOOKS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/notebooks");
static ASSETS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/assets/templates");
/// Stored without its dot, so that it doesn't act on this repository.
const GITIGNORE: &[u8] = include_bytes!("../../assets/templates/gitignore");

/// At this scale the sample's keys still fit an INT.
const LARGEST_SCALE: u32 = 10_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Template {
    /// A workspace with one short notebook
    #[default]
    Empty,
    /// A star schema with history, in bronze, silver and gold lakehouses
    Adventureworks,
    /// Partitioned facts and their aggregates, from Parquet files
    Wwi,
    /// A declarative pipeline over files that keep arriving
    Orders,
}

#[derive(Debug, thiserror::Error)]
pub enum TemplateError {
    #[error(transparent)]
    Workspace(#[from] WorkspaceError),
    #[error(transparent)]
    Data(#[from] FileError),
    #[error("{} already exists, so nothing was written. Choose a new folder.", .0.display())]
    Exists(PathBuf),
    #[error("{} lacks {}", folder.display(), names.join(", "))]
    MissingData { folder: PathBuf, names: Vec<String> },
    #[error("--scale runs from 1 to {LARGEST_SCALE}")]
    Scale,
    #[error("--scale multiplies the sample data, so it can't go with --data")]
    ScaleWithData,
    #[error("The empty template has no data. --scale and --data need another --template")]
    EmptyWithData,
    #[error("Only a workspace with the generated sample data can take a next delivery")]
    NotGenerated,
    #[error("{} is no longer the generated file, so nothing was delivered", .0.display())]
    Edited(PathBuf),
    #[error("The delivery would replace {}, so nothing was delivered", .0.display())]
    InTheWay(PathBuf),
}

/// Makes a workspace in a folder that may exist. If any of its files is there already, nothing is
/// written; only a `.gitignore` is kept and passed over.
pub fn create(
    dir: &Path,
    template: Template,
    scale: u32,
    data: Option<&Path>,
) -> Result<(), TemplateError> {
    let (name, landed) = match template {
        _ if !(1..=LARGEST_SCALE).contains(&scale) => return Err(TemplateError::Scale),
        Template::Empty if scale > 1 || data.is_some() => return Err(TemplateError::EmptyWithData),
        _ if scale > 1 && data.is_some() => return Err(TemplateError::ScaleWithData),
        Template::Empty => ("empty", Vec::new()),
        Template::Adventureworks => ("adventureworks", adventureworks::paths(dir)),
        Template::Orders => ("orders", orders::paths(dir)),
        Template::Wwi => ("wwi", wwi::paths(dir)),
    };
    let mut files = embedded(&NOTEBOOKS, name, &dir.join("notebooks"));
    files.extend(embedded(&ASSETS, name, dir));
    let exists = |path: &&PathBuf| path.symlink_metadata().is_ok();
    if let Some(path) = files.iter().map(|(path, _)| path).rev().chain(&landed).find(exists) {
        return Err(TemplateError::Exists(path.clone()));
    }
    files.extend(Some((dir.join(".gitignore"), GITIGNORE)).filter(|(path, _)| !exists(&path)));

    match (template, data) {
        (Template::Empty, _) => create_folder(&dir.join("Files"))?,
        (Template::Adventureworks, Some(folder)) => adventureworks::copy(folder, dir)?,
        (Template::Adventureworks, None) => adventureworks::SUPPLIER.start(dir, scale)?,
        (Template::Orders, Some(folder)) => orders::copy(folder, dir)?,
        (Template::Orders, None) => orders::SUPPLIER.start(dir, scale)?,
        (Template::Wwi, Some(folder)) => wwi::copy(folder, dir)?,
        (Template::Wwi, None) => wwi::generate(dir, scale)?,
    }
    files.iter().try_for_each(|(path, bytes)| save(path, bytes))?;
    if template == Template::Wwi && data.is_some() { wwi::fit_notebook(dir) } else { Ok(()) }
}

/// The files under one template's folder, and where each goes.
fn embedded(root: &'static Dir<'_>, template: &str, to: &Path) -> Vec<(PathBuf, &'static [u8])> {
    let mut files = Vec::new();
    let mut entries: Vec<&DirEntry<'_>> = root.get_entry(template).into_iter().collect();
    while let Some(entry) = entries.pop() {
        entries.extend(entry.children());
        if let (Some(file), Ok(below)) = (entry.as_file(), entry.path().strip_prefix(template)) {
            files.push((to.join(below), file.contents()));
        }
    }
    files
}

fn create_folder(folder: &Path) -> Result<(), WorkspaceError> {
    fs::create_dir_all(folder).map_err(WorkspaceError::io("create", folder))
}

/// Not `fs::copy`, which would make the copy of a read-only file read-only.
fn copy_file(from: &Path, to: &Path) -> Result<(), WorkspaceError> {
    to.parent().map_or(Ok(()), create_folder)?;
    let copied =
        File::open(from).and_then(|mut file| io::copy(&mut file, &mut File::create_new(to)?));
    copied.map(drop).map_err(WorkspaceError::io("copy", from))
}
