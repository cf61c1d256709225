//! The settings that change what an expression means.
//!
//! Nearly every cast and function depends on them, so they aren't handed from call to call. A
//! statement is planned [`Mode::during`] its session's mode. Each kernel keeps the mode that it was
//! planned in and computes [`Mode::within`] it, on whichever thread. So [`Mode::current`] gives the
//! same answer to a function's plan and to its rows.

use arrayvec::ArrayString;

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
    /// The zone as it was typed, which is what `current_timezone` gives.
    pub zone_name: ArrayString<40>,
    /// `spark.sql.legacy.timeParserPolicy = LEGACY`
    pub has_legacy_patterns: bool,
}

impl Mode {
    /// The default mode, outside any statement.
    pub fn current() -> Self {
        CURRENT.try_get().unwrap_or_default()
    }

    /// For the patterns of timestamps without a zone, which came after the legacy ones.
    pub fn with_modern_patterns(self) -> Self {
        Self { has_legacy_patterns: false, ..self }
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
        let zone_name = ArrayString::from("UTC").unwrap_or_default();
        Self { is_ansi: true, zone: Zone::UTC, zone_name, has_legacy_patterns: false }
    }
}
