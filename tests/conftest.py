"""Fixtures for the tests that drive the built programs."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
CTEST_SKIPPED = 77


@pytest.fixture(scope="session")
def build_dir():
    return Path(os.environ.get("HLOGN_BUILD_DIR", ROOT / "build")).resolve()


@pytest.fixture(scope="session")
def mpirun():
    """The start of a command line that launches ranks here, also as root or on few cores."""
    os.environ.update(
        OMPI_ALLOW_RUN_AS_ROOT="1",
        OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1",
        OMPI_MCA_rmaps_base_oversubscribe="1",
        OMPI_MCA_hwloc_base_binding_policy="none",
    )
    return [os.environ.get("HLOGN_MPIEXEC") or "mpirun"]


def pytest_sessionfinish(session, exitstatus):
    stats = session.config.pluginmanager.get_plugin("terminalreporter").stats
    if exitstatus == 0 and stats.get("skipped") and not stats.get("passed"):
        session.exitstatus = CTEST_SKIPPED
