"""The functions that mirror the commands."""

import json
import operator
import os
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

from . import _core
from ._core import InputError, Machine
from ._predictions import Predictions

FilePath = str | os.PathLike[str]


def _programs() -> str:
    """The bin folder of the build tree or installation that this package lies in."""
    for folder in Path(__file__).resolve().parents[:5]:
        if (folder / "bin" / "hlogn-probe").is_file():
            return str(folder / "bin")
    return ""


def _machine(machine: Machine | FilePath) -> Machine:
    return machine if isinstance(machine, Machine) else load_machine(machine)


def _counts(nodes: int | Iterable[int]) -> list[int]:
    counts = [operator.index(n) for n in (nodes if isinstance(nodes, Iterable) else [nodes])]
    if not counts:
        raise InputError("nodes is empty; give at least one count")
    return counts


def load_machine(file: FilePath) -> Machine:
    """Reads a Machine that `hlogn-calibrate` or `Machine.save` wrote."""
    return _core.load_machine(os.fspath(file))


def calibrate(
    cluster: FilePath = "local.json",
    *,
    model: str | None = None,
    piecewise: bool = False,
    probe: bool | None = None,
    probe_log: FilePath | None = None,
    quiet: bool = False,
) -> Machine:
    """Fits a Machine to a cluster's logs or figures, or to probes run through its launcher.

    `cluster` is a file, or the bundled "local.json" or "th1a.json". `model` is "hlog3gpm" by
    default; `piecewise` gives a classic model size ranges too. `probe` forces the probes on or
    off. Their raw samples go to `probe_log`, from which an interrupted call resumes.
    """

    def progress(text: str) -> None:
        if not quiet:
            print(text, file=sys.stderr)

    journal = os.fspath(probe_log or "")
    return _core.calibrate(
        os.fspath(cluster), model, piecewise, probe, journal, _programs(), progress
    )


def predict(
    machine: Machine | FilePath,
    workload: FilePath,
    nodes: int | Iterable[int] | None = None,
    params: Mapping[str, str | float] | None = None,
    *,
    ranks_per_node: int | None = None,
    threads: int | None = None,
    best: bool = False,
) -> Predictions:
    """Predicts "npb-ep", "npb-cg" or a description file, by default on the whole cluster.

    `params` sets the workload's parameters, as in {"class": "C", "mode": "cuda"}. With `best`,
    each node count gets its fastest mode and ranks per node.
    """
    machine = _machine(machine)
    if best and (ranks_per_node is not None or threads is not None):
        raise InputError("best chooses ranks_per_node and threads itself; leave them out")
    settings = {
        name: str(int(value) if isinstance(value, bool) else value)
        for name, value in (params or {}).items()
    }
    counts = _counts(machine.nodes if nodes is None else nodes)
    text = _core.predict_workload(
        machine, os.fspath(workload), settings, counts, ranks_per_node, threads, best
    )
    return Predictions(json.loads(text))


def predict_collective(
    machine: Machine | FilePath,
    collective: str,
    sizes: float | Iterable[float],
    nodes: int | Iterable[int],
    *,
    ranks_per_node: int | None = None,
    algorithm: str = "",
    memory: str = "host",
) -> Predictions:
    """Predicts "pingpong", "allreduce" and so on, for each node count and each size in bytes."""
    if isinstance(sizes, str):
        raise TypeError("sizes must be numbers of bytes")
    each = [float(size) for size in (sizes if isinstance(sizes, Iterable) else [sizes])]
    if not each:
        raise InputError("sizes is empty; give at least one")
    text = _core.predict_collective(
        _machine(machine), collective, each, _counts(nodes), ranks_per_node, algorithm, memory
    )
    return Predictions(json.loads(text))
