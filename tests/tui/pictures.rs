//! Screenshots.

use lakebook::{
    executor::Options,
    tui::{ImageFormat, Screen, Shot, Start, TuiError, screenshot},
    workspace::Workspace,
};
use resvg::{tiny_skia::Pixmap, usvg::roxmltree::Document};
use tempfile::TempDir;

use super::{MODEL, SHOP, folder_of, open};

fn take(folder: &TempDir, change: impl FnOnce(&mut Shot)) -> Result<Vec<u8>, TuiError> {
    let (screen, format) = (Screen::Notebook, ImageFormat::Text);
    let mut shot = Shot {
        screen,
        name: None,
        grouping: None,
        size: (120, 48),
        is_whole: false,
        theme: None,
        format,
    };
    change(&mut shot);
    screenshot(Workspace::open(folder.path()).unwrap(), Options::default(), shot)
}

#[test]
fn a_notebooks_picture_runs_only_what_reads() {
    let folder = folder_of(&[SHOP]);
    take(&folder, |_| {}).unwrap();
    assert!(!folder.path().join("Tables").exists());

    open(&folder, Start::Demo).close();
    let text =
        String::from_utf8(take(&folder, |it| it.name = Some("shop".into())).unwrap()).unwrap();
    assert!(text.contains("+1,200 inserted") && text.contains("all_kept"), "{text}");
    assert!(text.contains("gold_totals v0"), "{text}");
}

#[test]
fn text_stays_text_in_svg() {
    let folder = folder_of(&[("notebooks/a.sql", "SELECT '</text><script>&amp;\u{ffff}\u{1}'")]);
    let svg = String::from_utf8(take(&folder, |it| it.format = ImageFormat::Svg).unwrap()).unwrap();
    let document = Document::parse(&svg).unwrap();
    assert!(document.descendants().all(|node| !node.has_tag_name("script")));
    let has_markup = |text: &str| text.contains("</text><script>&amp;");
    assert!(document.descendants().any(|node| node.text().is_some_and(has_markup)));
}

#[test]
fn a_png_has_its_themes_background_and_letters_and_unbroken_rules() {
    let folder = folder_of(&[]);
    let png = take(&folder, |it| (it.format, it.theme) = (ImageFormat::Png, Some("light".into())));
    let picture = Pixmap::decode_png(&png.unwrap()).unwrap();
    // Cells are 12 by 26 pixels, inside a margin of 16.
    assert_eq!((picture.width(), picture.height()), (120 * 12 + 32, 48 * 26 + 32));
    let inked =
        |y| (16..16 + 120 * 12).filter(|x| picture.pixel(*x, y).unwrap().red() < 240).count();
    assert_eq!(inked(8), 0);
    assert!(inked(16 + 13) > 50);
    assert_eq!(inked(16 + 46 * 26 + 13), 120 * 12);
}

#[test]
fn an_unknown_name_theme_or_size_is_an_error() {
    let folder = folder_of(&[SHOP]);
    let message = |change: fn(&mut Shot)| take(&folder, change).unwrap_err().to_string();
    assert_eq!(
        message(|it| it.name = Some("x".into())),
        "There is no notebook \"x\". Choose from: notebooks/shop."
    );
    assert_eq!(
        message(|it| it.theme = Some("x".into())),
        "There is no theme \"x\". Choose from: dark, light, contrast, ember, fjord, forest, parchment."
    );
    assert!(message(|it| it.size = (0, 60000)).contains("from 1x1 to"));
}

#[test]
fn a_whole_diagram_has_every_name_and_nothing_of_the_screen() {
    let link = |n| {
        format!("-- %%\nCREATE TABLE a_rather_long_name_{} AS FROM a_rather_long_name_{n}\n", n + 1)
    };
    let chain: String = (10..40).map(link).collect();
    let folder = folder_of(&[("notebooks/chain.sql", &chain), MODEL]);
    let whole = |screen| take(&folder, |it| (it.screen, it.is_whole) = (screen, true));
    let flow = String::from_utf8(whole(Screen::Flow).unwrap()).unwrap();
    assert!((11..=40).all(|n| flow.contains(&format!("a_rather_long_name_{n}"))), "{flow}");
    assert!(!flow.contains("Notebook") && flow.lines().count() < 12, "{flow}");
    let model = String::from_utf8(whole(Screen::Model).unwrap()).unwrap();
    assert!(["sales", "Town", "notes"].iter().all(|name| model.contains(name)), "{model}");
    assert!(whole(Screen::Runs).is_err());
}

#[test]
fn a_key_saves_the_screen_as_it_is_and_never_over_an_earlier_picture() {
    let folder = folder_of(&[SHOP, ("screenshots/notebook-1.png", "mine")]);
    let mut workbench = open(&folder, Start::Workspace);
    workbench.text((40, 10));
    workbench.input(super::key("f12"));
    workbench.close();
    let read =
        |number| std::fs::read(folder.path().join(format!("screenshots/notebook-{number}.png")));
    assert_eq!(read(1).unwrap(), b"mine");
    let expected = take(&folder, |it| (it.size, it.format) = ((40, 10), ImageFormat::Png)).unwrap();
    let width = |png: &[u8]| Pixmap::decode_png(png).unwrap().width();
    assert_eq!(width(&read(2).unwrap()), width(&expected));
}

#[test]
fn the_same_workspace_gives_the_same_bytes() {
    let folder = folder_of(&[SHOP, MODEL]);
    open(&folder, Start::Demo).close();
    for screen in [Screen::Notebook, Screen::Flow, Screen::Tables, Screen::Model, Screen::Runs] {
        let svg =
            || take(&folder, |it| (it.screen, it.format) = (screen, ImageFormat::Svg)).unwrap();
        assert!(svg() == svg(), "{screen:?}");
    }
}
