"""hlogn compare tells a change from noise."""

import random

import pytest
from pytest import approx


def osu_log(seed, noise=0.02, latency=2e-6, bandwidth=10e9):
    generator = random.Random(seed)
    lines = ["# OSU MPI Latency Test v7.2"]
    for size in (2**power for power in range(23)):
        seconds = latency * (1 if size < 8192 else 2) + size / bandwidth
        lines.append(f"{size} {1e6 * seconds * generator.lognormvariate(0, noise):.2f}")
    return "\n".join(lines) + "\n"


def machine(hlogn, name, text, cores=8):
    hlogn.write(f"{name}.log", text)
    logs = [{"file": f"{name}.log", "nodes": 2}]
    hlogn.write("c.json", {"nodes": [{"count": 4, "cores": cores}], "measurements": logs})
    hlogn.run(f"calibrate --cluster c.json --out {name}.json")


@pytest.mark.parametrize("noise", [0.02, 0.1])
def test_noise_alone_is_no_change(hlogn, noise):
    machine(hlogn, "a", osu_log(0, noise))
    for seed in range(1, 11):
        machine(hlogn, "b", osu_log(seed, noise))
        result = hlogn.json("compare a.json b.json --fail")
        assert result["changes"] == []
        assert result["compared"] > 10


@pytest.mark.parametrize("kind", ["json", "log"])
def test_half_the_bandwidth_shows_at_large_sizes_only(hlogn, kind):
    machine(hlogn, "a", osu_log(1))
    machine(hlogn, "b", osu_log(2, bandwidth=5e9))
    changes = hlogn.json(f"compare a.{kind} b.{kind}")["changes"]
    assert changes[0]["after"] / changes[0]["before"] == approx(2, rel=0.1)
    assert all(change["worse"] and change["before"] > 2.2e-6 for change in changes)
    assert "worse" in hlogn.run(f"compare a.{kind} b.{kind} --fail", status=1).stdout
    assert "better" in hlogn.run(f"compare b.{kind} a.{kind} --fail").stdout


def test_a_change_below_the_tolerance_is_passed_over(hlogn):
    machine(hlogn, "a", osu_log(1, noise=0))
    machine(hlogn, "b", osu_log(1, noise=0, latency=2.2e-6))
    assert "network: time at 8 B" in hlogn.run("compare a.json b.json").stdout
    assert hlogn.json("compare a.json b.json --tolerance 20%")["changes"] == []


def test_other_hardware_is_named(hlogn):
    machine(hlogn, "a", osu_log(1), cores=64)
    machine(hlogn, "b", osu_log(1), cores=63)
    result = hlogn.json("compare a.json b.json")
    assert [change["name"] for change in result["changes"]] == ["cores"]
    assert "cpu: fp64 on 63 thread(s)" in result["only_after"]


def test_files_that_cannot_be_compared_are_refused(hlogn):
    machine(hlogn, "a", osu_log(1))
    hlogn.write("other.log", "# OSU MPI Allreduce Latency Test v7.2\n8 9.00\n")
    assert "this is a log, but a.json is a Machine" in hlogn.refusal("compare a.json a.log")
    assert "shares no figure" in hlogn.refusal("compare a.log other.log")
    assert "two files" in hlogn.refusal("compare a.json")
