//! The fields of an interval type, such as `DAY TO HOUR`: its Arrow type, and its values as text.

use std::fmt::{self, Write};

use datafusion::arrow::datatypes::{DataType, IntervalUnit, TimeUnit};

use super::scalar;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Field {
    Year,
    Month,
    Day,
    Hour,
    Minute,
    Second,
}
use Field::*;

impl Field {
    pub const ALL: [Self; 6] = [Year, Month, Day, Hour, Minute, Second];

    /// In months for years and months, and otherwise in microseconds.
    pub fn size(self) -> i64 {
        match self {
            Year => 12,
            Month => 1,
            Day => 86_400_000_000,
            Hour => 3_600_000_000,
            Minute => 60_000_000,
            Second => 1_000_000,
        }
    }

    /// What stands between this field and the one before it.
    fn separator(self) -> char {
        match self {
            Month => '-',
            Hour => ' ',
            _ => ':',
        }
    }
}

/// A run of fields, either within years and months or within days to seconds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Fields {
    pub first: Field,
    pub last: Field,
}

impl Fields {
    pub fn new(first: Field, last: Field) -> Option<Self> {
        (first <= last && (first < Day) == (last < Day)).then_some(Self { first, last })
    }

    /// Reads `DAY` or `day to hour`.
    pub fn named(name: &str) -> Option<Self> {
        let name = name.split_whitespace().collect::<Vec<_>>().join(" ");
        Self::all().find(|fields| fields.to_string().eq_ignore_ascii_case(&name))
    }

    pub fn of(ty: &DataType) -> Option<Self> {
        match *ty {
            DataType::Interval(IntervalUnit::YearMonth) => Self::new(Year, Month),
            DataType::Interval(IntervalUnit::DayTime) => Self::new(Day, Day),
            DataType::Duration(_) => Self::new(Day, Second),
            DataType::Decimal32(_, mark @ ..0) | DataType::Decimal64(_, mark @ ..0) => {
                let field = |index: i8| Field::ALL.get(index as usize).copied();
                Self::new(field(!mark / 6)?, field(!mark % 6)?)
            }
            _ => None,
        }
    }

    /// Arrow has a type for three of the thirteen. Each of the others is a count in a narrow decimal
    /// whose negative scale, which no table or file can have, marks the fields. So they travel with
    /// a value through any plan, and DataFusion sorts, groups and joins it as the count.
    pub fn data_type(self) -> DataType {
        let mark = !(self.first as i8 * 6 + self.last as i8);
        match (self.first, self.last) {
            (Year, Month) => DataType::Interval(IntervalUnit::YearMonth),
            (Day, Day) => DataType::Interval(IntervalUnit::DayTime),
            (Day, Second) => DataType::Duration(TimeUnit::Microsecond),
            (Year | Month, _) => DataType::Decimal32(9, mark),
            _ => DataType::Decimal64(18, mark),
        }
    }

    pub fn counts_months(self) -> bool {
        self.first < Day
    }

    /// All the fields of this kind.
    pub fn widest(self) -> Self {
        let (first, last) = if self.counts_months() { (Year, Month) } else { (Day, Second) };
        Self { first, last }
    }

    /// The fields that cover both, if they are of one kind.
    pub fn union(self, other: Self) -> Option<Self> {
        Self::new(self.first.min(other.first), self.last.max(other.last))
    }

    pub fn iter(self) -> impl Iterator<Item = Field> {
        Field::ALL.into_iter().filter(move |field| (self.first..=self.last).contains(field))
    }

    /// `INTERVAL '1 02' DAY TO HOUR`, for a count of months or microseconds.
    pub fn write(self, count: i128, out: &mut String) -> fmt::Result {
        out.push_str(if count < 0 { "INTERVAL '-" } else { "INTERVAL '" });
        let mut rest = count.abs();
        for field in self.iter() {
            out.extend((field != self.first).then(|| field.separator()));
            let (size, width) = (i128::from(field.size()), if field > Day { 2 } else { 1 });
            write!(out, "{:0width$}", rest / size)?;
            rest %= size;
        }
        if self.last == Second {
            scalar::fraction(rest * 1000, out)?;
        }
        write!(out, "' {self}")
    }

    /// Reads what [`Self::write`] puts in quotes.
    pub fn read(self, text: &str) -> Option<i64> {
        let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
        let (mut rest, fraction) = unsigned.split_once('.').unwrap_or((unsigned, "0"));
        let number = |digits: &str, most: usize| {
            let is_digits = digits.len() <= most && digits.bytes().all(|it| it.is_ascii_digit());
            digits.parse::<i128>().ok().filter(|_| is_digits)
        };
        let mut count = number(fraction, 9)? * 10_i128.pow(9 - fraction.len() as u32) / 1000;
        let fields: Vec<_> = self.iter().collect();
        for [larger, field] in fields.array_windows().rev() {
            let (before, digits) = rest.rsplit_once(field.separator())?;
            let part = number(digits, 2)? * i128::from(field.size());
            count += (part < larger.size().into()).then_some(part)?;
            rest = before;
        }
        count += number(rest, 19)? * i128::from(self.first.size());
        let count = if text.starts_with('-') { -count } else { count };
        count.try_into().ok().filter(|_| self.last == Second || !text.contains('.'))
    }

    fn all() -> impl Iterator<Item = Self> {
        let from = |first| Field::ALL.into_iter().filter_map(move |last| Self::new(first, last));
        Field::ALL.into_iter().flat_map(from)
    }
}

impl fmt::Display for Fields {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let [first, last] = [self.first, self.last].map(|it| format!("{it:?}").to_uppercase());
        if first == last { out.write_str(&first) } else { write!(out, "{first} TO {last}") }
    }
}
