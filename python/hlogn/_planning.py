"""Which cluster, and how many of its nodes, for a mix of jobs."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from . import _arguments as args
from . import _core, _format
from ._arguments import FilePath, Params
from ._machine import Machine, machines_of
from ._result import Document, Result
from ._table import NODES, TIME, Column
from ._workload import Workload, workload_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True)
class Job:
    """Runs of one workload that do not depend on each other."""

    workload: Workload | FilePath
    params: Params | None = None
    runs: int = 1
    ranks_per_node: int | None = None


Jobs = Job | Workload | FilePath | Iterable[Job | Workload | FilePath]


def load_jobs(file: FilePath) -> list[Job]:
    """Reads a job mix, as `hlogn plan --jobs` does."""
    return [Job(Workload._of(job[0]), *job[1:]) for job in _core.load_jobs(args.path(file))]


def jobs_of(jobs: Jobs) -> list[Job]:
    """With their workloads loaded."""
    given = [job if isinstance(job, Job) else Job(job) for job in args.several(jobs)]
    return [Job(workload_of(j.workload), j.params, j.runs, j.ranks_per_node) for j in given]


class Plan(Result):
    """Each candidate's recommended, cheapest and fastest offer."""

    _columns = (
        Column("machine", "Cluster", "text"),
        Column("offer", "Offer", "text"),
        NODES,
        *TIME,
        Column("cost", "Cost"),
        Column("node_hours", "Node-hours"),
        Column("kwh", "kWh"),
        Column("chance", "In time", "probability"),
    )

    def _title(self) -> str:
        return "Offers"

    def _rows(self) -> list[Document]:
        rows = []
        for candidate in self._document["candidates"]:
            names: dict[int, list[str]] = {}
            for name in ("cheapest", "fastest", "recommended"):
                offer = candidate[name]
                if offer and not (name == "recommended" and offer["nodes"] in names):
                    names.setdefault(offer["nodes"], []).append(name)
            for _, kinds in sorted(names.items()):
                label = " and ".join(kinds).replace("recommended", "efficient")
                offer = candidate[kinds[0]]
                rows.append(offer | {"offer": label if offer["acceptable"] else "nearest miss"})
        return rows

    @property
    def recommended(self) -> Document | None:
        """The best offer, with its "machine", "nodes", "seconds" and "cost", if any will do."""
        offer = self.to_dict()["recommended"]
        return dict(offer) if offer else None

    @property
    def too_close(self) -> bool:
        """Whether the next cluster may well be the better one."""
        return bool(self._document["too_close"])

    @property
    def notes(self) -> list[str]:
        """The recommendation, what would settle a close call, and what is assumed."""
        best = self._document["recommended"]
        verdict = "No offer will do."
        if best:
            verdict = f"Recommended: {_format.plural(best['nodes'], 'node')} of {best['machine']}."
        obstacles = [
            f"{c['machine']}: {c['obstacle']}."
            for c in self._document["candidates"]
            if c["obstacle"]
        ]
        asks = [f"Too close to call; ask of {log}." for log in self._document["ask_for"]]
        return [verdict, *obstacles, *asks, *self._document["notes"]]

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draws cost against time, for every size of every candidate."""
        from . import plots

        return plots.cost_and_time(self._document, ax)


def plan(
    machines: Machine | FilePath | Iterable[Machine | FilePath],
    jobs: Jobs,
    *,
    deadline: float | str | None = None,
    budget: float | None = None,
    confidence: float | None = None,
    efficiency: float | None = None,
    max_nodes: int | None = None,
    rent: bool = False,
    lifetime: float | None = None,
    kwh_price: float | None = None,
) -> Plan:
    """Finds the cheapest and the fastest configuration. The keywords are `hlogn plan`'s options.

    >>> from hlogn import calibrate
    >>> jobs = [Job("npb-cg", {"class": "D"}, runs=50), Job("stencil", {"n": 1024})]
    >>> plan(calibrate("th1a.json"), jobs, deadline="1h", max_nodes=64).recommended["chance"] >= 0.9
    True
    """
    text = _core.plan(
        [machine._core for machine in machines_of(machines)],
        [
            (
                workload_of(job.workload)._core,
                args.settings(job.params),
                args.count(job.runs, "runs", 10**9) or 1,
                args.count(job.ranks_per_node, "ranks_per_node", args.MOST_CORES),
            )
            for job in jobs_of(jobs)
        ],
        deadline=args.duration(deadline, "deadline"),
        budget=args.number(budget, "budget"),
        confidence=args.fraction(confidence, "confidence"),
        efficiency=args.fraction(efficiency, "efficiency"),
        max_nodes=args.count(max_nodes, "max_nodes"),
        rent=bool(rent),
        lifetime=args.number(lifetime, "lifetime"),
        kwh_price=args.number(kwh_price, "kwh_price", zero=True),
    )
    return Plan(json.loads(text))
