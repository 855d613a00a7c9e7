"""Kernels by their shape, against times that were recorded on GPUs."""

import re
import subprocess
import tarfile
from pathlib import Path

import pytest

#: The median errors in percent, as docs/evidence.md has them.
ERRORS = {
    "attention bf16": 5.5,
    "attention_backward bf16": 6.5,
    "product bf16": 7.5,
    "product fp8": 9.4,
}


def test_shapes_that_were_not_probed_are_predicted_with_and_without_the_log(build_dir, tmp_path):
    with tarfile.open(Path(__file__).parents[1] / "recordings/kernels.tar.xz") as archive:
        archive.extractall(tmp_path)
    command = [build_dir / "bench/bench-matrix-shapes", "probed.jsonl", "others.jsonl"]
    table = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    rows = re.findall(r"(\w+ \w+) +\d+ +(\S+)% +(\S+)%", table)
    found = {name: (float(own), float(bundled)) for name, own, bundled in rows}
    assert found == {name: pytest.approx((error, error), abs=0.3) for name, error in ERRORS.items()}
