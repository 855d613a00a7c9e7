#!/usr/bin/env python3
"""Profiles programs small on a fast emulated cluster, and predicts them larger and on a slow one.

    programs.py --keep DIR 'lj=lmp -in lj.in -log none' 'mg=/path/mg.B.x'

It needs root, and for its default sizes 16 cores. The programs are built elsewhere. DIR keeps the
profiles and the Machines; what it already holds is not measured again, so a second call replays.
The exit status is 1 unless the median error is at most 12% and the worst 30%.
"""

import argparse
import json
import shlex
import statistics
import sys
from pathlib import Path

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


class Experiment:
    def __init__(self, options: argparse.Namespace, cores: int = 1, gpu: bool = False) -> None:
        options.keep.mkdir(parents=True, exist_ok=True)
        self.options = options
        self.gpu = gpu
        self.hlogn = options.build.resolve() / "bin/hlogn"
        everything = options.profiled + options.fast + options.slow
        self.nodes = max(nodes for nodes, _ in everything)
        self.cores = max(cores, *(each for _, each in everything))

    def on_cluster(self, rate: str, *words: object) -> str:
        testbed = [ROOT / "scripts/testbed", self.nodes, rate]
        return output_of(*testbed, *words, BURST=RATES[rate], CORES=str(self.cores))

    def launch(self, rate: str, layout: Layout, command: str, *before: object) -> str:
        nodes, ranks = layout
        mpirun = ["mpirun", "-n", nodes * ranks, "--map-by", f"ppr:{ranks}:node"]
        return self.on_cluster(rate, *before, *mpirun, *shlex.split(command))

    def predict(self, rate: str, workload: object, layout: Layout, *more: str) -> dict[str, float]:
        job = ["--workload", workload, "--nodes", layout[0], "--ranks-per-node", layout[1], *more]
        answer = output_of(self.hlogn, "predict", "--machine", self.machine(rate), *job, "--json")
        return dict(json.loads(answer)["predictions"][0])

    def machine(self, rate: str) -> Path:
        file = Path(self.options.keep, f"{rate}.machine.json")
        if not file.exists():
            cluster = file.with_name(f"{rate}.json")
            probes = {"max_bytes": "2 MiB", "gpu_classes": ["S", "W", "A"]}
            node = {"count": self.nodes}
            if not self.gpu:
                node["gpus"], probes["classes"] = 0, []
            cluster.write_text(json.dumps({"nodes": [node], "probes": probes}))
            self.on_cluster(rate, self.hlogn, "calibrate", "--cluster", cluster, "--out", file)
        return file

    def times(
        self, folder: Path, rate: str, command: str, each: list[Layout]
    ) -> dict[Layout, float]:
        """The median seconds from MPI_Init to MPI_Finalize."""
        for layout in [] if folder.exists() else each * self.options.repeat:
            self.launch(rate, layout, command, self.hlogn, "profile", "--out", folder, "--")
        runs = (
            json.loads(output_of(self.hlogn, "profile", folder, "--json"))["runs"] if each else []
        )
        return {
            (nodes, ranks): statistics.median(
                r["seconds"] for r in runs if (r["nodes"], r["ranks"]) == (nodes, nodes * ranks)
            )
            for nodes, ranks in each
        }

    def extra_p(self, name: str, small: dict[Layout, float], nodes: int) -> dict[str, float]:
        """Its prediction under each of its settings, from the runs with one rank a node."""
        points = {count: seconds for (count, each), seconds in small.items() if each == 1}
        file = Path(self.options.keep, f"{name}.extrap")
        for ending, power in (("", 0), (".cost", 1)):
            lines = [
                "PARAMETER p",
                f"POINTS {' '.join(map(str, points))}",
                "METRIC time",
                "REGION all",
            ]
            lines += [f"DATA {seconds * count**power}" for count, seconds in points.items()]
            Path(f"{file}{ending}").write_text("\n".join(lines) + "\n")
        cases = json.dumps([{"file": str(file), "scaling": "strong", "nodes": [nodes]}])
        peer = [self.options.extrap / "bin/python", ROOT / "bench/extrapolate/extra_p_peer.py"]
        return {
            setting: found[0][0]
            for setting, found in json.loads(output_of(*peer, given=cases)).items()
        }

    def errors(self, name: str, command: str) -> list[float]:
        profiles = self.options.keep / name
        small = self.times(profiles, FAST, command, self.options.profiled)
        errors = []
        for rate, targets in ((FAST, self.options.fast), (SLOW, self.options.slow)):
            measured = self.times(profiles.with_name(f"{name}-{rate}"), rate, command, targets)
            for (nodes, each), seconds in measured.items():
                row = self.predict(rate, profiles, (nodes, each))
                errors.append(row["seconds"] / seconds - 1)
                line = f"{name:8} {rate} {nodes}x{each}: measured {seconds:6.2f} s, predicted "
                line += (
                    f"{row['seconds']:6.2f} s ({row['low']:.2f} to {row['high']:.2f}), "
                    f"{errors[-1]:+.1%}"
                )
                if rate == FAST and self.options.extrap:
                    peers = [
                        time / seconds - 1 for time in self.extra_p(name, small, nodes).values()
                    ]
                    line += f"; Extra-P at its best {min(peers, key=abs):+.1%}"
                print(line, flush=True)
        return [abs(error) for error in errors]


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--keep", type=Path, required=True, metavar="DIR")
    parser.add_argument("--build", type=Path, default=Path("build"), help="default: build")
    parser.add_argument("--repeat", type=int, default=1, help="default: 1")
    for option, default in (("--profiled", "1,2,4,4x2"), ("--fast", "8"), ("--slow", "2,4,8")):
        parser.add_argument(
            option, type=layouts, default=default, help=f"nodes; default: {default}"
        )


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("programs", nargs="+", metavar="NAME=COMMAND")
    parser.add_argument("--extrap", type=Path, metavar="VENV", help="an environment with Extra-P")
    add_options(parser)
    options = parser.parse_args()
    experiment = Experiment(options)
    errors = [e for program in options.programs for e in experiment.errors(*program.split("=", 1))]
    median, worst = statistics.median(errors), max(errors)
    met = median <= 0.12 and worst <= 0.30
    print(f"median {median:.1%}, worst {worst:.1%}: {'met' if met else 'MISSED'}")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
