#!/usr/bin/env python3
"""What profiling adds to LAMMPS's time and memory, and how its files grow with the steps.

Runs with and without the profiler take turns, and each side's median counts. The exit status is 1
if it adds over 2%, or if ten times the steps add over a fifth to the files.
"""

import argparse
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

INPUT = Path(__file__).resolve().parents[2] / "tests/profile/lj.in"


def run(options: argparse.Namespace, steps: int, folder: Path | None) -> tuple[float, float]:
    """The seconds of LAMMPS's own loop, and a rank's largest resident size in MB."""
    command: list[object] = (
        [options.build / "bin/hlogn", "profile", "--out", folder, "--"] if folder else []
    )
    command += ["mpirun", "-n", options.ranks, "--bind-to", "core", "lmp", "-log", "none"]
    script = f"variable steps index {steps}\ninclude {INPUT}\ninfo memory\n"
    text = subprocess.run(
        list(map(str, command)), input=script, capture_output=True, text=True, check=True
    ).stdout
    seconds, memory = (
        float(re.findall(rf"{label} ([\d.]+)", text)[0])
        for label in ("Loop time of", "resident set size:")
    )
    return seconds, memory


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"), help="default: build")
    parser.add_argument("--ranks", type=int, default=2, help="default: 2")
    parser.add_argument("--steps", type=int, default=1000, help="default: 1000")
    parser.add_argument("--repeat", type=int, default=15, help="default: 15")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        short, long = Path(scratch, "short"), Path(scratch, "long")
        turns = [
            [run(options, options.steps, folder) for folder in (None, short)]
            for _ in range(options.repeat)
        ]
        alone, profiled = (
            [statistics.median(turn[side][i] for turn in turns) for i in (0, 1)] for side in (0, 1)
        )
        more_alone, more_profiled = (run(options, 10 * options.steps, f)[1] for f in (None, long))
        small, large = (
            sum(f.stat().st_size for f in folder.glob("run-1/*")) / options.ranks
            for folder in (short, long)
        )
    added = profiled[0] / alone[0] - 1
    print(f"time: {alone[0]:.3f} s alone, {profiled[0]:.3f} s profiled: {added:+.1%}")
    print(f"a rank's file: {small / 1e3:.1f} kB, and {large / 1e3:.1f} kB at ten times the steps")
    print(f"memory added: {profiled[1] - alone[1]:.1f} MB, and {more_profiled - more_alone:.1f} MB")
    return 0 if added <= 0.02 and large <= 1.2 * small else 1


if __name__ == "__main__":
    sys.exit(main())
