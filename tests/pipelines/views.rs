//! After any history of its sources, a materialized view equals its query run afresh.

use lakebook::lake::{Receipt, RefreshKind};
use rand::{RngExt, SeedableRng, rngs::ChaCha8Rng, seq::IndexedRandom};

use crate::harness::Lake;

/// A query, and the words of the only reason for which it may be refreshed in full.
const VIEWS: &[(&str, Option<&str>)] = &[
    ("SELECT k, n * 2 AS twice, s, n / 4 AS quarter FROM a WHERE n IS NULL OR n <> 3", None),
    ("SELECT k, s FROM a UNION ALL SELECT n, 'b' FROM b UNION ALL SELECT 7, 'c' ORDER BY 1", None),
    ("SELECT a.s, b.n, c.d FROM a JOIN b USING (k) JOIN c ON b.n <=> c.n", None),
    (
        "WITH x AS (SELECT * FROM high) SELECT l.k, r.s, array(l.n, r.n) AS pair FROM x l, x r WHERE l.k < r.k",
        None,
    ),
    (
        "SELECT b.s, count(*) AS rows, count(a.n) AS ns, sum(a.n) AS n, sum(a.d) AS d, avg(a.d) AS mean,
           round(avg(a.n), 6) AS whole, count_if(a.n > 1) AS big, sum(CAST(a.k AS BIGINT)) FILTER (WHERE b.n > 0) AS some
         FROM a JOIN b USING (k) GROUP BY b.s",
        None,
    ),
    ("SELECT count(*) AS rows, sum(n) AS n FROM c", None),
    (
        "SELECT k % 2 AS odd, sum(n) AS n, rank() OVER (ORDER BY sum(n)) AS place FROM b
         GROUP BY 1 HAVING count(*) > (SELECT count(*) / 8 FROM c) ORDER BY 1 LIMIT 2",
        None,
    ),
    ("SELECT DISTINCT s, named_struct('k', k) AS key FROM (SELECT * FROM a UNION ALL SELECT * FROM c)", None),
    ("SELECT k, count(*) AS n FROM a GROUP BY k UNION ALL SELECT k, sum(n) FROM b GROUP BY k", None),
    ("SELECT k, explode(array(n, k)) AS item FROM c", None),
    ("SELECT s, sum(twice) AS n FROM v0 JOIN v8 USING (k) GROUP BY s", None),
    (
        "SELECT k, min(s) AS s, max(d) AS d, max(n / 2) AS half, bool_or(n > 2) AS big FROM a GROUP BY k",
        Some("under min"),
    ),
    ("SELECT s, sum(n / 4) AS n, avg(n / 2) AS mean FROM b GROUP BY s", Some("floating-point")),
    ("SELECT a.k, a.n, c.s FROM a LEFT JOIN c USING (k)", Some("right side of a LEFT JOIN")),
    ("SELECT k, s FROM b WHERE NOT EXISTS (SELECT 1 FROM c WHERE c.k = b.k AND c.n > 2)", Some("subquery")),
];

const TABLES: &str = "
    CREATE TABLE a (k INT, n INT, s STRING, d DECIMAL(9, 2));
    CREATE TABLE b (k INT, n INT, s STRING, d DECIMAL(9, 2)) PARTITIONED BY (s);
    CREATE TABLE c (k INT, n INT, s STRING, d DECIMAL(9, 2));
    CREATE VIEW high AS SELECT * FROM a WHERE n > 0";

