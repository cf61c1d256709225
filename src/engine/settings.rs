//! `SET`: the settings that we honour, and those that only tune a cluster.

use super::{EngineError, Result};
use crate::{
    lake::Layout,
    ops::Shortcuts,
    sql::{fold, parse_size},
};

#[derive(Debug, Clone, Default)]
pub(super) struct Settings {
    layout: Layout,
    bin_size: Option<u64>,
    is_optimize_write_off: bool,
    pub(super) evolves_schema: bool,
    pub(super) overwrites_only_filled_partitions: bool,
    pub(super) allows_short_retention: bool,
    pub(super) shortcuts: Shortcuts,
}

const CLUSTER_PREFIXES: [&str; 16] = [
    "spark.databricks.adaptive.",
    "spark.databricks.delta.autocompact.",
    "spark.databricks.io.cache.",
    "spark.databricks.photon.",
    "spark.default.parallelism",
    "spark.driver.",
    "spark.dynamicallocation.",
    "spark.executor.",
    "spark.memory.",
    "spark.microsoft.delta.merge.lowshuffle.",
    "spark.native.",
    "spark.sql.adaptive.",
    "spark.sql.autobroadcastjointhreshold",
    "spark.sql.broadcasttimeout",
    "spark.sql.files.maxpartitionbytes",
    "spark.sql.shuffle.",
];

impl Settings {
    /// Returns the notice for the user.
    pub(super) fn set(&mut self, typed_key: &str, value: &str) -> Result<String> {
        let invalid =
            |wanted| EngineError::sql(format!("{typed_key} takes {wanted}, not '{value}'"));
        let flag = || fold(value).parse::<bool>().map_err(|_| invalid("true or false"));
        let size = || parse_size(value).ok_or_else(|| invalid("a size, such as 134217728 or 128m"));
        let only = |is_met: bool, what| {
            if is_met { Ok(()) } else { Err(EngineError::sql(format!("{what} is not supported"))) }
        };
        let key = fold(typed_key);
        match key.as_str() {
            "spark.sql.ansi.enabled" => only(flag()?, "Turning ANSI mode off")?,
            "spark.sql.casesensitive" => only(!flag()?, "Telling names apart by letter case")?,
            "spark.sql.session.timezone" => {
                only(
                    ["utc", "etc/utc", "gmt", "z", "+00:00"].contains(&fold(value).as_str()),
                    "A time zone other than UTC",
                )?;
            }
            "spark.microsoft.delta.optimizewrite.enabled"
            | "spark.databricks.delta.optimizewrite.enabled" => {
                self.is_optimize_write_off = !flag()?;
            }
            "spark.microsoft.delta.optimizewrite.binsize" => self.bin_size = Some(size()?),
            // Here a bare number counts mebibytes.
            "spark.databricks.delta.optimizewrite.binsize" => {
                self.bin_size = Some(parse_size(&format!("{value}m")).map_or_else(size, Ok)?);
            }
            "spark.databricks.delta.optimize.maxfilesize" => self.layout.file_size = Some(size()?),
            "spark.sql.parquet.vorder.enabled" | "spark.sql.parquet.vorder.default" => {
                self.layout.suits_direct_lake = flag()?;
            }
            "spark.databricks.delta.schema.automerge.enabled" => self.evolves_schema = flag()?,
            "spark.sql.sources.partitionoverwritemode" => {
                self.overwrites_only_filled_partitions = match fold(value).as_str() {
                    mode @ ("static" | "dynamic") => mode == "dynamic",
                    _ => return Err(invalid("static or dynamic")),
                }
            }
            "spark.databricks.delta.retentiondurationcheck.enabled" => {
                self.allows_short_retention = !flag()?
            }
            "lakebook.rowgrouprows" => {
                let rows = value
                    .parse::<std::num::NonZeroU32>()
                    .map_err(|_| invalid("a number of rows"))?;
                self.layout.row_group_rows = Some(rows.get() as usize);
            }
            "lakebook.skipfiles" => self.shortcuts.skip_files = flag()?,
            "lakebook.alwaysspill" => self.shortcuts.stay_in_memory = !flag()?,
            "lakebook.copychunks" => self.shortcuts.copy_chunks = flag()?,
            _ if CLUSTER_PREFIXES.iter().any(|prefix| key.starts_with(prefix)) => {
                return Ok(format!("{typed_key} only tunes a cluster, so it has no effect here"));
            }
            _ => only(false, &format!("The setting {typed_key}"))?,
        }
        Ok(format!("{typed_key} = {value}"))
    }

    pub(super) fn layout(&self) -> Layout {
        let bin_size = self.bin_size.filter(|_| !self.is_optimize_write_off);
        Layout { file_size: bin_size.or(self.layout.file_size), ..self.layout }
    }
}
