//! The graph of tasks that the notebooks imply, and what may run next.
//!
//! Nobody draws the flow. `access` finds what each cell reads and writes, `order` turns that into
//! edges, and `schedule` walks them during a run.

mod access;
mod derive;
mod names;
mod order;
mod schedule;
mod task;

pub use derive::derive;
pub use schedule::Schedule;
pub use task::{Flow, Problem, Task, TaskKind};
