#!/usr/bin/env python3
"""Cannon and Jacobi on global arrays, beside their twins in plain MPI+CUDA.

"lines" counts their code. "node" times them on 4 ranks of this host, and "cluster" on 4 emulated
nodes, which needs root; both need a GPU. The exit status is 1 if a target is missed.
"""

import argparse
import statistics
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from commands import json_lines

ROOT = Path(__file__).resolve().parents[2]
LAUNCH: list[object] = ["mpirun", "-n", 4, "--bind-to", "none"]
#: The launch of each part, and its runs. Each run gives so many repeats of each version.
PARTS = {
    "node": (
        LAUNCH,
        {
            "cannon --size 2048": 9,
            "cannon --size 8192": 3,
            "jacobi --size 1024 --steps 100": 7,
            "jacobi --size 12288 --steps 50": 3,
        },
    ),
    "cluster": (
        [ROOT / "scripts/testbed", 4, "5gbit", *LAUNCH, "--map-by", "node"],
        {"cannon --size 2048": 3, "jacobi --size 4096 --steps 100": 5},
    ),
}
#: Assumed: medians this close cannot be told apart.
NOISE = 0.03


def judge(what: str, met: bool) -> bool:
    print(f"{what}: {'met' if met else 'MISSED'}", flush=True)
    return met


def code_lines(file: Path) -> int:
    """Neither blank nor only a comment. scripts/lint keeps the files formatted."""
    lines = [line.strip() for line in file.read_text().splitlines()]
    return sum(1 for line in lines if line and not line.startswith("//"))


def count(program: str) -> bool:
    folder = ROOT / "workloads" / program
    ours, plain = code_lines(folder / "on_arrays.hpp"), code_lines(next(folder.glob("plain.*")))
    return judge(f"{program}: {ours} lines against {plain}", 2 * ours < plain)


def race(build: Path, part: str, line: str) -> bool:
    """The versions take turns within one launch."""
    launch, repeats = PARTS[part]
    program, *words = line.split()
    words += f"--mode cuda --with arrays,plain --repeat {2 * repeats[line]} --json".split()
    runs = json_lines(*launch, build / f"bin/hlogn-{program}", *words, BURST="32k")
    ours, plain = (statistics.median(run["seconds"] for run in runs[k::2]) for k in (0, 1))
    figures = f"{1e3 * ours:.2f} ms against {1e3 * plain:.2f} ms, speed {plain / ours:.3f}"
    return judge(f"{part}, {line}: {figures}", ours <= (1 + NOISE) * plain)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help="by default all")
    parser.add_argument("--build", type=Path, default=Path("build"), help="default: build")
    options = parser.parse_args()
    met = []
    for part in options.parts or ["lines", *PARTS]:
        if part == "lines":
            met += [count("cannon"), count("jacobi")]
        elif part in PARTS:
            met += [race(options.build.resolve(), part, line) for line in PARTS[part][1]]
        else:
            parser.error(f"no part is named {part}")
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
