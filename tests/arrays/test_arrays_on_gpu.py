"""The arrays, their two programs and the monitor on a real GPU."""

import json
import shutil
import statistics
import subprocess
import time

import pytest


def nvidia_smi(*fields):
    """The first GPU's figures."""
    command = [
        "nvidia-smi",
        "-i",
        "0",
        f"--query-gpu={','.join(fields)}",
        "--format=csv,noheader,nounits",
    ]
    return subprocess.run(command, capture_output=True, text=True).stdout.strip().split(", ")


@pytest.fixture(autouse=True, scope="module")
def need_gpu():
    if not shutil.which("nvidia-smi") or not nvidia_smi("uuid")[0].startswith("GPU-"):
        pytest.skip("needs a GPU")


@pytest.mark.parametrize(("gpu", "path"), [("cuda", "ipc"), ("cuda-staged", "staged")])
def test_sequences_on_one_to_six_ranks_equal_a_serial_array(job, gpu, path):
    jobs = job(f"tests/check-arrays --gpu {gpu} --turns 8", 6)
    assert [each["path"] for each in jobs] == ["ipc"] + 5 * [path]
    assert jobs[0]["uuid"].startswith("GPU-")


@pytest.mark.parametrize("nodes_with_gpu", [3, 2])
def test_they_do_so_across_nodes(job, testbed, nodes_with_gpu):
    line = "tests/check-arrays --gpu cuda --from 5 --turns 8"
    (checked,) = job(line, 5, before=[testbed, "3", "5gbit"], GPU_NODES=str(nodes_with_gpu))
    assert checked["path"] == "staged"


@pytest.mark.parametrize("line", ["cannon --size 1001", "jacobi --size 1001 --steps 20"])
@pytest.mark.parametrize("ranks", [1, 4])
def test_both_versions_of_the_programs_verify(job, line, ranks):
    runs = job(f"bin/hlogn-{line} --mode cuda --with arrays,plain --repeat 2 --json", ranks)
    assert [run["details"]["with"] for run in runs if run["verified"]] == ["arrays", "plain"]


def test_the_monitor_agrees_with_nvidia_smi(build_dir, launch, tmp_path):
    def state():
        command = [build_dir / "bin/hlogn-monitor", "--json", "--dir", tmp_path]
        return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)

    line = "bin/hlogn-jacobi --mode cuda --size 4096 --steps 100000"
    launch(
        line,
        2,
        HLOGN_MONITOR=str(tmp_path),
        CUDA_DEVICE_ORDER="PCI_BUS_ID",
        CUDA_VISIBLE_DEVICES="0",
    )
    deadline = time.monotonic() + 60
    while not any(job["traffic"] for job in state()["jobs"]):
        assert time.monotonic() < deadline
        time.sleep(0.2)

    # Each figure has nvidia-smi's name for it, its unit, and how far a moment may change it.
    figures = {
        "memory_total_bytes": ("memory.total", 2**20, 1),
        "power_limit_watts": ("enforced.power.limit", 1, 0.01),
        "memory_used_bytes": ("memory.used", 2**20, 64),
        "load_percent": ("utilization.gpu", 1, 5),
        "power_watts": ("power.draw", 1, 15),
        "celsius": ("temperature.gpu", 1, 1),
    }
    fields = [field for field, _, _ in figures.values()]
    theirs, ours = [nvidia_smi(*fields)], []
    for _ in range(5):
        ours.append(state()["nodes"][0]["gpus"][0])
        theirs.append(nvidia_smi(*fields))
    for column, (key, (field, unit, tolerance)) in enumerate(figures.items()):
        mine = [gpu[key] / unit for gpu in ours]
        around = [float(row[column]) for row in theirs]
        print(field, mine, around)
        beyond = [
            max(min(around[i : i + 2]) - value, value - max(around[i : i + 2]), 0)
            for i, value in enumerate(mine)
        ]
        assert statistics.median(beyond) <= tolerance
    assert [ours[0]["name"], ours[0]["uuid"]] == nvidia_smi("name", "uuid")
    assert [rank["gpu"] for rank in state()["jobs"][0]["ranks"]] == 2 * [ours[0]["uuid"]]
