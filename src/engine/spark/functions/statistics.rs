//! Aggregates of shape and of correlation.
//!
//! Both summaries are Welford's running moments. Their operations are in Spark's order, so that the
//! last digits agree for rows that arrive in the same order.

use datafusion::arrow::datatypes::DataType;

use super::Param::*;
use super::summary::{Summary, summarizing};
use super::{Call, Function};
use crate::engine::spark::Typed;
use crate::engine::spark::data_type::array_of;
use crate::engine::spark::error::Result;
use crate::engine::spark::value::{Fault, Value};

pub const FUNCTIONS: &[Function] = &[
    Function::planned("skewness", 1..=1, |call| {
        shape(call, |it| it.count.sqrt() * it.third / (it.second * it.second * it.second).sqrt())
    }),
    Function::planned("kurtosis", 1..=1, |call| {
        shape(call, |it| it.count * it.fourth / (it.second * it.second) - 3.0)
    }),
    Function::planned("corr", 2..=2, |call| {
        relation(call, |it| (it.xx != 0.0 && it.yy != 0.0).then(|| it.xy / (it.xx * it.yy).sqrt()))
    }),
    Function::planned("covar_pop", 2..=2, |call| relation(call, |it| Some(it.xy / it.count))),
    Function::planned("covar_samp", 2..=2, |call| {
        relation(call, |it| (it.count > 1.0).then(|| it.xy / (it.count - 1.0)))
    }),
    Function::planned("regr_sxx", 2..=2, |call| regression(call, |it| Some(it.spread_x))),
    Function::planned("regr_syy", 2..=2, |call| relation(call, |it| Some(it.spread_x))),
    Function::planned("regr_sxy", 2..=2, |call| relation(call, |it| Some(it.xy))),
    Function::planned("regr_slope", 2..=2, |call| regression(call, Pairs::slope)),
    Function::planned("regr_intercept", 2..=2, |call| {
        regression(call, |it| Some(it.mean_y - it.slope()? * it.mean_x))
    }),
    Function::planned("regr_r2", 2..=2, |call| {
        // Here x is the first argument, the one that is explained.
        relation(call, |it| {
            let correlation = it.xy / (it.xx * it.yy).sqrt();
            (it.yy != 0.0).then_some(if it.xx == 0.0 { 1.0 } else { correlation * correlation })
        })
    }),
    Function::planned("regr_count", 2..=2, |call| of_complete_pairs(call, "count", 0)),
    Function::planned("regr_avgy", 2..=2, |call| of_complete_pairs(call, "avg", 0)),
    Function::planned("regr_avgx", 2..=2, |call| of_complete_pairs(call, "avg", 1)),
];

/// Another aggregate of one argument, over the rows in which the other isn't NULL.
fn of_complete_pairs(call: Call, name: &str, index: usize) -> Result<Typed> {
    call.clone().taking(&[Double])?;
    let (value, other) = (call.arg(index), call.arg(1 - index));
    Call { name: name.to_owned(), ..call.only_where(other.expr.is_not_null()).with_args([value]) }
        .apply()
}

fn shape(call: Call, finish: fn(&Moments) -> f64) -> Result<Typed> {
    let moments = summarizing("moments", array_of(DataType::Float64), || Box::<Moments>::default());
    let moments = call.clone().taking(&[Double])?.aggregate(moments)?;
    Ok(call.with_args([moments]).kernel(DataType::Float64).rows(move |row| {
        let moments = Moments::from(row.value(0));
        Ok((moments.second != 0.0).then(|| finish(&moments)).into())
    }))
}

fn relation(call: Call, finish: fn(&Pairs) -> Option<f64>) -> Result<Typed> {
    let pairs = summarizing("pairs", array_of(DataType::Float64), || Box::<Pairs>::default());
    let pairs = call.clone().taking(&[Double])?.aggregate(pairs)?;
    Ok(call.with_args([pairs]).kernel(DataType::Float64).rows(move |row| {
        let pairs = Pairs::from(row.value(0));
        Ok(finish(&pairs).filter(|_| pairs.count > 0.0).into())
    }))
}

/// These functions take y before x.
fn regression(mut call: Call, finish: fn(&Pairs) -> Option<f64>) -> Result<Typed> {
    call = call.taking(&[Double])?;
    call.args.reverse();
    relation(call, finish)
}

