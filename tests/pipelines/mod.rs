//! Streaming tables, materialized views and change capture.

mod capture;
mod streams;
mod views;
