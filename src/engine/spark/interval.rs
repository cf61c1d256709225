//! Intervals as months, days and microseconds: reading them from text, and adding them to times.

use datafusion::arrow::datatypes::DataType;

use super::calendar::{self, DAY, SECOND, Unit, out_of_range};
use super::decimal;
use super::value::{Fault, Value};
use crate::sql::Zone;
use crate::sql::interval::{Field, Fields};

/// A value of any interval type. Its months and days are the calendar's, whatever their length.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Span {
    pub months: i64,
    pub days: i64,
    pub micros: i64,
}

impl Span {
    pub fn of(value: &Value, ty: &DataType) -> Self {
        let part = |index| value.item(index).as_integer().unwrap_or(0);
        match Fields::of(ty).zip(value.as_integer()) {
            Some((fields, months)) if fields.counts_months() => Self { months, ..Self::default() },
            Some((_, micros)) => Self { months: 0, days: micros / DAY, micros: micros % DAY },
            None => Self { months: part(0), days: part(1), micros: part(2) },
        }
    }

    /// Reads amounts and units, such as `1 day -2 hours`, and gives the fields that they name.
    pub fn read(text: &str) -> Option<(Self, Vec<Field>)> {
        let mut words = text.split_whitespace().peekable();
        words.next_if(|word| word.eq_ignore_ascii_case("interval"));
        let (mut total, mut fields) = (Self::default(), Vec::new());
        while let Some(word) = words.next() {
            let amount = match word {
                "-" | "+" => format!("{word}{}", words.next()?),
                _ => word.to_owned(),
            };
            let unit = Unit::named(words.next()?)?;
            let part = if unit == Unit::Micros(SECOND) {
                let (digits, scale) = decimal::parse(&amount)?;
                let micros = digits.checked_mul(SECOND.into())?;
                let micros = micros.checked_div(decimal::shift(1.into(), scale)?)?;
                Self { micros: micros.to_i128()?.try_into().ok()?, ..Self::default() }
            } else {
                Self::from(unit).times(amount.parse().ok()?)?
            };
            total = total.plus(part)?;
            fields.push(match unit {
                Unit::Months(12) => Field::Year,
                Unit::Months(_) => Field::Month,
                Unit::Micros(size) => [Field::Day, Field::Hour, Field::Minute]
                    .into_iter()
                    .find(|field| field.size() <= size)
                    .unwrap_or(Field::Second),
            });
        }
        (!fields.is_empty()).then_some((total, fields))
    }

    pub fn plus(self, other: Self) -> Option<Self> {
        Some(Self {
            months: self.months.checked_add(other.months)?,
            days: self.days.checked_add(other.days)?,
            micros: self.micros.checked_add(other.micros)?,
        })
    }

    pub fn times(self, factor: i64) -> Option<Self> {
        Some(Self {
            months: self.months.checked_mul(factor)?,
            days: self.days.checked_mul(factor)?,
            micros: self.micros.checked_mul(factor)?,
        })
    }

    /// As a value of the interval type `ty`, if it fits. It must have no part of the other kind.
    pub fn value(self, ty: &DataType) -> Option<Value<'static>> {
        let narrow = |count| i32::try_from(count).ok().map(i64::from);
        Some(match Fields::of(ty) {
            Some(fields) if fields.counts_months() => narrow(self.months)?.into(),
            Some(_) => self.days.checked_mul(DAY)?.checked_add(self.micros)?.into(),
            None => Value::list([narrow(self.months)?, narrow(self.days)?, self.micros]),
        })
    }

    /// The instant this long after another. Months and days keep the time on the zone's clocks.
    pub fn after(self, mut instant: i64, zone: Zone) -> Result<i64, Fault> {
        if self.months != 0 {
            let moved = calendar::add_months_to_time(zone.local(instant), self.months)?;
            instant = zone.instant_from(instant, moved);
        }
        if self.days != 0 {
            let days = self.days.checked_mul(DAY);
            let moved = days.and_then(|days| zone.local(instant).checked_add(days));
            instant = zone.instant_from(instant, moved.ok_or_else(out_of_range)?);
        }
        instant.checked_add(self.micros).ok_or_else(out_of_range)
    }
}

impl From<Unit> for Span {
    fn from(unit: Unit) -> Self {
        match unit {
            Unit::Months(months) => Self { months, ..Self::default() },
            Unit::Micros(micros) => Self { months: 0, days: micros / DAY, micros: micros % DAY },
        }
    }
}

/// Reads `1 02` or `INTERVAL '1 02' DAY TO HOUR`, as a cast to a type with those fields does.
pub fn read_count(text: &str, fields: Fields) -> Option<i64> {
    let mut parts = text.splitn(3, '\'');
    let (before, Some(quoted)) = (parts.next()?, parts.next()) else { return fields.read(text) };
    let words = before.to_lowercase();
    let sign = match words.strip_prefix("interval")?.trim() {
        "" | "+" => 1,
        "-" => -1,
        _ => return None,
    };
    (Fields::named(parts.next()?)? == fields).then(|| fields.read(quoted)?.checked_mul(sign))?
}
