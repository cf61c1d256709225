//! What becomes of a theme in a terminal with fewer colours.

use std::collections::HashMap;

use crossterm::style::{Colored, available_color_count};
use ratatui::{
    buffer::Cell,
    style::{Color, Modifier},
};

use super::Role;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ColorDepth {
    None,
    /// The terminal's own palette, on its own background.
    Sixteen,
    /// The nearest of xterm's 256.
    Indexed,
    Full,
}

const SIXTEEN: [(Color, &[Role]); 6] = [
    (Color::Red, &[Role::Error, Role::Bronze]),
    (Color::Green, &[Role::Success, Role::String]),
    (Color::Yellow, &[Role::Warning, Role::Gold, Role::Number]),
    (Color::LightBlue, &[Role::Accent, Role::Function]),
    (Color::Magenta, &[Role::Keyword]),
    (Color::Cyan, &[Role::Type, Role::Silver]),
];

impl ColorDepth {
    /// From `NO_COLOR`, `COLORTERM` and `TERM`.
    pub fn of_terminal() -> Self {
        match available_color_count() {
            _ if Colored::ansi_color_disabled() => Self::None,
            ..256 => Self::Sixteen,
            256 => Self::Indexed,
            _ => Self::Full,
        }
    }

    /// A role that is left out gets the terminal's default colour.
    pub(super) fn reduce(self, colors: &HashMap<Color, Color>) -> HashMap<Color, Color> {
        let nearest = |color: Color| match color {
            Color::Rgb(red, green, blue) => {
                Color::Indexed(anstyle_lossy::rgb_to_xterm(anstyle::RgbColor(red, green, blue)).0)
            }
            other => other,
        };
        match self {
            Self::None => HashMap::new(),
            Self::Sixteen => SIXTEEN
                .iter()
                .flat_map(|(color, roles)| roles.iter().map(|role| (role.color(), *color)))
                .collect(),
            Self::Indexed => colors.iter().map(|(role, color)| (*role, nearest(*color))).collect(),
            Self::Full => colors.clone(),
        }
    }

    /// With no greys, faint text is dim and a background that means something is reverse video.
    pub(super) fn stand_in_for_shades(self, cell: &mut Cell) {
        if matches!(self, Self::Indexed | Self::Full) {
            return;
        }
        let is_plain = [Color::Reset, Role::Background.color(), Role::Surface.color()];
        if !is_plain.contains(&cell.bg) {
            cell.fg = cell.bg;
            cell.modifier |= Modifier::REVERSED;
        } else if [Role::Rule, Role::Faint, Role::Comment].map(Role::color).contains(&cell.fg) {
            cell.modifier |= Modifier::DIM;
        }
        cell.bg = Color::Reset;
    }
}
