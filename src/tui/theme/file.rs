//! Themes' files: those built in, and a user's own.

use std::{
    collections::{BTreeMap, HashMap},
    path::Path,
};

use include_dir::{Dir, include_dir};
use ratatui::style::Color;
use serde::Deserialize;

use super::{Role, Theme};
use crate::{
    tui::TuiError,
    workspace::{has_extension, read_versioned},
};

static BUILT_IN: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/themes");
const VERSION: u32 = 1;

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct ThemeFile {
    /// The built-in theme that gives what this one leaves out.
    #[serde(default = "dark")]
    extends: String,
    #[serde(default)]
    palette: HashMap<String, String>,
    /// A name from the palette, or a colour.
    #[serde(default)]
    roles: HashMap<Role, String>,
}

type Files = BTreeMap<String, ThemeFile>;

/// `dark`, `light`, and the others by name. A file in `folder` replaces the built-in of its name.
pub fn load_all(folder: Option<&Path>) -> Result<Vec<Theme>, TuiError> {
    let name_of = |path: &Path| path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let mut built_in = Files::new();
    for file in BUILT_IN.files() {
        let name = name_of(file.path());
        let parsed = toml::from_slice(file.contents()).map_err(|it| invalid(&name, it.to_string()));
        built_in.insert(name, parsed?);
    }
    let mut files = built_in.clone();
    let entries = folder.into_iter().flat_map(Path::read_dir).flatten().flatten();
    for path in entries.map(|entry| entry.path()).filter(|path| has_extension(path, "toml")) {
        files.insert(name_of(&path), read_versioned(&path, VERSION)?);
    }
    let themes = files.iter().map(|(name, file)| resolve(name, file, &built_in));
    let mut themes = themes.collect::<Result<Vec<_>, _>>()?;
    themes.sort_by_key(|theme| (theme.name != "dark", theme.name != "light"));
    Ok(themes)
}

fn resolve(name: &str, file: &ThemeFile, built_in: &Files) -> Result<Theme, TuiError> {
    let base = |file: &ThemeFile| built_in.get(&file.extends);
    let parent = base(file)
        .ok_or_else(|| invalid(name, format!("no built-in theme is called {}", file.extends)))?;
    let (mut palette, mut roles) = (HashMap::new(), HashMap::new());
    for layer in base(parent).into_iter().chain([parent, file]) {
        palette.extend(&layer.palette);
        roles.extend(&layer.roles);
    }
    let colors = roles.into_iter().map(|(role, entry): (&Role, &String)| {
        let value = palette.get(entry).copied().unwrap_or(entry);
        match value.parse() {
            Ok(color @ Color::Rgb(..)) => Ok((role.color(), color)),
            _ => Err(invalid(name, format!("\"{value}\" is not in its palette, nor like #6cb0ff"))),
        }
    });
    Ok(Theme { name: name.to_owned(), colors: colors.collect::<Result<_, _>>()? })
}

fn invalid(name: &str, message: String) -> TuiError {
    TuiError::InvalidTheme { name: name.to_owned(), message }
}

fn dark() -> String {
    "dark".to_owned()
}
