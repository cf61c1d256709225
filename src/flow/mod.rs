//! The graph of tasks that the notebooks imply, and what may run next.

mod task;

pub use task::{Flow, Problem, Task, TaskKind};
