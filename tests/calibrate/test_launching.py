"""Probing through mpirun: the real one, and stand-ins that die or hang."""

import json
import shlex
import shutil

import pytest

QUICK = {"max_bytes": "16 KiB", "classes": [], "gpu_classes": []}


def cluster_with(hlogn, mpirun, script=None, timeout=120, probes=QUICK):
    """A cluster of this machine, whose launcher first runs `script` on its arguments."""
    real = shlex.quote(shutil.which(mpirun[0]))
    hlogn.write("launch", f'#!/bin/sh\necho "$*" >>calls\n{script or ""}\nexec {real} "$@"\n')
    (hlogn.folder / "launch").chmod(0o755)
    launcher = {"command": ["./launch"], "timeout": f"{timeout} s"}
    node = {"count": 1, "cores": 2, "gpus": 0}
    hlogn.write("c.json", {"nodes": [node], "launcher": launcher, "probes": probes})


def rows_in(file):
    return [row for row in map(json.loads, file.read_text().splitlines()) if "benchmark" in row]


def test_this_machine_is_probed_and_its_samples_are_kept(hlogn, mpirun):
    cluster_with(hlogn, mpirun)
    done = hlogn.run("calibrate --cluster c.json --json")
    assert "probing" in done.stderr
    summary = json.loads(done.stdout)
    provenance = {(p["part"], p["name"]): p.get("provenance") for p in summary["parameters"]}
    for name in ("t", "L", "o_send", "o_recv", "g"):
        assert provenance["shm", name] == "measured"
    assert provenance["cpu", "fp64"] == provenance["cpu", "bandwidth"] == "measured"
    assert provenance["network", "t"] == "assumed"
    assert all(len(row["samples"]) >= 3 for row in rows_in(hlogn.folder / summary["probe_log"]))

    again = hlogn.json("calibrate --cluster c.json --out n.json --measurements c.probes.jsonl")
    assert [p["value"] for p in again["parameters"]] == [p["value"] for p in summary["parameters"]]


@pytest.mark.parametrize(
    ("fault", "said"),
    [("echo 'link is down' >&2; exit 3", "link is down"), ("exec sleep 600", "printed nothing")],
)
@pytest.mark.usefixtures("brief_probes")
def test_a_probe_that_dies_or_hangs_is_resumed(hlogn, mpirun, fault, said):
    cluster_with(hlogn, mpirun, f'case "$*" in *collectives*) {fault};; esac', timeout=8)
    hlogn.write("m.json", "the old one")
    message = hlogn.run("calibrate --cluster c.json --out m.json", status=1).stderr
    assert said in message
    assert "m.probes.jsonl.partial" in message
    assert (hlogn.folder / "m.json").read_text() == "the old one"
    kept = rows_in(hlogn.folder / "m.probes.jsonl.partial")
    assert any(row["benchmark"] == "pingpong" for row in kept)

    cluster_with(hlogn, mpirun)
    (hlogn.folder / "calls").unlink()
    hlogn.run("calibrate --cluster c.json --out m.json")
    jobs = [line for line in (hlogn.folder / "calls").read_text().splitlines() if "series" in line]
    assert ["collectives" in job for job in jobs] == [True]
    assert rows_in(hlogn.folder / "m.probes.jsonl")[: len(kept)] == kept
    assert json.loads((hlogn.folder / "m.json").read_text())["format"] == "hlogn-machine"


@pytest.mark.usefixtures("brief_probes")
def test_validate_predicts_then_runs_and_its_recording_replays(hlogn, mpirun):
    cluster_with(hlogn, mpirun, probes=QUICK | {"classes": ["S"]})
    done = hlogn.run("validate --cluster c.json --class S --mode mpi --json")
    steps = done.stderr.splitlines()
    predicted = max(i for i, step in enumerate(steps) if "predicted npb" in step)
    assert predicted < min(i for i, step in enumerate(steps) if "running npb-ep S mpi 1x2" in step)
    live = json.loads(done.stdout)
    assert [(c["workload"], len(c["runs"])) for c in live["configurations"]] == [
        ("npb-ep", 3),
        ("npb-cg", 3),
    ]
    assert hlogn.json("validate --replay c.validation.jsonl") == live

    calls = [
        call for call in (hlogn.folder / "calls").read_text().splitlines() if "--class" in call
    ]
    assert all("--repeat 1 " in call for call in calls)
    assert ["hlogn-ep" in call for call in calls[-6:]] == [True, False] * 3


@pytest.mark.parametrize(
    ("request_", "said"),
    [("--nodes 2", "2 nodes"), ("--mode cuda", "needs a GPU"), ("--class Q", '"Q"')],
)
def test_what_cannot_run_is_refused_before_any_probe(hlogn, mpirun, request_, said):
    cluster_with(hlogn, mpirun)
    hlogn.write("calls", "")
    assert said in hlogn.refusal(f"validate --cluster c.json {request_}")
    assert "pingpong" not in (hlogn.folder / "calls").read_text()
