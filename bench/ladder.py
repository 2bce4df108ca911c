"""Speed against recall as the beam widens."""

import itertools
import math
from collections.abc import Callable

from bench.cache import Figures, progress

BEAMS = (1, 4, 10, 16, 24, 40, 64, 100, 150, 250, 400, 640, 1000)
TOP_RECALL = 0.99


def climb(measure: Callable[[int], Figures], lowest: int = 1) -> list[Figures]:
    rungs = []
    for beam in (beam for beam in BEAMS if beam >= lowest):
        rung = {"beam": beam, **measure(beam)}
        progress(f"  beam {beam:4}: recall {rung['recall']:.4f}, {rung['ms']:.3f} ms")
        rungs.append(rung)
        if rung["recall"] >= TOP_RECALL:
            break
    return rungs


def ms_at(rungs: list[Figures], recall: float) -> float | None:
    """Latency at a recall, or None if no rung reaches it.

    Between rungs, latency is taken to be a power of the miss rate.
    """

    def log_misses(recall: float) -> float:
        return math.log(max(1 - recall, 1e-4))

    if rungs[0]["recall"] >= recall:
        return float(rungs[0]["ms"])
    for below, above in itertools.pairwise(rungs):
        if above["recall"] >= recall:
            start, end = log_misses(below["recall"]), log_misses(above["recall"])
            share = (log_misses(recall) - start) / (end - start)
            return float(below["ms"] * (above["ms"] / below["ms"]) ** share)
    return None
