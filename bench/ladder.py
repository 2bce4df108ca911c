"""Speed against recall as the beam widens."""

import itertools
import math
from collections.abc import Callable

from bench.cache import Figures, progress

BEAMS = (1, 4, 10, 16, 24, 40, 64, 100, 150, 250, 400, 640, 1000)
TOP_RECALL = 0.99


def beam_setting(method: str, beam: int) -> dict[str, object]:
    """The setting for a rung. diskann's has the same default effect at 100 as hnsw's at 40."""
    if method == "diskann":
        return {"diskann.query_search_list_size": beam * 5 // 2}
    return {"hnsw.ef_search": beam}


def climb(
    measure: Callable[[int], Figures], lowest: int = 1, top: float = TOP_RECALL
) -> list[Figures]:
    rungs = []
    for beam in (beam for beam in BEAMS if beam >= lowest):
        rung = {"beam": beam, **measure(beam)}
        progress(f"  beam {beam:4}: recall {rung['recall']:.4f}, {rung['ms']:.3f} ms")
        rungs.append(rung)
        if rung["recall"] >= top:
            break
    return rungs


def cost_at(rungs: list[Figures], recall: float, cost: str = "ms") -> float | None:
    """Latency, or another cost, at a recall; None if no rung reaches it.

    Between rungs, the cost is taken to be a power of the miss rate.
    """

    def log_misses(recall: float) -> float:
        return math.log(max(1 - recall, 1e-4))

    if rungs[0]["recall"] >= recall:
        return float(rungs[0][cost])
    for below, above in itertools.pairwise(rungs):
        if above["recall"] >= recall:
            start, end = log_misses(below["recall"]), log_misses(above["recall"])
            share = (log_misses(recall) - start) / (end - start)
            return float(below[cost] * (above[cost] / below[cost]) ** share)
    return None
