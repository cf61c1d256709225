//! A finished frame as text, SVG or PNG.

mod png;
mod shapes;
mod svg;

use ratatui::buffer::{Buffer, Cell, CellWidth};

use super::{TuiError, theme::Theme};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ImageFormat {
    Svg,
    Png,
    Text,
}

impl ImageFormat {
    pub const ALL: [Self; 3] = [Self::Svg, Self::Png, Self::Text];

    pub fn extension(self) -> &'static str {
        match self {
            Self::Svg => "svg",
            Self::Png => "png",
            Self::Text => "txt",
        }
    }

    pub(super) fn encode(self, frame: &Buffer, theme: &Theme) -> Result<Vec<u8>, TuiError> {
        match self {
            Self::Text => Ok(text(frame).into_bytes()),
            Self::Svg => Ok(svg::svg(frame, theme).into_bytes()),
            Self::Png => png::png(&svg::svg(frame, theme)),
        }
    }
}

pub fn text(frame: &Buffer) -> String {
    let line = |y| visible_cells(frame, y).map(|(_, cell)| cell.symbol()).collect::<String>();
    (0..frame.area.height).map(|y| format!("{}\n", line(y).trim_end())).collect()
}

/// The cells of a row with their columns, without those that a wide character covers.
fn visible_cells(frame: &Buffer, y: u16) -> impl Iterator<Item = (u16, &Cell)> {
    let mut next = 0;
    std::iter::from_fn(move || {
        let (x, cell) = (next, frame.cell((next, y))?);
        next = next.saturating_add(cell.symbol().cell_width().max(1));
        Some((x, cell))
    })
}
