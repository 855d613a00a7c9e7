"""Runs and predictions on the emulated cluster, at two link rates."""

import argparse
import json
import shlex
import sys
from pathlib import Path
from typing import Any, NamedTuple

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from commands import output_of

ROOT = Path(__file__).resolve().parents[2]
#: Each link rate's bucket.
RATES = {"5gbit": "32k", "1gbit": "8k"}
FAST, SLOW = RATES
Layout = tuple[int, int]


def layouts(text: str) -> list[Layout]:
    """ "4x2" is four nodes with two ranks each."""
    pairs = [item.partition("x") for item in text.split(",") if item]
    return [(int(nodes), int(each or 1)) for nodes, _, each in pairs]


class Cluster(NamedTuple):
    name: str
    nodes: int
    cores: int


class Experiment:
    """Layouts with more ranks a node than were profiled run on fewer, larger nodes."""

    def __init__(self, options: argparse.Namespace, cores: int = 1, gpu: bool = False) -> None:
        options.keep.mkdir(parents=True, exist_ok=True)
        self.options = options
        self.gpu = gpu
        self.hlogn = options.build.resolve() / "bin/hlogn"
        self.cores = max(cores, *(each for _, each in options.profiled))

    def cluster(self, rate: str, layout: Layout) -> Cluster:
        given = self.options
        everything = given.profiled + given.fast + given.slow + given.fuller
        if layout[1] <= self.cores:
            return Cluster(rate, max(nodes for nodes, _ in everything), self.cores)
        nodes, ranks = zip(*(at for at in everything if at[1] > self.cores), strict=True)
        return Cluster(f"{rate}-large", max(nodes), max(ranks))

    def on_cluster(self, rate: str, layout: Layout, *words: object) -> str:
        cluster = self.cluster(rate, layout)
        testbed = [ROOT / "scripts/testbed", cluster.nodes, rate]
        return output_of(*testbed, *words, BURST=RATES[rate], CORES=str(cluster.cores))

    def launch(self, rate: str, layout: Layout, command: str, *before: object) -> str:
        nodes, ranks = layout
        mpirun = ["mpirun", "-n", nodes * ranks, "--map-by", f"ppr:{ranks}:node"]
        return self.on_cluster(rate, layout, *before, *mpirun, *shlex.split(command))

    def predict(self, rate: str, workload: object, layout: Layout, *more: str) -> dict[str, Any]:
        job = ["--workload", workload, "--nodes", layout[0], "--ranks-per-node", layout[1], *more]
        machine = self.machine(rate, layout)
        answer = output_of(self.hlogn, "predict", "--machine", machine, *job, "--json")
        return dict(json.loads(answer)["predictions"][0])

    def machine(self, rate: str, layout: Layout) -> Path:
        """That of the cluster for this layout."""
        name, nodes, _ = self.cluster(rate, layout)
        file = Path(self.options.keep, f"{name}.machine.json")
        if not file.exists():
            cluster = file.with_name(f"{name}.json")
            probes = {"max_bytes": "2 MiB", "gpu_classes": ["S", "W", "A"]}
            node = {"count": nodes}
            if not self.gpu:
                node["gpus"], probes["classes"] = 0, []
            cluster.write_text(json.dumps({"nodes": [node], "probes": probes}))
            calibrate = ["calibrate", "--cluster", cluster, "--out", file]
            self.on_cluster(rate, layout, self.hlogn, *calibrate)
        return file

    def profile(self, folder: Path, rate: str, layout: Layout, command: str, *told: object) -> None:
        for _ in range(self.options.repeat):
            self.launch(rate, layout, command, self.hlogn, "profile", "--out", folder, *told, "--")

    def runs(self, folder: Path) -> list[dict[str, Any]]:
        return list(json.loads(output_of(self.hlogn, "profile", folder, "--json"))["runs"])


def absolute(text: str) -> Path:
    return Path(text).resolve()


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--keep", type=absolute, required=True, metavar="DIR")
    parser.add_argument("--build", type=absolute, default="build", help="default: build")
    parser.add_argument("--repeat", type=int, default=1, help="default: 1")
    defaults = {"--profiled": "1,2,2x2,4", "--fast": "8", "--slow": "2,4,8"}
    defaults["--fuller"] = "4x2,2x4,1x8"
    for option, default in defaults.items():
        parser.add_argument(
            option, type=layouts, default=default, help=f"nodes; default: {default}"
        )
