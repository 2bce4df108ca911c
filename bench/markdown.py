"""Tables of figures. A figure that was not measured is None, and shows as a dash."""

from collections.abc import Iterable, Sequence
from typing import Any

MISSED = " **(missed)**"


def dig(figures: Any, *path: str) -> Any:
    for key in path:
        figures = (figures or {}).get(key)
    return figures


def ratio(numerator: float | None, denominator: float | None) -> float | None:
    return None if numerator is None or not denominator else numerator / denominator


def number(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def times(value: float | None, least: float | None = None, most: float | None = None) -> str:
    """A ratio, marked if it is outside its target."""
    if value is None:
        return "-"
    missed = (least is not None and value < least) or (most is not None and value > most)
    return f"{number(value)}x" + MISSED * missed


def recall(value: float | None, least: float = 0) -> str:
    return "-" if value is None else f"{value:.3f}" + MISSED * (value < least)


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    body = list(rows)
    if not body:
        return ""
    lines = [header, ["---"] * len(header), *body]
    return f"### {title}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines) + "\n"
