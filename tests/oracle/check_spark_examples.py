"""Puts the examples in Spark's own `DESCRIBE FUNCTION EXTENDED` to Spark and to Lakebook.

It fails if any answer differs in value or type, or if too few examples run.
"""

import argparse
import re
import sys
from pathlib import Path

from spark_engines import Answer, Comparison, Query, Verdict, ask_spark, compare

LEAST_SHARE_RUNNING = 0.93
# By the name of the function described. Any other function's example counts, whatever it uses.
LEFT_ASIDE = {
    "XML": r".*xml|xpath.*",
    "Avro": r".*avro",
    "protobuf": r".*protobuf",
    "variant": r".*variant.*|(try_)?parse_json",
    "sketch": r"(hll|kll|theta|tuple|approx_top_k)_.*|count_min_sketch",
    "collation": r"collat.*",
    "geospatial": r"st_.*",
    "crypto": r"(try_)?aes_.*",
    "random": r"rand|randn|random|randstr|shuffle|uniform|uuid",
}
# Only their types are compared: these depend on the clock or the installation, or ask for any of
# several equally frequent values.
UNSTEADY = re.compile(
    r"\b(current_(date|time|timestamp|user|catalog|database|schema|path)|curdate|localtime"
    r"|localtimestamp|session_user)\b|\b(now|unix_timestamp|user|version)\(\)|mode\(\w+, false\)",
    re.IGNORECASE,
)
# An error of this kind says that Lakebook lacks something, even where Spark fails too.
LACK = re.compile(r"not supported|^Expected|^Unknown|takes .* argument", re.IGNORECASE)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lakebook", type=Path, help="the binary")
    binary = parser.parse_args().lakebook.resolve()

    names = [row[0] or "" for row in ask_spark([Query("SHOW FUNCTIONS")])[0].rows]
    kept = [name for name in names if not re.fullmatch("|".join(LEFT_ASIDE.values()), name)]
    descriptions = ask_spark([Query(f"DESCRIBE FUNCTION EXTENDED `{name}`") for name in kept])
    texts = ["\n".join(row[0] or "" for row in answer.rows) for answer in descriptions]
    queries = list(dict.fromkeys(query for text in texts for query in examples(text)))
    queries = list(map(with_time_type, queries, ask_spark(queries)))

    outcomes: dict[str, list[Comparison]] = {"agree": [], "don't run": [], "differ": []}
    for comparison in compare(binary, queries):
        outcomes[outcome(comparison)].append(comparison)
    for heading in ("don't run", "differ"):
        for comparison in outcomes[heading]:
            print(f"[{heading}] {comparison}")

    print(f"\n{len(queries)} examples of {len(kept)} functions")
    print(f"{len(names) - len(kept)} functions are left aside: {', '.join(LEFT_ASIDE)}")
    for heading, found in outcomes.items():
        print(f"{len(found):5} {heading} ({len(found) / len(queries):.1%})")
    failing = sum(it.verdict == Verdict.BOTH_FAIL for it in outcomes["agree"])
    by_type = sum(bool(UNSTEADY.search(it.query.sql)) for it in outcomes["agree"])
    print(f"Of those that agree, {failing} are errors in both, and {by_type} are compared by type.")
    share_running = 1 - len(outcomes["don't run"]) / len(queries)
    return int(bool(outcomes["differ"]) or share_running < LEAST_SHARE_RUNNING)


def examples(description: str) -> list[Query]:
    """The queries after each `>` prompt, under the settings that the examples before them made."""
    queries = []
    settings: dict[str, str] = {}
    for sql in re.findall(r"^ +> (.*?); *(?:--.*?)?$", description, re.MULTILINE | re.DOTALL):
        if setting := re.fullmatch(r"SET (\S+?) *= *(.*)", sql, re.IGNORECASE):
            settings[setting[1]] = setting[2]
        else:
            queries.append(Query(sql, tuple(settings.items())))
    return queries


def with_time_type(query: Query, answer: Answer) -> Query:
    """Spark's examples of TIME need a setting that they don't show."""
    if "UNSUPPORTED_TIME_TYPE" not in (answer.error or ""):
        return query
    return Query(query.sql, (*query.settings, ("spark.sql.timeType.enabled", "true")))


def outcome(comparison: Comparison) -> str:
    match comparison.verdict:
        case Verdict.SAME:
            return "agree"
        case Verdict.OTHER_VALUES if UNSTEADY.search(comparison.query.sql):
            return "agree" if comparison.lakebook.rows else "differ"
        case Verdict.BOTH_FAIL if not LACK.search(comparison.lakebook.error or ""):
            return "agree"
        case Verdict.BOTH_FAIL | Verdict.ONLY_SPARK_RUNS:
            return "don't run"
        case _:
            return "differ"


if __name__ == "__main__":
    sys.exit(main())
