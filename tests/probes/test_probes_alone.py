"""The probes' build without CMake."""

import os
import subprocess
from pathlib import Path


def test_the_probes_build_with_mpicxx_alone(probe, tmp_path):
    script = Path(__file__).parents[2] / "scripts/build-probes"
    environment = os.environ | {"NVCC": ""}
    # Optimising would take as long again, and show nothing more.
    for name, usual in {"MPICXX": "mpicxx", "CXX": "c++"}.items():
        compiler = tmp_path / name
        compiler.write_text(f'#!/bin/sh\nexec {os.environ.get(name, usual)} "$@" -O0\n')
        compiler.chmod(0o755)
        environment[name] = str(compiler)
    subprocess.run([script, tmp_path], check=True, env=environment)
    done = probe("--series pingpong --sizes 8,64", ranks=2, program=tmp_path / "hlogn-probe")
    assert list(done.times) == [("pingpong", "host", 8), ("pingpong", "host", 64)]
