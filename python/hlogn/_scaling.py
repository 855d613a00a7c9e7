"""Collaboration-aware scalability."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _arguments as args
from . import _core
from ._arguments import FilePath, Params
from ._machine import Machine, machines_of
from ._result import Document, TimedResult
from ._table import NODES, TIME, Column
from ._workload import Workload, workload_of

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


class Scaling(TimedResult):
    """For each combination and node count, the base's problem, and the size that would keep R."""

    _columns = (
        Column("combination", "Combination", "text"),
        NODES,
        *TIME,
        Column("efficiency", "Efficiency", "fraction"),
        Column("ratio", "R"),
        Column("size", "Size that keeps R"),
        Column("psi", "ψ"),
        Column("kept_seconds", "Its time", "s"),
        Column("reason", "Why none", "text"),
    )

    def _combinations(self) -> dict[str, Document]:
        """By what tells them apart."""
        everything = self._document.get("combinations", [self._document])
        keys = [
            k for k in ("workload", "variant", "machine") if len({c[k] for c in everything}) > 1
        ]
        return {" ".join(c[key] for key in keys): c for c in everything}

    def _title(self) -> str:
        if "combinations" in self._document:
            return "Scaling"
        return f"{self._document['workload']} on {self._document['machine']}"

    def _rows(self) -> list[Document]:
        return [
            row["strong"]
            | {key: row[key] for key in ("size", "psi", "reason")}
            | {"combination": label, "kept_seconds": row["seconds"] if row["psi"] else None}
            for label, combination in self._combinations().items()
            for row in combination["predictions"]
        ]

    @property
    def psi(self) -> NDArray[np.float64]:
        """NaN where no size keeps R."""
        return self._column("psi")

    @property
    def size(self) -> NDArray[np.float64]:
        """The size that keeps R; NaN where there is none."""
        return self._column("size")

    @property
    def useful_nodes(self) -> int:
        """The first combination's last doubling that keeps the least efficiency."""
        return int(self._document["useful_nodes"])

    @property
    def limit(self) -> str | None:
        """The part of the time that ends the first combination's scaling."""
        return str(self._document["limit"]) if self._document["limit"] else None

    def ranking(self) -> pd.DataFrame:
        """For each node count, the combinations from the best to the worst."""
        import pandas as pd

        keys = [
            "nodes",
            "machine",
            "workload",
            "variant",
            "seconds",
            "low",
            "high",
            "cost",
            "ratio",
            "psi",
        ]
        return pd.DataFrame(
            [r for at in self._document["ranking"] for r in at["order"]], columns=keys
        )

    def plot(
        self,
        kind: str = "time",
        ax: Axes | None = None,
        *,
        label: str | None = None,
        color: str | None = None,
    ) -> Axes:
        """Draws the "time", "speedup" or "efficiency" of the base's problem, or "constant_r"."""
        from . import plots

        found = self._combinations()
        if args.text(label, "label"):
            found = {f"{label} {name}".strip(): each for name, each in found.items()}
        if args.choice(kind, "kind", "time", "speedup", "efficiency", "constant_r") == "constant_r":
            return plots.constant_ratio(found, self._title(), ax, color)
        series = [
            plots.Series(
                name or "predicted",
                [
                    c["base"],
                    *(r["strong"] for r in c["predictions"] if r["nodes"] != c["base"]["nodes"]),
                ],
                color=color,
                beside_others=name or c["machine"],
            )
            for name, c in found.items()
        ]
        return plots.scaling(series, kind, self._title(), ax)


def scale(
    machine: Machine | FilePath | Iterable[Machine | FilePath],
    workload: Workload | FilePath | Iterable[Workload | FilePath],
    nodes: ArrayLike | None = None,
    params: Params | None = None,
    *,
    base_nodes: int = 2,
    ranks_per_node: int | None = None,
    threads: int | None = None,
    placement: str = "block",
    efficiency: float | None = None,
    runs: FilePath | Iterable[FilePath] = (),
    vary: Mapping[str, Iterable[str | float]] | None = None,
    rank_by: str = "time",
) -> Scaling:
    """Finds how far a workload scales, and the problem size that keeps R, as `hlogn scale` does.

    Several Machines, workloads or values to `vary` are ranked by "time" or "cost".

    >>> from hlogn import calibrate
    >>> cg = scale(calibrate("th1a.json"), "npb-cg", [64], {"class": "D"}, base_nodes=4)
    >>> cg.limit, cg.psi
    ('communication', array([nan]))
    """
    varied = args.mapping(vary, "vary")
    text = _core.scale(
        [each._core for each in machines_of(machine)],
        [workload_of(each)._core for each in args.several(workload)],
        args.settings(params),
        [args.path(file) for file in args.several(runs)],
        nodes=None if nodes is None else args.counts(nodes, "nodes").tolist(),
        base_nodes=args.count(base_nodes, "base_nodes"),
        ranks_per_node=args.count(ranks_per_node, "ranks_per_node", args.MOST_CORES),
        threads=args.count(threads, "threads", args.MOST_CORES),
        cyclic=args.choice(placement, "placement", "block", "cyclic") == "cyclic",
        efficiency=args.fraction(efficiency, "efficiency"),
        vary={
            name: [args.setting(v, name) for v in args.several(values)]
            for name, values in varied.items()
        },
        by_cost=args.choice(rank_by, "rank_by", "time", "cost") == "cost",
    )
    return Scaling(json.loads(text))
