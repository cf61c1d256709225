//! The landing folder of the adventureworks template, and the deliveries into it.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{Export, TABLES};
use crate::template::{LARGEST_SCALE, TemplateError, copy_file, create_folder};
use crate::workspace::{WorkspaceError, read_versioned, save};

const FOLDER: &str = "lakehouses/bronze/Files/landing";
/// Its underscore hides it from `read_files`.
const MANIFEST: &str = "_sample.toml";
const VERSION: u32 = 1;

/// What the generator last delivered. A file whose hash is not here belongs to the user.
#[derive(Deserialize, Serialize)]
struct Manifest {
    scale: u32,
    day: u16,
    sha256: Vec<String>,
}

/// Whether the landing files are the generator's own, unedited.
pub fn can_deliver(root: &Path) -> bool {
    last_delivery(root).is_ok()
}

/// Replaces the landing files with the next day's export, and says in a line what is new in it.
pub fn deliver_next_day(root: &Path) -> Result<String, TemplateError> {
    let last = last_delivery(root)?;
    deliver(root, Manifest { day: last.day.saturating_add(1), ..last })
}

pub(in crate::template) fn generate(root: &Path, scale: u32) -> Result<(), TemplateError> {
    deliver(root, Manifest { scale, day: 0, sha256: Vec::new() }).map(drop)
}

/// Lands the user's own export.
pub(in crate::template) fn copy(from: &Path, root: &Path) -> Result<(), TemplateError> {
    let names: Vec<_> = file_names().filter(|name| !from.join(name).is_file()).collect();
    if !names.is_empty() {
        return Err(TemplateError::MissingData { folder: from.to_owned(), names });
    }
    Ok(file_names().zip(paths(root)).try_for_each(|(name, to)| copy_file(&from.join(name), &to))?)
}

pub(in crate::template) fn paths(root: &Path) -> Vec<PathBuf> {
    file_names().map(|name| root.join(FOLDER).join(name)).collect()
}

fn file_names() -> impl Iterator<Item = String> {
    TABLES.iter().map(|table| format!("{table}.csv"))
}

fn last_delivery(root: &Path) -> Result<Manifest, TemplateError> {
    let path = root.join(FOLDER).join(MANIFEST);
    if !path.exists() {
        return Err(TemplateError::NotGenerated);
    }
    let manifest: Manifest = read_versioned(&path, VERSION)?;
    if !(1..=LARGEST_SCALE).contains(&manifest.scale) {
        return Err(TemplateError::Edited(path));
    }
    let mut present = Vec::new();
    for path in paths(root).into_iter().filter(|path| path.exists()) {
        let hash = sha256(&path)?;
        if !manifest.sha256.contains(&hash) {
            return Err(TemplateError::Edited(path));
        }
        present.push(hash);
    }
    Ok(Manifest { sha256: present, ..manifest })
}

fn deliver(root: &Path, mut manifest: Manifest) -> Result<String, TemplateError> {
    let folder = root.join(FOLDER);
    create_folder(&folder)?;
    let failed = || WorkspaceError::io("write to", &folder);
    let stage = tempfile::tempdir_in(&folder).map_err(failed())?;
    let export = Export { scale: manifest.scale, day: manifest.day.into() };
    let summary = export.write(stage.path()).map_err(failed())?;

    // The manifest goes first and knows both days' files, so an interruption disowns neither.
    for name in file_names() {
        manifest.sha256.push(sha256(&stage.path().join(name))?);
    }
    let fields = toml::to_string_pretty(&manifest).map_err(io::Error::other).map_err(failed())?;
    save(&folder.join(MANIFEST), format!("version = {VERSION}\n{fields}").as_bytes())?;
    for name in file_names() {
        fs::rename(stage.path().join(&name), folder.join(&name)).map_err(failed())?;
    }
    Ok(summary)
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
