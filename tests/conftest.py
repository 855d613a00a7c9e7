"""Fixtures for the tests that drive the built programs."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
CTEST_SKIPPED = 77
#: No spinning on few cores, no search for fast networks, and no wait after a rank has failed.
QUICK_JOBS = {
    "OMP_WAIT_POLICY": "passive",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
}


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
        OMPI_MCA_pml=QUICK_JOBS["OMPI_MCA_pml"],
    )
    return [os.environ.get("HLOGN_MPIEXEC") or "mpirun"]


@pytest.fixture(scope="session")
def data():
    """The folder of real benchmark logs."""
    if not os.environ.get("HLOGN_TEST_DATA"):
        pytest.skip("HLOGN_TEST_DATA is not set")
    return Path(os.environ["HLOGN_TEST_DATA"])


@pytest.fixture(scope="session")
def testbed():
    """scripts/testbed, which emulates a cluster where private namespaces are allowed."""
    script = ROOT / "scripts" / "testbed"
    tried = subprocess.run([script, "1", "1gbit", "true"], capture_output=True, text=True)
    if tried.returncode != 0:
        pytest.skip(f"no emulated cluster here: {tried.stderr.strip()}")
    return script


@pytest.fixture(scope="session")
def brief_bin(build_dir, tmp_path_factory):
    """A folder like the build's bin/, whose hlogn-probe is tests/brief-probe."""
    if not (build_dir / "bin/hlogn-probe").exists():
        pytest.skip("built without MPI")
    prefix = tmp_path_factory.mktemp("brief")
    (prefix / "lib").symlink_to(build_dir / "lib")
    folder = prefix / "bin"
    folder.mkdir()
    for program in (build_dir / "bin").iterdir():
        # These two look for the others beside their own file.
        place = shutil.copy if program.name in ("hlogn", "hlogn-calibrate") else os.symlink
        place(program, folder / program.name)
    (folder / "hlogn-probe").rename(folder / "real-probe")
    shutil.copy(ROOT / "tests/brief-probe", folder / "hlogn-probe")
    return folder


@pytest.fixture
def job(build_dir, mpirun, tmp_path):
    """job("bin/hlogn-sweep --size 9", 2) gives its output or, if it is to fail, its errors."""

    def run(line, ranks=1, status=0, **environment):
        program, *words = line.split()
        done = subprocess.run(
            [*mpirun, "-n", str(ranks), build_dir / program, *words],
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=200,
            env=os.environ | QUICK_JOBS | environment,
        )
        if done.returncode == 77:
            pytest.skip("needs a GPU")
        assert done.returncode == status, done.stderr
        return done.stderr if status else done.stdout

    return run


class Hlogn:
    """Runs the hlogn command in one folder: a text of plain words, then any further arguments."""

    def __init__(self, program, folder):
        self.program = program
        self.folder = folder

    def run(self, words, *more, status=0):
        command = [self.program, *words.split(), *map(str, more)]
        result = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        assert result.returncode == status, result.stderr
        return result

    def json(self, words, *more):
        return json.loads(self.run(words, *more, "--json").stdout)

    def refusal(self, words, *more):
        """The one line with which it refuses bad input."""
        result = self.run(words, *more, status=2)
        assert result.stdout == ""
        (line,) = [text for text in result.stderr.splitlines() if not text.startswith("[")]
        return line

    def write(self, name, content):
        (self.folder / name).write_text(
            content if isinstance(content, str) else json.dumps(content)
        )


@pytest.fixture
def hlogn(build_dir, tmp_path):
    return Hlogn(build_dir / "bin" / "hlogn", tmp_path)


@pytest.fixture
def brief_probes(hlogn, brief_bin):
    """The test's `hlogn` calibrates in a second or two."""
    hlogn.program = brief_bin / "hlogn"


def pytest_sessionfinish(session, exitstatus):
    stats = session.config.pluginmanager.get_plugin("terminalreporter").stats
    if exitstatus == 0 and stats.get("skipped") and not stats.get("passed"):
        session.exitstatus = CTEST_SKIPPED
