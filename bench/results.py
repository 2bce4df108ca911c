"""The latest figures for each scenario, data set and engine, kept between runs."""

import json

from bench.cache import CACHE, Figures

DIRECTORY = CACHE / "results"


def save(scenario: str, data: str, engine: str, figures: Figures) -> None:
    DIRECTORY.mkdir(parents=True, exist_ok=True)
    (DIRECTORY / f"{scenario}.{data}.{engine}.json").write_text(json.dumps(figures, indent=1))


def forget(scenario: str, data: str, engine: str) -> None:
    (DIRECTORY / f"{scenario}.{data}.{engine}.json").unlink(missing_ok=True)


def load(scenario: str, data: str) -> Figures:
    """Return the figures of each engine that has been measured."""
    files = sorted(DIRECTORY.glob(f"{scenario}.{data}.*.json"))
    return {file.stem.split(".")[-1]: json.loads(file.read_text()) for file in files}
