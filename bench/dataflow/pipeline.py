#!/usr/bin/env python3
"""hlogn-edges on four emulated nodes of two cores, of which one has the GPU. It needs root and a GPU.

Every round first times the stages on one node, and predicts from those times and from the
recorded probes. The exit status is 1 if a target is missed.
"""

import argparse
import json
import re
import statistics
import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from commands import output_of

ROOT = Path(__file__).resolve().parents[2]
Report = dict[str, Any]
#: The recording of each link rate's probes, and the shaper's bucket in it.
LINKS = {"5gbit": ("5gbit-shared", "32k"), "1gbit": ("1gbit-mixed", "8k")}
#: Servers, and the ranks on each node.
BLOCKING = {
    "1-server": (1, [2, 2, 2, 2]),
    "2-servers": (2, [2, 2, 2, 2]),
    "1-server-crowded": (1, [2, 4, 4, 4]),
    "2-servers-crowded": (2, [2, 4, 4, 4]),
    "4-servers-crowded": (4, [5, 4, 4, 4]),
}


def make_frames(folder: Path, count: int) -> None:
    """A pan over Matplotlib's sample photograph, with a camera's noise."""
    import numpy as np
    from matplotlib import cbook
    from PIL import Image

    photo = Image.open(str(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False)))
    wide = np.asarray(photo.resize((1024, 1200), Image.Resampling.BICUBIC), dtype=float)
    random = np.random.default_rng(1)
    folder.mkdir()
    for k in range(count):
        view = wide[200 + 4 * k :, 8 * k :][:540, :960] + random.normal(0, 4, (540, 960, 3))
        Image.fromarray(view.clip(0, 255).astype(np.uint8)).save(folder / f"{k}.jpg", quality=90)


def code_lines(file: Path) -> int:
    """Without blank lines, comments and the lines that only time it."""
    lines = file.read_text().splitlines()
    return sum(not re.fullmatch(r"\s*(//.*|timing::.*|.*steady_rate.*)?", line) for line in lines)


@dataclass
class Cluster:
    link: str
    build: Path
    work: Path
    listing: list[str]

    def launch(self, ranks: list[int], *command: object) -> Report:
        """The program's report. All that it prints besides must agree with every other run."""
        hosts = ",".join(f"n{node}:{count}" for node, count in enumerate(ranks, 1))
        lines = output_of(
            *(ROOT / "scripts/testbed", len(ranks), self.link),
            *("mpirun", "--timeout", 60, "-H", hosts, "-n", sum(ranks), "--oversubscribe"),
            *("--mca", "mpi_yield_when_idle", int(max(ranks) > 2), *command),
            BURST=LINKS[self.link][1],
            GPU_NODES="1",
        ).splitlines()
        (report,) = [line for line in lines if line.startswith("{")]
        lines.remove(report)
        if not lines or lines[: len(self.listing)] != self.listing[: len(lines)]:
            sys.exit(f"{command} gave other images")
        self.listing[: len(lines)] = lines
        return dict(json.loads(report))

    def edges(self, frames: str, replicas: tuple[int, int], *more: object) -> list[object]:
        return [
            *(self.build / "bin/hlogn-edges", self.work / frames, self.work / "out", *replicas),
            *("--machine", self.work / f"{self.link}.json", "--json", *more),
        ]

    def time_stages(self) -> dict[str, float]:
        """Each stage's seconds for a frame, on a core of its own or on the GPU."""
        costs = self.work / "costs.json"
        self.launch([1], *self.edges("few", (1, 1), "--record", costs, "--placement=round-robin"))
        nodes = json.loads(costs.read_text())["nodes"]
        return {name: one.get("gpu_seconds") or one["cpu_seconds"] for name, one in nodes.items()}

    def dataflow(self, replicas: tuple[int, int], placement: str) -> Report:
        options = ["--costs", self.work / "costs.json", "--placement", placement]
        return self.launch([1] * 4, *self.edges("all", replicas, *options))

    def blocking(self, setting: str) -> Report:
        servers, ranks = BLOCKING[setting]
        program = self.build / "bench/bench-blocking-edges"
        return self.launch(ranks, program, self.work / "all", self.work / "out", servers)


