//! The days and the money of the sample data.

use chrono::{Days, NaiveDate};

/// The first order is placed on 2023-01-01, and the first delivery made on 2025-12-31.
pub(super) const OPENING: NaiveDate = NaiveDate::from_ymd_opt(2023, 1, 1).expect("a date");
pub(super) const DAYS_BEFORE_FIRST_EXPORT: u32 = 1095;

pub(super) fn date(days_since_opening: u32) -> NaiveDate {
    OPENING + Days::new(days_since_opening.into())
}

pub(super) fn export_date(day: u32) -> NaiveDate {
    date(DAYS_BEFORE_FIRST_EXPORT + day)
}

pub(super) fn money(cents: u64) -> String {
    format!("{}.{:02}", cents / 100, cents % 100)
}
