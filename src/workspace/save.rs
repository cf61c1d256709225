//! Atomic saves: after a crash or a power cut a file is wholly old or wholly new.

use std::{
    fs,
    io::{self, Write},
    path::Path,
};

use super::WorkspaceError;

/// Replaces or creates a file, and its folder if needed.
pub fn save(path: &Path, bytes: &[u8]) -> Result<(), WorkspaceError> {
    replace(path, bytes).map_err(WorkspaceError::io("save", path))
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    // Writing through a symbolic link keeps the link.
    let path = if path.exists() { path.canonicalize()? } else { std::path::absolute(path)? };
    let folder = path.parent().unwrap_or(&path);
    fs::create_dir_all(folder)?;
    let mut staged =
        tempfile::Builder::new().make_in(folder, |staged| fs::File::create_new(staged))?;
    if let Ok(old) = fs::metadata(&path) {
        staged.as_file().set_permissions(old.permissions())?;
    }
    staged.write_all(bytes)?;
    staged.as_file().sync_all()?;
    staged.persist(&path)?;
    sync_folder(folder)
}

/// Makes the names in a folder durable. Windows can't open a folder, and journals names itself.
pub fn sync_folder(folder: &Path) -> io::Result<()> {
    if cfg!(unix) { fs::File::open(folder)?.sync_all() } else { Ok(()) }
}
