"""Times Lakebook beside its peers, checks every result, and prints a table of ratios."""

import argparse
import multiprocessing
import os
import pickle
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from peers import CAN_RUN
from workloads import MAIN, SHAPES, Workload, spark_sql

GB = 1e9


@dataclass
class Run:
    seconds: float
    peak_bytes: int
    table_bytes: int = 0


class RunFailedError(Exception):
    pass


def call_data(function: str, *arguments: object) -> Any:
    import data

    return getattr(data, function)(*arguments)


def in_another_process(function: str, *arguments: object) -> Any:
    """A child's peak memory starts at its parent's, so this process must stay small."""
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as pool:
        return pool.submit(call_data, function, *arguments).result()


def watch(pid: int, cap_bytes: float, has_ended: threading.Event) -> None:
    while not has_ended.wait(0.05):
        try:
            pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
        except OSError:
            return
        if pages * os.sysconf("SC_PAGE_SIZE") > cap_bytes:
            os.kill(pid, 9)


def measure(command: list[str], cap_bytes: float, reports_its_time: bool) -> Run:
    has_ended = threading.Event()
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
        started = time.perf_counter()
        process = subprocess.Popen(command, stdout=out, stderr=errors)
        threading.Thread(target=watch, args=(process.pid, cap_bytes, has_ended)).start()
        _, process.returncode, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        has_ended.set()
        out.seek(0)
        errors.seek(0)
        if process.returncode == 9:
            raise RunFailedError(f"over {cap_bytes / GB:g} GB")
        if process.returncode != 0:
            print(errors.read()[-600:], file=sys.stderr)
            raise RunFailedError("fails")
        return Run(float(out.read()) if reports_its_time else seconds, usage.ru_maxrss * 1024)


def command_for(
    engine: str, workload: Workload, table: Path, source: Path, options: argparse.Namespace
) -> list[str]:
    if engine != "lakebook":
        script = str(Path(__file__).with_name("peers.py"))
        return [
            sys.executable,
            script,
            engine,
            pickle.dumps(workload).hex(),
            str(table),
            str(source),
        ]
    memory = ["--memory", options.memory] if options.memory else []
    sql = spark_sql(workload, str(table), f"{source.suffix[1:]}.`{source}`")
    return [options.binary, "-w", str(table.parent), *memory, "sql", sql]


def run_workload(workload: Workload, options: argparse.Namespace) -> dict[str, Run | str]:
    """Each engine's median time and highest peak, or why it has none. Engines take turns."""
    (options.folder / "data").mkdir(parents=True, exist_ok=True)
    original, source, expected = in_another_process(
        "prepare", workload, options.folder / "data", options.binary
    )
    table = options.folder / "work" / "table"
    engines = ["lakebook", *(peer for peer in options.peers if CAN_RUN[peer](workload))]
    runs: dict[str, list[Run]] = {engine: [] for engine in engines}
    failures: dict[str, str] = {}
    for engine in engines * options.runs:
        if engine in failures:
            continue
        shutil.rmtree(table.parent, ignore_errors=True)
        table.parent.mkdir()
        if original:
            shutil.copytree(original, table)
        os.sync()
        try:
            run = measure(
                command_for(engine, workload, table, source, options),
                options.cap * GB,
                engine != "lakebook",
            )
            rows, run.table_bytes, version = in_another_process("inspect", table)
            if rows != expected:
                raise RunFailedError("WRONG ROWS")
            if engine == "lakebook" and workload.name == "nothing" and version != 0:
                raise RunFailedError("COMMITTED")
            runs[engine].append(run)
        except RunFailedError as failure:
            failures[engine] = str(failure)
    return {engine: failures.get(engine) or summarize(runs[engine]) for engine in engines}


def summarize(runs: list[Run]) -> Run:
    seconds = statistics.median(run.seconds for run in runs)
    return Run(seconds, max(run.peak_bytes for run in runs), runs[-1].table_bytes)


def report(workload: Workload, results: dict[str, Run | str], engines: list[str]) -> str:
    def cell(engine: str) -> str:
        run = results.get(engine, "can't")
        return run if isinstance(run, str) else f"{run.seconds:.3g} s, {run.peak_bytes / GB:.2f} GB"

    ours = results["lakebook"]
    peers = {
        name: run for name, run in results.items() if name != "lakebook" and isinstance(run, Run)
    }
    ratios = ["", "", ""]
    if isinstance(ours, Run) and peers:

        def best(figure: Callable[[Run], float]) -> float:
            return min(map(figure, peers.values()))

        files = peers.get("deltalake")
        ratios = [
            f"{best(lambda run: run.seconds) / ours.seconds:.1f}x ({workload.goal:g}x)",
            f"{ours.peak_bytes / best(lambda run: run.peak_bytes):.0%}",
            f"{ours.table_bytes / files.table_bytes:.0%}" if files else "",
        ]
    return "| " + " | ".join([workload.name, *map(cell, engines), *ratios]) + " |"


def main() -> int:
    workloads = {workload.name: workload for workload in MAIN + SHAPES}
    groups = {"main": [it.name for it in MAIN], "shapes": [it.name for it in SHAPES]}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=lambda path: str(Path(path).resolve()))
    parser.add_argument("folder", type=lambda path: Path(path).resolve())
    parser.add_argument("--only", nargs="+", choices=[*groups, *workloads], default=list(groups))
    parser.add_argument("--peers", nargs="*", choices=list(CAN_RUN), default=list(CAN_RUN))
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the rows")
    parser.add_argument("--memory", help="Lakebook's --memory")
    parser.add_argument("--cap", type=float, default=8, help="gigabytes at which a run is killed")
    options = parser.parse_args()

    engines = ["lakebook", *options.peers]
    header = ["Workload", *engines, "Speed (goal)", "Memory", "File size"]
    print("| " + " | ".join(header) + " |\n| --- |" + " ---: |" * (len(header) - 1), flush=True)
    has_failed = False
    for name in [name for chosen in options.only for name in groups.get(chosen, [chosen])]:
        results = run_workload(workloads[name].scaled(options.scale), options)
        has_failed |= isinstance(results["lakebook"], str)
        print(report(workloads[name], results, engines), flush=True)
    return int(has_failed)


if __name__ == "__main__":
    sys.exit(main())
