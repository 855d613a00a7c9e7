#!/usr/bin/env python3
"""hlogn-edges on four emulated nodes of two cores, of which one has the GPU.

It needs root and a GPU. Every round first times the stages in a short run on one node of eight
cores, since cores slow each other. It predicts from those times and from the recorded probes.
Versions are compared on whole runs; the stage's rate and the prediction are set against the steady
rate. The exit status is 1 if a target is missed.
"""

import argparse
import json
import re
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from commands import output_of

ROOT = Path(__file__).resolve().parents[2]
Report = dict[str, Any]
TIMED_FRAMES = 70
#: The recording of each link rate's probes, and the shaper's bucket in it.
LINKS = {"5gbit": ("5gbit-shared", "32k"), "1gbit": ("1gbit-mixed", "8k")}
#: The ranks that serve the GPU, and all ranks of each node. On the emulated cluster, Open MPI 4.1.6
#: fails to start a job that has more on the first node than on the others.
BLOCKING = ["1,2", "2,2", "2,3", "1,4", "3,4"]


def make_frames(folder: Path, count: int) -> None:
    """A pan over Matplotlib's sample photograph, with a camera's noise."""
    import numpy as np
    from matplotlib import cbook
    from PIL import Image

    photo = Image.open(str(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False)))
    wide = np.asarray(photo.resize((768, 900), Image.Resampling.BICUBIC), dtype=float)
    random = np.random.default_rng(1)
    folder.mkdir()
    for k in range(count):
        view = wide[150 + 4 * k :, 8 * k :][:360, :640] + random.normal(0, 4, (360, 640, 3))
        Image.fromarray(view.clip(0, 255).astype(np.uint8)).save(folder / f"{k}.jpg", quality=90)


def code_lines(file: Path) -> int:
    """Without blank lines, comments and the lines that only time it."""
    lines = file.read_text().splitlines()
    return sum(not re.fullmatch(r"\s*(//.*|.*// timing)?", line) for line in lines)


def prepare(options: argparse.Namespace, work: Path) -> None:
    """Makes the frames and the Machines, unless the folder has them."""
    if not (work / "source").exists():
        make_frames(work / "source", 7)
    sources = sorted((work / "source").iterdir())
    for count in (TIMED_FRAMES, options.frames):
        folder = work / str(count)
        if not folder.exists():
            folder.mkdir()
            for k in range(count):
                (folder / f"{k:05}.jpg").symlink_to(sources[k % len(sources)])
    for link in options.links:
        if not (work / f"{link}.json").exists():
            output_of(
                *(options.build / "bin/hlogn", "calibrate", "--out", work / f"{link}.json"),
                *("--cluster", ROOT / f"bench/accuracy/{LINKS[link][0]}.json"),
                *("--measurements", ROOT / f"tests/recordings/{LINKS[link][0]}.jsonl"),
            )