fn floats<const N: usize>(values: &[Value]) -> [f64; N] {
    std::array::from_fn(|index| values.get(index).and_then(Value::as_float).unwrap_or(0.0))
}

/// The sums of the powers of the distances from the mean.
#[derive(Debug, Default)]
struct Moments {
    count: f64,
    mean: f64,
    second: f64,
    third: f64,
    fourth: f64,
}

impl From<&Value<'_>> for Moments {
    fn from(value: &Value) -> Self {
        let [count, mean, second, third, fourth] = floats(value.items());
        Self { count, mean, second, third, fourth }
    }
}

impl Summary for Moments {
    fn add(&mut self, row: &[Value]) -> Result<(), Fault> {
        let [x] = floats(row);
        self.count += 1.0;
        let distance = x - self.mean;
        let step = distance / self.count;
        let (distance_squared, step_squared) = (distance * distance, step * step);
        self.mean += step;
        self.second += distance * (distance - step);
        self.third =
            self.third - 3.0 * step * self.second + distance * (distance_squared - step_squared);
        self.fourth = self.fourth - 4.0 * step * self.third - 6.0 * step_squared * self.second
            + distance * (distance * distance_squared - step * step_squared);
        Ok(())
    }

    fn merge(&mut self, other: &Value) -> Result<(), Fault> {
        let other = Self::from(other);
        let (m, n) = (self.count, other.count);
        if m == 0.0 {
            *self = other;
        } else if n > 0.0 {
            let step = (other.mean - self.mean) / (m + n);
            let spread = (other.mean - self.mean) * step * m * n;
            self.fourth += other.fourth
                + spread * step * step * (m * m - m * n + n * n)
                + 6.0 * step * step * (m * m * other.second + n * n * self.second)
                + 4.0 * step * (m * other.third - n * self.third);
            self.third += other.third
                + spread * step * (m - n)
                + 3.0 * step * (m * other.second - n * self.second);
            self.second += other.second + spread;
            self.mean += step * n;
            self.count += n;
        }
        Ok(())
    }

    fn value(&self) -> Value<'_> {
        Value::list([self.count, self.mean, self.second, self.third, self.fourth])
    }
}

/// The sums of the products of two variables' distances from their means.
#[derive(Debug, Default)]
struct Pairs {
    count: f64,
    mean_x: f64,
    mean_y: f64,
    xx: f64,
    yy: f64,
    xy: f64,
    /// `xx` as [`Moments`] rounds it, which Spark uses for regression.
    spread_x: f64,
}

impl Pairs {
    fn slope(&self) -> Option<f64> {
        (self.spread_x != 0.0).then(|| self.xy / self.spread_x)
    }
}

impl From<&Value<'_>> for Pairs {
    fn from(value: &Value) -> Self {
        let [count, mean_x, mean_y, xx, yy, xy, spread_x] = floats(value.items());
        Self { count, mean_x, mean_y, xx, yy, xy, spread_x }
    }
}

impl Summary for Pairs {
    fn add(&mut self, row: &[Value]) -> Result<(), Fault> {
        let [x, y] = floats(row);
        self.count += 1.0;
        let (across, up) = (x - self.mean_x, y - self.mean_y);
        self.mean_x += across / self.count;
        self.mean_y += up / self.count;
        self.xx += across * (x - self.mean_x);
        self.spread_x += across * (across - across / self.count);
        self.yy += up * (y - self.mean_y);
        self.xy += across * (y - self.mean_y);
        Ok(())
    }

    fn merge(&mut self, other: &Value) -> Result<(), Fault> {
        let other = Self::from(other);
        if self.count == 0.0 {
            *self = other;
        } else if other.count > 0.0 {
            let share = other.count / (self.count + other.count);
            let (across, up) = (other.mean_x - self.mean_x, other.mean_y - self.mean_y);
            self.xx += other.xx + across * across * share * self.count;
            self.spread_x += other.spread_x + across * across * share * self.count;
            self.yy += other.yy + up * up * share * self.count;
            self.xy += other.xy + across * up * share * self.count;
            self.mean_x += across * share;
            self.mean_y += up * share;
            self.count += other.count;
        }
        Ok(())
    }

    fn value(&self) -> Value<'_> {
        Value::list([
            self.count,
            self.mean_x,
            self.mean_y,
            self.xx,
            self.yy,
            self.xy,
            self.spread_x,
        ])
    }
}
