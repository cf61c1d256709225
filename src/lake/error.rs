//! What can go wrong with a table.

#[derive(Debug, thiserror::Error)]
pub enum LakeError {
    #[error("Cancelled")]
    Cancelled,
}
