"""Launches the programs that have cooperative loops."""

import json

import pytest


@pytest.fixture
def kernel(job):
    """The verified runs of one kernel."""

    def run(line, ranks=1):
        return [json.loads(text) for text in job(f"bin/hlogn-{line} --json", ranks).splitlines()]

    return run
