"""Run the benchmarks and write their report: python -m bench --help"""

import argparse
import functools
import json
import shutil
import sys
import traceback
from typing import NamedTuple

import psycopg

from bench import datasets, reference, results
from bench.cache import OUTPUT, Figures, progress
from bench.scenarios import SCENARIOS
from bench.server import running_server
from bench.table import Table
from scripts.cluster import Cluster

ENGINES = ("annpg", "pgvector", *reference.LIBRARIES)
MIN_ROWS = 1000


class Job(NamedTuple):
    scenario: str
    data: str
    rows: int | None

    @property
    def data_name(self) -> str:
        return datasets.slice_name(self.data, self.rows)


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="make bench ARGS=", description="See docs/benchmarking.md."
    )
    parser.add_argument("--scenario", nargs="+", choices=SCENARIOS)
    parser.add_argument("--data", nargs="+", choices=datasets.RECIPES)
    parser.add_argument(
        "--engine",
        nargs="+",
        choices=ENGINES,
        default=ENGINES,
        help="measure only these; the report takes the others from earlier runs",
    )
    parser.add_argument("--rows", type=int, help="use only so many rows of each data set")
    parser.add_argument("--fresh", action="store_true", help="discard stored tables and indexes")
    parser.add_argument("--report", action="store_true", help="only report the stored figures")
    arguments = parser.parse_args()
    if arguments.rows is not None and arguments.rows < MIN_ROWS:
        parser.error(f"--rows must be at least {MIN_ROWS}")
    return arguments


def _jobs(arguments: argparse.Namespace) -> list[Job]:
    """--data narrows each scenario's usual data sets, or replaces them if it is named too."""
    jobs = []
    for name in arguments.scenario or SCENARIOS:
        scenario = SCENARIOS[name]
        for data in arguments.data or scenario.data:
            if arguments.scenario or data in scenario.data:
                sizes = (arguments.rows,) if arguments.rows else scenario.rows.get(data, (None,))
                jobs += [Job(name, data, rows) for rows in sizes]
    return jobs


def _run(server: Cluster, jobs: list[Job], engines: list[str]) -> list[str]:
    """Measure one data set at a time, so that it stays in shared buffers. Return the failures."""

    @functools.cache
    def table(engine: str, data: str, rows: int | None) -> Table:
        return Table(server, engine, datasets.load(data, rows))

    def measure(job: Job, engine: str) -> Figures:
        if engine in reference.LIBRARIES:
            return reference.measure(engine, datasets.load(job.data, job.rows))
        return SCENARIOS[job.scenario].measure(table(engine, job.data, job.rows))

    failures = []
    for job in sorted(jobs, key=lambda job: list(datasets.RECIPES).index(job.data)):
        for engine in (engine for engine in engines if engine in SCENARIOS[job.scenario].engines):
            key = job.scenario, job.data_name, engine
            progress("== " + ", ".join(key))
            try:
                results.save(*key, measure(job, engine))
            except (psycopg.Error, RuntimeError, BrokenPipeError):
                traceback.print_exc()
                results.forget(*key)
                failures.append(", ".join(key))
                server.wait_for_connections()
    return failures


def _report(jobs: list[Job]) -> None:
    figures: Figures = {}
    for job in jobs:
        if engines := results.load(job.scenario, job.data_name):
            figures.setdefault(job.scenario, {})[job.data_name] = engines
    OUTPUT.mkdir(parents=True, exist_ok=True)
    report = "".join(part for name in figures for part in SCENARIOS[name].report(figures[name]))
    (OUTPUT / "report.md").write_text(report)
    (OUTPUT / "results.json").write_text(json.dumps(figures, indent=1))
    print(report, end="", flush=True)
    progress(f"the report, its figures and its plots are in {OUTPUT}")


def main() -> None:
    arguments = _parse_arguments()
    jobs = _jobs(arguments)
    failures = []
    if not arguments.report:
        with running_server(arguments.fresh) as server:
            if arguments.fresh:
                shutil.rmtree(reference.DIRECTORY, ignore_errors=True)
            failures = _run(server, jobs, arguments.engine)
    _report(jobs)
    if failures:
        sys.exit("failed: " + "; ".join(failures))


if __name__ == "__main__":
    main()
