"""CUPTI's records of our CG and of a PyTorch job, whose kernels, copies and calls are known."""

import json
import subprocess
import sys
from pathlib import Path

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
    assert gpu["turns"] == PRODUCTS
    assert sum(run["breakdown"].values()) == pytest.approx(run["seconds"])


@pytest.mark.parametrize("mode", ["plain", "graph"])
def test_pytorchs_nccl_calls_and_memory_are_seen(hlogn, mode):
    if not pytest.importorskip("torch").cuda.is_available():
        pytest.skip("no GPU")
    launcher = "-m torch.distributed.run --standalone --local-addr 127.0.0.1 --nproc-per-node 2"
    script = Path(__file__).with_name("training.py")
    hlogn.run("profile --out p --", sys.executable, *launcher.split(), script, mode)

    (run,) = hlogn.json("profile p")["runs"]
    assert (run["complete"], run["ranks"]) == (True, 2)
    sums = [site for site in run["sites"] if site["call"] == "ncclAllReduce"]
    assert sum(site["calls"] for site in sums) == 2 * 20
    assert sum(site["bytes"] for site in sums) == 2 * 20 * 2 * 2048**2
    assert 20 in {kernel["calls"] for kernel in run["gpu"]["kernels"].values()}
    assert 2**30 < run["gpu"]["memory"] < 2 * 2**30
    assert run["breakdown"]["communication"] > 0
    assert run["breakdown"].get("unknown", 0) < 0.05 * run["seconds"]
