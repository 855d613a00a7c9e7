"""Launches the kernels' programs."""

import json
import os
import subprocess
from dataclasses import dataclass

import pytest


@dataclass
class Finished:
    status: int
    stdout: str
    stderr: str

    def lines(self):
        assert self.status == 0, self.stderr
        return [json.loads(line) for line in self.stdout.splitlines()]

    def report(self):
        """The one verified result."""
        (report,) = self.lines()
        assert report["verified"] is True
        return report

    def phases(self):
        """The threads of each (kernel, device)."""
        return {(p["kernel"], p["device"]): p["threads"] for p in self.report()["phases"]}

    def said_once(self, status, message):
        return self.status == status and self.stdout == "" and self.stderr.count(message) == 1


@pytest.fixture(scope="session")
def launch(build_dir, mpirun):
    """launch("cg --class S", ranks=2). Several command lines make one job, one rank each."""

    def expand(line):
        paths = {name: f"bin/hlogn-{name}" for name in ("ep", "cg", "stencil")}
        paths["rigged"] = "tests/rigged"
        words = line.split()
        at = next(i for i, word in enumerate(words) if word in paths)
        return [*words[:at], str(build_dir / paths[words[at]]), *words[at + 1 :]]

    def run(*lines, ranks=1, **environment):
        command = [*mpirun]
        for line in lines:
            command += ["-n", str(ranks), *expand(line), ":"]
        # There may be more threads than cores, and a spinning one would hold up the rest.
        environment = os.environ | {"OMP_WAIT_POLICY": "passive"} | environment
        done = subprocess.run(
            command[:-1], capture_output=True, text=True, timeout=120, env=environment
        )
        return Finished(done.returncode, done.stdout, done.stderr)

    return run
