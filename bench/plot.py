"""Recall against throughput."""

from pathlib import Path

from matplotlib.figure import Figure

from bench.cache import Figures

COLOURS = {
    "annpg": "tab:blue",
    "pgvector": "tab:orange",
    "hnswlib": "tab:green",
    "faiss": "tab:gray",
}


def plot_ladders(title: str, engines: Figures, file: Path) -> None:
    figure = Figure(figsize=(6, 4), layout="constrained")
    axes = figure.subplots()
    for engine, figures in engines.items():
        recalls = [rung["recall"] for rung in figures["ladder"]]
        rates = [1000 / rung["ms"] for rung in figures["ladder"]]
        axes.plot(recalls, rates, "o-", label=engine, color=COLOURS[engine])
    axes.set(title=title, xlabel="recall@10", ylabel="queries a second, one client", yscale="log")
    axes.set_xlim(max(axes.get_xlim()[0], 0.8), 1)
    axes.grid(which="both", alpha=0.3)
    axes.legend()
    figure.savefig(file, dpi=120)
