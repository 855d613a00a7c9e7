"""Launches hlogn-probe."""

import json
import os
import subprocess

import pytest


@pytest.fixture(scope="session")
def probe(build_dir, mpirun):
    """probe("--series pingpong", ranks=2) gives the finished process, with its JSON as `rows`."""

    def run(options, ranks=1, program=build_dir / "bin/hlogn-probe"):
        command = [*mpirun, "-n", str(ranks), program, *options.split()]
        # Open MPI would wait two seconds after a rank has failed.
        environment = os.environ | {"OMPI_MCA_odls_base_sigkill_timeout": "0"}
        done = subprocess.run(command, capture_output=True, text=True, timeout=300, env=environment)
        done.rows = [json.loads(line) for line in done.stdout.splitlines()]
        done.times = {
            (row["benchmark"], row["memory"], row["bytes"]): row["seconds"]
            for row in done.rows
            if "benchmark" in row
        }
        return done

    return run
