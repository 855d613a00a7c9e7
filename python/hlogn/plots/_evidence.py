"""The model beside measurements."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, PercentFormatter
from numpy.typing import NDArray

from .. import _format
from .._result import Document
from ._sharing import share
from ._style import COLOURS, GREY, Style, legend, log_axis, look, plain, start


def _on_line(piece: Document, sizes: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray(piece["base"] + (sizes - piece["from"]) * piece["per_byte"])


def _with_residuals(ax: Axes) -> Axes:
    """Gives the lower part of the axes' place to new ones."""
    place = ax.get_subplotspec()
    if place is None:
        return ax.inset_axes((0, -0.35, 1, 0.3), sharex=ax)
    grid = place.subgridspec(2, 1, height_ratios=(3, 1))
    ax.set_subplotspec(grid[0])
    return ax.figure.add_subplot(grid[1], sharex=ax)


def fit(
    curve: Document,
    title: str = "",
    ax: Axes | None = None,
    *,
    label: str | None = None,
    color: str | None = None,
    beside_others: str = "",
) -> Axes:
    """A stage's time over its measurements, with the protocol switches and the residuals.

    Without a `label`, the line is called `beside_others` once other fits share the axes.
    """
    ax, shared = share(ax, title, "time against message size")
    style = shared.next_look(color)
    measured = curve.get("measured", {"bytes": [], "seconds": []})
    sizes, seconds = (np.array(measured[key], dtype=float) for key in ("bytes", "seconds"))
    pieces = curve["ranges"]
    starts = [piece["from"] for piece in pieces]
    ends = [*starts[1:], max(sizes.max() if sizes.size else 2**24, starts[-1])]
    if sizes.size and shared.residuals is None:
        shared.residuals = start(_with_residuals(ax), "")
        shared.residuals.axhline(0, color=GREY, linewidth=1)
    lower = shared.residuals or ax
    name = label or ("fit" if sizes.size else curve["provenance"])
    apart = label or beside_others or name
    for piece, end, after in zip(pieces, ends, [*pieces[1:], None], strict=True):
        # Nothing was measured between two ranges, and a steep one would overshoot the next.
        last = piece.get("measured_to", end) if after else end
        along = np.geomspace(piece["from"], np.clip(last, piece["from"], end))
        times = _on_line(piece, along)
        (line,) = ax.plot(along, times, color=style["color"])
        if after and along[-1] < end:
            gap = ([along[-1], end], [times[-1], after["base"]])
            ax.plot(*gap, "--", color=style["color"], linewidth=0.8)
        if piece is pieces[0]:
            shared.name(line, name, apart)
    for switch in starts[1:] if shared.series == 1 else ():
        line = ax.axvline(switch, linestyle=":", color=GREY)
        if switch == starts[1]:
            shared.name(line, "protocol switch", f"{apart}, switch")
    if sizes.size:
        dots: Style = {"color": style["color"], "markersize": 4, "markerfacecolor": "white"}
        (line,) = ax.plot(sizes, seconds, "o", **dots)
        shared.name(line, curve["provenance"], f"{apart}, {curve['provenance']}")
        own = np.maximum(np.searchsorted(starts, sizes, side="right") - 1, 0)
        fitted = np.array([_on_line(pieces[i], size) for i, size in zip(own, sizes, strict=True)])
        lower.plot(sizes, seconds / fitted - 1, ".", color=style["color"], markersize=4)
        worst = max(float(np.abs(each.get_ydata()).max()) for each in lower.lines)
        reach = 1.3 * max(worst, 0.02)
        lower.set(ylabel="residual", ylim=(-reach, reach))
        lower.locator_params(axis="y", nbins=3)
        lower.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        ax.tick_params(labelbottom=False)
        ax.set_xlabel("")
    log_axis(lower, "x", "message size", "B", binary=True)
    log_axis(ax, "y", "time", "s")
    # Time rises with size, so this corner is free.
    ax.legend(loc="upper left", fontsize="small", framealpha=1, edgecolor="none")
    return ax


def models(validation: Document, ax: Axes | None = None) -> Axes:
    """Each model's median and 90th percentile error, beside the noise between runs."""
    ax = start(ax, "The models compared")
    rows = validation["models"][::-1]
    places = range(len(rows))
    ax.barh(
        places,
        [row["all"]["median_error"] for row in rows],
        height=0.6,
        color=COLOURS[0],
        label="median",
    )
    ax.plot(
        [row["all"]["p90_error"] for row in rows],
        places,
        linestyle="",
        label="90th pct.",
        **look(1),
    )
    if noise := rows[0]["all"]["noise"]:
        ax.axvline(noise, linestyle=":", color="black", label="noise")
    ax.set_yticks(places, [row["model"].replace("-piecewise", " (ranges)") for row in rows])
    ax.set_xlabel("error")
    ax.locator_params(axis="x", nbins=5)
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.grid(False, axis="y")
    legend(ax)
    return ax


def agreement(validation: Document, ax: Axes | None = None) -> Axes:
    """HLog3GPM's predictions, with their 90% intervals, against the measured times."""
    ax = start(ax, "Predicted, then measured")
    rows = validation["configurations"]
    for index, mode in enumerate(dict.fromkeys(row["mode"] for row in rows)):
        own = [row | row["predicted"]["hlog3gpm"] for row in rows if row["mode"] == mode]
        measured, seconds, low, high = (
            np.array([row[key] for row in own]) for key in ("measured", "seconds", "low", "high")
        )
        ax.errorbar(
            measured,
            seconds,
            (seconds - low, high - seconds),
            linestyle="",
            elinewidth=0.7,
            label=plain(mode),
            **look(index),
        )
    ends = [0.8 * min(row["measured"] for row in rows), 1.25 * max(row["measured"] for row in rows)]
    ax.plot(ends, ends, ":", color=GREY, label="exact")
    log_axis(ax, "x", "measured", "s")
    log_axis(ax, "y", "predicted, with 90% interval", "s")
    legend(ax)
    return ax


def node_pairs(pairs: Document, name: str = "", ax: Axes | None = None) -> Axes:
    """The bandwidth between each two nodes; a slow node is a dark cross."""
    ax = start(ax, f"Node pairs of {name}" if name else "Node pairs")
    rates = np.ma.masked_equal(np.array(pairs["bandwidth"], dtype=float), 0)
    image = ax.imshow(rates, cmap="viridis", vmin=0, interpolation="none")
    places = range(0, len(rates), -(-len(rates) // 10))
    names = [plain(pairs["nodes"][place], 10) for place in places]
    ax.set_xticks(places, names, rotation=90, fontsize="small")
    ax.set_yticks(places, names, fontsize="small")
    ax.grid(False)
    ax.figure.colorbar(
        image, ax=ax, format=FuncFormatter(lambda rate, _: _format.UNITS["B/s"](rate))
    )
    return ax
