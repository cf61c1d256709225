//! Owns the tokio runtime: jobs in, events out, with cancellation and run history.

mod describe;
mod event;
mod job;
mod run;

pub use describe::{Tone, describe_receipt};
pub use event::*;
pub use job::{Job, JobId, ResultId, SessionId};
pub use run::{Run, TaskRun, TaskState};
