//! Column names, which match whatever their case and keep their first spelling.

use foldhash::HashMap;

use crate::sql::fold;

#[derive(Clone, Debug, Default)]
pub(super) struct Names {
    spellings: Vec<String>,
    /// By first spelling, which spares most look-ups a copy, and by lower case.
    positions: HashMap<String, usize>,
}

impl Names {
    pub(super) fn position(&self, name: &str) -> Option<usize> {
        self.positions.get(name).or_else(|| self.positions.get(&fold(name))).copied()
    }

    /// The name's position, which is the next one if the name is new.
    pub(super) fn insert(&mut self, name: &str) -> usize {
        self.position(name).unwrap_or_else(|| {
            let position = self.spellings.len();
            self.positions.extend([(name.to_owned(), position), (fold(name), position)]);
            self.spellings.push(name.to_owned());
            position
        })
    }

    pub(super) fn len(&self) -> usize {
        self.spellings.len()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &str> {
        self.spellings.iter().map(String::as_str)
    }
}

impl<S: AsRef<str>> FromIterator<S> for Names {
    fn from_iter<I: IntoIterator<Item = S>>(spellings: I) -> Self {
        let mut names = Self::default();
        for name in spellings {
            names.insert(name.as_ref());
        }
        names
    }
}
