//! The settings that change what an expression means.
//!
//! Nearly every cast and function depends on them, so they aren't handed from call to call. A
//! statement is planned [`Mode::during`] its session's mode. Each kernel keeps the mode that it was
//! planned in and computes [`Mode::within`] it, on whichever thread. So [`Mode::current`] gives the
//! same answer to a function's plan and to its rows.

use crate::sql::Zone;

tokio::task_local! {
    static CURRENT: Mode;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Mode {
    /// `spark.sql.ansi.enabled`
    pub is_ansi: bool,
    /// `spark.sql.session.timeZone`
    pub zone: Zone,
    /// `spark.sql.legacy.timeParserPolicy = LEGACY`
    pub has_legacy_patterns: bool,
}

impl Mode {
    /// The default mode, outside any statement.
    pub fn current() -> Self {
        CURRENT.try_get().unwrap_or_default()
    }

    pub fn within<T>(self, work: impl FnOnce() -> T) -> T {
        CURRENT.sync_scope(self, work)
    }

    pub fn during<T>(self, work: impl Future<Output = T>) -> impl Future<Output = T> {
        CURRENT.scope(self, work)
    }
}

impl Default for Mode {
    fn default() -> Self {
        Self { is_ansi: true, zone: Zone::UTC, has_legacy_patterns: false }
    }
}
