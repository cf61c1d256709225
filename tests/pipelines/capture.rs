//! AUTO CDC from events and snapshots.

mod model;

use crate::harness::{Lake, files_under};

/// A lake with the table `e` of events, and the statements that capture them into `t`.
fn with_events(columns: &str, clauses: &str) -> (Lake, String) {
    let mut lake = Lake::new();
    lake.run(&format!("CREATE TABLE e ({columns})"));
    (lake, format!("CREATE STREAMING TABLE t; APPLY CHANGES INTO t FROM STREAM(e) {clauses}"))
}

fn deliver(lake: &mut Lake, flow: &str, rows: &str) {
    lake.run(&format!("INSERT INTO e VALUES {rows}; {flow}"));
}

const HISTORY: &str = "KEYS (k) SEQUENCE BY s COLUMNS * EXCEPT (s) STORED AS SCD TYPE 2";
const VERSIONS: &str = "SELECT * FROM t ORDER BY k, __START_AT";

#[test]
fn a_late_event_splits_a_version_and_an_unchanged_one_resumes_it() {
    let (mut lake, flow) = with_events("k INT, v STRING, s INT", HISTORY);
    deliver(&mut lake, &flow, "(1, 'A', 5), (1, 'A', 10), (1, 'A', 15), (1, 'C', 20)");
    assert_eq!(lake.rows(VERSIONS), ["1 A 5 20", "1 C 20 NULL"]);
    deliver(&mut lake, &flow, "(1, 'B', 12)");
    assert_eq!(lake.rows(VERSIONS), ["1 A 5 12", "1 B 12 15", "1 A 15 20", "1 C 20 NULL"]);
    assert!(!lake.receipt(&flow).committed());
}

#[test]
fn a_null_stays_null_in_its_version() {
    for clauses in [HISTORY.to_owned(), format!("{HISTORY} IGNORE NULL UPDATES")] {
        let (mut lake, flow) = with_events("k INT, v STRING, s INT", &clauses);
        deliver(&mut lake, &flow, "(1, NULL, 1)");
        deliver(&mut lake, &flow, "(1, 'x', 2)");
        assert_eq!(lake.rows(VERSIONS), ["1 NULL 1 2", "1 x 2 NULL"]);
    }
}

#[test]
fn keys_and_sequences_may_have_parts_and_values_may_nest() {
    let (mut lake, flow) = with_events(
        "k INT, `K.2` STRING, v MAP<STRING, ARRAY<INT>>, day DATE, n STRING",
        "KEYS (k, `k.2`) SEQUENCE BY STRUCT(day, n) COLUMNS k, `k.2`, v STORED AS SCD TYPE 2",
    );
    let event = |key, value, day, n| {
        format!("(1, '{key}', map('a', array({value})), DATE '2024-01-0{day}', {n})")
    };
    deliver(&mut lake, &flow, &[event('a', 1, 2, "NULL"), event('b', 2, 1, "'x'")].join(","));
    deliver(&mut lake, &flow, &[event('a', 3, 2, "'x'"), event('a', 1, 1, "'z'")].join(","));
    let rows = lake
        .rows("SELECT `k.2`, v['a'][0], __START_AT.n, __END_AT.n FROM t ORDER BY 1, __START_AT");
    assert_eq!(rows, ["a 1 z x", "a 3 x NULL", "b 2 x NULL"]);
}

#[test]
fn a_truncation_voids_events_up_to_its_sequence_whenever_they_come() {
    let (mut lake, flow) = with_events(
        "k INT, op STRING, s STRING",
        "KEYS (k) APPLY AS TRUNCATE WHEN op = 'T' SEQUENCE BY struct(s, 1 AS n) COLUMNS k",
    );
    deliver(&mut lake, &flow, "(1, 'U', 'a'), (2, 'U', 'd')");
    deliver(&mut lake, &flow, "(NULL, 'T', 'c')");
    deliver(&mut lake, &flow, "(3, 'U', 'b'), (4, 'U', 'e'), (NULL, 'T', 'a')");
    assert_eq!(lake.rows("SELECT * FROM t ORDER BY k"), ["2", "4"]);
}

