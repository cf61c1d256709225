"""What is timed: the tables, the statements, and the rows that each statement must leave."""

from dataclasses import dataclass, replace
from typing import Literal

Kind = Literal["merge", "scd2", "update", "delete", "optimize", "ingest"]
Variant = Literal["plain", "hashed", "wide", "sparse"]


@dataclass(frozen=True)
class Table:
    """A table of customers, as deltalake writes it unless `writer` says otherwise."""

    rows: int = 3_000_000
    variant: Variant = "plain"
    partition_by: str | None = None
    writer: Literal["deltalake", "300 files", "int96", "10 commits", "5000 commits"] = "deltalake"


@dataclass(frozen=True)
class Delivery:
    """The next state of the table. Shares are in rows per thousand."""

    changed: int = 8
    added: int = 2
    is_snapshot: bool = False
    only_one_row: bool = False


@dataclass(frozen=True)
class Workload:
    name: str
    kind: Kind
    goal: float
    table: Table = Table()
    delivery: Delivery = Delivery()
    keys: tuple[str, ...] = ("id",)

    def scaled(self, scale: float) -> "Workload":
        return replace(self, table=replace(self.table, rows=round(self.table.rows * scale)))

    def on(self) -> str:
        return " AND ".join(f"t.{key} = s.{key}" for key in self.keys)


SNAPSHOT = Delivery(is_snapshot=True)
ONE_ROW = Delivery(only_one_row=True)

MAIN = [
    Workload("upsert", "merge", 6),
    Workload("resync", "merge", 5, delivery=SNAPSHOT),
    Workload("nothing", "merge", 8, delivery=Delivery(0, 0, is_snapshot=True)),
    Workload("scd2", "scd2", 5, Table(variant="hashed"), SNAPSHOT, ("row_key",)),
    Workload("update", "update", 8),
    Workload("delete", "delete", 2.5),
    Workload("optimize", "optimize", 3, Table(writer="300 files")),
    Workload("ingest", "ingest", 2),
]

SHAPES = [
    Workload("composite-key", "merge", 2, keys=("state", "id")),
    Workload("string-key", "merge", 2, keys=("email",)),
    Workload("100-columns", "merge", 2, Table(300_000, "wide")),
    Workload("partitions", "merge", 2, Table(partition_by="state")),
    Workload("many-nulls", "merge", 2, Table(variant="sparse")),
    Workload("one-row", "merge", 2, delivery=ONE_ROW),
    Workload("half-changed", "merge", 2, delivery=Delivery(changed=500)),
    Workload("1000-rows", "merge", 2, Table(1_000)),
    Workload("int96", "merge", 2, Table(writer="int96")),
    Workload("10-commits", "merge", 2, Table(1_000, writer="10 commits"), ONE_ROW),
    Workload("5000-commits", "merge", 2, Table(1_000, writer="5000 commits"), ONE_ROW),
]

WHERE = "city = 'City 1234'"
NEW_SEGMENT = "'Relocated'"
CLOSED_AT = "'2026-06-01 00:00:00'"
CLOSE = f"current_flag = false, end_date = TIMESTAMP {CLOSED_AT}"


def spark_sql(workload: Workload, table: str, source: str) -> str:
    """The statement as Lakebook and Sail both take it. `source` is a view or a path form."""
    target = f"delta.`{table}`"
    merge = f"MERGE INTO {target} t USING {source} s ON {workload.on()}"
    insert = "WHEN NOT MATCHED THEN INSERT *"
    return {
        "merge": f"{merge} WHEN MATCHED THEN UPDATE SET * {insert}",
        "scd2": f"{merge} {insert} WHEN NOT MATCHED BY SOURCE AND t.current_flag "
        f"THEN UPDATE SET {CLOSE}",
        "update": f"UPDATE {target} SET segment = {NEW_SEGMENT} WHERE {WHERE}",
        "delete": f"DELETE FROM {target} WHERE {WHERE}",
        "optimize": f"OPTIMIZE {target}",
        "ingest": f"CREATE TABLE {target} AS SELECT * FROM {source}",
    }[workload.kind]


def expected_sql(workload: Workload) -> str:
    """The rows afterwards, for DuckDB, from the views `t` (the rows before) and `s`."""
    on = workload.on()
    return {
        "merge": f"FROM s UNION ALL BY NAME SELECT t.* FROM t ANTI JOIN s ON {on}",
        "scd2": f"FROM s UNION ALL BY NAME SELECT t.* REPLACE (false AS current_flag, "
        f"TIMESTAMPTZ {CLOSED_AT} AS end_date) FROM t ANTI JOIN s ON {on}",
        "update": f"SELECT * REPLACE (if({WHERE}, {NEW_SEGMENT}, segment) AS segment) FROM t",
        "delete": f"FROM t WHERE NOT {WHERE}",
        "optimize": "FROM t",
        "ingest": "FROM t",
    }[workload.kind]
