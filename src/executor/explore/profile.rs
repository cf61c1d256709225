//! A column's NULLs, distinct values, range and histogram, by two queries.

use futures::TryStreamExt;

use crate::{
    engine::Outcome,
    executor::{Column, Ending, JobContext},
    output::Formatter,
    sql::{identifier, string_literal},
};

const BARS: usize = 12;

#[derive(Debug, Clone)]
pub struct Profile {
    pub column: Column,
    pub rows: u64,
    pub nulls: u64,
    pub distinct: u64,
    pub least: Option<String>,
    pub greatest: Option<String>,
    /// Whether the bars are equal steps of the range. Otherwise they are the commonest values.
    pub is_binned: bool,
    pub bars: Vec<Bar>,
}

#[derive(Debug, Clone, Default)]
pub struct Bar {
    pub label: String,
    pub rows: u64,
}

type Row = Vec<Option<String>>;

pub(super) async fn of_column(
    context: &JobContext,
    source: &str,
    column: Column,
) -> Result<Profile, Ending> {
    let name = identifier(&column.name);
    let is_nested = column.type_name.contains('<');
    let value = if is_nested { format!("CAST({name} AS STRING)") } else { name };
    let place = match column.type_name.as_str() {
        "date" => "unix_date(v)",
        "timestamp" => "v",
        "timestamp_ntz" => "CAST(v AS TIMESTAMP)",
        _ if column.is_numeric => "v",
        _ => "NULL",
    };
    // NaN and the infinities have no place on a scale.
    let values = format!(
        "(SELECT v, CASE WHEN abs(x) < CAST('inf' AS DOUBLE) THEN x END AS x FROM \
         (SELECT v, CAST({place} AS DOUBLE) AS x FROM (SELECT {value} AS v FROM {source})))"
    );
    let totals = "count(*), count(v), count(DISTINCT v), min(v), max(v), min(x), max(x)";
    let totals = query(context, &format!("SELECT {totals} FROM {values}")).await?.concat();
    let text = |index: usize| totals.get(index).cloned().flatten();
    let distinct = number(&totals, 2);
    let scale = text(5).zip(text(6)).filter(|(low, high)| low != high && distinct > BARS as u64);
    let bars = match &scale {
        Some((low, high)) => steps(context, &values, [low, high]).await?,
        None => commonest(context, &values).await?,
    };
    Ok(Profile {
        column,
        rows: number(&totals, 0),
        nulls: number(&totals, 0).saturating_sub(number(&totals, 1)),
        distinct,
        least: text(3),
        greatest: text(4),
        is_binned: scale.is_some(),
        bars,
    })
}

/// Each step is labelled with the least and the greatest value in it.
async fn steps(context: &JobContext, values: &str, ends: [&String; 2]) -> Result<Vec<Bar>, Ending> {
    let [low, high] = ends.map(|end| format!("CAST({} AS DOUBLE)", string_literal(end)));
    let sql = format!(
        "SELECT least(width_bucket(x, {low}, {high}, {BARS}), {BARS}), count(*), min(v), max(v) \
         FROM {values} WHERE x IS NOT NULL GROUP BY 1"
    );
    let mut bars = vec![Bar::default(); BARS];
    for row in query(context, &sql).await? {
        let mut ends: Vec<_> = row.iter().skip(2).flatten().cloned().collect();
        ends.dedup();
        if let Some(bar) = bars.get_mut((number(&row, 0) as usize).saturating_sub(1)) {
            *bar = Bar { label: ends.join(" – "), rows: number(&row, 1) };
        }
    }
    Ok(bars)
}

async fn commonest(context: &JobContext, values: &str) -> Result<Vec<Bar>, Ending> {
    let sql = format!(
        "SELECT v, count(*) AS n FROM {values} WHERE v IS NOT NULL \
         GROUP BY v ORDER BY n DESC, v LIMIT {BARS}"
    );
    let bar = |row: &Row| Bar {
        label: row.first().cloned().flatten().unwrap_or_default(),
        rows: number(row, 1),
    };
    Ok(query(context, &sql).await?.iter().map(bar).collect())
}

fn number(row: &Row, index: usize) -> u64 {
    row.get(index).and_then(|value| value.as_ref()?.parse().ok()).unwrap_or(0)
}

async fn query(context: &JobContext, sql: &str) -> Result<Vec<Row>, Ending> {
    let (mut session, mut rows) = (context.engine().new_session(), Vec::new());
    for statement in session.parse(sql)? {
        let outcome = context.engine().execute(&mut session, &statement, &context.monitor).await?;
        let Outcome::Rows(result) = outcome else { continue };
        let read = async { Ok::<Vec<_>, Ending>(result.stream.try_collect().await?) };
        for batch in context.monitor.unless_cancelled(read).await? {
            let columns = batch.columns().iter().map(|column| Formatter::new(column));
            let columns = columns.collect::<Result<Vec<_>, _>>()?;
            let row = |index| columns.iter().map(|column| column.value(index)).collect::<Row>();
            rows.extend((0..batch.num_rows()).map(row));
        }
    }
    Ok(rows)
}
