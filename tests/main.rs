//! The integration tests, in one binary so that they link once.
#![cfg(test)]

mod files;
mod harness;
mod model;
mod output;
mod planner;
#[cfg(unix)]
mod pty;
mod slt;
mod template;
mod tui;
