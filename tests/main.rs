//! The integration tests, in one binary so that they link once.
#![cfg(test)]

mod files;
mod model;
mod output;
