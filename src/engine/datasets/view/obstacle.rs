//! Why a view is recomputed in full.

use crate::{
    engine::{EngineError, Result},
    lake::LostBookmark,
    ops::Unnetted,
};

/// Each reads as the reason in a receipt.
#[derive(Debug, Clone, thiserror::Error)]
pub(super) enum Obstacle {
    #[error("its refresh policy is FULL")]
    Policy,
    #[error("it uses {0}")]
    Unsupported(String),
    #[error("it uses {0}")]
    Unknowable(&'static str),
    #[error("it reads the clock")]
    Clock,
    #[error("it reads a view that has expectations")]
    Expectations,
    #[error("it reads no table")]
    NoTable,
    #[error("its definition changed")]
    Redefined,
    #[error("its files changed")]
    Files,
    #[error("the clock or a variable that it reads has changed")]
    Constants,
    #[error("the columns of {0} changed")]
    Columns(String),
    #[error("{0} is new to it")]
    NewSource(String),
    #[error("{0} {1}")]
    History(String, LostBookmark),
    #[error("VACUUM has deleted files of {0} that say what changed")]
    Vacuumed(String),
    #[error("{table} changed, and is read by {reader}")]
    Fixed { table: String, reader: String },
    #[error("rows were changed or deleted under {0}")]
    Removal(&'static str),
    #[error("too much has changed")]
    TooLarge,
    #[error("rows were changed or deleted, and their values can't be compared")]
    Incomparable,
    #[error("it has stored no groups that the change could be added to")]
    NoGroups,
    #[error("it doesn't hold the rows that are to go")]
    Mismatch,
    #[error("the change alone could not be computed: {0}")]
    Fault(String),
}

/// What ends work that a full refresh can stand in for.
pub(super) enum Stop {
    Blocked(Obstacle),
    Failed(EngineError),
}

impl Obstacle {
    pub(super) fn code(&self) -> &'static str {
        match self {
            Self::Policy => "FULL_POLICY",
            Self::Unsupported(_) | Self::Expectations => "OPERATOR_NOT_SUPPORTED",
            Self::Unknowable(_) | Self::Clock | Self::Constants => "NOT_DETERMINISTIC",
            Self::NoTable | Self::Files => "INPUT_NOT_A_TABLE",
            Self::Redefined | Self::NewSource(_) => "DEFINITION_CHANGED",
            Self::Columns(_) => "COLUMNS_CHANGED",
            Self::History(..) | Self::Vacuumed(_) => "HISTORY_UNAVAILABLE",
            Self::Fixed { .. } | Self::Removal(_) | Self::Incomparable => "CHANGE_NOT_SUPPORTED",
            Self::TooLarge => "CHANGE_TOO_LARGE",
            Self::NoGroups | Self::Mismatch => "STATE_UNUSABLE",
            Self::Fault(_) => "CHANGE_FAILED",
        }
    }

    /// The error of a policy that allows no full refresh.
    pub(super) fn refusal(&self, what: &str) -> EngineError {
        EngineError::sql(format!("{what}: {self} [{}]", self.code()))
    }
}

impl Stop {
    pub(super) fn caught<T>(outcome: Result<T, Self>) -> Result<Result<T, Obstacle>> {
        match outcome {
            Ok(value) => Ok(Ok(value)),
            Err(Self::Blocked(obstacle)) => Ok(Err(obstacle)),
            Err(Self::Failed(error)) => Err(error),
        }
    }
}

impl From<Obstacle> for Stop {
    fn from(obstacle: Obstacle) -> Self {
        Self::Blocked(obstacle)
    }
}

impl From<Unnetted> for Stop {
    fn from(cause: Unnetted) -> Self {
        Self::Blocked(match cause {
            Unnetted::TooLarge => Obstacle::TooLarge,
            Unnetted::Incomparable => Obstacle::Incomparable,
        })
    }
}

impl<E: Into<EngineError>> From<E> for Stop {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}
