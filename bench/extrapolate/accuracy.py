#!/usr/bin/env python3
"""Judges hlogn extrapolate on published scaling series, beside Extra-P and simple baselines.

    accuracy.py default --data DIR [--extrap VENV]    the command as shipped, and its peers
    accuracy.py choose --data DIR                     picks the method, leaving applications out

DIR has index.csv and a table of runs for each series. VENV is a virtual environment with Extra-P.
A prediction is given a file with the smaller runs alone, and is judged against the median of the
runs at its scale. `default` exits with 1 if a target is missed.
"""

import argparse
import csv
import json
import resource
import sys
import tempfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import count, product
from pathlib import Path
from typing import Any

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from commands import output_of

HERE = Path(__file__).resolve().parent
SCALINGS = ("strong", "weak")
# The median, mean and 90th percentile to beat, in percent. The weak median is no target.
TARGETS = {"strong": (12.1, 21.9, 44.9), "weak": (np.inf, 11.5, 35.9)}
COVERAGE = (0.80, 0.97)
LEAST_SPEEDUP = 10
# Measured in the same jobs, or by one group with one method, so left out together.
SAME_APPLICATION = {"PencilFFTs": "P3DFFT", "PseudoTransientStokes": "PseudoTransientDiffusion"}
CANDIDATE_FORMS = {
    "strong": [
        "work+serial",
        "work+serial work+congestion",
        "work+serial work+congestion work+serial+cache",
        "work+serial work+surface work+log",
        "work+serial work+congestion work+surface work+log work+serial+cache",
    ],
    "weak": ["work+log", "work+log work+congestion", "work+log work+congestion work+faces"],
}
CANDIDATE_SETTINGS = {"recency": (0.5, 0.7, 1), "anchor": (0, 1), "split_weight": (0, 0.5)}

Row = dict[str, str]
Floats = np.ndarray[Any, np.dtype[np.float64]]


@dataclass
class Series:
    application: str
    scaling: str
    # One application on one system, at several problem sizes.
    family: str
    rows: list[Row]

    def scales(self) -> list[int]:
        return sorted({int(row["nodes"]) for row in self.rows})

    def times(self, nodes: int) -> list[float]:
        return [float(row["seconds"]) for row in self.rows if int(row["nodes"]) == nodes]

    def medians(self, scales: Iterable[int]) -> Floats:
        return np.array([np.median(self.times(nodes)) for nodes in scales])


class Case:
    """The first `known` scales of a series in a file of their own, and larger ones to predict."""

    serial = count()

    def __init__(self, series: Series, known: int, folder: Path, split: bool = True) -> None:
        self.series = series
        self.known = series.scales()[:known]
        self.targets = [p for p in series.scales()[known:] if p <= 20 * self.known[-1]]
        self.last_two = known == len(series.scales()) - 2
        if self.last_two:
            self.targets = series.scales()[known:]
        self.measured = series.medians(self.targets)
        self.options: list[str] = []
        self.file = folder / f"{next(self.serial)}.csv"
        columns = [name for name in series.rows[0] if split or not name.endswith("_seconds")]
        with self.file.open("w") as out:
            writer = csv.DictWriter(out, columns, extrasaction="ignore")
            writer.writeheader()
            writer.writerows(row for row in series.rows if int(row["nodes"]) in self.known)

    def extra_p_input(self) -> Path:
        """Beside it, with .cost added to the name, stands the same in node-seconds."""
        for suffix, power in ((".txt.cost", 1), (".txt", 0)):
            lines = ["PARAMETER p", "POINTS " + " ".join(map(str, self.known)), "REGION main"]
            for p in self.known:
                lines.append("DATA " + " ".join(str(t * p**power) for t in self.series.times(p)))
            self.file.with_suffix(suffix).write_text("\n".join(lines) + "\n")
        return self.file.with_suffix(".txt")


def load(folder: Path) -> list[Series]:
    def rows(name: str) -> list[Row]:
        with (folder / f"{name}.csv").open() as text:
            return list(csv.DictReader(text))

    def series(row: Row) -> Series:
        application = SAME_APPLICATION.get(row["application"], row["application"])
        return Series(application, row["scaling"], row["family"], rows(row["name"]))

    return [series(row) for row in rows("index")]


