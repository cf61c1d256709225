//! What the sqllogictest files can't show of a query: its column names, and where its errors point.

use crate::harness::{Answer, Lake};

fn lake() -> Lake {
    let mut lake = Lake::new();
    lake.run("CREATE TABLE orders (Id INT, Amount DECIMAL(5,2), note STRING, current_date DATE)");
    lake
}

/// The names are those that Spark gives.
#[test]
fn columns_have_sparks_names() {
    let mut lake = lake();
    let cases = [
        ("*", "Id|Amount|note|current_date"),
        (
            "ID, orders.aMOUNT, (id), cast(id AS string), current_date",
            "ID|aMOUNT|id|id|current_date",
        ),
        ("1, 1.50, 'x', NULL, -1, -id, current_date()", "1|1.50|x|NULL|-1|(- id)|current_date()"),
        (
            "count(*), COUNT(DISTINCT id), round(sum(id))",
            "count(1)|count(DISTINCT id)|round(sum(id), 0)",
        ),
        ("id / 2 * 3, id <> 1, note || 'y'", "((id / 2) * 3)|(NOT (id = 1))|concat(note, y)"),
        (
            "cast(id + 1 AS decimal(5,1)), ceil(amount)",
            "CAST((id + 1) AS DECIMAL(5,1))|CEIL(amount)",
        ),
        (
            "sum(id) OVER (ORDER BY id)",
            "sum(id) OVER (ORDER BY id ASC NULLS FIRST RANGE BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW)",
        ),
    ];
    for (list, names) in cases {
        let Answer::Rows { columns, .. } = lake.run(&format!("SELECT {list} FROM orders")) else {
            panic!("no rows from {list}");
        };
        assert_eq!(columns.join("|"), names);
    }
}

#[test]
fn errors_point_at_their_cause() {
    let mut lake = lake();
    let cases = [
        (
            "SELECT sum(amout) FROM orders",
            "amout",
            r#"No column "amout" in orders. Did you mean "Amount"?"#,
        ),
        ("SELECT 'é',\n uper(note) FROM orders", "uper", r#"Did you mean "upper"?"#),
        ("SELECT note FROM orders a, orders b", "note", "it could be a.note or b.note"),
        ("SELECT id, 1 + amount FROM orders GROUP BY id", "amount", "must be in GROUP BY"),
        ("SELECT * FROM orders WHERE id > current_date", "id > current_date", "int with date"),
        ("SELECT named_struct('city', 1).citty", "citty", r#"Did you mean "city"?"#),
        ("SELECT date_format(current_date, 'YYYY') FROM orders", "date_format", "the year is yyyy"),
        ("UPDATE orders SET id = orders.idd", "orders.idd", r#"Did you mean "Id"?"#),
        ("SET é = orders; SELECT '${é}', idd FROM ${é}", "idd", r#"Did you mean "Id"?"#),
        ("SET t = order; SELECT 1 FROM main.${t}z", "main.${t}z", "orderz"),
        ("SELECT 1 + :rate", ":rate", "--param rate=VALUE"),
        ("-- old line ends\rSELECT 1,\r  idd FROM orders", "idd", r#"Did you mean "Id"?"#),
    ];
    for (sql, place, message) in cases {
        let error = lake.try_run(sql).expect_err(sql);
        assert!(error.to_string().contains(message), "{sql}: {error}");
        assert_eq!(error.span.map(|span| &sql[span]), Some(place), "{sql}");
    }
}

#[test]
fn what_would_expand_without_bound_is_refused() {
    let mut lake = lake();
    let doubling: String = (0..40)
        .map(|n| format!(", c{} AS (SELECT * FROM c{n} UNION ALL SELECT * FROM c{n})", n + 1))
        .collect();
    let aliases: String = (0..40).map(|n| format!(", a{n} + a{n} AS a{}", n + 1)).collect();
    let chained: String = (0..700).map(|n| format!(", a{n} + 1 AS a{}", n + 1)).collect();
    let cases = [
        (format!("WITH c0 AS (SELECT 1){doubling} SELECT * FROM c40"), "10000 steps"),
        (format!("SELECT id AS a0{aliases} FROM orders"), "20000 terms"),
        (
            format!("SELECT {}id{} FROM orders", "nullif(".repeat(40), ", 1)".repeat(40)),
            "10 conditions",
        ),
        (format!("SELECT id{} FROM orders", " + id".repeat(301)), "at most 300"),
        (format!("SELECT id{} FROM orders", "::string::int".repeat(200)), "at most 300"),
        (format!("SELECT id AS a0{chained} FROM orders"), "600 levels"),
        (
            format!(
                "SELECT {}id > 0{} FROM orders",
                "CASE WHEN ".repeat(30),
                " THEN true END".repeat(30)
            ),
            "10 conditions",
        ),
        (format!("{}SELECT 1{}", "SELECT (".repeat(30), ")".repeat(30)), "8 one-value"),
        (format!("SELECT 1 FROM orders{}", ", range(1)".repeat(5000)), "256 joins"),
        (format!("SELECT 1{}", " EXCEPT SELECT 2".repeat(1000)), "256 joins"),
        (format!("SELECT 1{}", ", 1".repeat(10_000)), "10000 columns"),
    ];
    for (sql, message) in cases {
        let error = lake.error(&sql);
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn a_carriage_return_ends_a_comment_and_stays_in_a_string() {
    assert_eq!(
        Lake::new().rows("-- first\rSELECT hex('a\rb\r\nc') -- last\r, 1"),
        ["610D620D0A63 1"]
    );
}

/// Spark reserves no word, and we only those that could start something else in that place.
#[test]
fn keywords_are_names() {
    let mut lake = Lake::new();
    let values = ["NULL", "TRUE", "FALSE"];
    let words = sqlparser::keywords::ALL_KEYWORDS.iter();
    let words: Vec<_> =
        words.filter(|word| !word.contains('-') && !values.contains(word)).collect();
    for words in words.chunks(100) {
        let list = |each: fn(&str) -> String| {
            words.iter().map(|it| each(it)).collect::<Vec<_>>().join(", ")
        };
        let aliases = list(|word| {
            if word == "FROM" || word == "AS" {
                format!("1 AS {word}")
            } else {
                format!("1 {word}")
            }
        });
        let uses = list(|word| format!("{word}, t.{word}, abs({word}), 0 + {word}"));
        let rows = lake.rows(&format!("SELECT 1, {uses} FROM (SELECT {aliases}, 2 z) t"));
        assert_eq!(rows, [vec!["1"; 1 + 4 * words.len()].join(" ")]);
    }
}

#[test]
fn a_fault_deep_inside_brackets_is_found_at_once() {
    let mut lake = Lake::new();
    let nests = [
        ("CAST(", " AS INT)"),
        ("position(", ", 'a')"),
        ("1 IN ((SELECT ", "))"),
        ("(SELECT * FROM ((SELECT ", ")))"),
        ("CASE WHEN ", " THEN 1 END"),
    ];
    for (open, close) in nests {
        let error = lake.error(&format!("SELECT {}1 + * 2{}", open.repeat(40), close.repeat(40)));
        assert_eq!(error, r#"Expected an expression, found "*""#, "{open}");
    }
}

#[test]
fn the_latest_row_of_each_key_needs_no_window_operator() {
    let plan = lake()
        .rows("EXPLAIN SELECT * FROM orders QUALIFY row_number() OVER (PARTITION BY note ORDER BY id DESC) = 1")
        .concat();
    assert!(plan.contains("RankExec") && !plan.contains("WindowAggExec"), "{plan}");
}
