"""Launches the programs that use global arrays."""

import json
import os
import signal
import subprocess

import pytest

QUIET_WAITS = {"OMP_WAIT_POLICY": "passive", "OMPI_MCA_pml": "ob1"}


@pytest.fixture
def launch(build_dir, mpirun, tmp_path):
    """launch("bin/hlogn-jacobi --size 9", ranks=2) starts a job, which ends with the test."""
    started = []

    def start(line, ranks=1, before=(), **environment):
        program, *words = line.split()
        started.append(
            subprocess.Popen(
                [*before, *mpirun, "-n", str(ranks), build_dir / program, *words],
                cwd=tmp_path,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
                env=os.environ | QUIET_WAITS | environment,
                start_new_session=True,
            )
        )
        return started[-1]

    yield start
    for process in started:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGTERM)
            process.communicate()


@pytest.fixture
def job(launch):
    """Runs a job to its end, and gives its JSON lines, or its message if it is to fail."""

    def run(*arguments, status=0, **more):
        process = launch(*arguments, **more)
        output, message = process.communicate(timeout=200)
        assert process.returncode == status, output + message
        return message if status else [json.loads(line) for line in output.splitlines()]

    return run
