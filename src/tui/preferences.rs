//! A user's own choices, which hold in every workspace: theme, keys and mouse.

use std::{
    env,
    path::{Path, PathBuf},
};

use serde::Deserialize;

use super::{
    TuiError,
    commands::{Bindings, Keymap},
    theme::{self, Theme},
};
use crate::workspace::{WorkspaceError, read_versioned};

const VERSION: u32 = 1;

#[derive(Debug)]
pub struct Preferences {
    pub(super) theme: Theme,
    pub(super) themes: Vec<Theme>,
    pub(super) keymap: Keymap,
    pub(super) has_mouse: bool,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct SettingsFile {
    theme: Option<String>,
    mouse: Option<bool>,
    #[serde(default)]
    keys: Bindings,
}

impl Preferences {
    /// Where the user keeps `settings.toml` and `themes/`.
    pub fn folder() -> Option<PathBuf> {
        let chosen =
            env::var_os("XDG_CONFIG_HOME").map(PathBuf::from).filter(|it| it.is_absolute());
        Some(chosen.or_else(|| Some(env::home_dir()?.join(".config")))?.join("lakebook"))
    }

    /// With no folder they are the defaults. `theme` overrides that of the settings.
    pub fn load(folder: Option<&Path>, theme: Option<&str>) -> Result<Self, TuiError> {
        let path = folder.map(|it| it.join("settings.toml")).filter(|it| it.exists());
        let file = path.as_deref().map(|path| read_versioned(path, VERSION)).transpose()?;
        let file: SettingsFile = file.unwrap_or_default();
        let keymap = Keymap::new(&file.keys).map_err(|message| WorkspaceError::Invalid {
            path: path.unwrap_or_default(),
            message,
        })?;
        let defaults = Self::of_theme(folder, theme.or(file.theme.as_deref()))?;
        Ok(Self { keymap, has_mouse: file.mouse.unwrap_or(true), ..defaults })
    }

    /// The defaults but for the theme, which may be one of the folder's.
    pub(super) fn of_theme(folder: Option<&Path>, name: Option<&str>) -> Result<Self, TuiError> {
        let themes = theme::load_all(folder.map(|it| it.join("themes")).as_deref())?;
        let theme = themes.iter().find(|it| name.is_none_or(|name| it.name == name));
        let theme = theme.cloned().ok_or_else(|| {
            let names = themes.iter().map(|it| it.name.clone());
            TuiError::not_found("theme", name.unwrap_or_default(), names.collect())
        })?;
        Ok(Self { theme, themes, keymap: Keymap::default(), has_mouse: true })
    }

    pub(super) fn next_theme(&mut self) {
        let later = self.themes.iter().skip_while(|it| it.name != self.theme.name).nth(1);
        self.theme = later.or(self.themes.first()).cloned().unwrap_or_default();
    }
}
