"""Puts the reference tasks to hlogn, as a user would, and to rules of thumb."""

import csv
import json
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from reference import COLUMNS, LIBRARY, Reference, Series

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from commands import output_of

TASKS = ("other processor", "other network", "one run on B", "strong", "weak")


@dataclass(frozen=True)
class Judged:
    task: str
    application: str
    source: str
    target: str
    measured: float
    # It took longer than on the next fewer nodes.
    slower: bool
    predicted: float
    low: float = 0
    high: float = 0


def judged(task: str, a: Series, b: Series, nodes: int, *times: float) -> Judged:
    fewer = [it for it in b.scales() if it < nodes]
    slower = bool(fewer) and b.seconds(nodes) > b.seconds(fewer[-1])
    return Judged(task, a.application, a.cluster, b.cluster, b.seconds(nodes), slower, *times)


def task_of(reference: Reference, a: Series, b: Series) -> str:
    same = reference.processor(a.cluster) == reference.processor(b.cluster)
    return "other network" if same else "other processor"


@dataclass(frozen=True)
class Trial:
    reference: Reference
    hlogn: Path
    folder: Path
    logs: bool = False
    generic: bool = False
    # A folder of applications, in place of the bundled ones.
    library: Path | None = None

    def machine(self, series: Series) -> Path:
        file = self.folder / f"{series.cluster}.json"
        if not file.exists():
            cluster = self.folder / "cluster.json"
            cluster.write_text(json.dumps(self.reference.cluster_file(series.cluster)))
            output_of(self.hlogn, "calibrate", "--cluster", cluster, "--no-probe", "--out", file)
        return file

    def runs(self, series: Series, scales: Sequence[int]) -> Path:
        """A folder with those runs' logs if they all read as such, or else a table."""
        rows = series.at(scales)
        # With every scale, or a folder could still hold the log of one that is left out.
        name = "-".join(map(str, (series.application, series.input, series.cluster, *scales)))
        if self.logs and self.has_logs(series):
            folder = self.folder / name
            folder.mkdir(exist_ok=True)
            for row in rows:
                log = self.reference.folder / row["file"]
                (folder / log.name).write_bytes(log.read_bytes())
            return folder
        with (self.folder / f"{name}.csv").open("w") as out:
            writer = csv.DictWriter(out, COLUMNS, extrasaction="ignore")
            writer.writeheader()
            writer.writerows(rows)
        return self.folder / f"{name}.csv"

    def has_logs(self, series: Series) -> bool:
        """Each log is one run, and tells its ranks."""
        if series.application not in LIBRARY or any(
            "log" not in row["kind"] for row in series.rows
        ):
            return False
        files = [self.reference.folder / row["file"] for row in series.rows]
        rows = json.loads(output_of(self.hlogn, "import", *files, "--json"))["measurements"]
        return len(rows) == len(files) and all(row.get("ranks") for row in rows)

    def extrapolate(
        self, series: Series, known: Sequence[int], nodes: Sequence[int], *options: object
    ) -> list[dict[str, Any]]:
        name = None if self.generic else LIBRARY.get(series.application)
        if self.logs:
            # Some logs do not tell these, and their user would.
            options += ("--ranks-per-node", series.ranks_per_node(known[-1]))
            options += ("--threads", series.threads(known[-1]))
        if name:
            options += ("--application", self.library / f"{name}.json" if self.library else name)
        command = [self.hlogn, "extrapolate", self.runs(series, known), "--scaling", series.scaling]
        command += ["--machine", self.machine(series), "--nodes", ",".join(map(str, nodes))]
        return list(json.loads(output_of(*command, *options, "--json"))["predictions"])

    def on_other(
        self, task: str, a: Series, b: Series, nodes: Sequence[int], *options: object
    ) -> Iterator[Judged]:
        """With B's ranks and threads, which its user would know."""
        saved = self.folder / "saved.json"
        self.extrapolate(a, a.scales(), a.scales()[:1], "--save-workload", saved, *options)
        layouts = {(b.ranks_per_node(it), b.threads(it)) for it in nodes}
        for ranks, threads in sorted(layouts):
            alike = [
                it for it in nodes if (b.ranks_per_node(it), b.threads(it)) == (ranks, threads)
            ]
            command = [self.hlogn, "predict", "--machine", self.machine(b), "--workload", saved]
            command += ["--nodes", ",".join(map(str, alike)), "--ranks-per-node", str(ranks)]
            output = output_of(*command, "--set", f"threads={threads}", "--json")
            for it in json.loads(output)["predictions"]:
                yield judged(task, a, b, it["nodes"], it["seconds"], it["low"], it["high"])

    def judge(self) -> list[Judged]:
        points: list[Judged] = []
        for a, b, nodes in self.reference.pairs():
            points += self.on_other(task_of(self.reference, a, b), a, b, nodes)
            smallest = b.scales()[0]
            also = f"{self.machine(b)}={self.runs(b, [smallest])}"
            if rest := [it for it in nodes if it != smallest]:
                points += self.on_other("one run on B", a, b, rest, "--also", also)
        for series, known, nodes in self.reference.small_to_large():
            points += [
                judged(
                    series.scaling,
                    series,
                    series,
                    it["nodes"],
                    it["seconds"],
                    it["low"],
                    it["high"],
                )
                for it in self.extrapolate(series, known, nodes)
            ]
        return points


def amdahl(series: Series, known: Sequence[int]) -> Callable[[int], float]:
    """By relative least squares, with no negative term."""
    times = np.array([series.seconds(it) for it in known])
    terms = np.column_stack([1 / np.array(known), np.ones(len(known))]) / times[:, None]
    work, serial = np.linalg.lstsq(terms, np.ones(len(known)), rcond=None)[0]
    if min(work, serial) < 0:
        alone = terms.sum(axis=0) / (terms**2).sum(axis=0)
        work, serial = (alone[0], 0) if serial < 0 else (0, alone[1])
    return lambda nodes: float(work / nodes + serial)


def rules_of_thumb(reference: Reference) -> dict[str, list[Judged]]:
    """The strongest for each task."""
    peak, unchanged, shape, curve, last = [], [], [], [], []
    for a, b, nodes in reference.pairs():
        task = task_of(reference, a, b)
        of_a, of_b = (reference.clusters[it.cluster]["peak_gflops"] for it in (a, b))
        smallest = b.scales()[0]
        on_a = np.interp(
            np.log(smallest), np.log(a.scales()), np.log([a.seconds(it) for it in a.scales()])
        )
        for it in nodes:
            if task == "other processor":
                peak.append(judged(task, a, b, it, a.seconds(it) * of_a / of_b))
            else:
                unchanged.append(judged(task, a, b, it, a.seconds(it)))
            if it != smallest:
                scaled = a.seconds(it) * b.seconds(smallest) / np.exp(on_a)
                shape.append(judged("one run on B", a, b, it, scaled))
    for series, known, nodes in reference.small_to_large():
        for it in nodes:
            if series.scaling == "strong":
                curve.append(judged("strong", series, series, it, amdahl(series, known)(it)))
            else:
                last.append(judged("weak", series, series, it, series.seconds(known[-1])))
    return {
        "A's time, scaled by peak flops": peak,
        "A's time, unchanged": unchanged,
        "A's times, scaled through that run": shape,
        "Amdahl's law": curve,
        "The largest run's time": last,
    }
