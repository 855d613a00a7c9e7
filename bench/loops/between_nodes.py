#!/usr/bin/env python3
"""Every policy between ranks, on equal and on unequal emulated nodes. It needs root and 16 cores.

A node's own rate comes from a run of its kind alone. The exit status is 1 if a target is missed.
"""

import sys
from pathlib import Path

from loop_runs import Bench, Timing

TESTBED = Path(__file__).resolve().parents[2] / "scripts/testbed"
#: Each node's cores.
CLUSTERS = {"equal": [1] * 8, "unequal": [1, 4, 2, 1]}
#: With a chunk that suits each.
KERNELS = {"matmul --size 4096": 4, "mandelbrot --size 1792": 7168}
WEIGHTED = "weighted+factoring"


def run(bench: Bench, cores: list[int], line: str, schedules: list[str]) -> list[Timing]:
    nodes = len(cores)
    launch = [TESTBED, nodes, "1gbit", "mpirun", "-n", nodes, "--map-by", "node"]
    return bench.times(launch, f"{line} --mode openmp", schedules, CORES=",".join(map(str, cores)))


def main() -> int:
    bench = Bench(__doc__, list(CLUSTERS))
    for line, chunk in KERNELS.items():
        alone: dict[int, float] = {}
        for name in bench.parts:
            for cores in set(CLUSTERS[name]) - set(alone):
                alone[cores] = run(bench, [cores], f"{line} --repeat 2", ["static"])[0].seconds
            ideal = 1 / sum(1 / alone[cores] for cores in CLUSTERS[name])
            plain = [f"chunk={chunk}", "guided", "factoring", "trapezoid"]
            idle = [f"{one}+idle_master" for one in plain] if name == "unequal" else []
            schedules = ["static", "weighted", *plain[::2], *idle, WEIGHTED, "auto"]
            timings = dict(zip(schedules, run(bench, CLUSTERS[name], line, schedules), strict=True))
            print(f"{line}, {name} nodes; at the summed rates {ideal:.3f} s")
            for schedule, timing in timings.items():
                print(f"  {schedule:28} {timing.seconds:.3f} s {ideal / timing.seconds:5.0%}")
            ours = timings[WEIGHTED].seconds
            bench.judge(f"{WEIGHTED} reaches {ideal / ours:.1%}", ideal / ours >= 0.9)
            if idle:
                rivals = min(timings[one].seconds for one in ["static", *idle])
                bench.judge("it beats equal shares and each idle master", ours < rivals)
            bench.judge_auto(timings)
    return int(bench.missed)


if __name__ == "__main__":
    sys.exit(main())
