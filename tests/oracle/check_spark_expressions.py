"""Puts seeded random expressions over edge values to Apache Spark and to Lakebook.

    tests/oracle/with-spark check_spark_expressions.py target/debug/lakebook [--seed N] [--count N]

Half of them take their values as literals and half as columns. They run in ANSI mode, outside it,
and in zones with daylight saving. Another value or type fails the check, and so does a crash. An
error on one side only is listed: Spark's optimizer skips some parts that would fail, and
docs/sql.md names what Lakebook takes and Spark doesn't.
"""

import argparse
import random
import re
import struct
import sys
from collections import Counter
from pathlib import Path

from spark_grammar import FORMS, LOOSE, VALUES, WORDS

from spark_engines import Answer, Comparison, Query, Verdict, compare

ANSI_OFF = ("spark.sql.ansi.enabled", "false")
SETTINGS = [
    (),
    (ANSI_OFF,),
    (("spark.sql.session.timeZone", "America/Los_Angeles"),),
    (ANSI_OFF, ("spark.sql.session.timeZone", "Europe/Paris")),
]
FAULTS = (Verdict.OTHER_VALUES, Verdict.OTHER_TYPES, Verdict.CRASH)


def main() -> int:
    parser = argparse.ArgumentParser(description="Compares random expressions with Spark.")
    parser.add_argument("binary", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=4000)
    options = parser.parse_args()

    comparisons = compare(options.binary.resolve(), queries(options.seed, options.count))
    verdicts = [verdict_of(comparison) for comparison in comparisons]
    for listed in (Verdict.ONLY_LAKEBOOK_RUNS, Verdict.ONLY_SPARK_RUNS, *FAULTS):
        for comparison, verdict in zip(comparisons, verdicts, strict=True):
            if verdict == listed:
                print(f"[{verdict.value}] {comparison}")
    counts = Counter(verdicts)
    print(f"\n{len(comparisons)} expressions")
    for verdict in Verdict:
        print(f"{counts[verdict]:6} with {verdict.value}")
    return int(any(counts[verdict] for verdict in FAULTS))


def verdict_of(comparison: Comparison) -> Verdict:
    """Java before 19 prints some floats with a spare digit, so they are compared by their bits."""
    spark, ours, verdict = comparison.spark, comparison.lakebook, comparison.verdict
    if verdict != Verdict.OTHER_VALUES or spark.types not in (["float"], ["double"]):
        return verdict

    def bits(answer: Answer) -> list[bytes]:
        layout = "f" if spark.types == ["float"] else "d"
        return sorted(struct.pack(layout, float(text)) if text else b"" for (text,) in answer.rows)

    return Verdict.SAME if bits(spark) == bits(ours) else verdict


def queries(seed: int, count: int) -> list[Query]:
    dice = random.Random(seed)
    return [query(dice) for _ in range(count)]


def query(dice: random.Random) -> Query:
    columns: list[str] = []
    uses_columns = dice.random() < 0.5

    def expression(kind: str, depth: int) -> str:
        if kind in WORDS:
            return dice.choice(WORDS[kind])
        if kind == "any":
            kind = dice.choice(list(VALUES))
        elif kind in LOOSE and dice.random() < 0.15:
            kind = dice.choice(LOOSE[kind])
        if depth > 0 and kind in FORMS:
            return fill(dice.choice(FORMS[kind]), depth)
        value = "NULL" if dice.random() < 0.04 else dice.choice(VALUES[kind])
        if not uses_columns:
            return value
        columns.append(value)
        return f"c{len(columns)}"

    def fill(form: str, depth: int) -> str:
        def part(hole: re.Match[str]) -> str:
            return expression(hole[1], depth - 1 if dice.random() < 0.3 else 0)

        return re.sub(r"\{(\w+)\}", part, form)

    forms = [form for kind in FORMS.values() for form in kind]
    sql = f"SELECT {fill(dice.choice(forms), depth=3)}"
    if columns:
        names = ", ".join(f"c{index + 1}" for index in range(len(columns)))
        nulls = ", ".join("NULL" for _ in columns)
        sql += f" FROM VALUES ({', '.join(columns)}), ({nulls}) AS t({names})"
    return Query(sql, dice.choice(SETTINGS))


if __name__ == "__main__":
    sys.exit(main())