def median(reports: list[Report], part: str = "measured", key: str = "throughput") -> float:
    return float(statistics.median(report[part][key] for report in reports))


def compare(cluster: Cluster, options: argparse.Namespace) -> bool:
    decoders, encoders = replicas = options.replicas
    runs: dict[str, list[Report]] = defaultdict(list)
    alone = []
    for _ in range(options.repeat):
        seconds = cluster.time_stages()
        copies = {"decode": decoders, "equalise": decoders, "encode": encoders}
        alone.append(min((copies.get(name, 1) / one, name) for name, one in seconds.items()))
        print("  ms a frame:", ", ".join(f"{name} {1e3 * s:.2f}" for name, s in seconds.items()))
        for placement in ("best", "round-robin"):
            runs[placement].append(cluster.dataflow(replicas, placement))
        for setting in options.blocking:
            runs[setting].append(cluster.blocking(setting))

    stage_rate, stage = statistics.median_low(alone)
    print(f"  the slowest stage, {stage}, alone: {stage_rate:.1f} frames/s")
    for name, reports in runs.items():
        each = " ".join(f"{report['measured']['throughput']:.1f}" for report in reports)
        line = f"  {name:18} {median(reports):6.1f} frames/s ({each})"
        line += f", {median(reports, key='seconds'):.2f} s in all"
        if "predicted" in reports[0]:
            line += f"; predicted {median(reports, 'predicted'):.1f}"
            line += f", bound by {reports[0]['predicted']['bottleneck']}"
        print(line)
    tasks = runs["best"][0]["tasks"]
    print("  best:", " ".join(f"{t['node']}@{t['rank']}:{1e3 * t['seconds']:.1f}ms" for t in tasks))

    ours = median(runs["best"])
    error = median(runs["best"], "predicted") / ours - 1
    over_turns = ours / median(runs["round-robin"])
    over_blocking = ours / max(median(runs[setting]) for setting in options.blocking)
    verdicts = {
        f"{ours / stage_rate:.1%} of the slowest stage's rate": ours >= 0.9 * stage_rate,
        f"{over_blocking:.2f} times the best blocking version": over_blocking > 1,
        f"{over_turns:.2f} times round-robin placement": over_turns > 1,
        f"predicted within {error:+.1%}": abs(error) <= 0.15,
    }
    for what, met in verdicts.items():
        print(f"  {what}: {'met' if met else 'MISSED'}", flush=True)
    return all(verdicts.values())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"), help="default: build")
    parser.add_argument("--links", nargs="+", choices=list(LINKS), default=list(LINKS))
    parser.add_argument("--blocking", nargs="+", choices=list(BLOCKING), default=list(BLOCKING))
    parser.add_argument("--replicas", nargs=2, type=int, default=(2, 6), help="default: 2 6")
    parser.add_argument("--repeat", type=int, default=3, help="default: 3")
    parser.add_argument("--frames", type=int, default=300, help="default: 300")
    parser.add_argument("--source", type=Path, help="a folder of frames, which are repeated")
    options = parser.parse_args()
    build = options.build.resolve()

    ours = code_lines(ROOT / "workloads/streams/edges.stream")
    theirs = code_lines(ROOT / "bench/dataflow/blocking.cu")
    met = 2 * ours < theirs
    print(f"{ours} lines against {theirs}: {'met' if met else 'MISSED'}")
    # The files stay in memory, so that no disk sets the pace.
    with tempfile.TemporaryDirectory(dir="/dev/shm") as name:
        work = Path(name)
        if options.source is None:
            make_frames(work / "source", 7)
        sources = sorted((options.source or work / "source").resolve().iterdir())
        for folder, count in (("few", 14), ("all", options.frames)):
            (work / folder).mkdir()
            for k in range(count):
                (work / folder / f"{k:05}.jpg").symlink_to(sources[k % len(sources)])
        listing: list[str] = []
        for link in options.links:
            probes = LINKS[link][0]
            output_of(
                *(build / "bin/hlogn", "calibrate", "--out", work / f"{link}.json"),
                *("--cluster", ROOT / f"bench/accuracy/{probes}.json"),
                *("--measurements", ROOT / f"tests/recordings/{probes}.jsonl"),
            )
            print(f"{link} links", flush=True)
            met &= compare(Cluster(link, build, work, listing), options)
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
