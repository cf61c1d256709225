//! The names of keys: `ctrl+r`, `shift+enter`, `J`, `f5`.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

pub fn name(key: KeyEvent) -> String {
    let base = match key.code {
        KeyCode::Char(' ') => "space".to_owned(),
        KeyCode::Char(character) => character.to_string(),
        KeyCode::F(number) => format!("f{number}"),
        KeyCode::BackTab => "shift+tab".to_owned(),
        // The variants' names are the same on every platform, which `Display`'s are not.
        code => format!("{code:?}").to_lowercase(),
    };
    let says_shift = matches!(key.code, KeyCode::Char(_) | KeyCode::BackTab);
    let modifiers = [
        (key.modifiers.contains(KeyModifiers::CONTROL), "ctrl+"),
        (key.modifiers.contains(KeyModifiers::ALT), "alt+"),
        (key.modifiers.contains(KeyModifiers::SHIFT) && !says_shift, "shift+"),
    ];
    modifiers.iter().filter(|(is_held, _)| *is_held).map(|(_, it)| *it).collect::<String>() + &base
}

/// The name as the screen shows it: `^R`, `↑`, `F5`, `dd`.
pub fn label(name: &str) -> String {
    match (name, name.strip_prefix("ctrl+")) {
        (_, Some(letter)) if letter.len() == 1 => format!("^{}", letter.to_uppercase()),
        ("up", _) => "↑".to_owned(),
        ("down", _) => "↓".to_owned(),
        ("left", _) => "←".to_owned(),
        ("right", _) => "→".to_owned(),
        _ if name.starts_with('f') && name.len() > 1 => name.to_uppercase(),
        _ => name.replace(' ', ""),
    }
}