#[test]
fn new_columns_and_fields_reach_the_table() {
    let mut lake = Lake::new();
    let flow = format!(
        "CREATE STREAMING TABLE t FLOW AUTO CDC FROM STREAM read_files('Files/in') {HISTORY}"
    );
    lake.write("Files/in/1.json", r#"{"k": 1, "s": 1, "user": {"a": 1}, "items": [{"x": 1}]}"#);
    lake.run(&flow);
    lake.write(
        "Files/in/2.json",
        r#"{"k": 1, "s": 2, "user": {"b": 2}, "items": [{"y": 2}], "note": "n"}"#,
    );
    lake.run(&flow);
    let rows = lake.rows(
        "SELECT user.a, user.b, items[0].x, items[0].y, note, __END_AT FROM t ORDER BY __START_AT",
    );
    assert_eq!(rows, ["1 NULL 1 NULL NULL 2", "NULL 2 NULL 2 n NULL"]);
}

#[test]
fn a_declared_schema_gives_types_generated_columns_and_expectations() {
    let (mut lake, _) = with_events("k INT, v INT, s INT", "");
    let declared = |interval: &str| {
        format!(
            "CREATE STREAMING TABLE t (k BIGINT NOT NULL, v INT, twice INT GENERATED ALWAYS AS (v * 2){interval},
               CONSTRAINT known EXPECT (k IS NOT NULL AND s > 0) ON VIOLATION DROP ROW) PARTITIONED BY (v)
             FLOW AUTO CDC FROM STREAM e {HISTORY}"
        )
    };
    assert!(
        lake.error(&declared("")).contains("needs the columns __START_AT and __END_AT, both int")
    );
    let flow = declared(", __start_at BIGINT, __end_at BIGINT");
    deliver(&mut lake, &flow, "(1, 1, 1)");
    lake.run("INSERT INTO e VALUES (NULL, 1, 2), (1, 5, 0), (1, 2, 3)");
    assert_eq!(lake.receipt(&flow).expectations[0].failed, 2);
    assert_eq!(lake.rows(VERSIONS), ["1 1 2 1 3", "1 2 4 3 NULL"]);
}

#[test]
fn flows_share_a_history_and_each_has_its_own_rule_for_nulls() {
    let (mut lake, _) = with_events("k INT, a STRING, b STRING, s INT", "");
    let flows = format!(
        "CREATE STREAMING TABLE t;
         CREATE FLOW live AS AUTO CDC INTO t FROM STREAM e {HISTORY} IGNORE NULL UPDATES;
         CREATE FLOW backfill AS AUTO CDC ONCE INTO t FROM old {HISTORY}"
    );
    lake.run("CREATE TABLE old AS SELECT * FROM VALUES (1, 'x', 'y', 1), (1, 'x', NULL, 3) AS v(k, a, b, s)");
    deliver(&mut lake, &flows, "(1, 'z', NULL, 2)");
    lake.run("INSERT INTO old VALUES (2, 'x', 'y', 1)");
    assert!(!lake.receipt(&flows).committed());
    assert_eq!(lake.rows(VERSIONS), ["1 x y 1 2", "1 z y 2 3", "1 x NULL 3 NULL"]);
    let error = lake.error("CREATE FLOW more AS INSERT INTO t BY NAME SELECT k FROM STREAM e");
    assert!(error.contains("is kept by AUTO CDC"), "{error}");
}

#[test]
fn faults_name_their_cause_and_leave_history_alone() {
    let (mut lake, flow) = with_events("k INT, v STRING, s INT", HISTORY);
    deliver(&mut lake, &flow, "(1, 'A', 5)");
    for (from, to, cause) in [
        ("KEYS (k)", "KEYS (k, v)", "Changing the keys from (k) to (k, v)"),
        ("KEYS (k)", "KEYS (kk)", "The source has no column \"kk\""),
        ("TYPE 2", "TYPE 1", "Changing the SCD type from 2 to 1"),
        ("BY s", "BY v", "Changing the type of the sequence from int to string"),
        ("BY s", "BY map(1, s)", "can't order events"),
        ("TYPE 2", "TYPE 2 TRACK HISTORY ON k", "Changing TRACK HISTORY"),
        ("EXCEPT (s)", "EXCEPT (k)", "leaves out the key \"k\""),
        ("STREAM(e)", "e", "Events come from a STREAM"),
        ("STREAM(e) KEYS (k) SEQUENCE BY s", "SNAPSHOT e KEYS (k)", "from events to snapshots"),
    ] {
        let error = lake.error(&flow.replace(from, to));
        assert!(error.contains(cause), "{error}");
    }
    let state = files_under(&lake.path("Tables/dbo/t"), "");
    lake.run("INSERT INTO e VALUES (NULL, 'B', 6)");
    let error = lake.error(&flow);
    assert!(error.starts_with("The key \"k\" is NULL in the row k = NULL, v = B"), "{error}");
    let error = lake.error(&flow.replace("BY s", "BY nullif(s, 6)"));
    assert!(error.starts_with("SEQUENCE BY is NULL"), "{error}");
    assert_eq!(files_under(&lake.path("Tables/dbo/t"), ""), state);
}

