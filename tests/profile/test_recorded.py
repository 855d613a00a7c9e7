"""Replays real programs' profiles, so that a change to the inference shows at once."""

import re
import subprocess
import sys
import tarfile
from collections import defaultdict
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
RUNS = ["nodes 8x1", "links 2x1", "links 4x1", "links 8x1", "size 4x1", "steps 4x1"]
RUNS += ["fuller 4x2", "fuller 2x4", "fuller 1x8"]
#: In percent: the errors of those runs' times, and the worst of the memory, as docs/evidence.md has
#: them. Where a change moves one, judge it, and then write the new figure in both places.
ERRORS = {
    "lj": [-8, 0, 20, -3, 5, -2, -3, 1, 14, 2],
    "charges": [12, 7, -27, 55, 20, -9, 17, 36, 23, 3],
    "water": [-13, 0, 0, -20, -8, 3, -11, -12, -4, 18],
    "meep": [-12, -2, -2, None, 4, 2, -18, None, -9, 2],
    "poisson": [-8, 13, -19, -18, -10, None, -17, -10, -7, 12],
    "comd": [-5, 5, 5, -6, 18, 3, -8, -10, 6, 7],
    "clover": [9, 7, 11, 17, 6, 18, 2, 25, 2, 1],
    "snap": [None, 9, 19, 17, -10, 3, None, None, 11, 7],
    "miniamr": [None, -10, None, 36, 47, 7, 16, 11, 48, 4],
    "tealeaf": [-4, -2, 6, 1, None, 13, -8, 2, 10, 2],
}
RUNS_ON_TWO = ["links 2x1", "size 2x1", "steps 2x1"]
ERRORS_ON_TWO = {
    "pennant": [6, -2, -9, 1],
    "hpccg": [2, 29, None, 0],
    "minimd": [0, -7, -5, 1],
    "icofoam": [-6, -6, 86, 2],
    "espresso": [-6, -22, 21, 1],
    "fft": [-9, -43, -17, 0],
    "fenics": [32, 21, None, 6],
    "ghost": [0, -7, 10, 1],
    "vite": [-6, 26, None, 404],
    "qs": [1, 4, 4, 14],
    "gpaw": [2, -15, -32, 2],
}
ON_TWO = ["--profiled=1,2", "--fast=", "--slow=2", "--fuller="]


@pytest.mark.parametrize(
    ("recording", "layouts", "runs", "errors"),
    [("profiles", [], RUNS, ERRORS), ("profiles-2-nodes", ON_TWO, RUNS_ON_TWO, ERRORS_ON_TWO)],
    ids=["eight nodes", "two nodes"],
)
def test_the_recorded_programs_are_predicted_as_the_evidence_says(
    build_dir, tmp_path, recording, layouts, runs, errors
):
    with tarfile.open(ROOT / f"tests/recordings/{recording}.tar.xz") as archive:
        archive.extractall(tmp_path)
    replay = [
        ROOT / "bench/profile/programs.py",
        "--keep",
        tmp_path,
        "--build",
        build_dir,
        *layouts,
    ]
    done = subprocess.run([sys.executable, *replay, "--replay"], capture_output=True, text=True)
    times, memory = defaultdict(dict), defaultdict(list)
    row = r"(\w+) +(\w+) +(\d+x\d+):.*\), (\S+)%; memory ([^%]+)%"
    for name, kind, layout, of_time, of_memory in re.findall(row, done.stdout):
        times[name][f"{kind} {layout}"] = float(of_time)
        memory[name].append(abs(float(of_memory)))
    found = {name: [*map(times[name].get, runs), max(memory[name])] for name in times}
    assert found == {name: pytest.approx(own, abs=2) for name, own in errors.items()}, done.stderr
