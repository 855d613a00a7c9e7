#!/usr/bin/env python3
"""Profiles programs small on a fast emulated cluster, and predicts five kinds of other runs.

    programs.py --keep DIR [--programs FILE] [NAME...]

The kinds are more nodes, slower links, a problem 8 times as large, 10 times the steps, and fuller
nodes. FILE is like programs.json, whose programs must be on the PATH; docs/evidence.md names them.
Of a program's three sizes, the first two are profiled. Its command and its "files" may use {size},
{steps}, {ranks}, and the sides of a grid of those, from the longest: {grid2[0]} to {grid3[2]}.

It needs root, and for its default layouts 16 cores. DIR keeps the profiles and the Machines; what
it already holds is not measured again, so a second call replays. The exit status is 1 unless each
kind's median error is at most 10%, the worst 30%, the intervals hold 85%, and memory is within 15%.
"""

import argparse
import contextlib
import json
import math
import shlex
import statistics
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from experiment import FAST, ROOT, SLOW, Experiment, Layout, add_options

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from commands import output_of


class Run(NamedTuple):
    rate: str
    layout: Layout
    size: float
    #: None for a program that decides for itself.
    steps: int | None


class Result(NamedTuple):
    error: float
    held: bool
    memory_error: float


def grid(ranks: int, dimensions: int) -> list[int]:
    """For a power of two."""
    doublings = ranks.bit_length() - 1
    return [2 ** len(range(axis, doublings, dimensions)) for axis in range(dimensions)]


class Program:
    def __init__(self, experiment: Experiment, name: str, given: dict[str, Any]) -> None:
        self.experiment, self.name, self.given = experiment, name, given
        self.options = experiment.options
        self.profiles = self.options.keep / name
        self.base = Run(FAST, self.options.profiled[-1], given["sizes"][1], given.get("steps"))

    def profile(self, folder: Path, run: Run) -> None:
        names = {"root": shlex.quote(str(ROOT)), "size": run.size, "steps": run.steps}
        ranks = math.prod(run.layout)
        names |= {"ranks": ranks, "grid2": grid(ranks, 2), "grid3": grid(ranks, 3)}
        told = ["--size", run.size, *(["--steps", run.steps] if run.steps else [])]
        with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
            for name, lines in self.given.get("files", {}).items():
                Path(name).write_text("\n".join(lines).format(**names) + "\n")
            if "prepare" in self.given:
                output_of(*shlex.split(self.given["prepare"].format(**names)))
            command = self.given["command"].format(**names)
            self.experiment.profile(folder, run.rate, run.layout, command, *told)

    def targets(self) -> Iterator[tuple[str, Run]]:
        base = self.base
        yield from (("nodes", base._replace(layout=at)) for at in self.options.fast)
        yield from (("links", base._replace(layout=at, rate=SLOW)) for at in self.options.slow)
        yield "size", base._replace(size=self.given["sizes"][2])
        if base.steps:
            yield "steps", base._replace(steps=10 * base.steps)
        yield from (("fuller", base._replace(layout=at)) for at in self.options.fuller)

    def extra_p(self, nodes: int) -> list[float]:
        """Its prediction under each of its settings, from the runs with one rank a node."""
        points = defaultdict(list)
        for run in self.experiment.runs(self.profiles):
            if run["nodes"] == run["ranks"] and run["size"] == self.base.size:
                points[run["nodes"]].append(run["seconds"])
        file = Path(self.options.keep, f"{self.name}.extrap")
        for ending, power in (("", 0), (".cost", 1)):
            lines = ["PARAMETER p", f"POINTS {' '.join(map(str, points))}"]
            lines += ["METRIC time", "REGION all"]
            lines += [f"DATA {statistics.median(times) * p**power}" for p, times in points.items()]
            Path(f"{file}{ending}").write_text("\n".join(lines) + "\n")
        cases = json.dumps([{"file": str(file), "scaling": "strong", "nodes": [nodes]}])
        peer = [self.options.extrap / "bin/python", ROOT / "bench/extrapolate/extra_p_peer.py"]
        return [found[0][0] for found in json.loads(output_of(*peer, given=cases)).values()]

    def folder_of(self, kind: str, run: Run) -> Path:
        return Path(self.options.keep, f"{self.name}-{kind}-{run.layout[0]}x{run.layout[1]}")

    def judge(self, kind: str, run: Run) -> Result:
        nodes, each = run.layout
        folder = self.folder_of(kind, run)
        if not folder.exists():
            self.profile(folder, run)
        runs = self.experiment.runs(folder)
        seconds, memory = (statistics.median(r[key] for r in runs) for key in ("seconds", "memory"))
        settings = f"size={run.size}" + (f",steps={run.steps}" if kind == "steps" else "")
        row = self.experiment.predict(run.rate, self.profiles, run.layout, "--set", settings)
        result = Result(
            row["seconds"] / seconds - 1,
            row["low"] <= seconds <= row["high"],
            row["rank_memory"] / memory - 1,
        )
        line = f"{self.name:8} {kind:6} {nodes}x{each}: measured {seconds:5.2f} s, predicted "
        line += f"{row['seconds']:5.2f} s ({row['low']:.2f} to {row['high']:.2f}), "
        line += f"{result.error:+.1%}; memory {result.memory_error:+.1%}"
        if kind == "nodes" and self.options.extrap:
            best = min((time / seconds - 1 for time in self.extra_p(nodes)), key=abs)
            line += f"; Extra-P at its best {best:+.1%}"
        if kind in ("size", "steps"):
            given = self.experiment.runs(self.profiles)[-1]["seconds"]
            line += f"; in proportion {given * (8 if kind == 'size' else 10) / seconds - 1:+.1%}"
        print(line, flush=True)
        return result

    def results(self) -> Iterator[tuple[str, Result]]:
        if not self.profiles.exists():
            if self.options.replay:
                return
            self.profile(self.profiles, self.base._replace(size=self.given["sizes"][0]))
            for layout in self.options.profiled:
                self.profile(self.profiles, self.base._replace(layout=layout))
        for kind, run in self.targets():
            if not self.options.replay or self.folder_of(kind, run).exists():
                yield kind, self.judge(kind, run)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help="default: all")
    parser.add_argument("--programs", type=Path, default=Path(__file__).with_suffix(".json"))
    parser.add_argument("--extrap", type=Path, metavar="VENV", help="an environment with Extra-P")
    parser.add_argument("--gpu", action="store_true", help="calibrate the GPU too")
    parser.add_argument("--replay", action="store_true", help="judge what DIR holds; run nothing")
    add_options(parser)
    options = parser.parse_args()
    experiment = Experiment(options, gpu=options.gpu)
    programs = json.loads(options.programs.read_text())
    by_kind = defaultdict(list)
    for name in options.names or programs:
        for kind, result in Program(experiment, name, programs[name]).results():
            by_kind[kind].append(result)
    medians = {kind: statistics.median(abs(r.error) for r in by_kind[kind]) for kind in by_kind}
    results = [result for some in by_kind.values() for result in some]
    worst = max(abs(result.error) for result in results)
    held = statistics.mean(result.held for result in results)
    memory = max(abs(result.memory_error) for result in results)
    met = max(medians.values()) <= 0.1 and worst <= 0.3 and held >= 0.85 and memory <= 0.15
    print("medians: " + ", ".join(f"{kind} {median:.1%}" for kind, median in medians.items()))
    print(f"worst {worst:.1%}, held {held:.1%}, memory {memory:.1%}: {'met' if met else 'MISSED'}")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
