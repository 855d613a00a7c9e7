"""The runtime, the language and the examples on a real GPU."""

import json
import subprocess

import pytest
import serial_examples as serial
from test_language import total


@pytest.fixture(autouse=True, scope="module")
def need_gpu(build_dir, mpirun):
    command = [*mpirun, "-n", "1", build_dir / "tests/dataflow-checks", "traffic", "cuda", "1"]
    if subprocess.run(command, capture_output=True).returncode == 77:
        pytest.skip("needs a GPU")


@pytest.mark.parametrize(("ranks", "cases"), [(1, 100), (2, 15)])
def test_random_graphs_give_the_serial_result(job, ranks, cases):
    counts = json.loads(job(f"tests/dataflow-checks properties cuda {cases}", ranks))
    assert counts["firings"] > 50 * cases


def test_tokens_stay_on_the_gpu(job):
    counts = json.loads(job("tests/dataflow-checks traffic cuda 50000", 2))
    assert counts["to_gpu"] == counts["from_gpu"] == 8 * 50000


@pytest.mark.parametrize("ranks", [1, 2, 3, 4])
@pytest.mark.parametrize("example", ["edges", "poisson"])
def test_the_examples(job, frames, example, ranks):
    assert serial.verify(job, frames, example, ranks, 24) == (4 if ranks == 1 else 24)


def test_kernels_of_the_translator_and_of_the_user(job):
    scaled = [(2 + k // 4) * (k ^ 1) for k in range(100)]
    assert job("tests/dataflow-language gpu --try 8", 2) == 8 * total(scaled)


def test_a_kernel_that_faults_is_named(job):
    assert 'the node "swap[' in job("tests/dataflow-language gpu-fault", status=1)
