//! The keys in force: the command table's, except where the user has chosen others.

use std::collections::BTreeMap;

use super::{Command, Scope, keys};
use crate::sql::{did_you_mean, same_name};

/// Keys by the titles of a group and of a command, as the key reference has them.
pub type Bindings = BTreeMap<String, BTreeMap<String, Vec<String>>>;

#[derive(Debug, Default)]
pub struct Keymap {
    changed: Vec<(&'static Command, Vec<String>)>,
}

impl Keymap {
    /// A chosen key is taken from any other command of its group that has it by default.
    pub fn new(bindings: &Bindings) -> Result<Self, String> {
        let mut changed = Vec::new();
        for (group, chosen) in bindings {
            let scope = *find("group of keys", group, &Scope::ALL, |it| it.group().title)?;
            let commands = scope.group().commands;
            let mut taken = Vec::new();
            for (title, typed) in chosen {
                let command = find("command in that group", title, commands, |it| it.title)?;
                let names =
                    typed.iter().map(|it| keys::parse(it).ok_or(format!("\"{it}\" is no key")));
                let names = names.collect::<Result<Vec<_>, _>>()?;
                for name in &names {
                    if scope.applies_while_typing() && keys::types_text(name) {
                        return Err(format!(
                            "\"{name}\" could not be typed if it meant \"{title}\""
                        ));
                    } else if taken.contains(name) {
                        return Err(format!("\"{name}\" has two meanings in \"{group}\""));
                    }
                    taken.push(name.clone());
                }
                changed.push((command, names));
            }
            for command in commands {
                let kept =
                    command.keys.iter().map(|it| it.to_string()).filter(|it| !taken.contains(it));
                changed.push((command, kept.collect()));
            }
        }
        Ok(Self { changed })
    }

    pub fn keys_of(&self, command: &Command) -> Vec<&str> {
        match self.changed.iter().find(|(it, _)| std::ptr::eq(*it, command)) {
            Some((_, keys)) => keys.iter().map(String::as_str).collect(),
            None => command.keys.to_vec(),
        }
    }
}

fn find<'a, T>(
    kind: &str,
    typed: &str,
    all: &'a [T],
    title: impl Fn(&T) -> &'static str,
) -> Result<&'a T, String> {
    all.iter().find(|it| same_name(title(it), typed)).ok_or_else(|| {
        format!(
            "\"{typed}\" is no {kind}.{}",
            did_you_mean(typed, all.iter().map(|it| title(it).to_owned()))
        )
    })
}
