//! Why an operation fails.

use datafusion::{arrow::error::ArrowError, error::DataFusionError};

use crate::{lake::LakeError, workspace::WorkspaceError};

#[derive(Debug, thiserror::Error)]
pub enum OpError {
    /// `keys` describes some of the target rows.
    #[error(
        "More than one source row would change the same row: {keys}. Remove the duplicates from the source, for example with QUALIFY row_number() OVER (..) = 1."
    )]
    DuplicateMatch { keys: String },
    #[error("A row breaks {rule} ({condition}): {values}")]
    RuleBroken { rule: String, condition: String, values: String },
    /// `rows` has a line for each of the first few.
    #[error("Rows break the expectation {name} ({condition}):{rows}")]
    ExpectationFailed { name: String, condition: String, rows: String },
    #[error(
        "{what} is NULL in the row {values}. An expectation with DROP ROW leaves such rows out."
    )]
    NullInCapture { what: String, values: String },
    #[error("The snapshot has more than one row with the key {0}")]
    RepeatedKey(String),
    #[error("Can't spill to disk: {0}")]
    Spill(#[source] std::io::Error),
    #[error(transparent)]
    Lake(#[from] LakeError),
}

macro_rules! through_lake {
    ($($error:ty),*) => {$(
        impl From<$error> for OpError {
            fn from(error: $error) -> Self {
                Self::Lake(error.into())
            }
        }
    )*};
}

through_lake!(
    ArrowError,
    DataFusionError,
    WorkspaceError,
    deltalake::DeltaTableError,
    tokio::task::JoinError
);

impl From<OpError> for DataFusionError {
    fn from(error: OpError) -> Self {
        match error {
            OpError::Lake(error) => error.into(),
            other => Self::External(Box::new(other)),
        }
    }
}
