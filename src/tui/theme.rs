//! Colours. Screens draw in roles, and the theme turns a finished frame's roles into colours.

use std::collections::HashMap;

use include_dir::{Dir, include_dir};
use ratatui::{
    buffer::Buffer,
    style::{Color, Style},
    text::Span,
};
use serde::Deserialize;

use super::TuiError;
use crate::{lake::Layer, output::printable};

static THEMES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/themes");
const DEFAULT_THEME: &str = "dark";

/// What a colour is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Background,
    /// Behind code and overlays.
    Surface,
    Selection,
    Rule,
    Faint,
    Muted,
    Text,
    Accent,
    Success,
    Warning,
    Error,
    Bronze,
    Silver,
    Gold,
    Keyword,
    Function,
    Type,
    String,
    Number,
    Comment,
}

#[derive(Debug, Clone)]
pub struct Theme {
    pub name: String,
    colors: HashMap<Color, Color>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ThemeFile {
    palette: HashMap<String, String>,
    roles: HashMap<Role, String>,
}

impl Role {
    /// The only way that text enters a frame, so that none of it can steer the terminal.
    pub fn span(self, text: impl AsRef<str>) -> Span<'static> {
        Span::styled(printable(text.as_ref()).into_owned(), self.style())
    }

    pub fn style(self) -> Style {
        Style::new().fg(self.color())
    }

    /// Stands for the role in a frame until [`Theme::paint`] replaces it.
    pub fn color(self) -> Color {
        Color::Indexed(self as u8)
    }

    pub fn of_layer(layer: Option<Layer>) -> Self {
        match layer {
            Some(Layer::Bronze) => Self::Bronze,
            Some(Layer::Silver) => Self::Silver,
            Some(Layer::Gold) => Self::Gold,
            None => Self::Muted,
        }
    }
}

impl Theme {
    pub fn named(name: Option<&str>) -> Result<Self, TuiError> {
        let name = name.unwrap_or(DEFAULT_THEME);
        let text = THEMES.get_file(format!("{name}.toml")).and_then(|file| file.contents_utf8());
        let text = text.ok_or_else(|| TuiError::not_found("theme", name, Self::names()))?;
        Self::parse(name, text)
            .map_err(|message| TuiError::InvalidTheme { name: name.to_owned(), message })
    }

    /// The theme after this one in order of name, and the first after the last.
    pub fn next(&self) -> Result<Self, TuiError> {
        let names = Self::names();
        let later = names.iter().find(|name| **name > self.name);
        Self::named(later.or(names.first()).map(String::as_str))
    }

    pub fn color(&self, role: Role) -> Color {
        self.resolve(role.color(), Role::Text)
    }

    pub fn paint(&self, buffer: &mut Buffer) {
        for cell in &mut buffer.content {
            cell.fg = self.resolve(cell.fg, Role::Text);
            cell.bg = self.resolve(cell.bg, Role::Background);
        }
    }

    fn resolve(&self, color: Color, when_unset: Role) -> Color {
        let role = if color == Color::Reset { when_unset.color() } else { color };
        self.colors.get(&role).copied().unwrap_or(Color::Reset)
    }

    fn names() -> Vec<String> {
        let stems = THEMES.files().filter_map(|file| file.path().file_stem()?.to_str());
        let mut names: Vec<_> = stems.map(str::to_owned).collect();
        names.sort();
        names
    }

    fn parse(name: &str, text: &str) -> Result<Self, String> {
        let file: ThemeFile = toml::from_str(text).map_err(|error| error.to_string())?;
        let mut colors = HashMap::new();
        for (role, entry) in &file.roles {
            let value = file.palette.get(entry).ok_or(format!("its palette has no \"{entry}\""))?;
            let color = value.parse().map_err(|_| format!("\"{value}\" is not a colour"))?;
            colors.insert(role.color(), color);
        }
        Ok(Self { name: name.to_owned(), colors })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Relative luminance, as WCAG 2 defines it.
    fn luminance(color: Color) -> f64 {
        let Color::Rgb(red, green, blue) = color else { panic!("{color} is not RGB") };
        let linear = |channel: u8| match f64::from(channel) / 255.0 {
            value if value <= 0.04045 => value / 12.92,
            value => ((value + 0.055) / 1.055).powf(2.4),
        };
        0.2126 * linear(red) + 0.7152 * linear(green) + 0.0722 * linear(blue)
    }

    #[test]
    fn every_theme_fills_every_role_and_its_text_is_readable() {
        for name in Theme::names() {
            let theme = Theme::named(Some(&name)).unwrap();
            assert_eq!(theme.colors.len(), Role::Comment as usize + 1, "{name}");
            let back = luminance(theme.color(Role::Background)) + 0.05;
            for role in [Role::Text, Role::Muted, Role::Accent, Role::Success, Role::Error] {
                let front = luminance(theme.color(role)) + 0.05;
                assert!((front / back).max(back / front) >= 4.5, "{name}: {role:?}");
            }
        }
    }
}
