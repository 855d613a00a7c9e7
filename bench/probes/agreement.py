#!/usr/bin/env python3
"""Checks the probes and the fit against measurements that they did not see.

    agreement.py netpipe [--peer NPopenmpi]   our ping-pong beside NetPIPE's: times and cost
    agreement.py gpu                          copies and whole GPU messages, at sizes never probed

With --nodes 2 the two ranks run on two of the launcher's nodes, as under scripts/testbed.
The exit status is 1 if a target is missed.
"""

import argparse
import json
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from commands import output_of

MAX_BYTES = 4 << 20
MAX_COPY_BYTES = 64 << 20
COPIES = ["h2d", "d2h", "d2d", "h2d.pageable", "d2h.pageable"]


def times_in(log: str, benchmark: str, memory: str) -> dict[int, float]:
    rows = [json.loads(line) for line in log.splitlines() if line.startswith('{"benchmark"')]
    return {
        row["bytes"]: row["seconds"]
        for row in rows
        if (row["benchmark"], row["memory"], row.get("chunk_bytes")) == (benchmark, memory, None)
    }


def odd_sizes(most: int) -> str:
    """Sixteen sizes, spread evenly in their logarithm, that no sweep visits but by chance."""
    chance = random.Random(1)
    sizes = (8 * (most / 8) ** ((i + chance.random()) / 16) for i in range(16))
    return ",".join(str(int(size) // 8 * 8 + 4) for size in sizes)


class Comparison:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options = options
        self.folder = folder
        self.missed = 0

    def on_two_ranks(self, *command: object) -> str:
        placement = ["--bind-to", "core"] if self.options.nodes == 1 else ["--map-by", "node"]
        return output_of("mpirun", "-n", 2, *placement, *command)

    def probe(self, name: str, *arguments: object) -> str:
        log = self.on_two_ranks(self.options.build / "bin/hlogn-probe", "--quiet", *arguments)
        (self.folder / f"{name}.jsonl").write_text(log)
        return log

    def hlogn(self, *arguments: object) -> dict[str, Any]:
        return dict(json.loads(output_of(self.options.build / "bin/hlogn", *arguments, "--json")))

    def judge(self, what: str, value: float, limit: float) -> None:
        self.missed += value > limit
        print(f"{what}: {value:.1%}, at most {limit:.0%}: {'met' if value <= limit else 'MISSED'}")

    def judge_errors(self, what: str, errors: list[float], limit: float) -> None:
        errors = [abs(error) for error in errors]
        summary = f"{what}, {len(errors)} sizes, worst {max(errors):.1%}, median"
        self.judge(summary, statistics.median(errors), limit)

    def netpipe(self) -> None:
        start = time.perf_counter()
        ours = times_in(self.probe("ours", "--series", "pingpong"), "pingpong", "host")
        middle = time.perf_counter()
        # Without its perturbed sizes, NetPIPE is at its quickest.
        self.on_two_ranks(self.options.peer, "-p", 0, "-u", MAX_BYTES, "-o", self.folder / "np.out")
        end = time.perf_counter()
        rows = [line.split() for line in (self.folder / "np.out").read_text().splitlines()]
        # Its rate, in 2^20 bits a second, has more digits than its time.
        theirs = {int(size): 8 * int(size) / (float(rate) * 2**20) for size, rate, _ in rows}
        errors = [ours[size] / theirs[size] - 1 for size in ours.keys() & theirs.keys()]
        self.judge_errors("difference from NetPIPE", errors, 0.10)
        cost = f"our {middle - start:.1f} s over NetPIPE's {end - middle:.1f} s"
        self.judge(cost, (middle - start) / (end - middle), 0.20)

    def predict_copy(self, path: str, size: int) -> float:
        direction, _, memory = path.partition(".")
        step = {"copy": direction, "bytes": size, "host_memory": memory or "pinned"}
        workload = self.folder / "copy.json"
        workload.write_text(json.dumps({"ranks_per_node": 1, "steps": [step]}))
        return self.predict("--workload", workload, "--nodes", 1)

    def predict(self, *question: object) -> float:
        answer = self.hlogn("predict", "--machine", self.folder / "machine.json", *question)
        return float(answer["predictions"][0]["seconds"])

    def gpu(self) -> None:
        nodes = self.options.nodes
        log = self.probe("stages", "--series", "pingpong,gpu_copies,gpu_messages")
        stages = [line for line in log.splitlines(keepends=True) if '"memory":"gpu' not in line]
        (self.folder / "stages.jsonl").write_text("".join(stages))
        sizes = odd_sizes(MAX_BYTES)
        whole = self.probe("whole", "--series", "gpu_messages", "--sizes", sizes)
        copies = self.probe(
            "copies", "--series", "gpu_copies", "--sizes", odd_sizes(MAX_COPY_BYTES)
        )
        cluster = self.folder / "cluster.json"
        node = {"count": nodes, "cores": 2, "gpus": 1}
        cluster.write_text(json.dumps({"nodes": [node], "measurements": ["stages.jsonl"]}))
        self.hlogn("calibrate", "--cluster", cluster, "--out", self.folder / "machine.json")

        pooled: list[float] = []
        for path in COPIES:
            measured = times_in(copies, "copy", path)
            errors = [self.predict_copy(path, size) / measured[size] - 1 for size in measured]
            print(f"  {path}: median {statistics.median(map(abs, errors)):.1%}")
            pooled += errors
        self.judge_errors("copies", pooled, 0.05)
        question = ["--collective", "pingpong", "--memory", "gpu", "--nodes", nodes, "--bytes"]
        measured = times_in(whole, "pingpong", "gpu")
        errors = [self.predict(*question, size) / measured[size] - 1 for size in measured]
        self.judge_errors("whole GPU messages from their three stages", errors, 0.10)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("comparison", choices=["netpipe", "gpu"])
    parser.add_argument("--peer", default="NPopenmpi", help="default: Debian's NPopenmpi")
    parser.add_argument("--build", type=Path, default=Path("build"), help="default: build")
    parser.add_argument("--nodes", type=int, choices=[1, 2], default=1, help="default: 1")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the raw measurements here")
    options = parser.parse_args()
    options.build = options.build.resolve()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        comparison = Comparison(options, folder)
        getattr(comparison, options.comparison)()
    return 1 if comparison.missed else 0


if __name__ == "__main__":
    sys.exit(main())
