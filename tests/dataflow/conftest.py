"""Launches dataflow programs."""

import os
import subprocess

import numpy as np
import pytest
from PIL import Image


@pytest.fixture
def job(build_dir, mpirun, tmp_path):
    """job("bin/hlogn-poisson 8", ranks=2) gives its standard output or, if it is to fail, error."""

    def run(line, ranks=1, status=0):
        program, *words = line.split()
        if not (build_dir / program).exists():
            pytest.skip(f"{program} was not built")
        done = subprocess.run(
            [*mpirun, "-n", str(ranks), build_dir / program, *words],
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=200,
            env=os.environ | {"OMPI_MCA_pml": "ob1", "OMPI_MCA_odls_base_sigkill_timeout": "0"},
        )
        if done.returncode == 77:
            pytest.skip("needs a GPU")
        assert done.returncode == status, done.stderr
        return done.stderr if status else done.stdout

    return run


@pytest.fixture
def frames(tmp_path):
    """A folder of small JPEG files: a disc that moves over noise."""
    folder = tmp_path / "frames"
    folder.mkdir()
    random = np.random.default_rng(1)
    y, x = np.mgrid[:18, :25]
    for k in range(4):
        disc = 150 * (np.hypot(x - 5 * k, y - 9) < 6)
        pixels = disc[..., None] + random.integers(0, 60, (18, 25, 3))
        Image.fromarray(pixels.astype(np.uint8)).save(folder / f"frame {k}.jpg")
    return folder
