"""Launches the programs that have cooperative loops."""

import json
import os
import subprocess

import pytest


@pytest.fixture
def job(build_dir, mpirun, tmp_path):
    """job("bin/hlogn-sweep --size 9", ranks=2) gives its standard output."""

    def run(line, ranks=1, status=0, **environment):
        program, *words = line.split()
        done = subprocess.run(
            [*mpirun, "-n", str(ranks), build_dir / program, *words],
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=200,
            env=os.environ | {"OMP_WAIT_POLICY": "passive", "OMPI_MCA_pml": "ob1"} | environment,
        )
        if done.returncode == 77:
            pytest.skip("needs a GPU")
        assert done.returncode == status, done.stderr
        return done.stderr if status else done.stdout

    return run


@pytest.fixture
def kernel(job):
    """The verified runs of one kernel."""

    def run(line, ranks=1):
        return [json.loads(text) for text in job(f"bin/hlogn-{line} --json", ranks).splitlines()]

    return run
