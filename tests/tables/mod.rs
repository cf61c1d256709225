//! Tables on disk: merges against a model, layout, faults, concurrency, and other writers' tables.

mod concurrency;
mod faults;
mod foreign;
mod layout;
mod loading;
mod model;
mod stars;