#[test]
fn a_renamed_column_stops_the_flow_before_its_history_is_lost() {
    let (mut lake, flow) = with_events("k INT, v STRING, s INT", HISTORY);
    deliver(&mut lake, &flow, "(1, 'A', 5)");
    lake.run(
        "ALTER TABLE t SET TBLPROPERTIES ('delta.columnMapping.mode' = 'name');
         ALTER TABLE t RENAME COLUMN v TO w; INSERT INTO e VALUES (1, 'B', 6)",
    );
    assert!(lake.error(&flow).contains("\"v\", which was renamed or dropped"));
    lake.run(&format!("ALTER TABLE t RENAME COLUMN w TO v; {flow}"));
    assert_eq!(lake.rows(VERSIONS), ["1 A 5 6", "1 B 6 NULL"]);
}

#[test]
fn the_two_zeros_are_one_key_and_one_sequence() {
    let (mut lake, flow) = with_events("k DOUBLE, v STRING, s FLOAT", HISTORY);
    deliver(&mut lake, &flow, "(0D, 'A', 0F), (-0D, 'B', -0F)");
    deliver(&mut lake, &flow, "(-0D, 'C', 1F)");
    assert_eq!(lake.rows(VERSIONS), ["0.0 B 0.0 1.0", "0.0 C 1.0 NULL"]);
}

#[test]
fn a_full_refresh_forgets_the_events_and_allows_other_keys() {
    let (mut lake, flow) = with_events("k INT, v STRING, s INT", HISTORY);
    deliver(&mut lake, &flow, "(1, 'secret', 5), (1, 'A', 6), (1, 'B', 7)");
    lake.run("DELETE FROM e WHERE v = 'secret'; REFRESH STREAMING TABLE t FULL");
    deliver(&mut lake, &flow.replace("KEYS (k)", "KEYS (k, v)"), "(1, 'A', 8)");
    assert_eq!(lake.rows(VERSIONS), ["1 A 6 NULL", "1 B 7 NULL"]);
}

