"""Puts queries to Apache Spark and to the lakebook binary, and compares values and types.

Each engine casts its own values to text, so that no client library has a say. Rows are compared
without regard to their order. Spark's answers are kept outside the checkout, and Java starts only
for a query that is new.
"""

import json
import logging
import os
import re
import subprocess
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple, dataclass, field
from enum import Enum
from importlib.metadata import version
from pathlib import Path
from typing import Any

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "lakebook"
SPARK_OPTIONS: dict[str, Any] = {
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.host": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.session.timeZone": "UTC",
    # The queries are tiny, so that compiling and distributing them would take most of the time.
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    "spark.python.sql.dataFrameDebugging.enabled": "false",
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.shuffle.partitions": "1",
}


@dataclass(frozen=True)
class Query:
    sql: str
    settings: tuple[tuple[str, str], ...] = ()

    def script(self) -> str:
        return "".join(f"SET {key} = {value}; " for key, value in self.settings) + self.sql


@dataclass(frozen=True)
class Answer:
    types: list[str] = field(default_factory=list)
    rows: list[list[str | None]] = field(default_factory=list)
    error: str | None = None

    def __str__(self) -> str:
        return self.error or f"{self.rows} as {', '.join(self.types)}"


class Verdict(Enum):
    SAME = "the same values and types"
    BOTH_FAIL = "an error in both"
    OTHER_VALUES = "other values"
    OTHER_TYPES = "other types"
    ONLY_SPARK_RUNS = "an error in Lakebook only"
    ONLY_LAKEBOOK_RUNS = "an error in Spark only"
    CRASH = "a crash or an internal error in Lakebook"


@dataclass(frozen=True)
class Comparison:
    query: Query
    spark: Answer
    lakebook: Answer

    @property
    def verdict(self) -> Verdict:
        spark, ours = self.spark, self.lakebook
        if ours.error and re.search(r"^crash|[Ii]nternal error|panicked", ours.error):
            return Verdict.CRASH
        if ours.error:
            return Verdict.BOTH_FAIL if spark.error else Verdict.ONLY_SPARK_RUNS
        if spark.error:
            return Verdict.ONLY_LAKEBOOK_RUNS
        # Lakebook's types come with its rows, so an empty result has none to compare.
        if ours.rows and ours.types != spark.types:
            return Verdict.OTHER_TYPES
        is_same = sorted(ours.rows, key=repr) == sorted(spark.rows, key=repr)
        return Verdict.SAME if is_same else Verdict.OTHER_VALUES

    def __str__(self) -> str:
        return f"{self.query.script()}\n    Spark:    {self.spark}\n    Lakebook: {self.lakebook}"


def compare(binary: Path, queries: Sequence[Query]) -> list[Comparison]:
    expected = ask_spark(queries)
    with tempfile.TemporaryDirectory() as workspace, ThreadPoolExecutor(os.cpu_count()) as pool:

        def compare_one(query: Query, spark: Answer) -> Comparison:
            return Comparison(query, spark, ask_lakebook(binary, workspace, query, spark.types))

        return list(pool.map(compare_one, queries, expected))


def as_text(column: str, type_name: str) -> str:
    return f"hex({column})" if type_name == "binary" else f"CAST({column} AS STRING)"


def ask_lakebook(binary: Path, workspace: str, query: Query, types: Sequence[str]) -> Answer:
    """Runs a query whose columns Spark gave these types. With none, it only sees if that runs."""
    names = [f"c{index}" for index in range(len(types))]
    items = [f"typeof({name})" for name in names] + list(map(as_text, names, types))
    wrapped = f"SELECT {', '.join(items)} FROM ({query.sql}\n) AS answer({', '.join(names)})"
    done = subprocess.run(
        [binary, "--workspace", workspace, "sql", "--format", "jsonl"],
        input=Query(wrapped if types else query.sql, query.settings).script().encode(),
        capture_output=True,
        check=False,
    )
    if done.returncode != 0:
        said = done.stderr.decode(errors="replace")
        error = re.search(r"^error: (.*)", said, re.MULTILINE)
        is_orderly = done.returncode == 1 and "panicked" not in said
        return Answer(error=error[1] if error and is_orderly else f"crash: {said.strip()}")
    rows = [list(json.loads(line).values()) for line in done.stdout.splitlines()]
    return Answer(rows[0][: len(types)] if rows else [], [row[len(types) :] for row in rows])


def ask_spark(queries: Sequence[Query]) -> list[Answer]:
    file = CACHE / f"spark-{version('pyspark')}-answers.jsonl"
    lines = file.read_bytes().splitlines() if file.exists() else []
    known = {script: Answer(*answer) for script, answer in map(json.loads, lines)}
    if new := [query for query in dict.fromkeys(queries) if query.script() not in known]:
        CACHE.mkdir(parents=True, exist_ok=True)
        spark = spark_session()
        with file.open("ab", buffering=0) as kept:
            for query in new:
                answer = known[query.script()] = run_on_spark(spark, query)
                kept.write(json.dumps([query.script(), astuple(answer)]).encode() + b"\n")
    return [known[query.script()] for query in queries]


def spark_session() -> Any:
    from pyspark.sql import SparkSession

    options = SPARK_OPTIONS | {"spark.sql.warehouse.dir": str(CACHE / "spark-warehouse")}
    spark = SparkSession.builder.master("local[1]").config(map=options).getOrCreate()
    spark.sparkContext.setLogLevel("OFF")
    logging.disable()
    return spark


def run_on_spark(spark: Any, query: Query) -> Answer:
    from py4j.protocol import Py4JJavaError
    from pyspark.errors import PySparkException

    before = {key: spark.conf.get(key) for key, _ in query.settings}
    try:
        for key, value in query.settings:
            spark.conf.set(key, value)
        frame = spark.sql(query.sql)
        frame = frame.toDF(*(f"c{index}" for index in range(len(frame._jdf.columns()))))
        types = [column.dataType().catalogString() for column in frame._jdf.schema().fields()]
        names = [f"c{index}" for index in range(len(types))]
        rows = frame.selectExpr(*map(as_text, names, types)).collect()
        return Answer(types, [list(row) for row in rows])
    except (PySparkException, Py4JJavaError) as error:
        return Answer(error=str(error).strip().partition("\n")[0][:200] or type(error).__name__)
    finally:
        for key, value in before.items():
            spark.conf.set(key, value)
