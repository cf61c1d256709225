//! A project of Spark Declarative Pipelines as a workspace.

use super::{run, tasks_of};
use crate::harness::Lake;

const SPEC: &str = "name: shop
storage: file:///unused
catalog: retail
schema: sales
configuration:
  least: 2
  spark.sql.ansi.enabled: false
  spark.sql.shuffle.partitions: '8'
libraries:
  - glob:
      include: transformations/**
";

fn project() -> Lake {
    let lake = Lake::new();
    lake.write("spark-pipeline.yml", SPEC);
    lake.write(
        "transformations/a.sql",
        "CREATE MATERIALIZED VIEW gold.total AS SELECT sum(id) AS total, 1 / 0 AS lenient FROM large;
         CREATE VIEW shown AS SELECT * FROM gold.total",
    );
    lake.write(
        "transformations/deep/b.sql",
        "CREATE TEMPORARY VIEW large AS SELECT * FROM numbers WHERE id >= ${least};
         CREATE MATERIALIZED VIEW numbers AS SELECT * FROM range(5)",
    );
    lake.write("scratch/c.sql", "not SQL");
    lake
}

#[test]
fn it_has_its_defaults_configuration_and_shared_views() {
    let lake = project();
    let shown = || {
        lake.cli(&[
            "sql",
            "--format=csv",
            "SELECT *, current_schema() AS s FROM retail.sales.shown",
        ])
        .1
    };
    run(&lake, &["--dry-run"]);
    assert_eq!(tasks_of(&run(&lake, &[]), "task"), ["total", "shown", "numbers"]);
    assert_eq!(shown(), "total,lenient,s\n9,,sales\n");
    run(&lake, &["a", "--param", "least=4"]);
    assert_eq!(shown(), "total,lenient,s\n4,,sales\n");
}

#[test]
fn what_it_cannot_run_is_named() {
    let cases = [
        ("transformations/p.py", "import pyspark".to_owned(), "transformations/p.py is Python"),
        (
            "transformations/z.sql",
            "CREATE TEMP VIEW large AS SELECT 1".to_owned(),
            "large is declared twice",
        ),
        ("spark-pipeline.yml", format!("{SPEC}colour: red"), "unknown field `colour`"),
        (
            "spark-pipeline.yml",
            SPEC.replace("transformations", "gone"),
            "nothing is at the library gone/**",
        ),
        ("spark-pipeline.yml", SPEC.replace("false", "maybe"), "takes true or false"),
        ("spark-pipeline.yaml", SPEC.to_owned(), "Keep one of them"),
    ];
    for (path, text, expected) in cases {
        let lake = project();
        lake.write(path, text);
        let (status, _, report) = lake.cli(&["run", "--dry-run"]);
        assert!(status == 1 && report.contains(expected), "{report}");
    }
}
