//! The command line's contract: its streams, its files and its exit statuses.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    process::Stdio,
};

use crate::harness::{Lake, files_under};

#[test]
fn results_go_to_standard_output_and_receipts_to_standard_error() {
    let lake = Lake::new();
    let (status, out, err) = lake.cli(&[
        "sql",
        "--format",
        "csv",
        "-- a comment\nCREATE TABLE t AS SELECT '' AS a, CAST(NULL AS INT) AS b; SELECT * FROM t",
    ]);
    assert_eq!((status, out.as_str()), (0, "a,b\n\"\",\n"));
    assert!(err.starts_with("t  created v0  +1 inserted  wrote 1 file  "), "{err}");
}

#[test]
fn a_query_writes_nothing_to_the_workspace() {
    let lake = Lake::new();
    assert_eq!(lake.cli(&["sql", "SELECT 1"]).0, 0);
    assert_eq!(fs::read_dir(lake.folder.path()).unwrap().count(), 0);
}

#[test]
fn an_error_points_at_its_sql_after_wide_text() {
    let (status, out, err) = Lake::new().cli(&[
        "sql",
        "--format=jsonl",
        "SELECT '日本語' AS a;\nSELECT '日本語', amout FROM (SELECT 1 AS amount)",
    ]);
    assert_eq!((status, out.as_str()), (1, "{\"a\":\"日本語\"}\n"));
    let lines: Vec<_> = err.lines().collect();
    assert!(
        lines[0].starts_with("error: No column \"amout\"")
            && lines[0].ends_with("Did you mean \"amount\"?"),
        "{err}"
    );
    assert_eq!(lines[2], format!("    | {}^^^^^", " ".repeat("SELECT '', ".len() + 6)));
}

#[test]
fn an_escape_sequence_in_an_error_does_not_reach_the_terminal() {
    let (status, _, err) = Lake::new().cli(&["sql", "SELECT CAST('\x1b[2J' AS INT)"]);
    assert!(status == 1 && !err.contains('\x1b'), "{err:?}");
}

#[test]
fn a_wrong_call_exits_with_two() {
    let lake = Lake::new();
    let calls: [&[&str]; 5] = [
        &["sql", "--nope"],
        &["sql", "-f", "gone.sql"],
        &["-w", "gone", "run"],
        &["--memory", "2", "run"],
        &["rnu"],
    ];
    for call in calls {
        assert_eq!(lake.cli(call).0, 2, "{call:?}");
    }
}

#[test]
fn an_output_file_is_replaced_only_on_success() {
    let lake = Lake::new();
    assert_eq!(lake.cli(&["sql", "SELECT 1 AS a", "-o", "out.csv"]).0, 0);
    assert_eq!(lake.cli(&["sql", "SELECT 2 AS a; SELECT nope", "-o", "out.csv"]).0, 1);
    assert_eq!(fs::read_to_string(lake.path("out.csv")).unwrap(), "a\n1\n");
    assert_eq!(files_under(lake.folder.path(), "").len(), 1);
}

#[test]
fn a_dry_run_shows_the_change_and_touches_nothing() {
    let mut lake = Lake::new();
    lake.run("CREATE TABLE t AS SELECT id, 'old' AS v FROM range(3)");
    let before = files_under(lake.folder.path(), "");
    let script = "MERGE INTO t USING (SELECT id, 'new' AS v FROM range(2, 4)) s ON t.id = s.id
                  WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT * WHEN NOT MATCHED BY SOURCE AND id = 0 THEN DELETE;
                  CREATE TABLE u (x INT); CREATE SCHEMA s; DROP TABLE t";
    let (status, out, err) = lake.cli(&["sql", "--dry-run", "--format=csv", script]);
    assert_eq!(
        (status, out.as_str()),
        (
            0,
            "id,v,_change_type\n3,new,insert\n2,old,update_preimage\n2,new,update_postimage\n0,old,delete\n"
        )
    );
    assert!(err.starts_with("Dry run, not committed: t  v0 → v1  +1 inserted  ~1 updated  -1 deleted  rewrote 1 of 1 file"), "{err}");
    assert!(err.ends_with("Would have dropped the table t\n"), "{err}");
    assert_eq!(files_under(lake.folder.path(), ""), before);
    assert!(!lake.path("Tables/s").exists() && !lake.path("Tables/dbo/u").exists());
}

