#!/usr/bin/env python3
"""Times many predictions in one Python call beside the same loop in C++.

Run it with a Python that imports hlogn, such as build/venv/bin/python3. The two take turns, and
each one's quickest turn counts. The exit status is 1 if Python costs over 1.2 times as much.
"""

import argparse
import math
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import hlogn
import numpy as np

LIMIT = 1.2


def compare(options: argparse.Namespace, workload: str) -> float:
    machine = hlogn.calibrate("th1a.json")
    nodes = 1 + np.arange(options.count) % machine.nodes
    command = [options.build / "bench/bench-sweep", workload, options.count, machine.nodes]
    ours, theirs = [], []
    for _ in range(options.repeat):
        start = time.process_time()
        seconds = hlogn.predict(machine, workload, nodes).seconds
        ours.append(time.process_time() - start)
        spent, total = map(float, subprocess.check_output(list(map(str, command))).split())
        theirs.append(spent)
        if not math.isclose(total, seconds.sum(), rel_tol=1e-9):
            sys.exit("the two loops do not predict the same")
    ratio = min(ours) / min(theirs)
    verdict = "met" if ratio <= LIMIT else "MISSED"
    times = f"Python {min(ours):.3f} s, C++ {min(theirs):.3f} s"
    print(f"{Path(workload).stem}: {times}: {ratio:.2f}, {verdict}")
    return ratio


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"), help="default: build")
    parser.add_argument("--count", type=int, default=100_000, help="default: 100000")
    parser.add_argument("--repeat", type=int, default=3, help="default: 3")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        # The cheapest prediction there is, which leaves Python's own cost most to show.
        tiny = Path(folder, "one-step.json")
        hlogn.Workload("one step", hlogn.steps.compute("k", flops="1e12 / ranks")).save(tiny)
        ratios = [compare(options, workload) for workload in ("npb-cg", str(tiny))]
    return 1 if max(ratios) > LIMIT else 0


if __name__ == "__main__":
    sys.exit(main())
