"""Launches hlogn-probe."""

import json
import subprocess

import pytest


@pytest.fixture(scope="session")
def probe(build_dir, mpirun):
    """probe("--series pingpong", ranks=2) gives the finished process, with its JSON as `rows`."""

    def run(options, ranks=1, program=build_dir / "bin/hlogn-probe"):
        command = [*mpirun, "-n", str(ranks), program, *options.split()]
        done = subprocess.run(command, capture_output=True, text=True, timeout=300)
        done.rows = [json.loads(line) for line in done.stdout.splitlines()]
        done.times = {
            (row["benchmark"], row["memory"], row["bytes"]): row["seconds"]
            for row in done.rows
            if "benchmark" in row
        }
        return done

    return run
