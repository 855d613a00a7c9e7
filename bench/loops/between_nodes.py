#!/usr/bin/env python3
"""Every policy between ranks, on equal and on unequal emulated nodes. It needs root and 16 cores.

For the nodes' own rates, each solves the whole problem by itself, all at the same time. The exit
status is 1 if a target is missed.
"""

import sys
from pathlib import Path

from loop_runs import Bench, Timing

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from commands import json_lines

TESTBED = Path(__file__).resolve().parents[2] / "scripts/testbed"
#: Each node's cores.
CLUSTERS = {"equal": [1] * 8, "unequal": [1, 4, 2, 1]}
#: With a chunk that suits each.
KERNELS = {"matmul --size 3072": 4, "mandelbrot --size 1280": 5120}
WEIGHTED = "weighted+factoring"


def run(bench: Bench, cores: list[int], line: str, schedules: list[str]) -> list[Timing]:
    nodes = len(cores)
    launch = [TESTBED, nodes, "1gbit", "mpirun", "-n", nodes, "--map-by", "node"]
    return bench.times(launch, f"{line} --mode openmp", schedules, CORES=",".join(map(str, cores)))


def summed_rate(bench: Bench, cores: list[int], line: str) -> float:
    """In problems a second."""
    kernel, *words = f"{line} --mode openmp --schedule static --repeat 2 --json".split()
    program = bench.options.build.resolve() / f"bin/hlogn-{kernel}"
    # Launchers that start in the same instant race to make their folder.
    each = f'for n in $(seq {len(cores)}); do mpirun -n 1 -H "n$n" "$@" & sleep 0.05; done; wait'
    launch = [TESTBED, len(cores), "1gbit", "sh", "-c", each, "sh"]
    runs = json_lines(*launch, program, *words, CORES=",".join(map(str, cores)))
    if sorted(run["threads"] for run in runs) != sorted(2 * cores):
        sys.exit(f"{line}: not every node ran on its cores")
    return sum(1 / float(run["seconds"]) for run in runs) / 2


def main() -> int:
    bench = Bench(__doc__, list(CLUSTERS))
    for line, chunk in KERNELS.items():
        for name in bench.parts:
            ideal = 1 / summed_rate(bench, CLUSTERS[name], line)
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
