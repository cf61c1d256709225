"""deltalake and Polars read back what each of Lakebook's operations wrote.

DuckDB runs the same change on a table of its own, and so gives the expected rows. With a folder of
tables that other engines wrote, each of those is read, and then changed and read back.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import DeltaTable, QueryBuilder
from deltalake.exceptions import DeltaError

ROWS = """
    SELECT id, concat('name ', id % 7) AS name, CAST(id / 4 AS DECIMAL(20, 2)) AS amount,
           CAST(id AS DOUBLE) AS ratio, id % 2 = 0 AS flag,
           CAST(concat('2024-01-0', 1 + id % 9) AS DATE) AS day,
           CAST(concat('2024-02-29 10:00:00.00045', id % 10) AS {timestamp}) AS seen,
           {nested} AS nested, nullif(concat('a b/', id % 3), 'a b/0') AS part
    FROM {ids}"""
SPARK = {
    "timestamp": "TIMESTAMP",
    "nested": "named_struct('tags', array(id, NULL))",
    "ids": "range({})",
}
DUCK = {"timestamp": "TIMESTAMPTZ", "nested": "{{'tags': [id, NULL]}}", "ids": "range({}) r(id)"}

# A statement for Lakebook, and DuckDB's where it differs. `{a}` and the like are ranges of ROWS.
STEPS: list[tuple[str, str | None]] = [
    ("INSERT INTO t {b}", None),
    ("UPDATE t SET name = 'changed', amount = NULL WHERE id % 10 = 3", None),
    ("UPDATE t SET part = 'moved' WHERE id < 5", None),
    ("DELETE FROM t WHERE id BETWEEN 20 AND 40", None),
    (
        "MERGE INTO t USING ({c}) s ON t.id = s.id WHEN MATCHED THEN UPDATE SET * "
        "WHEN NOT MATCHED THEN INSERT * WHEN NOT MATCHED BY SOURCE AND t.id > 50 THEN DELETE",
        "DELETE FROM t WHERE id > 50; INSERT INTO t {c}",
    ),
    (
        "INSERT INTO t BY NAME REPLACE WHERE id >= 120 {c}",
        "DELETE FROM t WHERE id >= 120; INSERT INTO t {c}",
    ),
    ("OPTIMIZE t", ""),
    ("OPTIMIZE t ZORDER BY (name, amount) VORDER", ""),
    ("ALTER TABLE t ADD CONSTRAINT known CHECK (id >= 0)", ""),
    ("ALTER TABLE t ADD COLUMN note STRING", None),
    (
        "MERGE WITH SCHEMA EVOLUTION INTO t USING (SELECT 1L AS id, 7 AS extra) s ON t.id = s.id "
        "WHEN MATCHED THEN UPDATE SET *",
        "ALTER TABLE t ADD COLUMN extra INT; UPDATE t SET extra = 7 WHERE id = 1",
    ),
    ("INSERT OVERWRITE t SELECT * FROM t WHERE flag", "DELETE FROM t WHERE NOT flag"),
    ("RESTORE t TO VERSION AS OF 0", "CREATE OR REPLACE TABLE t AS {a}"),
    (
        "SET spark.databricks.delta.retentionDurationCheck.enabled = false; "
        "VACUUM t RETAIN 0 HOURS",
        "",
    ),
    ("UPDATE t SET ratio = ratio + 1 WHERE id = 9;" * 101, None),
    ("CREATE OR REPLACE TABLE t AS {b}", None),
]
TABLE_CLAUSES = [
    "",
    "PARTITIONED BY (part, flag) TBLPROPERTIES (delta.enableChangeDataFeed = true)",
    "TBLPROPERTIES ('delta.columnMapping.mode' = 'name', "
    "'delta.parquet.compression.codec' = 'zstd')",
]
# Readers skip files by these, so wrong statistics would lose rows.
FILTERS = ["id = 9", "amount >= 2.25", "name = 'name 6'", "ratio > 8", "day = '2024-01-09'"]


class Lakebook:
    def __init__(self, binary: Path, workspace: Path) -> None:
        self.command = [str(binary), "-w", str(workspace), "sql"]

    def run(self, sql: str) -> None:
        done = subprocess.run(self.command, input=sql, text=True, capture_output=True, check=False)
        if done.returncode != 0:
            raise RuntimeError(done.stderr)


def rows_of(table: Any) -> Counter[str]:
    return Counter(repr(sorted(row.items())) for row in pl.DataFrame(table).to_dicts())


def by_deltalake(path: Path, where: str = "true", columns: str = "*") -> Counter[str]:
    query = QueryBuilder().register("t", DeltaTable(path))
    return rows_of(pa.table(query.execute(f"SELECT {columns} FROM t WHERE {where}").read_all()))


def in_dialect(sql: str, dialect: dict[str, str]) -> str:
    ranges = {"a": "0, 100", "b": "100, 150", "c": "120, 170"}
    return sql.format(**{name: ROWS.format(**dialect).format(ids) for name, ids in ranges.items()})


def check_steps(lakebook: Lakebook, path: Path, clauses: str) -> list[tuple[str, bool]]:
    model = duckdb.connect()
    model.execute("SET TimeZone = 'UTC'")
    create = (
        f"SET lakebook.rowGroupRows = 30; CREATE TABLE t {clauses} AS {{a}}",
        "CREATE TABLE t AS {a}",
    )
    results = []
    for ours, theirs in [create, *STEPS]:
        lakebook.run(in_dialect(ours, SPARK))
        model.execute(in_dialect(ours if theirs is None else theirs, DUCK))
        name = f"{ours[:40]} ({clauses[:30]})"
        expected = {
            where: rows_of(model.sql(f"FROM t WHERE {where}").pl()) for where in ["true", *FILTERS]
        }
        results.append(
            (f"deltalake: {name}", all(by_deltalake(path, w) == r for w, r in expected.items()))
        )
        # Polars can't read a table with column mapping, whoever wrote it.
        if "columnMapping" not in clauses:
            results.append(
                (f"Polars: {name}", rows_of(pl.read_delta(str(path))) == expected["true"])
            )
        if "ChangeDataFeed" in clauses and ours.startswith("DELETE"):
            feed = pa.table(DeltaTable(path).load_cdf(starting_version=2).read_all())
            counts = {"update_preimage": 20, "update_postimage": 20, "delete": 21}
            results.append(("the change feed", Counter(feed["_change_type"].to_pylist()) == counts))
    lakebook.run("DROP TABLE t")
    return results


def check_reading(lakebook: Lakebook, original: Path, scratch: Path) -> tuple[str, bool]:
    """Against the rows that the table's writer left beside it, or else deltalake's."""
    query = f"SELECT * FROM delta.`{original.resolve()}`"
    subprocess.run([*lakebook.command, query, "--format", "parquet", "-o", scratch], check=True)
    ours = pq.read_table(scratch)
    try:
        if original.with_name("expected").exists():
            parts = [pq.read_table(original.with_name("expected"))]
        else:
            tables = QueryBuilder().register("t", DeltaTable(original))
            parts = [pa.table(tables.execute("SELECT * FROM t").read_all())]
    except DeltaError:
        # deltalake refuses type widening. That table has only ever had files added.
        parts = [pq.read_table(file) for file in original.glob("*.parquet")]
    theirs = [part.select(ours.column_names).cast(ours.schema) for part in parts]
    return f"reading {original}", rows_of(ours) == rows_of(pa.concat_tables(theirs))


def check_foreign(lakebook: Lakebook, original: Path, path: Path) -> list[tuple[str, bool]]:
    """Doubles the rows, rewrites every file, and deletes by a column that it adds and fills."""
    try:
        before = by_deltalake(original)
    except DeltaError:
        print(f"deltalake can't read {original}, so it can't judge it")
        return []
    columns = ", ".join(f"`{field.name}`" for field in DeltaTable(original).schema().fields)
    shutil.rmtree(path, ignore_errors=True)
    for file in filter(Path.is_file, original.rglob("*")):
        copy = path / file.relative_to(original)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)
    try:
        lakebook.run(
            "ALTER TABLE t ADD COLUMN mark INT; UPDATE t SET mark = 1; "
            f"INSERT INTO t ({columns}) SELECT {columns} FROM t; OPTIMIZE t FULL; "
            "DELETE FROM t WHERE mark IS NULL"
        )
    except RuntimeError as error:
        features = DeltaTable(original).protocol().writer_features or []
        is_refused_by_name = any(f"tables that use {it}" in str(error) for it in features)
        return [(f"{original}: {error}", is_refused_by_name)]
    return [(str(original), by_deltalake(path, columns=columns) == before)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("foreign_tables", type=Path, nargs="?")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        lakebook, path = Lakebook(options.binary, Path(folder)), Path(folder) / "Tables/dbo/t"
        results = [it for clauses in TABLE_CLAUSES for it in check_steps(lakebook, path, clauses)]
        for log in (
            sorted(options.foreign_tables.rglob("_delta_log")) if options.foreign_tables else []
        ):
            results.append(check_reading(lakebook, log.parent, Path(folder) / "read.parquet"))
            results += check_foreign(lakebook, log.parent, path)
    failures = [name for name, has_passed in results if not has_passed]
    print(*(f"FAILED {name}" for name in failures), sep="\n")
    print(f"{len(results) - len(failures)} passed, {len(failures)} failed")
    return int(bool(failures))


if __name__ == "__main__":
    sys.exit(main())
