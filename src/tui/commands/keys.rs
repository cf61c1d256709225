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

/// The name of a key, or of a pair, that a user has written in any case and order of modifiers.
pub fn parse(typed: &str) -> Option<String> {
    let names =
        typed.split_whitespace().map(|it| parse_key(it).map(name)).collect::<Option<Vec<_>>>()?;
    (1..=2).contains(&names.len()).then(|| names.join(" "))
}

/// Whether the key, or the first of the pair, is a character.
pub fn types_text(name: &str) -> bool {
    name.split(' ').next().is_some_and(|first| first.chars().count() == 1 || first == "space")
}

fn parse_key(typed: &str) -> Option<KeyEvent> {
    use KeyCode::*;
    let (mut modifiers, mut base) = (KeyModifiers::NONE, typed);
    while let Some((word, rest)) = base.split_once('+').filter(|(_, rest)| !rest.is_empty()) {
        modifiers |= match word.to_lowercase().as_str() {
            "ctrl" => KeyModifiers::CONTROL,
            "alt" => KeyModifiers::ALT,
            "shift" => KeyModifiers::SHIFT,
            _ => return None,
        };
        base = rest;
    }
    let named = [
        Enter,
        Esc,
        Tab,
        Backspace,
        Delete,
        Insert,
        Up,
        Down,
        Left,
        Right,
        Home,
        End,
        PageUp,
        PageDown,
        Char(' '),
    ];
    let is_named = |code: &KeyCode| name((*code).into()).eq_ignore_ascii_case(base);
    let code = match base.parse::<char>() {
        Ok(it) if modifiers.contains(KeyModifiers::SHIFT) => Char(it.to_ascii_uppercase()),
        Ok(it) if modifiers.contains(KeyModifiers::CONTROL) => Char(it.to_ascii_lowercase()),
        Ok(it) => Char(it),
        Err(_) => named.into_iter().chain((1..=24).map(F)).find(is_named)?,
    };
    Some(KeyEvent::new(code, modifiers))
}
