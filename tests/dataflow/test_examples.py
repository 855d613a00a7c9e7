"""The three examples, and the options that every dataflow program has."""

import json
import os
import shutil

import numpy as np
import pytest
import serial_examples as serial
from PIL import Image

#: 4096 covers every placement of the image pipeline and of the solver.
MOST = int(os.environ.get("HLOGN_TEST_PLACEMENTS", "64"))


@pytest.mark.parametrize("ranks", [1, 2, 3, 4])
@pytest.mark.parametrize(("example", "tasks"), [("edges", 6), ("poisson", 5), ("mergesort", 12)])
def test_the_placement_does_not_change_the_output(job, frames, example, tasks, ranks):
    assert serial.verify(job, frames, example, ranks, MOST, "--no-gpu") == min(ranks**tasks, MOST)


@pytest.mark.parametrize(
    "example", ["edges, replicated", "poisson, cut short", "mergesort, replicated"]
)
def test_nor_do_replicas_and_the_smallest_buffers(job, frames, example):
    serial.verify(job, frames, example, 3, 10, "--smallest-buffers")


def test_the_files_hold_the_edges_in_the_frames_order(job, frames, tmp_path):
    assert job("bin/hlogn-edges frames out 2 3", 2).splitlines() == serial.edges(frames)
    for file in frames.iterdir():
        written = np.asarray(Image.open(tmp_path / "out" / f"{file.stem}.png"))
        assert np.array_equal(written, serial.edges_of(file))


def test_a_damaged_frame_is_named_with_its_node(job, frames):
    file = frames / "frame 2.jpg"
    file.write_bytes(file.read_bytes()[:-60])
    text = job("bin/hlogn-edges frames out 1 1", 2, status=1)
    assert 'the node "decode" on rank' in text
    assert "failed in firing 2: frames/frame 2.jpg: Premature end" in text


def test_recorded_costs_place_it_on_a_machine_and_become_a_workload(job, hlogn, tmp_path):
    hlogn.run("calibrate --cluster th1a.json --out m.json")
    job("bin/hlogn-mergesort 40000 20 1 --record costs.json")
    nodes = json.loads((tmp_path / "costs.json").read_text())["nodes"]
    options = "--machine m.json --costs costs.json --nodes 2 --workload w.json --json"
    report = json.loads(job(f"bin/hlogn-mergesort 40000 20 1 {options}"))
    assert report["proved"]
    assert "measured" not in report
    # With 24 cores, only the slowest node holds it back.
    slowest = max(nodes, key=lambda name: nodes[name]["cpu_seconds"])
    assert slowest in report["predicted"]["bottleneck"]
    rate = report["predicted"]["throughput"]
    assert rate == pytest.approx(1 / nodes[slowest]["cpu_seconds"], rel=0.02)
    (row,) = hlogn.json("predict --machine m.json --workload w.json --nodes 2")["predictions"]
    assert row["seconds"] == pytest.approx(1000 / rate, rel=0.05)
    assert "record the costs again" in job("bin/hlogn-mergesort 8 --costs costs.json", status=2)


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
def test_graphviz_draws_it(job, tmp_path):
    assert "proved free of deadlock" in job("bin/hlogn-mergesort --check --draw g.svg", 2)
    assert "in_quarters/in_halves#2/sort#2" in (tmp_path / "g.svg").read_text()
    assert [file.name for file in tmp_path.iterdir()] == ["g.svg"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("poisson 0", 'cannot use "0"'),
        ("poisson --placement worst", "round-robin"),
        ("poisson --nodes 4", "needs a Machine"),
        ("poisson --machine none.json", "none.json"),
        ("poisson --draw g.jpg", "end its name in .dot"),
        ("poisson --record notes.json", "notes.json:1"),
        ("edges nowhere out", "give a folder of frames"),
    ],
)
def test_bad_input(job, tmp_path, line, message):
    (tmp_path / "notes.json").write_text('{"mine": 1}')
    assert job(f"bin/hlogn-{line}", 2, status=2).count(message) == 1
    assert (tmp_path / "notes.json").read_text() == '{"mine": 1}'
