"""Plots, with Matplotlib."""

from typing import Any

import matplotlib.pyplot as plt
from matplotlib.axes import Axes


def plot_times(document: dict[str, Any], ax: Axes | None) -> Axes:
    """Predicted times with their 90% band, on logarithmic axes."""
    if ax is None:
        _, ax = plt.subplots(figsize=(6, 4), layout="constrained")
    rows = document["predictions"]
    by_size = len({row.get("bytes") for row in rows}) > 1
    series: dict[str, list[dict[str, Any]]] = {}
    for row in rows:
        series.setdefault(f"{row['nodes']} nodes" if by_size else "predicted", []).append(row)

    key = "bytes" if by_size else "nodes"
    for label, points in series.items():
        points.sort(key=lambda row: row[key])
        x, seconds, low, high = ([p[k] for p in points] for k in (key, "seconds", "low", "high"))
        (line,) = ax.plot(x, seconds, marker="o", label=f"{label}, with 90% interval")
        ax.fill_between(x, low, high, color=line.get_color(), alpha=0.2)
    ax.set_xscale("log", base=2)
    ax.set_yscale("log")
    if not by_size:
        ax.xaxis.set_major_formatter("{x:.0f}")
    ax.set(xlabel=key, ylabel="seconds")
    ax.set_title(f"{document['workload']} on {document['machine']}", parse_math=False)
    ax.grid(which="both", alpha=0.2)
    ax.legend()
    return ax