/// Few values, so that rows repeat and match.
fn random_change(random: &mut ChaCha8Rng, lake: &mut Lake) -> String {
    let mut pick = |choices: &[&'static str]| *choices.choose(random).unwrap();
    let table = pick(&["a", "a", "b", "c"]);
    let condition = pick(&["k = 1", "n > 2", "s = 'x'", "k IS NULL", "k + n = 3", "true"]);
    let assignment = pick(&["n = n + 1", "k = n % 3", "s = 'y'", "d = -d", "n = NULL"]);
    let rows = (0..5).map(|_| {
        let (k, n) = (pick(&["0", "1", "2", "NULL"]), pick(&["0", "1", "3", "NULL"]));
        format!("({k}, {n}, {}, {})", pick(&["'x'", "'y'", "NULL"]), pick(&["1.25", "-7", "NULL"]))
    });
    let rows = rows.collect::<Vec<_>>().join(", ");
    match random.random_range(0..11) {
        0..3 => format!("INSERT INTO {table} VALUES {rows}"),
        3 => format!("INSERT INTO {table} VALUES {rows}, {rows}; OPTIMIZE {table}"),
        4 | 5 => format!("UPDATE {table} SET {assignment} WHERE {condition}"),
        6 | 7 => format!("DELETE FROM {table} WHERE {condition}"),
        8 => format!("INSERT OVERWRITE {table} VALUES {rows}"),
        9 => format!("OPTIMIZE {table}"),
        _ => {
            let versions = lake.rows(&format!("DESCRIBE HISTORY {table}")).len();
            format!("RESTORE {table} TO VERSION AS OF {}", random.random_range(0..versions))
        }
    }
}

#[track_caller]
fn assert_fresh(lake: &mut Lake, view: &str, query: &str, history: &str) {
    let [stored, fresh] = [&format!("SELECT * FROM {view}"), query].map(|query| {
        let mut rows = lake.rows(query);
        rows.sort();
        rows
    });
    assert_eq!(stored, fresh, "{query}\nafter {history}");
}

fn kind_and_reason(receipt: &Receipt) -> String {
    let refresh = receipt.refresh.as_ref().unwrap();
    format!("{:?}: {}", refresh.kind, refresh.reason)
}

/// Counts each view's incremental refreshes.
fn check_seed(seed: u64, incremental: &mut [usize]) {
    let (mut random, mut lake) = (ChaCha8Rng::seed_from_u64(seed), Lake::new());
    lake.run(TABLES);
    // Some histories start from empty tables.
    for table in ["a", "b", "c"].into_iter().filter(|_| seed % 3 != 1) {
        lake.run(&format!("INSERT INTO {table} SELECT id % 3, id % 4, 'x', id FROM range(5)"));
    }
    for (index, (query, _)) in VIEWS.iter().enumerate() {
        lake.run(&format!("CREATE MATERIALIZED VIEW v{index} AS {query}"));
    }
    let mut history = format!("seed {seed}");
    for _ in 0..5 {
        for _ in 0..random.random_range(1..5) {
            let change = random_change(&mut random, &mut lake);
            lake.run(&change);
            history += &format!(";\n{change}");
        }
        history += "; -- refresh";
        for (index, (query, excuse)) in VIEWS.iter().enumerate() {
            let receipt = lake.receipt(&format!("REFRESH MATERIALIZED VIEW v{index}"));
            let refresh = receipt.refresh.unwrap();
            let is_excused = excuse.is_some_and(|it| refresh.reason.contains(it));
            assert!(
                refresh.kind != RefreshKind::Full || is_excused,
                "{refresh:?}\n{query}\n{history}"
            );
            incremental[index] += usize::from(refresh.kind == RefreshKind::Incremental);
            assert_fresh(&mut lake, &format!("v{index}"), query, &history);
        }
    }
}

/// `SEEDS=100` tries more.
#[test]
fn views_equal_their_queries_in_random_histories() {
    let seeds = std::env::var("SEEDS").map_or(2, |count| count.parse().unwrap());
    let mut incremental = vec![0; VIEWS.len()];
    (0..seeds).for_each(|seed| check_seed(seed, &mut incremental));
    assert!(!incremental.contains(&0), "{incremental:?}");
}

/// Declares `v`, makes each change, and checks how the next refresh goes and what it leaves.
#[track_caller]
fn check(setup: &str, query: &str, steps: &[(&str, &str)]) -> Lake {
    let mut lake = Lake::new();
    lake.run(&format!("{setup}; CREATE MATERIALIZED VIEW v AS {query}"));
    for (change, expected) in steps {
        lake.run(change);
        let found = kind_and_reason(&lake.receipt("REFRESH MATERIALIZED VIEW v"));
        assert!(found.starts_with(expected), "{found}\nafter {change}");
        assert_fresh(&mut lake, "v", query, change);
    }
    lake
}

const NUMBERS: &str = "CREATE TABLE t TBLPROPERTIES ('delta.columnMapping.mode' = 'name')
    AS SELECT id, id % 2 AS odd, 'x' AS note FROM range(6)";

#[test]
fn what_leaves_no_trace_in_the_files_takes_a_full_refresh() {
    let vacuum = "SET spark.databricks.delta.retentionDurationCheck.enabled = false;
        DELETE FROM t WHERE id = 1; VACUUM t RETAIN 0 HOURS";
    let swap = "ALTER TABLE t RENAME COLUMN id TO was; ALTER TABLE t RENAME COLUMN odd TO id";
    let steps = [
        ("UPDATE t SET note = 'y'", "Skipped: no value"),
        ("ALTER TABLE t ADD COLUMN more INT", "Skipped: nothing"),
        (vacuum, "Full: VACUUM has deleted files of t"),
        ("DELETE FROM t WHERE id = 2", "Incremental: t changed"),
        (swap, "Full: the columns of t changed"),
        ("DROP TABLE t; CREATE TABLE t AS SELECT 1L AS id", "Full"),
    ];
    check(NUMBERS, "SELECT sum(id) AS total FROM t", &steps);
}

#[test]
fn a_row_that_came_never_meets_one_that_went() {
    let setup = "CREATE TABLE l AS SELECT 1 AS k, 1 AS x; CREATE TABLE r AS SELECT 1 AS k, 2 AS y";
    let steps = [
        ("UPDATE l SET x = 2; UPDATE r SET y = 1", "Incremental"),
        ("INSERT INTO l VALUES (1, 1), (1, 5); DELETE FROM l WHERE x = 1", "Incremental"),
    ];
    check(setup, "SELECT 1 / (x - y) AS ratio FROM l JOIN r USING (k)", &steps);
}

#[test]
fn a_group_that_the_query_skips_cannot_fail_it() {
    let query = "SELECT * FROM (SELECT odd, max(6 / id) AS most FROM t GROUP BY odd) WHERE odd = 1";
    let setup = format!("{NUMBERS} WHERE id > 0");
    let steps = [
        ("INSERT INTO t VALUES (0, 0, 'x')", "Full: the change alone could not be computed"),
        ("INSERT INTO t VALUES (-1, 1, 'x')", "Full"),
    ];
    check(&setup, query, &steps);
}

#[test]
fn rows_are_told_apart_by_their_bits() {
    let setup = "CREATE TABLE t AS SELECT * FROM VALUES
        (1, 0D), (2, -0D), (3, double('NaN')), (4, double('NaN')), (5, NULL) AS t(id, x)";
    let steps = [
        ("DELETE FROM t WHERE id IN (2, 3)", "Incremental"),
        ("UPDATE t SET x = -x WHERE id = 1", "Incremental"),
    ];
    check(setup, "SELECT x FROM t", &steps);
}

#[test]
fn a_value_that_is_stored_as_another_is_still_taken_out() {
    let mut lake = Lake::new();
    lake.run(
        "CREATE TABLE t AS SELECT 1 AS id, '' AS part;
         CREATE MATERIALIZED VIEW v PARTITIONED BY (part) AS SELECT * FROM t;
         DELETE FROM t; REFRESH MATERIALIZED VIEW v",
    );
    assert_eq!(lake.rows("SELECT count(*) FROM v"), ["0"]);
}

#[test]
fn a_refresh_that_changes_no_row_spares_the_views_after_it() {
    let steps = [("INSERT INTO t VALUES (2, 0, 'x')", "Incremental")];
    let first = "SELECT odd, max(id) AS id FROM t GROUP BY odd";
    let mut lake = check(NUMBERS, first, &steps);
    lake.run("CREATE MATERIALIZED VIEW w AS SELECT * FROM v ORDER BY id LIMIT 1");
    for (refresh, reason) in [("", "nothing"), ("FULL", "no value")] {
        lake.run(&format!(
            "INSERT INTO t VALUES (1, 1, 'x'); REFRESH MATERIALIZED VIEW v {refresh}"
        ));
        let found = kind_and_reason(&lake.receipt("REFRESH MATERIALIZED VIEW w"));
        assert!(found.starts_with(&format!("Skipped: {reason}")), "{found}");
    }
}

#[test]
fn expectations_test_the_new_rows_and_keep_dropped_ones_out() {
    let mut lake = Lake::new();
    let view = "CREATE OR REFRESH MATERIALIZED VIEW v (
        CONSTRAINT even EXPECT (odd = 0) ON VIOLATION DROP ROW,
        CONSTRAINT small EXPECT (id < 100) ON VIOLATION FAIL UPDATE) AS SELECT id, odd FROM t";
    lake.run(&format!("{NUMBERS}; {view}; UPDATE t SET id = id + 10 WHERE id < 3"));
    let receipt = lake.receipt(view);
    assert_eq!(kind_and_reason(&receipt), "Incremental: t changed");
    assert_eq!((receipt.expectations[0].passed, receipt.expectations[0].failed), (2, 1));
    assert_eq!(lake.rows("SELECT id FROM v ORDER BY id"), ["4", "10", "12"]);

    lake.run("UPDATE t SET id = 100 WHERE id = 4");
    assert!(lake.error(view).contains("Rows break the expectation small"));
    lake.run("DELETE FROM t WHERE id = 100");
    assert_eq!(lake.receipt(view).metrics.rows_deleted, 1);

    let timed = "CREATE OR REFRESH MATERIALIZED VIEW timed
        (CONSTRAINT past EXPECT (timestamp_seconds(id) < now()) ON VIOLATION DROP ROW) AS SELECT * FROM t";
    lake.run(timed);
    assert!(kind_and_reason(&lake.receipt(timed)).starts_with("Full: the clock"));
}

