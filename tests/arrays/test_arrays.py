"""The arrays without a real GPU, and the two programs on them. check.cpp has the checks."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PROJECT = """
cmake_minimum_required(VERSION 3.22)
project(user LANGUAGES CXX)
find_package(hlogn REQUIRED COMPONENTS arrays)
add_executable(user user.cpp)
target_link_libraries(user PRIVATE hlogn::arrays)
"""


def paths_of(jobs):
    return {(job["gpu"], job["ranks"]): job["path"] for job in jobs}


def test_sequences_on_one_to_six_ranks_equal_a_serial_array(job):
    paths = paths_of(job("tests/check-arrays --gpu none,pretend,staged,mixed", 6))
    assert len(paths) == 4 * 6
    assert [paths[gpu, 6] for gpu in ("none", "pretend", "staged")] == [
        "shared_memory",
        "ipc",
        "staged",
    ]


def test_they_do_so_on_the_short_cuts_of_one_rank(job):
    """Among so many seeds is a product of matrices with no inner dimension."""
    assert len(job("tests/check-arrays --gpu none,pretend --seeds 150")) == 2


def test_they_do_so_across_nodes(job, testbed):
    line = "tests/check-arrays --gpu none,pretend,mixed --from 5 --turns 8"
    jobs = job(line, 5, before=[testbed, "3", "5gbit"])
    assert [each["path"] for each in jobs] == ["window", "staged", "staged"]


def test_long_transfers_over_tcp_arrive_whole(job, testbed):
    line = "tests/check-arrays --gpu none,pretend --from 2 --seeds 0 --turns 1 --chunk 200000"
    jobs = job(line, 2, before=["env", "CORES=1", "BURST=128k", testbed, "2", "5gbit"])
    assert [each["path"] for each in jobs] == ["window", "staged"]


def test_they_do_so_over_ucx(job, testbed):
    """Open MPI takes this component for one-sided calls on InfiniBand."""
    if "osc: ucx" not in subprocess.getoutput("ompi_info"):
        pytest.skip("this MPI has no osc/ucx")
    ucx = {"OMPI_MCA_osc": "ucx", "UCX_TLS": "tcp,self", "UCX_NET_DEVICES": "eth0"}
    ucx["UCX_LOG_LEVEL"] = "fatal"  # It may complain on standard output while it disconnects.
    line = "tests/check-arrays --gpu none --from 2 --turns 8"
    (checked,) = job(line, 2, before=["env", "CORES=1", testbed, "2", "5gbit"], **ucx)
    assert checked["path"] == "window"


def test_the_machine_picks_the_path_and_the_chunk(job, hlogn):
    def route(latency, within_gpu):
        copy = {"latency": latency, "bandwidth": "10 GB/s"}
        figures = {
            "h2d": copy,
            "d2h": copy,
            "shm": copy,
            "d2d": {"latency": "1 us", "bandwidth": within_gpu},
        }
        hlogn.write(
            "c.json",
            {"name": "c", "nodes": [{"count": 1, "cores": 2, "gpus": 1}], "published": figures},
        )
        hlogn.run("calibrate --cluster c.json --out m.json")
        line = "tests/check-arrays --gpu pretend --from 2 --seeds 0 --turns 1 --machine m.json"
        (answer,) = job(line, 2)
        return answer["path"], answer["chunk_bytes"]

    if not hlogn.program.exists():
        pytest.skip("this build has no hlogn calibrate")
    quick, slow = route("1 us", "1 GB/s"), route("500 us", "500 GB/s")
    assert (quick[0], slow[0]) == ("staged", "ipc")
    assert 4 * quick[1] <= slow[1]


@pytest.mark.parametrize(
    ("line", "ranks", "active"),
    [
        ("cannon --size 101", 5, 4),
        ("cannon --size 2", 9, 9),
        ("jacobi --size 37", 6, 6),
        ("jacobi --size 1 --steps 3", 3, 3),
    ],
)
def test_the_programs_verify_on_uneven_and_empty_blocks(job, line, ranks, active):
    (run,) = job(f"bin/hlogn-{line} --json", ranks)
    assert (run["verified"], run["active_ranks"]) == (True, active)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("cannon --size 1000000", "use more nodes"),
        ("jacobi --size 10000000", "cannot have its"),
        ("jacobi --with plain", "with --mode cuda also plain"),
        ("jacobi --machine missing.json", "missing.json"),
    ],
)
def test_the_programs_refuse_bad_input(job, line, words):
    assert words in job(f"bin/hlogn-{line}", 2, status=2, OMPI_MCA_odls_base_sigkill_timeout="0")


def test_the_programs_take_under_half_the_lines_of_their_twins():
    done = subprocess.run(
        [sys.executable, ROOT / "bench/arrays/twins.py", "lines"], capture_output=True, text=True
    )
    assert (done.returncode, done.stdout.count(": met")) == (0, 2), done.stdout + done.stderr


def test_the_example_of_the_docs_runs_on_the_installed_library(build_dir, job, tmp_path):
    example = re.search("```cpp\n(.*?)```", (ROOT / "docs/arrays.md").read_text(), re.DOTALL)[1]
    (tmp_path / "CMakeLists.txt").write_text(PROJECT)
    (tmp_path / "user.cpp").write_text(example)
    for words in (
        ["--install", build_dir, "--prefix", "prefix"],
        ["-B", "out", f"-DCMAKE_PREFIX_PATH={tmp_path / 'prefix'}"],
        ["--build", "out"],
    ):
        subprocess.run(["cmake", *words], check=True, cwd=tmp_path)
    assert job(str(tmp_path / "out/user"), 3) == [200 * 3**2]
