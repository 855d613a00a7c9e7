from pathlib import Path

import hlogn as package
import matplotlib
import pytest

matplotlib.use("Agg")


@pytest.fixture(scope="session")
def root():
    return Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def machine():
    return package.calibrate("th1a.json")


@pytest.fixture(scope="session")
def recording(root):
    return root / "tests/recordings/5gbit-shared.jsonl"


@pytest.fixture(scope="session")
def probed(root, recording):
    """A Machine whose parameters were all measured."""
    return package.calibrate(root / "bench/accuracy/5gbit-shared.json", measurements=recording)


@pytest.fixture
def acceptance(hlogn):
    """The file of a test in which the second of three nodes has a slow link."""
    slow = {
        "node": "n2",
        "check": "link_bandwidth",
        "value": 5e8,
        "expected": 1e9,
        "against": "its peers",
    }
    pairs = {
        "nodes": ["n1", "n2", "n3"],
        "bandwidth": [[0, 5e8, 1e9], [5e8, 0, 5e8], [1e9, 5e8, 0]],
    }
    head = {"format": "hlogn-acceptance", "version": 1, "name": "new", "nodes": 3, "notes": []}
    hlogn.write("accept.json", head | {"readings": [], "findings": [slow], "pairs": pairs})
    return hlogn.folder / "accept.json"
