//! Shuffled events, split between runs and flows, against a model that replays them in order.

use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus, seq::SliceRandom};

use crate::harness::Lake;

const KEYS: u8 = 5;
type Values = [Option<u8>; 2];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Upsert,
    Delete,
    Truncate,
}

/// The order of the fields is the documented order of events.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Event {
    sequence: u8,
    kind: Kind,
    values: Values,
    key: u8,
}

struct Variant {
    clauses: &'static str,
    ignores_nulls: [bool; 2],
    /// How many of the values, from the first, open a version.
    tracked: Option<usize>,
}

const VARIANTS: [Variant; 5] = [
    Variant { clauses: "APPLY AS TRUNCATE WHEN op = 2", ignores_nulls: [false; 2], tracked: None },
    Variant {
        clauses: "APPLY AS TRUNCATE WHEN op = 2 IGNORE NULL UPDATES",
        ignores_nulls: [true; 2],
        tracked: None,
    },
    Variant { clauses: "STORED AS SCD TYPE 2", ignores_nulls: [false; 2], tracked: Some(2) },
    Variant {
        clauses: "IGNORE NULL UPDATES STORED AS SCD TYPE 2",
        ignores_nulls: [true; 2],
        tracked: Some(2),
    },
    Variant {
        clauses: "IGNORE NULL UPDATES ON b STORED AS SCD TYPE 2 TRACK HISTORY ON a",
        ignores_nulls: [false, true],
        tracked: Some(1),
    },
];

fn text(value: Option<u8>) -> String {
    value.map_or("NULL".to_owned(), |it| it.to_string())
}

/// A key's row once all events up to and including `time` have been applied.
fn row_at(events: &[Event], variant: &Variant, key: u8, time: u8) -> Option<Values> {
    let mut events = events.to_vec();
    events.retain(|it| it.sequence <= time && (it.key == key || it.kind == Kind::Truncate));
    events.sort();
    events.iter().fold(None, |row: Option<Values>, event| {
        let old = |at: usize| row.filter(|_| variant.ignores_nulls[at]).and_then(|it| it[at]);
        (event.kind == Kind::Upsert).then(|| [0, 1].map(|at| event.values[at].or(old(at))))
    })
}

fn table(events: &[Event], variant: &Variant) -> Vec<String> {
    let mut rows = Vec::new();
    for key in 0..KEYS {
        let line = |[a, b]: Values| format!("{key} {} {}", text(a), text(b));
        let Some(tracked) = variant.tracked else {
            rows.extend(row_at(events, variant, key, u8::MAX).map(line));
            continue;
        };
        let states: Vec<_> =
            (0..=20).map(|time| (time, row_at(events, variant, key, time))).collect();
        let identity = |row: Option<Values>| row.map(|it| it[..tracked].to_vec());
        for span in states.chunk_by(|a, b| identity(a.1) == identity(b.1)) {
            let ((start, _), (last, row)) = (span[0], span[span.len() - 1]);
            let end = text((last < 20).then_some(last + 1));
            rows.extend(row.map(|row| format!("{} {start} {end}", line(row))));
        }
    }
    rows.sort();
    rows
}

#[test]
fn shuffled_and_split_events_give_the_tables_of_the_model() {
    let seeds = std::env::var("SEEDS").map_or(5, |it| it.parse().unwrap());
    for (seed, variant) in (0..seeds).zip(VARIANTS.iter().cycle()) {
        let mut dice = Xoshiro256PlusPlus::seed_from_u64(seed);
        let mut events: Vec<_> = (0..70)
            .map(|_| Event {
                sequence: dice.random_range(0..20),
                kind: match dice.random_range(0..40) {
                    0 if variant.tracked.is_none() => Kind::Truncate,
                    1..7 => Kind::Delete,
                    _ => Kind::Upsert,
                },
                values: [(); 2].map(|()| Some(dice.random_range(0..3)).filter(|it| *it > 0)),
                key: dice.random_range(0..KEYS),
            })
            .collect();
        events.extend_from_within(..5);
        events.shuffle(&mut dice);

        let (mut lake, mut taken) = (Lake::new(), 0);
        let columns = "(k INT, a INT, b INT, s INT, op INT)";
        lake.run(&format!(
            "CREATE TABLE e0 {columns}; CREATE TABLE e1 {columns}; CREATE STREAMING TABLE t"
        ));
        while taken < events.len() {
            let end = events.len().min(taken + dice.random_range(1..25));
            let rows =
                events[taken..end].iter().map(|Event { sequence, kind, values: [a, b], key }| {
                    format!("({key}, {}, {}, {sequence}, {})", text(*a), text(*b), *kind as u8)
                });
            let (rows, flow) = (rows.collect::<Vec<_>>().join(", "), dice.random_range(0..2));
            lake.run(&format!(
                "INSERT INTO e{flow} VALUES {rows};
                 CREATE FLOW f{flow} AS AUTO CDC INTO t FROM STREAM e{flow} KEYS (k) APPLY AS DELETE WHEN op = 1
                 SEQUENCE BY s COLUMNS k, a, b {}",
                variant.clauses
            ));
            taken = end;
            let mut found = lake.rows("SELECT * FROM t");
            found.sort();
            assert_eq!(
                found,
                table(&events[..taken], variant),
                "seed {seed}, after {taken} events"
            );
        }
    }
}
