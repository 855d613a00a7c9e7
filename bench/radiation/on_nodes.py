#!/usr/bin/env python3
"""The radiation's strong scaling on 8 nodes, and its predicted times and scalability.

    GPU_NODES=1 scripts/testbed 8 1gbit bench/radiation/on_nodes.py --profiles rfmip.nc \\
        --cluster bench/accuracy/1gbit-mixed.json --probes tests/recordings/1gbit-mixed.jsonl

Rates come from one-rank runs, and each prediction is made before its run. The exit status is 1 if
8 nodes are under 85% efficient, or if a prediction is off by over 10%.
"""

import argparse
import json
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from commands import output_of

CONFINED = "--gpu-blocks 3"


class Study:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options = options
        self.folder = folder
        self.programs = options.build.resolve() / "bin"
        self.errors: list[float] = []
        self.cores: list[Path] = []

    def run(self, nodes: int, columns: int, words: str = "", turn: int = 0) -> tuple[Path, float]:
        """The run's output, and its median seconds."""
        log = self.folder / f"{nodes}-{columns}{words.replace(' ', '')}-{turn}.jsonl"
        if not log.exists():
            launch = ["mpirun", "-n", nodes, "--map-by", "node", self.programs / "hlogn-radiation"]
            problem = ["--profiles", self.options.profiles, "--columns", columns, *words.split()]
            log.write_text(output_of(*launch, *problem, "--repeat", self.options.repeat, "--json"))
        lines = log.read_text().splitlines()
        return log, statistics.median(json.loads(line)["seconds"] for line in lines)

    def fit(self, *of_gpu: Path) -> None:
        """A host's speed drifts, so a core is timed anew each time, and the last three count."""
        self.cores.append(self.run(1, self.options.columns // 4, turn=len(self.cores))[0])
        logs = [*self.cores[-3:], *of_gpu]
        inputs = ["--cluster", self.options.cluster, "--measurements", self.options.probes, *logs]
        output_of(self.programs / "hlogn", "calibrate", *inputs, "--out", self.folder / "m.json")

    def ask(self, words: str, *more: object) -> dict[str, Any]:
        common = ["--machine", self.folder / "m.json", "--workload", "radiation", "--json"]
        answer = output_of(
            self.programs / "hlogn", *words.split(), "--ranks-per-node", 1, *common, *more
        )
        return dict(json.loads(answer)["predictions"][0])

    def judge(self, what: str, predicted: float, measured: float) -> None:
        self.errors.append(predicted / measured - 1)
        print(f"{what}: predicted {predicted:.4g}, measured {measured:.4g}, {self.errors[-1]:+.1%}")

    def check(self, nodes: int, columns: int, mode: str, threads: int, gpu: str = "") -> float:
        on_gpu = self.options.columns * (1 if gpu else 16) // 2
        self.fit(*([self.run(1, on_gpu, f"--mode cuda {gpu}")[0]] if mode == "hybrid" else []))
        question = f"predict --set n={columns},mode={mode} --nodes {nodes} --threads {threads}"
        predicted = self.ask(question)["seconds"]
        seconds = self.run(nodes, columns, f"--mode {mode} --threads {threads} {gpu}")[1]
        self.judge(f"{mode}, {nodes} x {threads} threads {gpu}, seconds", predicted, seconds)
        return seconds

    def scalability(self, columns: int) -> None:
        log, base = self.run(2, columns)
        kept = self.ask(f"scale --set n={columns} --base-nodes 2 --nodes 8", "--runs", log)
        if kept["size"] is None:
            sys.exit(kept["reason"])
        seconds = self.run(8, kept["size"])[1]
        self.judge(
            f"psi from {columns} columns on 2 nodes to {kept['size']} on 8",
            kept["psi"],
            base / seconds,
        )

    def everything(self) -> bool:
        columns = self.options.columns
        seconds = {nodes: self.check(nodes, columns, "mpi", 1) for nodes in (1, 2, 4, 8)}
        efficiency = seconds[1] / seconds[8] / 8
        print(f"efficiency on 8 nodes: {efficiency:.1%}")
        self.scalability(columns // 4)
        if self.options.gpu:
            for nodes, threads in ((1, 2), (4, 2), (8, 1)):
                self.check(nodes, 2 * columns, "hybrid", threads, CONFINED)
            self.check(2, 24 * columns, "hybrid", 2)
        return efficiency >= 0.85 and max(map(abs, self.errors)) <= 0.10


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    for name in ("--profiles", "--cluster", "--probes"):
        parser.add_argument(name, type=Path, required=True)
    parser.add_argument("--build", type=Path, default=Path("build"), help="default: build")
    parser.add_argument("--columns", type=int, default=7200, help="default: 7200")
    parser.add_argument("--repeat", type=int, default=5, help="default: 5")
    parser.add_argument("--no-gpu", dest="gpu", action="store_false")
    parser.add_argument(
        "--keep", type=Path, metavar="DIR", help="keep the runs here, or replay them"
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        return 0 if Study(options, folder).everything() else 1


if __name__ == "__main__":
    sys.exit(main())