def processor_seconds(action: Callable[[], object]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    action()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def summary(predicted: Floats, measured: Floats) -> Floats:
    errors = 100 * np.abs(predicted / measured - 1)
    return np.array([np.median(errors), errors.mean(), np.quantile(errors, 0.9)])


def show(name: str, predicted: Floats, measured: Floats, bounds: Sequence[Floats] = ()) -> None:
    line = f"  {name:58}{len(measured):4}" + "".join(
        f"{x:8.1f}" for x in summary(predicted, measured)
    )
    if len(bounds):
        line += f"{coverage(measured, bounds):9.0%}{np.median(bounds[1] / bounds[0]):7.2f}"
    print(line, flush=True)


def heading(text: str) -> None:
    print(f"\n{text:58}points  median    mean    90th  covered  width")


def coverage(measured: Floats, bounds: Sequence[Floats]) -> float:
    return float(np.mean((bounds[0] <= measured) & (measured <= bounds[1])))


def measured_of(cases: list[Case]) -> Floats:
    return np.concatenate([case.measured for case in cases])


def baselines(case: Case) -> dict[str, Floats]:
    known, targets = np.array(case.known, float), np.array(case.targets, float)
    times = case.series.medians(case.known)
    strong = case.series.scaling == "strong"

    def law(term: Callable[[Floats], Floats]) -> Floats:
        slope, base = np.polyfit(term(known), times, 1, w=1 / times)
        return np.asarray(base + slope * term(targets))

    slope = np.log(times[-1] / times[-2]) / np.log(known[-1] / known[-2])
    return {
        "ideal scaling from the last run": times[-1] * (known[-1] / targets) ** strong,
        "power law through the last two runs": times[-1] * (targets / known[-1]) ** slope,
        **({"Amdahl's law": law(np.reciprocal)} if strong else {"a + b log p": law(np.log)}),
    }


class Bench:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options = options
        self.folder = folder
        self.series = load(options.data)
        self.missed = 0

    def check(self, text: str, met: bool) -> None:
        print(f"  {text}: {'met' if met else 'MISSED'}")
        self.missed += not met

    def last_two(self, series: Iterable[Series], split: bool = True) -> list[Case]:
        return [Case(s, len(s.scales()) - 2, self.folder, split) for s in series]

    def of(self, scaling: str) -> list[Series]:
        return [series for series in self.series if series.scaling == scaling]

    def ours(self, cases: list[Case]) -> list[Floats]:
        """The seconds, and their low and high bounds."""
        rows = []
        for case in cases:
            where = ["--scaling", case.series.scaling, "--nodes", ",".join(map(str, case.targets))]
            program = self.options.build / "bin" / "hlogn"
            result = json.loads(
                output_of(program, "extrapolate", case.file, *where, *case.options, "--json")
            )
            rows += [(p["seconds"], p["low"], p["high"]) for p in result["predictions"]]
        return list(np.array(rows).T)

    def default(self) -> None:
        for scaling in SCALINGS:
            self.against_peers(scaling)
        heading("The communication column")
        for scaling, split in product(SCALINGS, (True, False)):
            cases = self.last_two(
                [s for s in self.of(scaling) if "comm_seconds" in s.rows[0]], split
            )
            seconds, *bounds = self.ours(cases)
            show(
                f"{scaling}, {'with' if split else 'without'}", seconds, measured_of(cases), bounds
            )
        heading("From the first few scales")
        for scaling, known in product(SCALINGS, (3, 5)):
            self.by_distance(scaling, known)
        self.larger_problem()
        if self.options.extrap:
            self.speed()

    def against_peers(self, scaling: str) -> None:
        heading(f"{scaling}, the two largest scales held out")
        cases = self.last_two(self.of(scaling))
        measured = measured_of(cases)
        seconds, *bounds = self.ours(cases)
        show("hlogn", seconds, measured, bounds)
        simple = [baselines(case) for case in cases]
        for name in simple[0]:
            show(name, np.concatenate([each[name] for each in simple]), measured)
        if self.options.extrap:
            given = [
                {"file": str(c.extra_p_input()), "scaling": scaling, "nodes": c.targets}
                for c in cases
            ]
            peer = [self.options.extrap / "bin" / "python", HERE / "extra_p_peer.py"]
            for name, each in json.loads(output_of(*peer, given=json.dumps(given))).items():
                show(f"Extra-P: {name}", np.concatenate(each), measured)
        self.check("errors", bool(np.all(summary(seconds, measured) < TARGETS[scaling])))
        self.check("coverage", COVERAGE[0] <= coverage(measured, bounds) <= COVERAGE[1])

    def by_distance(self, scaling: str, known: int) -> None:
        cases = [case for s in self.of(scaling) if (case := Case(s, known, self.folder)).targets]
        measured = measured_of(cases)
        seconds, low, high = self.ours(cases)
        distance = np.concatenate([np.array(case.targets) / case.known[-1] for case in cases])
        for times in (2, 4, 16):
            near = np.abs(np.log2(distance / times)) <= np.log2(1.25)
            if near.any():
                name = f"{scaling}, {known} scales, at {times} times the largest"
                show(name, seconds[near], measured[near], [low[near], high[near]])

    def larger_problem(self) -> None:
        heading("A family's largest problem from its smaller ones")
        cases = []
        sized = [series for series in self.of("strong") if "size" in series.rows[0]]
        for family in sorted({series.family for series in sized} - {""}):
            members = [series for series in sized if series.family == family]
            *smaller, largest = sorted(members, key=lambda series: float(series.rows[0]["size"]))
            if smaller:
                known = replace(largest, rows=[row for series in smaller for row in series.rows])
                case = Case(known, len(known.scales()), self.folder)
                case.targets = largest.scales()
                case.measured = largest.medians(case.targets)
                case.options = ["--size", largest.rows[0]["size"]]
                cases.append(case)
        seconds, *bounds = self.ours(cases)
        show(f"strong, {len(cases)} families", seconds, measured_of(cases), bounds)

    def speed(self) -> None:
        cases = self.last_two(self.series)[::4]
        command = [self.options.extrap / "bin" / "extrap", "--disable-progress", "--text"]
        ours = processor_seconds(lambda: self.ours(cases)) / len(cases)
        peer = processor_seconds(lambda: [output_of(*command, c.extra_p_input()) for c in cases])
        peer /= len(cases)
        print(f"\nA whole command takes {ours:.3f} s, and Extra-P's {peer:.2f} s")
        self.check(f"{peer / ours:.0f} times as fast", peer / ours >= LEAST_SPEEDUP)

    def choose(self) -> None:
        for scaling in SCALINGS:
            series = self.of(scaling)
            cases = [Case(s, k, self.folder) for s in series for k in range(3, len(s.scales()) - 1)]
            Choice(self.options.build, scaling, [case for case in cases if case.targets]).report()


class Choice:
    """Tries each candidate method on every way to cut the series into known and larger scales."""

    def __init__(self, build: Path, scaling: str, cases: list[Case]) -> None:
        self.scaling = scaling
        self.measured = measured_of(cases)
        self.application = np.array([c.series.application for c in cases for _ in c.targets])
        self.last_two = np.array([c.last_two for c in cases for _ in c.targets])
        self.candidates = [
            {"forms": forms.split(), **dict(zip(CANDIDATE_SETTINGS, values, strict=True))}
            for forms in CANDIDATE_FORMS[scaling]
            for values in product(*CANDIDATE_SETTINGS.values())
        ]
        given = "".join(f"{scaling} {c.file} {' '.join(map(str, c.targets))}\n" for c in cases)
        outputs = [
            output_of(build / "bench" / "bench-methods", json.dumps(candidate), given=given)
            for candidate in self.candidates
        ]
        table = np.array([text.split() for text in outputs], float)
        self.seconds = table[:, ::2]
        self.unit = np.log(table[:, 1::2] / self.seconds)

    def best(self, among: Any) -> tuple[int, Floats]:  # noqa: ANN401
        """The method with the least product of the three errors, on the two largest scales and on
        all cuts; and the reaches that miss 5% to each side, where the two sets weigh alike."""
        sets = (among & self.last_two, among)
        scores = [
            np.prod([summary(s[part], self.measured[part]) for part in sets]) for s in self.seconds
        ]
        index = int(np.argmin(scores))
        errors = np.log(self.measured / self.seconds[index]) / self.unit[index]
        reaches = np.mean([np.quantile(errors[part], [0.05, 0.95]) for part in sets], axis=0)
        return index, reaches

    def report(self) -> None:
        heading(f"{self.scaling}, each application by the choice of the others")
        seconds, low, high = np.zeros((3, len(self.measured)))
        for application in sorted(set(self.application)):
            own = self.application == application
            index, reaches = self.best(~own)
            seconds[own] = self.seconds[index, own]
            low[own], high[own] = seconds[own] * np.exp(np.outer(reaches, self.unit[index, own]))
            print(f"  without {application}: {self.candidates[index]}")
        for name, part in (("the two largest scales", self.last_two), ("all cuts", low > 0)):
            show(name, seconds[part], self.measured[part], [low[part], high[part]])
        two = np.array(
            [summary(s[self.last_two], self.measured[self.last_two]) for s in self.seconds]
        )
        print(f"  the {len(two)} candidates span {two.min(0).round(1)} to {two.max(0).round(1)}")
        index, reaches = self.best(low > 0)
        print(f"  with all: {self.candidates[index]}, reaches {np.abs(reaches).round(2)}")
        print(f"  which gives {two[index].round(1)} on the two largest scales")


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("what", choices=["default", "choose"])
    parser.add_argument("--data", type=Path, required=True, help="the folder of the series")
    parser.add_argument("--extrap", type=Path, help="a virtual environment with Extra-P")
    parser.add_argument("--build", type=Path, default=HERE.parent.parent / "build")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(options, Path(folder))
        getattr(bench, options.what)()
    return 1 if bench.missed else 0


if __name__ == "__main__":
    sys.exit(main())