@dataclass
class Cluster:
    link: str
    build: Path
    work: Path
    listing: list[str]

    def launch(self, ranks: list[int], program: str, frames: int, *more: object) -> Report:
        """The program's report. All that it prints besides must agree with every other run."""
        hosts = self.work / "hosts"
        hosts.write_text("".join(f"n{n} slots={count}\n" for n, count in enumerate(ranks, 1)))
        # The testbed's /run is in memory, so no disk sets the pace.
        lines = output_of(
            *(ROOT / "scripts/testbed", len(ranks), self.link),
            *("mpirun", "--timeout", 60, "--mca", "orte_default_hostfile", hosts, "-n", sum(ranks)),
            *("--mca", "mpi_yield_when_idle", int(max(ranks) > 2), self.build / program),
            *(self.work / str(frames), "/run/results", *more),
            BURST=LINKS[self.link][1],
            CORES=str(8 // len(ranks)),
            GPU_NODES="1",
        ).splitlines()
        (report,) = [line for line in lines if line.startswith("{")]
        lines.remove(report)
        if len(lines) != frames or lines[: len(self.listing)] != self.listing[:frames]:
            sys.exit(f"{program} {more} gave other images")
        self.listing[:frames] = lines
        return dict(json.loads(report), link=self.link, frames=frames)

    def dataflow(self, nodes: int, frames: int, replicas: str, *more: object) -> Report:
        machine = self.work / f"{self.link}.json"
        words = [*replicas.split(","), "--machine", machine, "--json", *more]
        return self.launch([1] * nodes, "bin/hlogn-edges", frames, *words)

    def blocking(self, frames: int, setting: str) -> Report:
        servers, ranks = map(int, setting.split(","))
        return self.launch([ranks] * 4, "bench/bench-blocking-edges", frames, servers)


def measure(options: argparse.Namespace, work: Path) -> Iterator[Report]:
    """The first round tries every blocking setting, and the others repeat the fastest."""
    listing: list[str] = []
    clusters = [Cluster(link, options.build, work, listing) for link in options.links]
    settings = dict.fromkeys(options.links, options.blocking)
    costs = work / "costs.json"
    for _ in range(options.repeat):
        costs.unlink(missing_ok=True)
        recording = ["--record", costs, "--placement", "round-robin"]
        clusters[0].dataflow(1, TIMED_FRAMES, options.replicas, *recording)
        nodes = json.loads(costs.read_text())["nodes"]
        stages = {name: one.get("gpu_seconds") or one["cpu_seconds"] for name, one in nodes.items()}
        for cluster in clusters:
            for placement in ("best", "round-robin"):
                words = ["--costs", costs, "--placement", placement]
                report = cluster.dataflow(4, options.frames, options.replicas, *words)
                yield report | {"name": placement, "stages": stages}
            rates = {}
            for setting in settings[cluster.link]:
                report = cluster.blocking(options.frames, setting)
                rates[setting] = rate_of(report)
                yield report | {"name": f"blocking {setting}"}
            settings[cluster.link] = [max(rates, key=rates.__getitem__)]


def rate_of(report: Report) -> float:
    return float(report["frames"] / report["measured"]["seconds"])


def slowest_stage(report: Report) -> float:
    """Its frames a second, if each replica is as fast as when it was timed."""
    replicas = Counter(task["node"] for task in report["tasks"])
    return float(min(replicas[name] / seconds for name, seconds in report["stages"].items()))


def steady_rate(reports: list[Report], part: str) -> float:
    return float(median(report[part]["throughput"] for report in reports))


def judge(reports: list[Report]) -> bool:
    runs: dict[str, list[Report]] = defaultdict(list)
    for report in reports:
        runs[report["name"]].append(report)
    rates = {name: median(map(rate_of, some)) for name, some in runs.items()}
    for name, some in runs.items():
        each = " ".join(f"{rate_of(one):.1f}" for one in some)
        line = f"  {name:14} {rates[name]:6.1f} frames/s ({each})"
        if "predicted" in some[0]:
            line += f"; steady {steady_rate(some, 'measured'):.1f}"
            line += f", predicted {steady_rate(some, 'predicted'):.1f}"
            line += f", bound by {some[0]['predicted']['bottleneck']}"
        print(line)

    steady = steady_rate(runs["best"], "measured")
    of_stage = steady / median(map(slowest_stage, runs["best"]))
    error = steady_rate(runs["best"], "predicted") / steady - 1
    over_blocking = rates["best"] / max(rate for name, rate in rates.items() if "blocking" in name)
    over_turns = rates["best"] / rates["round-robin"]
    verdicts = {
        f"{of_stage:.1%} of the slowest stage's rate": of_stage >= 0.9,
        f"{over_blocking:.2f} times the best blocking version": over_blocking > 1,
        f"{over_turns:.2f} times round-robin placement": over_turns > 1,
        f"predicted within {error:+.1%}": abs(error) <= 0.15,
    }
    for what, met in verdicts.items():
        print(f"  {what}: {'met' if met else 'MISSED'}")
    return all(verdicts.values())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"), help="default: build")
    parser.add_argument("--links", nargs="+", choices=list(LINKS), default=list(LINKS))
    parser.add_argument("--blocking", nargs="+", default=BLOCKING, metavar="SERVERS,RANKS")
    parser.add_argument("--replicas", default="1,7", metavar="DECODERS,ENCODERS")
    parser.add_argument("--repeat", type=int, default=3, help="default: 3")
    parser.add_argument("--frames", type=int, default=336, help="default: 336")
    parser.add_argument("--work", type=Path, help="keeps the inputs, and all runs in runs.jsonl")
    options = parser.parse_args()
    options.build = options.build.resolve()

    ours = code_lines(ROOT / "workloads/streams/edges.stream")
    theirs = code_lines(ROOT / "bench/dataflow/blocking.cu")
    met = 2 * ours < theirs
    print(f"{ours} lines against {theirs}: {'met' if met else 'MISSED'}")
    reports = []
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(options.work or scratch).resolve()
        work.mkdir(exist_ok=True)
        prepare(options, work)
        with (work / "runs.jsonl").open("a") as log:
            for report in measure(options, work):
                reports.append(report)
                print(json.dumps(report), file=log, flush=True)
    for link in options.links:
        print(f"{link} links")
        met &= judge([one for one in reports if one["link"] == link])
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
