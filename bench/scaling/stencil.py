#!/usr/bin/env python3
"""Predicts the stencil's size that keeps R on 8 nodes from runs on 2 and 4, and then runs it.

    scripts/testbed 8 1gbit bench/scaling/stencil.py --machine M.json

M.json is calibrated on the same cluster. The exit status is 1 if R or the time is off by over 15%.
"""

import argparse
import json
import statistics
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from commands import output_of

LIMIT = 0.15


def run_stencil(options: argparse.Namespace, log: Path, nodes: int, size: int) -> dict[str, float]:
    """The medians of the time and of R over the repeats."""
    launch = ["mpirun", "-n", nodes, "--map-by", "node", options.build / "bin/hlogn-stencil"]
    problem = ["--size", size, "--steps", options.steps, "--repeat", options.repeat]
    log.write_text(output_of(*launch, *problem, "--json"))
    runs = [json.loads(line) for line in log.read_text().splitlines()]
    seconds = statistics.median(run["seconds"] for run in runs)
    computing = statistics.median(run["phases"][0]["seconds"] for run in runs)
    ratio = computing / (seconds - computing)
    print(f"measured on {nodes} nodes, n = {size}: {seconds:.3f} s, R = {ratio:.3f}", flush=True)
    return {"seconds": seconds, "ratio": ratio}


def check(options: argparse.Namespace, folder: Path) -> bool:
    logs = {nodes: folder / f"stencil-{nodes}.jsonl" for nodes in (2, 4, 8)}
    run_stencil(options, logs[2], 2, options.size)
    base = run_stencil(options, logs[4], 4, options.size)
    question = f"--workload stencil --set n={options.size},steps={options.steps} --base-nodes 4"
    question += " --nodes 8 --ranks-per-node 1 --json"
    inputs = ["--machine", options.machine, "--runs", logs[2], logs[4]]
    answer = output_of(options.build / "bin/hlogn", "scale", *question.split(), *inputs)
    (kept,) = json.loads(answer)["predictions"]
    if kept["size"] is None:
        sys.exit(kept["reason"])
    print("predicted: n = {size}, {seconds:.3f} s, R = {ratio:.3f}, psi = {psi:.3f}".format(**kept))
    large = run_stencil(options, logs[8], 8, kept["size"])
    errors = {
        "predicted time against measured": kept["seconds"] / large["seconds"] - 1,
        "predicted R against measured": kept["ratio"] / large["ratio"] - 1,
        "measured R against the base's": large["ratio"] / base["ratio"] - 1,
    }
    for what, error in errors.items():
        print(f"{what}: {error:+.1%}: {'met' if abs(error) <= LIMIT else 'MISSED'}")
    return all(abs(error) <= LIMIT for error in errors.values())


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--machine", type=Path, required=True)
    parser.add_argument("--build", type=Path, default=Path("build"), help="default: build")
    parser.add_argument("--size", type=int, default=320, help="of the base; default: 320")
    parser.add_argument("--steps", type=int, default=20, help="default: 20")
    parser.add_argument("--repeat", type=int, default=5, help="default: 5")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the runs' output here")
    options = parser.parse_args()
    options.build = options.build.resolve()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        return 0 if check(options, folder) else 1


if __name__ == "__main__":
    sys.exit(main())
