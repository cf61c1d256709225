//! The templates' landing folders, and the daily deliveries of sample data into them.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{LARGEST_SCALE, TemplateError, adventureworks, copy_file, create_folder, orders};
use crate::engine::files;
use crate::workspace::{WorkspaceError, read_versioned, save_versioned};

/// Its underscore hides it from `read_files`.
const MANIFEST: &str = "_sample.toml";
const VERSION: u32 = 1;

/// A source that delivers files day after day.
pub(super) struct Supplier {
    /// From the workspace.
    pub(super) folder: &'static str,
    /// The files in a folder that each delivery replaces.
    pub(super) replaces: fn(&Path) -> Vec<PathBuf>,
    /// Writes a delivery into a folder, and says in a line what is new in it.
    pub(super) write: fn(Delivery, &Path) -> io::Result<String>,
}

#[derive(Clone, Copy)]
pub(super) struct Delivery {
    pub(super) scale: u32,
    /// Days since the first delivery.
    pub(super) day: u32,
}

/// What the generator last delivered. A file whose hash is not here belongs to the user.
#[derive(Deserialize, Serialize)]
struct Manifest {
    scale: u32,
    day: u16,
    sha256: Vec<String>,
}

/// Whether the workspace has sample data, and none that a delivery would replace was edited.
pub fn can_deliver(root: &Path) -> bool {
    last_delivery(root).is_ok()
}

/// Lands the next day's files, and says in a line what is new in them.
pub fn deliver_next_day(root: &Path) -> Result<String, TemplateError> {
    let (supplier, last) = last_delivery(root)?;
    supplier.deliver(root, Manifest { day: last.day.saturating_add(1), ..last })
}

fn last_delivery(root: &Path) -> Result<(Supplier, Manifest), TemplateError> {
    let mut suppliers = [adventureworks::SUPPLIER, orders::SUPPLIER].into_iter();
    let supplier = suppliers.find(|it| root.join(it.folder).join(MANIFEST).exists());
    let supplier = supplier.ok_or(TemplateError::NotGenerated)?;
    let folder = root.join(supplier.folder);
    let manifest: Manifest = read_versioned(&folder.join(MANIFEST), VERSION)?;
    if !(1..=LARGEST_SCALE).contains(&manifest.scale) {
        return Err(TemplateError::Edited(folder.join(MANIFEST)));
    }
    let mut present = Vec::new();
    for path in (supplier.replaces)(&folder).into_iter().filter(|path| path.exists()) {
        let hash = sha256(&path)?;
        if !manifest.sha256.contains(&hash) {
            return Err(TemplateError::Edited(path));
        }
        present.push(hash);
    }
    Ok((supplier, Manifest { sha256: present, ..manifest }))
}

impl Supplier {
    pub(super) fn start(&self, root: &Path, scale: u32) -> Result<(), TemplateError> {
        self.deliver(root, Manifest { scale, day: 0, sha256: Vec::new() }).map(drop)
    }

    fn deliver(&self, root: &Path, mut manifest: Manifest) -> Result<String, TemplateError> {
        let folder = root.join(self.folder);
        create_folder(&folder)?;
        let failed = || WorkspaceError::io("write to", &folder);
        let stage = tempfile::tempdir_in(&folder).map_err(failed())?;
        let staged = stage.path().join("files");
        create_folder(&staged)?;
        let delivery = Delivery { scale: manifest.scale, day: manifest.day.into() };
        let summary = (self.write)(delivery, &staged).map_err(failed())?;

        let (replaced, mut moves) = ((self.replaces)(&folder), Vec::new());
        for file in files::list(&staged, &[])?.files() {
            let to = folder.join(&file.below);
            if replaced.contains(&to) {
                manifest.sha256.push(sha256(&file.path)?);
            } else if to.symlink_metadata().is_ok() {
                return Err(TemplateError::InTheWay(to));
            }
            moves.push((file.path.clone(), to));
        }
        // The manifest goes first and knows both days' files, so an interruption disowns neither.
        save_versioned(&folder.join(MANIFEST), VERSION, &manifest)?;
        for (from, to) in moves {
            to.parent().map_or(Ok(()), create_folder)?;
            fs::rename(from, to).map_err(failed())?;
        }
        Ok(summary)
    }
}

/// Refuses a folder of the user's that lacks one of the folders with these names.
pub(super) fn require_folders(from: &Path, names: &[&str]) -> Result<(), TemplateError> {
    let missing = names.iter().filter(|name| !from.join(name).is_dir());
    let names: Vec<_> = missing.map(|name| format!("{name}/")).collect();
    match names.is_empty() {
        true => Ok(()),
        false => Err(TemplateError::MissingData { folder: from.to_owned(), names }),
    }
}

/// Lands the data files of the user's own folders.
pub(super) fn copy_folders(from: &Path, to: &Path, names: &[&str]) -> Result<(), TemplateError> {
    land_folders(to, names, |stage| {
        for name in names {
            create_folder(&stage.join(name))?;
            for file in files::list(&from.join(name), &[])?.files() {
                copy_file(&file.path, &stage.join(name).join(&file.below))?;
            }
        }
        Ok(())
    })
}

/// Fills a hidden folder first, so that an interruption leaves no table with half its rows.
pub(super) fn land_folders(
    folder: &Path,
    names: &[&str],
    fill: impl FnOnce(&Path) -> Result<(), TemplateError>,
) -> Result<(), TemplateError> {
    create_folder(folder)?;
    let failed = || WorkspaceError::io("write to", folder);
    let stage = tempfile::tempdir_in(folder).map_err(failed())?;
    fill(stage.path())?;
    for name in names {
        fs::rename(stage.path().join(name), folder.join(name)).map_err(failed())?;
    }
    Ok(())
}

fn sha256(path: &Path) -> Result<String, WorkspaceError> {
    let digest = File::open(path).and_then(|file| {
        let (mut reader, mut hasher) = (BufReader::new(file), Sha256::new());
        while let length @ 1.. = reader.fill_buf()?.len() {
            hasher.update(reader.buffer());
            reader.consume(length);
        }
        Ok(hasher.finalize())
    });
    let digest = digest.map_err(WorkspaceError::io("read", path))?;
    Ok(digest.iter().map(|byte| format!("{byte:02x}")).collect())
}
