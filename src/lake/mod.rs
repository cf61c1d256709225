//! Delta tables on storage: the catalog, snapshots, data files, and the only code that commits.

mod error;
mod monitor;
mod name;
mod receipt;

pub use error::LakeError;
pub use monitor::{Monitor, Progress};
pub use name::{DEFAULT_SCHEMA, Layer, SchemaName, TableName};
pub use receipt::{Metrics, Receipt};
