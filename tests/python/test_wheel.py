"""The wheel of scripts/wheel works in a new environment, without the libraries of its build."""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

#: What manylinux leaves to every system, and what Python itself may load.
OF_ANY_SYSTEM = re.compile(r"lib(c|m|dl|rt|pthread|stdc\+\+|gcc_s|z|lzma)\.so|ld-linux")
MASK = 'while [ "$1" != -- ]; do mount --bind /dev/null "$1"; shift; done; shift; exec "$@"'


@pytest.fixture
def without_libraries(hlogn):
    """The start of a command for which the libraries that hlogn was linked to do not exist."""
    linked = re.findall(r"=> (/\S+)", subprocess.check_output(["ldd", hlogn.program], text=True))
    files = [Path(file).resolve() for file in linked if not OF_ANY_SYSTEM.match(Path(file).name)]
    start = ["unshare", "--map-root-user", "--mount", "sh", "-ec", MASK, "sh", *files, "--"]
    if subprocess.run([*start, "true"], capture_output=True).returncode != 0:
        return None
    done = subprocess.run([*start, hlogn.program, "--version"], capture_output=True, text=True)
    assert "error while loading shared libraries" in done.stderr
    return start


def test_the_wheel_brings_the_package_the_commands_the_configs_and_the_libraries(
    root, build_dir, hlogn, tmp_path, without_libraries
):
    if not shutil.which("ccache"):
        pytest.skip("without ccache, the wheel would take as long as the whole build")
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    environment |= {"CCACHE_SLOPPINESS": "locale", "CCACHE_BASEDIR": str(tmp_path / "build")}
    environment |= {"PYTHON": sys.executable, "AUDITWHEEL_ZIP_COMPRESSION_LEVEL": "0"}

    def run(*command):
        return subprocess.run(
            command, check=True, cwd=tmp_path, env=environment, stdout=subprocess.PIPE, text=True
        ).stdout

    def run_alone(program, *words):
        return run(*(without_libraries or []), f"clean/bin/{program}", *words)

    # With the main build's compiler and flags, ccache already has nearly every object.
    defines = ["CMAKE_CXX_COMPILER_LAUNCHER=ccache"]
    cache = (build_dir / "CMakeCache.txt").read_text()
    for name in ("CMAKE_CXX_COMPILER", "HLOGN_UNITY", "HLOGN_WERROR"):
        defines.append(name + re.search(f"^{name}:\\w+(=.*)", cache, re.MULTILINE)[1])
    run(
        root / "scripts/wheel",
        "dist",
        f"--config-settings=build-dir={tmp_path / 'build'}",
        *(f"--config-settings=cmake.define.{d}" for d in defines),
    )
    run(sys.executable, "-m", "venv", "clean")
    (wheel,) = tmp_path.glob("dist/hlogn-*manylinux*.whl")
    names = zipfile.ZipFile(wheel).namelist()
    bundled = " ".join(name for name in names if name.startswith("hlogn.libs/"))
    assert "muparser" in bundled
    assert not re.search("cholmod|spqr|sparse|blas|lapack|gfortran", bundled)
    if shutil.which("dpkg-query") and "CONDA_PREFIX" not in os.environ:
        notices = " ".join(name for name in names if "/licenses/bundled/" in name)
        assert all(it in notices for it in ("ceres", "eigen", "glog", "icu", "muparser", "yaml"))
    run("clean/bin/pip", "install", "-q", "--no-compile", wheel)

    example = re.search("```python\n(.*?)```", (root / "README.md").read_text(), re.DOTALL)[1]
    example += "print(hlogn.__file__, p.seconds[0])"
    place, seconds = run_alone("python", "-c", example).split()
    assert place.startswith(str(tmp_path / "clean"))
    files = ["configs/th1a.json", "schemas/cluster.schema.json", "_core.pyi", "py.typed"]
    for name in [*files, "lib/libhlogn-profile.so"]:
        assert os.path.isfile(place.replace("__init__.py", name))
    run_alone("hlogn-calibrate", "--cluster", "th1a.json", "--out", "m.json")
    assert "archer2" in run_alone("hlogn", "list", "machines")
    expected = hlogn.json("predict --machine m.json --workload npb-cg --set class=C --nodes 4")
    assert float(seconds) == expected["predictions"][0]["seconds"]
    # Each of the fits, since the wheel's Ceres has only its own dense solvers.
    shutil.copytree(root / "notebooks", tmp_path, dirs_exist_ok=True)
    cluster = json.loads((tmp_path / "training/h100.json").read_text())
    hlogn.write("runs.json", cluster | {"measurements": ["training/made-up-runs.csv"]})
    for line in (
        f"calibrate --cluster {root}/bench/accuracy/5gbit-shared.json --out fit.json "
        f"--measurements {root}/tests/recordings/5gbit-shared.jsonl",
        "calibrate --cluster runs.json --out fit.json",
        "extrapolate purchase/gromacs.csv --scaling strong --nodes 8 --machine purchase/today.json",
    ):
        run_alone("hlogn", *line.split())
    line = "hlogn report --machine m.json --workload npb-cg --out r.html --spreadsheet r.xlsx"
    run_alone(*line.split())
    assert "<svg" in (tmp_path / "r.html").read_text()
    if without_libraries is None:
        pytest.skip("it works, but without private mounts the system's libraries were in reach")
