"""CUPTI's records of our CG, whose kernels and copies are known."""

import json
import subprocess

import pytest

PRODUCTS = 26 * (15 + 1)


def test_kernels_and_copies_are_counted_exactly(hlogn, mpirun, build_dir):
    job = [
        *mpirun,
        "-n",
        "2",
        build_dir / "bin/hlogn-cg",
        "--class",
        "S",
        "--mode",
        "cuda",
        "--json",
    ]
    done = subprocess.run(job, capture_output=True, text=True)
    if "needs a GPU" in done.stderr:
        pytest.skip("no GPU")
    alone = done.stdout
    profiled = hlogn.run("profile --out p --", *job).stdout
    assert json.loads(profiled)["zeta"] == json.loads(alone)["zeta"]

    (run,) = hlogn.json("profile p")["runs"]
    gpu = run["gpu"]
    assert gpu["name"] == json.loads(alone)["gpu"]
    assert (gpu["copies"]["h2d"]["calls"], gpu["copies"]["d2h"]["calls"]) == (PRODUCTS, PRODUCTS)
    assert gpu["copies"]["h2d"]["bytes"] == PRODUCTS * 8 * 700
    assert {kernel["calls"] for kernel in gpu["kernels"].values()} == {PRODUCTS}
    assert PRODUCTS <= gpu["waits"]["calls"] < PRODUCTS + 20
    assert sum(run["breakdown"].values()) == pytest.approx(run["seconds"])
