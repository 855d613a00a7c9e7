"""The fluxes of hlogn-radiation on a GPU."""

import subprocess

import pytest
from numpy.testing import assert_equal


@pytest.fixture(scope="module", autouse=True)
def need_gpu(build_dir):
    command = [build_dir / "bin" / "hlogn-radiation", "--mode", "cuda", "--coefficients", "absent"]
    if "needs a GPU" in subprocess.run(command, capture_output=True, text=True).stderr:
        pytest.skip("needs a GPU")


@pytest.mark.parametrize("precision", ["double", "single"])
def test_rfmip_matches_the_authors_and_the_cpu(radiation, precision):
    on_gpu = radiation.check_rfmip(precision, "--mode cuda --gpu-memory 3")
    assert_equal(on_gpu, radiation.check_rfmip(precision, "--mode openmp"))


def test_line_by_line(radiation):
    radiation.check_line_by_line("--mode cuda")


@pytest.mark.parametrize("layers", [1, 137, 1000])
def test_any_number_of_layers(radiation, layers):
    """A thousand do not fit in shared memory."""
    words = f"--layers {layers} --columns 20"
    on_gpu = radiation.solve(f"{words} --mode cuda --gpu-blocks 3 --gpu-memory 0.5")
    assert_equal(on_gpu, radiation.solve(words))


def test_threads_beside_the_gpu(radiation):
    words = "--mode hybrid --threads 3 --gpu-blocks 1"
    assert_equal(radiation.check_rfmip("double", words), radiation.check_rfmip("double"))
