//! Runs statements: names, Spark semantics and functions, and dispatch to operations.

pub mod files;
pub mod plan;
pub mod spark;
