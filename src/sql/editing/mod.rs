//! Help with SQL that is still being typed: completion, problems and formatting.
//!
//! Such text seldom parses, so all of this reads tokens and brackets and forgives the rest.

mod complete;
mod format;
mod known;
mod pieces;
mod problems;
mod scopes;

pub use complete::{Completion, Suggestion, SuggestionKind, Wanted, complete};
pub use format::{FormatError, format};
pub use known::{Known, Shape, StoredTable};
pub use problems::{Problem, problems};
