//! Streaming tables, materialized views and change capture.

mod streams;
