"""Runs a declarative pipeline on Microsoft's sample of sales orders, delivered a year at a time.

The deltalake package reads the tables, and plain Python says from the files what they should hold.
"""

import argparse
import csv
import shutil
import subprocess
import tempfile
from collections import Counter, defaultdict
from decimal import Decimal
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from check_adventureworks import expect
from deltalake import DeltaTable

ROWS = 32_718
# The second year comes last, so that its orders fall into the middle of the history.
YEARS = (2019, 2021, 2020)
TABLES = ("bronze", "silver", "last_bought", "sales")

PIPELINE = """
-- %% Bronze
CREATE OR REFRESH STREAMING TABLE bronze AS
SELECT * FROM STREAM read_files('Files/orders', format => 'csv', header => false,
  schema => 'SalesOrderNumber STRING, SalesOrderLineNumber INT, OrderDate DATE, CustomerName STRING,
             Email STRING, Item STRING, Quantity INT, UnitPrice DECIMAL(12, 4), Tax STRING');

-- %% Silver
CREATE OR REFRESH STREAMING TABLE silver (
  CONSTRAINT sold EXPECT (Quantity > 0) ON VIOLATION FAIL UPDATE
) AS SELECT * EXCEPT (Tax), Quantity * UnitPrice AS Amount FROM STREAM bronze;

-- %% What each customer bought last
CREATE OR REFRESH STREAMING TABLE last_bought
FLOW AUTO CDC FROM STREAM silver KEYS (Email)
SEQUENCE BY STRUCT(OrderDate, SalesOrderNumber, SalesOrderLineNumber)
COLUMNS Email, Item STORED AS SCD TYPE 2;

-- %% Gold
CREATE OR REFRESH MATERIALIZED VIEW sales AS
SELECT year(OrderDate) AS Year, Item, sum(Amount) AS Amount FROM silver GROUP BY ALL;
"""

Moment = tuple[str, ...]


class Line(NamedTuple):
    order: str
    number: str
    date: str
    name: str
    email: str
    item: str
    quantity: str
    price: str
    tax: str


def landed(folder: Path) -> list[Line]:
    texts = [path.read_text(encoding="utf-8-sig") for path in folder.iterdir()]
    return [Line(*row) for text in texts for row in csv.reader(text.splitlines())]


def history(lines: list[Line]) -> Counter[tuple[object, ...]]:
    """A version for each run of one item among a customer's lines."""
    versions: Counter[tuple[object, ...]] = Counter()
    ordered = sorted(lines, key=lambda line: (line.email, line.date, line.order, int(line.number)))
    for email, own in groupby(ordered, key=lambda line: line.email):
        firsts = [next(run) for _, run in groupby(own, key=lambda line: line.item)]
        starts = [(line.date, line.order, line.number) for line in firsts]
        for line, start, end in zip(firsts, starts, [*starts[1:], None], strict=True):
            versions[email, line.item, start, end] += 1
    return versions


def moment(sequence: dict[str, object] | None) -> Moment | None:
    return tuple(map(str, sequence.values())) if sequence else None


def check(tables: dict[str, DeltaTable], lines: list[Line]) -> None:
    rows = {name: table.to_pyarrow_table().to_pylist() for name, table in tables.items()}
    for name in ("bronze", "silver"):
        keys = Counter((row["SalesOrderNumber"], row["SalesOrderLineNumber"]) for row in rows[name])
        expect(f"{name}'s lines", keys, Counter((line.order, int(line.number)) for line in lines))
    versions = Counter(
        (row["Email"], row["Item"], moment(row["__START_AT"]), moment(row["__END_AT"]))
        for row in rows["last_bought"]
    )
    expect("the history", versions, history(lines))
    amounts: dict[tuple[int, str], Decimal] = defaultdict(Decimal)
    for line in lines:
        amounts[int(line.date[:4]), line.item] += int(line.quantity) * Decimal(line.price)
    sales = sorted(((row["Year"], row["Item"]), row["Amount"]) for row in rows["sales"])
    expect("the view", sales, sorted(amounts.items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="the lakebook program")
    parser.add_argument("data", type=Path, help="a folder with 2019.csv, 2020.csv and 2021.csv")
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        workspace = Path(folder)
        landing = workspace / "Files/orders"
        landing.mkdir(parents=True)
        (workspace / "notebooks").mkdir()
        (workspace / "notebooks/pipeline.sql").write_text(PIPELINE, encoding="utf-8")

        def run() -> dict[str, DeltaTable]:
            subprocess.run([arguments.binary, "-w", workspace, "run"], check=True)
            return {name: DeltaTable(workspace / "Tables/dbo" / name) for name in TABLES}

        for year in YEARS:
            shutil.copy(arguments.data / f"{year}.csv", landing)
            tables = run()
            check(tables, landed(landing))
        expect("the number of lines", tables["silver"].to_pyarrow_table().num_rows, ROWS)
        before, after = ([table.version() for table in it.values()] for it in (tables, run()))
        expect("the versions after a run with nothing new", after, before)


if __name__ == "__main__":
    main()