#[test]
fn read_only_refuses_writes() {
    let mut lake = Lake::new();
    lake.run("CREATE TABLE t AS SELECT 1 AS x");
    for sql in ["DROP TABLE t", "DELETE FROM t", "VACUUM t", "CREATE VIEW v AS SELECT 1 AS x"] {
        let (status, _, err) = lake.cli(&["--read-only", "sql", sql]);
        assert!(status == 1 && err.contains("--read-only"), "{sql}: {err}");
    }
    assert_eq!(
        lake.cli(&[
            "--read-only",
            "sql",
            "CREATE TEMP VIEW v AS SELECT * FROM t; SELECT * FROM v; DROP VIEW v"
        ])
        .0,
        0
    );
}

#[test]
fn a_closed_pipe_ends_the_result_quietly() {
    let lake = Lake::new();
    let mut command = lake.command(&["sql", "--format=csv"]);
    let mut process = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    process.stdin.take().unwrap().write_all(b"SELECT * FROM range(100000000000)").unwrap();
    assert_eq!(
        BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap(),
        "id"
    );
    let output = process.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[cfg(unix)]
#[test]
fn an_interrupt_cancels_a_write_and_exits_with_130() {
    let mut lake = Lake::new();
    let script = "CREATE TABLE t (id BIGINT); INSERT INTO t SELECT * FROM range(100000000000)";
    let mut process = lake.command(&["sql", script]).stderr(Stdio::piped()).spawn().unwrap();
    let mut report = BufReader::new(process.stderr.take().unwrap()).lines();
    assert!(report.next().unwrap().unwrap().starts_with("t  created v0"));
    std::process::Command::new("sh")
        .args(["-c", &format!("kill -INT {}", process.id())])
        .status()
        .unwrap();
    assert_eq!(process.wait().unwrap().code(), Some(130));
    assert_eq!(lake.rows("SELECT count(*) FROM t"), ["0"]);
}

#[test]
fn statements_past_the_limits_are_refused() {
    let mut lake = Lake::new();
    assert_eq!(lake.rows(&format!("SELECT 0{}", " + 1".repeat(100))), ["100"]);
    let deep = format!("SELECT {}1{}", "(".repeat(5000), ")".repeat(5000));
    assert!(lake.error(&deep).contains("nested at most"));
    for link in
        [" + 1", " UNION ALL SELECT 1, 2", " IS NULL", " LIKE 'a'", "[0]", " BETWEEN 1 AND 2"]
    {
        assert!(
            lake.error(&format!("SELECT 0{}", link.repeat(10_000)))
                .contains("at most 2000 operators"),
            "{link}"
        );
    }
    assert!(lake.error(&" ".repeat(17 << 20)).contains("at most 16 MiB"));
}

#[test]
fn parameters_come_from_the_call_before_the_workspace_and_reach_the_flow() {
    let lake = Lake::new();
    lake.write("lakebook.toml", "[parameters]\nenv = 'dev'\nrate = 0.5\nvar.who = 'me'");
    lake.write(
        "notebooks/a.sql",
        "SET t = raw\n-- %%\nCREATE TABLE b AS SELECT * FROM ${t}_${env}",
    );
    lake.write(
        "notebooks/b.sql",
        "CREATE TABLE IDENTIFIER('raw_' || :env) AS SELECT 3 * :rate AS n",
    );
    assert_eq!(lake.cli(&["run", "--param", "env=prod"]).0, 0);
    let query = "SELECT b.n, '${var.who}' AS w, :x AS x FROM b, raw_prod";
    let (_, out, err) = lake.cli(&["--param", "x=a=b", "sql", "--format=csv", query]);
    assert_eq!(out, "n,w,x\n1.5,me,a=b\n", "{err}");
    assert_eq!(lake.cli(&["sql", "SELECT 1", "--param", "x"]).0, 2);
}

#[test]
fn a_task_knows_the_literal_variables_of_earlier_cells_and_refuses_the_computed_ones() {
    let lake = Lake::new();
    let cells = [
        "DECLARE n INT = '7'; DECLARE run = uuid()",
        "CREATE TABLE a AS SELECT n",
        "CREATE TABLE b AS SELECT run",
    ];
    lake.write("notebooks/a.sql", cells.join("\n-- %%\n"));
    let (status, out, err) = lake.cli(&["run", "--threads", "1"]);
    assert!(status == 1 && (out + &err).contains("computed in an earlier cell"), "{err}");
    assert_eq!(lake.cli(&["sql", "--format=csv", "SELECT n + 1 AS m FROM a"]).1, "m\n8\n");
}
