//! SVG to PNG, with the bundled font alone, so that every machine draws the same picture.

use resvg::{
    tiny_skia::{Pixmap, Transform},
    usvg::{Font, FontData, FontKey, FontResolver, FontStyle, Options, Resolvers, Tree},
};

use crate::tui::TuiError;

const REGULAR: FontKey = FontKey(0);
const BOLD: FontKey = FontKey(1);
const ITALIC: FontKey = FontKey(2);

pub fn png(svg: &str) -> Result<Vec<u8>, TuiError> {
    let resolvers = Resolvers { font: &BundledFont, ..Resolvers::default() };
    let tree = Tree::from_str(svg, &Options::default(), &resolvers)
        .map_err(|error| TuiError::Image(error.to_string()))?;
    let size = tree.size().to_int_size();
    let mut pixels = Pixmap::new(size.width(), size.height())
        .ok_or_else(|| TuiError::Image("it is too large".to_owned()))?;
    resvg::render(&tree, Transform::identity(), &mut pixels.as_mut());
    pixels.encode_png().map_err(|error| TuiError::Image(error.to_string()))
}

struct BundledFont;

impl FontResolver for BundledFont {
    fn select_font(&self, font: &Font) -> Option<FontKey> {
        Some(match (font.weight(), font.style()) {
            (600.., _) => BOLD,
            (_, FontStyle::Normal) => REGULAR,
            _ => ITALIC,
        })
    }

    fn select_fallback(&self, _: char, _: &Font, _: &[FontKey]) -> Option<FontKey> {
        None
    }

    fn load(&self, key: FontKey) -> Option<FontData> {
        let file: &'static [u8] = match key {
            BOLD => include_bytes!("../../../assets/fonts/JetBrainsMono-Bold.ttf"),
            ITALIC => include_bytes!("../../../assets/fonts/JetBrainsMono-Italic.ttf"),
            _ => include_bytes!("../../../assets/fonts/JetBrainsMono-Regular.ttf"),
        };
        Some(FontData::new(file, 0))
    }
}