#[test]
fn a_view_with_expectations_is_read_whole() {
    let setup = format!(
        "{NUMBERS}; CREATE TEMPORARY VIEW even (CONSTRAINT even EXPECT (odd = 0) ON VIOLATION DROP ROW) AS SELECT * FROM t"
    );
    let steps = [("UPDATE t SET odd = 0", "Full: it reads a view that has expectations")];
    check(&setup, "SELECT id FROM even UNION ALL SELECT id FROM t", &steps);
}

#[test]
fn files_are_not_read_again_until_they_change() {
    let mut lake = Lake::new();
    lake.write("Files/in/1.json", r#"{"id": 1, "user": {"tags": ["a"]}}"#);
    let view = "CREATE OR REFRESH MATERIALIZED VIEW v AS
        SELECT id, user.tags[0] AS tag FROM read_files('Files/in') JOIN t USING (id)";
    lake.run(&format!("{NUMBERS}; {view}; INSERT INTO t VALUES (1, 1, 'x')"));
    assert_eq!(kind_and_reason(&lake.receipt(view)), "Incremental: t changed");
    assert_eq!(lake.rows("SELECT * FROM v"), ["1 a", "1 a"]);

    // With the same size and time, only reading it would show that it is no longer JSON.
    let path = lake.path("Files/in/1.json");
    let was = path.metadata().unwrap();
    lake.write("Files/in/1.json", "?".repeat(was.len() as usize));
    let file = std::fs::File::options().write(true).open(path).unwrap();
    file.set_modified(was.modified().unwrap()).unwrap();
    assert!(!lake.receipt(view).committed());

    lake.write("Files/in/1.json", r#"{"id": 2, "user": {"tags": ["bb"]}}"#);
    assert_eq!(kind_and_reason(&lake.receipt(view)), "Full: its files changed");
    assert_eq!(lake.rows("SELECT * FROM v"), ["2 bb"]);
}

#[test]
fn a_restored_view_catches_up_from_its_own_version() {
    let steps = [
        ("DELETE FROM t WHERE id = 1", "Incremental"),
        ("INSERT INTO t VALUES (9, 1, 'x'); RESTORE v TO VERSION AS OF 0", "Incremental"),
    ];
    check(NUMBERS, "SELECT odd, sum(id) AS id FROM t GROUP BY odd", &steps);
}

#[test]
fn policies_decide_what_may_be_recomputed() {
    let view = |policy: &str, query: &str| {
        let name = policy.replace(' ', "_");
        format!("CREATE OR REFRESH MATERIALIZED VIEW v_{name} REFRESH POLICY {policy} AS {query}")
    };
    let mut lake = Lake::new();
    lake.run("CREATE TABLE t AS SELECT id, xxhash64(id) AS noise FROM range(50000)");
    let sum = "SELECT sum(noise % 7) AS n FROM t";
    let (least, strict) = ("SELECT min(id) AS id FROM t", "INCREMENTAL STRICT");
    let cases = [
        (view("AUTO", sum), "Full: too much has changed"),
        (view("INCREMENTAL", sum), "Incremental: t changed"),
        (view("FULL", sum), "Full: its refresh policy is FULL"),
    ];
    cases.iter().for_each(|(view, _)| drop(lake.run(view)));
    lake.run(&format!("{}; DELETE FROM t WHERE id = 0", view(strict, least)));
    for (view, expected) in &cases {
        assert_eq!(kind_and_reason(&lake.receipt(view)), *expected);
        assert!(!lake.receipt(view).committed());
    }
    assert!(lake.error(&view(strict, least)).contains("under min [CHANGE_NOT_SUPPORTED]"));
    lake.run("REFRESH MATERIALIZED VIEW v_incremental_strict FULL");
    assert_eq!(lake.rows("SELECT * FROM v_incremental_strict"), ["1"]);
    assert!(lake.error(&view("INCREMENTAL", "SELECT * FROM t LIMIT 1")).contains("it uses LIMIT"));
}

#[test]
fn explain_says_whether_a_query_qualifies() {
    let mut lake = Lake::new();
    lake.run(&format!("{NUMBERS}; CREATE TABLE u AS SELECT 1 AS id"));
    for (query, expected) in [
        ("SELECT id FROM t", "Its rows follow the changes in t."),
        ("SELECT max(id) FROM t", "deleting rows under max takes a full refresh"),
        ("SELECT * FROM t LEFT JOIN u USING (id)", "A change in u takes a full refresh"),
        ("SELECT count(DISTINCT id) FROM t", "DISTINCT values [OPERATOR_NOT_SUPPORTED]"),
        ("SELECT odd, count(*) FROM t GROUP BY ROLLUP (odd)", "it uses ROLLUP"),
        ("SELECT * FROM t FULL JOIN u USING (id)", "it uses a FULL JOIN"),
        ("SELECT rank() OVER (ORDER BY id) FROM t", "it uses a window function"),
        ("SELECT * FROM t, (SELECT id AS any FROM u LIMIT 1)", "it uses LIMIT"),
        ("SELECT rand() FROM t", "a random function [NOT_DETERMINISTIC]"),
        ("SELECT id, now() FROM t", "it reads the clock"),
        ("SELECT * FROM range(3)", "it reads no table"),
    ] {
        let lines = lake.rows(&format!("EXPLAIN CREATE MATERIALIZED VIEW v AS {query}")).join("\n");
        assert!(lines.contains(expected), "{query}: {lines}");
    }
}
