//! Time zones as Spark names them, and the way between instants and what their clocks show.

use std::{fmt, str::FromStr};

use chrono::{DateTime, Datelike, NaiveDateTime, Offset, TimeDelta, TimeZone};
use chrono_tz::Tz;

const SECOND: i64 = 1_000_000;

/// A time zone, by region (`Europe/Paris`, `PST`) or by offset (`+01:00`, `UTC+1`, `Z`).
///
/// Its times count microseconds since 1970. It prints as Java's id for it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Zone {
    /// `prefix` is the `UTC`, `GMT` or `UT` that the offset was written with, if any.
    Fixed {
        prefix: &'static str,
        seconds: i32,
    },
    Region(Tz),
}

#[derive(Debug, thiserror::Error)]
#[error("'{0}' is not a time zone. Use a region such as Europe/Paris, or an offset.")]
pub struct UnknownZone(String);

/// `java.time.ZoneId.SHORT_IDS`.
#[rustfmt::skip]
const SHORT_IDS: [(&str, &str); 28] = [
    ("ACT", "Australia/Darwin"), ("AET", "Australia/Sydney"),
    ("AGT", "America/Argentina/Buenos_Aires"), ("ART", "Africa/Cairo"),
    ("AST", "America/Anchorage"), ("BET", "America/Sao_Paulo"), ("BST", "Asia/Dhaka"),
    ("CAT", "Africa/Harare"), ("CNT", "America/St_Johns"), ("CST", "America/Chicago"),
    ("CTT", "Asia/Shanghai"), ("EAT", "Africa/Addis_Ababa"), ("ECT", "Europe/Paris"),
    ("EST", "-05:00"), ("HST", "-10:00"), ("IET", "America/Indiana/Indianapolis"),
    ("IST", "Asia/Kolkata"), ("JST", "Asia/Tokyo"), ("MIT", "Pacific/Apia"), ("MST", "-07:00"),
    ("NET", "Asia/Yerevan"), ("NST", "Pacific/Auckland"), ("PLT", "Asia/Karachi"),
    ("PNT", "America/Phoenix"), ("PRT", "America/Puerto_Rico"), ("PST", "America/Los_Angeles"),
    ("SST", "Pacific/Guadalcanal"), ("VST", "Asia/Ho_Chi_Minh"),
];

impl Zone {
    pub const UTC: Self = Self::Fixed { prefix: "UTC", seconds: 0 };

    /// What the zone's clocks show at an instant.
    pub fn local(self, instant: i64) -> i64 {
        instant.saturating_add(i64::from(self.offset_at(instant)) * SECOND)
    }

    /// When the zone's clocks show `local`. Around a change of offset, the earlier offset counts.
    pub fn instant(self, local: i64) -> i64 {
        let offset = match self {
            Self::Fixed { seconds, .. } => seconds,
            Self::Region(zone) => {
                let shown = within_rules(local);
                let day_before = shown.checked_sub_signed(TimeDelta::days(1)).unwrap_or(shown);
                let offset = zone.offset_from_local_datetime(&shown).earliest();
                let offset = offset.unwrap_or_else(|| zone.offset_from_utc_datetime(&day_before));
                offset.fix().local_minus_utc()
            }
        };
        local.saturating_sub(i64::from(offset) * SECOND)
    }

    /// Like [`Self::instant`], but a time that the clocks show twice keeps the offset of `origin`.
    pub fn instant_from(self, origin: i64, local: i64) -> i64 {
        let kept = local.saturating_sub(i64::from(self.offset_at(origin)) * SECOND);
        if self.local(kept) == local { kept } else { self.instant(local) }
    }

    /// By how many seconds the clocks are ahead of UTC.
    pub fn offset_at(self, instant: i64) -> i32 {
        match self {
            Self::Fixed { seconds, .. } => seconds,
            Self::Region(zone) => {
                zone.offset_from_utc_datetime(&within_rules(instant)).fix().local_minus_utc()
            }
        }
    }

    /// Whether the clocks always show UTC.
    pub fn is_utc(self) -> bool {
        matches!(self, Self::Fixed { seconds: 0, .. } | Self::Region(Tz::Etc__UTC | Tz::Etc__GMT))
    }
}

impl FromStr for Zone {
    type Err = UnknownZone;

    fn from_str(name: &str) -> Result<Self, UnknownZone> {
        let id = SHORT_IDS.iter().find(|(short, _)| *short == name).map_or(name, |(_, id)| id);
        let split = |prefix| Some((prefix, id.strip_prefix(prefix)?));
        let zone = match ["UTC", "GMT", "UT"].into_iter().find_map(split).unwrap_or(("", id)) {
            ("", "Z") => Some(Self::Fixed { prefix: "", seconds: 0 }),
            (prefix, "") if !prefix.is_empty() => Some(Self::Fixed { prefix, seconds: 0 }),
            (prefix, offset) if offset.starts_with(['+', '-']) => {
                parse_offset(offset).map(|seconds| Self::Fixed { prefix, seconds })
            }
            _ => id.parse().ok().map(Self::Region),
        };
        zone.ok_or_else(|| UnknownZone(name.to_owned()))
    }
}

impl fmt::Display for Zone {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Region(zone) => out.write_str(zone.name()),
            Self::Fixed { prefix: "", seconds: 0 } => out.write_str("Z"),
            Self::Fixed { prefix, seconds: 0 } => out.write_str(prefix),
            Self::Fixed { prefix, seconds } => {
                let (sign, size) = (if seconds < 0 { '-' } else { '+' }, seconds.abs());
                write!(out, "{prefix}{sign}{:02}:{:02}", size / 3600, size / 60 % 60)?;
                if size % 60 == 0 { Ok(()) } else { write!(out, ":{:02}", size % 60) }
            }
        }
    }
}

/// The zone tables end with 2099. A later time has the rules of an earlier year with its calendar.
fn within_rules(micros: i64) -> NaiveDateTime {
    const LAST_YEAR: i32 = 2099;
    const FOUR_CENTURIES: i64 = 146_097 * 86_400 * SECOND;
    let near = (micros % FOUR_CENTURIES) + (micros / FOUR_CENTURIES).signum() * FOUR_CENTURIES;
    let time = DateTime::from_timestamp_micros(near).unwrap_or_default().naive_utc();
    if time.year() <= LAST_YEAR {
        return time;
    }
    let mut earlier = (LAST_YEAR - 28..=LAST_YEAR).filter_map(|year| time.with_year(year));
    earlier.find(|earlier| earlier.weekday() == time.weekday()).unwrap_or(time)
}

/// Reads a sign and `h`, `hh`, `hhmm`, `hhmmss`, `h:m` or `hh:mm:ss`, as seconds.
fn parse_offset(text: &str) -> Option<i32> {
    let (sign, rest) = text.split_at_checked(1)?;
    let parts: Vec<_> = match rest.len() {
        4 | 6 if !rest.contains(':') => rest.as_bytes().chunks(2).collect(),
        _ => rest.split(':').map(str::as_bytes).collect(),
    };
    let size = |(digits, unit): (&&[u8], i32)| {
        let is_digits = digits.len() <= 2 && digits.iter().all(u8::is_ascii_digit);
        let count: i32 = str::from_utf8(digits).ok()?.parse().ok()?;
        (is_digits && count < 60).then_some(count * unit)
    };
    let seconds: i32 = parts.iter().zip([3600, 60, 1]).map(size).sum::<Option<_>>()?;
    (parts.len() <= 3 && seconds <= 18 * 3600).then_some(if sign == "-" {
        -seconds
    } else {
        seconds
    })
}