#[test]
fn remembered_events_follow_restore_and_outlive_vacuum() {
    let (mut lake, flow) = with_events("k INT, v STRING, s INT", HISTORY);
    deliver(&mut lake, &flow, "(1, 'A', 5), (1, 'A', 15)");
    deliver(&mut lake, &flow, "(1, 'C', 20)");
    lake.run("RESTORE t TO VERSION AS OF 1; SET spark.databricks.delta.retentionDurationCheck.enabled = false;
              VACUUM t RETAIN 0 HOURS");
    deliver(&mut lake, &flow, "(1, 'B', 12)");
    assert_eq!(lake.rows(VERSIONS), ["1 A 5 12", "1 B 12 15", "1 A 15 20", "1 C 20 NULL"]);
}

#[test]
fn keys_that_span_batches_are_whole_and_a_small_run_changes_little() {
    let (mut lake, flow) = with_events("k BIGINT, v BIGINT, s BIGINT", HISTORY);
    // Key 0 has half of the events. Each of the others has five, and every event is a change.
    lake.run(&format!(
        "INSERT INTO e SELECT if(id < 20000, 0, 1 + id % 4000), id, id FROM range(40000); {flow}"
    ));
    let totals = "SELECT count(*), count_if(__END_AT IS NULL), sum(v) = sum(__START_AT) FROM t";
    assert_eq!(lake.rows(totals), ["40000 4001 true"]);
    lake.run("INSERT INTO e VALUES (7, 50000, 50000)");
    let metrics = lake.receipt(&flow).metrics;
    assert_eq!((metrics.rows_inserted, metrics.rows_updated, metrics.rows_deleted), (1, 1, 0));
}

/// Takes a snapshot of these rows of `(k, v, note)`, and says whether that committed.
fn snapshot(lake: &mut Lake, clauses: &str, rows: &str) -> Result<bool, String> {
    let rows = if rows.is_empty() { "(0, '', '') LIMIT 0" } else { rows };
    lake.run(&format!(
        "CREATE OR REPLACE TABLE s (k INT, v STRING, note STRING); INSERT INTO s SELECT * FROM VALUES {rows}"
    ));
    let flow = format!("CREATE STREAMING TABLE t FLOW AUTO CDC FROM SNAPSHOT s KEYS (k) {clauses}");
    match lake.try_run(&flow).map_err(|error| error.to_string())? {
        crate::harness::Answer::Receipt(receipt) => Ok(receipt.committed()),
        other => panic!("{other:?}"),
    }
}

const TYPE_2: &str = "STORED AS SCD TYPE 2";
/// Each version, with how its start compares to the end of the one before, and whether it is current.
const CHAIN: &str = "SELECT k, v, note,
    sign(unix_micros(__START_AT) - unix_micros(lag(__END_AT) OVER (PARTITION BY k ORDER BY __START_AT)))::INT,
    __END_AT IS NULL FROM t WHERE __END_AT IS NULL OR __END_AT > __START_AT ORDER BY k, __START_AT";

#[test]
fn a_key_that_leaves_and_returns_has_a_gap_and_empty_snapshots_change_nothing() {
    let mut lake = Lake::new();
    let commits = ["(1, 'a', 'n')", "", "", "", "(1, 'a', 'n')", "(1, 'a', 'n')"]
        .map(|rows| snapshot(&mut lake, TYPE_2, rows).unwrap());
    assert_eq!(commits, [true, true, false, false, true, false]);
    assert_eq!(lake.rows(CHAIN), ["1 a n NULL false", "1 a n 1 true"]);
}

#[test]
fn snapshots_open_versions_only_for_tracked_columns_and_never_go_back_in_time() {
    let (mut lake, clauses) = (Lake::new(), format!("{TYPE_2} TRACK HISTORY ON * EXCEPT (note)"));
    snapshot(&mut lake, &clauses, "(1, NULL, 'n'), (2, NULL, 'n')").unwrap();
    lake.run("UPDATE t SET __START_AT = TIMESTAMP '2999-01-01'");
    snapshot(&mut lake, &clauses, "(1, 'x', 'n'), (2, NULL, 'm')").unwrap();
    assert_eq!(lake.rows(CHAIN), ["1 NULL n NULL false", "1 x n 0 true", "2 NULL m NULL true"]);
}

#[test]
fn a_snapshot_with_a_repeated_or_null_key_is_refused() {
    for clauses in ["", TYPE_2] {
        let mut lake = Lake::new();
        snapshot(&mut lake, clauses, "(1, 'a', 'n'), (3, 'c', 'n')").unwrap();
        let error = snapshot(&mut lake, clauses, "(2, 'a', 'n'), (2, 'a', 'n')").unwrap_err();
        assert!(error.contains("more than one row with the key k = 2"), "{error}");
        let error = snapshot(&mut lake, clauses, "(NULL, 'a', 'n')").unwrap_err();
        assert!(error.contains("The key \"k\" is NULL"), "{error}");
        assert_eq!(lake.rows("SELECT k, v FROM t ORDER BY k"), ["1 a", "3 c"]);
        snapshot(&mut lake, clauses, "(1, 'b', 'n'), (2, 'a', 'n')").unwrap();
        let current = if clauses.is_empty() { "true" } else { "__END_AT IS NULL" };
        assert_eq!(
            lake.rows(&format!("SELECT k, v FROM t WHERE {current} ORDER BY k")),
            ["1 b", "2 a"]
        );
        let second =
            format!("CREATE FLOW other AS AUTO CDC INTO t FROM SNAPSHOT s KEYS (k) {clauses}");
        assert!(lake.error(&second).contains("a second flow would delete"));
    }
}

#[test]
fn snapshots_compare_nested_values_and_nan() {
    let mut lake = Lake::new();
    let flow = |last: &str| {
        format!(
            "CREATE STREAMING TABLE t FLOW AUTO CDC FROM SNAPSHOT (SELECT id AS k, map('a', id) AS m, double('NaN') AS d,
               named_struct('x', array('a', if(id = 1, {last}, NULL))) AS s FROM range(2)) KEYS (k) {TYPE_2}"
        )
    };
    lake.run(&flow("NULL"));
    assert!(!lake.receipt(&flow("NULL")).committed());
    lake.run(&flow("'b'"));
    assert_eq!(lake.rows("SELECT k FROM t ORDER BY k"), ["0", "1", "1"]);
}
