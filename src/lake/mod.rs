//! Delta tables on storage: the catalog, snapshots, data files, and the only code that commits.

mod catalog;
mod commit;
mod definition;
mod deletion_vector;
mod error;
mod files;
mod history;
mod ledger;
mod monitor;
mod name;
mod receipt;
mod snapshot;
mod state;
mod storage;
mod table;

pub use catalog::{Catalog, Entry, Namespaces, View};
pub use commit::{Change, Operation, Reads};
pub use definition::{Alteration, Check, Column, Definition, NewColumn, NewTable};
pub use error::LakeError;
pub use files::*;
pub use history::{Commit, Moment};
pub use ledger::{Ledger, LoadedFile};
pub use monitor::{Monitor, Progress};
pub use name::{DEFAULT_SCHEMA, Layer, SchemaName, TableName};
pub use receipt::{Metrics, Receipt};
pub use snapshot::{Snapshot, TableFile};
pub use state::{STATE_FOLDER, named_state_files};
pub use storage::{Store, local_store};
pub use table::{Table, has_log_folder};

type Result<T, E = LakeError> = std::result::Result<T, E>;
