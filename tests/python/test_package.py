"""The Python package gives the commands' answers, and their messages."""

import doctest
import pickle

import hlogn as package
import matplotlib
import numpy as np
import pytest

matplotlib.use("Agg")


@pytest.fixture(scope="module")
def machine():
    return package.calibrate("th1a.json")


@pytest.mark.parametrize("workload", ["npb-ep", "npb-cg"])
def test_it_predicts_what_the_command_does(hlogn, machine, workload):
    machine.save(hlogn.folder / "m.json")
    expected = hlogn.json(
        f"predict --machine m.json --workload {workload} --set class=D --nodes 64,7168"
    )
    answer = package.predict(machine, workload, np.array([64, 7168]), {"class": "D"})
    assert answer.to_dict() == expected
    assert answer.seconds.tolist() == [row["seconds"] for row in expected["predictions"]]


def test_the_frame_and_the_plot_hold_the_predictions(machine):
    answer = package.predict(machine, "npb-cg", nodes=[4, 16, 64], params={"class": "C"})
    frame = answer.to_frame()
    assert frame["nodes"].tolist() == [4, 16, 64]
    assert frame[list(answer.breakdown)].sum(axis=1).tolist() == pytest.approx(answer.seconds)
    assert answer.plot().lines[0].get_ydata().tolist() == answer.seconds.tolist()


def test_a_ping_pong_is_the_published_line(machine):
    answer = package.predict_collective(machine, "pingpong", [1, 1e6 + 1], nodes=2)
    assert answer.seconds == pytest.approx([1.57e-6, 1.57e-6 + 1e6 / 6340e6])


def test_bad_input_raises_the_commands_message(hlogn, machine):
    machine.save(hlogn.folder / "m.json")
    with pytest.raises(package.InputError) as raised:
        package.predict(hlogn.folder / "m.json", "npb-cg", 4, {"clas": "C"})
    message = hlogn.refusal("predict --machine m.json --workload npb-cg --set clas=C")
    assert message == f"hlogn: {raised.value}"


def test_a_machine_pickles(machine):
    assert pickle.loads(pickle.dumps(machine)).to_json() == machine.to_json()


def test_the_example_in_the_docstring_runs():
    failed, attempted = doctest.testmod(package)
    assert (failed, attempted) == (0, 4)
