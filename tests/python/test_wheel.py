"""A wheel, built without MPI or CUDA, works in a clean environment away from the checkout."""

import os
import re
import shutil
import subprocess
import sys

import pytest

EXAMPLE = """
import hlogn
machine = hlogn.calibrate("th1a.json")
p = hlogn.predict(machine, "npb-cg", nodes=[4, 16, 64], params={"class": "C"})
p.to_frame(); p.plot()
print(hlogn.__file__, p.seconds[0])
"""


def test_the_wheel_brings_the_package_the_commands_and_the_configs(
    root, build_dir, hlogn, tmp_path
):
    if not shutil.which("ccache"):
        pytest.skip("without ccache, the wheel would take as long as the whole build")
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    environment |= {"CCACHE_SLOPPINESS": "locale", "CCACHE_BASEDIR": str(tmp_path / "build")}

    def run(*command):
        return subprocess.run(
            command, check=True, cwd=tmp_path, env=environment, stdout=subprocess.PIPE, text=True
        ).stdout

    # With the main build's compiler and flags, ccache already has nearly every object.
    defines = ["HLOGN_MPI=OFF", "CMAKE_CXX_COMPILER_LAUNCHER=ccache"]
    cache = (build_dir / "CMakeCache.txt").read_text()
    for name in ("CMAKE_CXX_COMPILER", "HLOGN_UNITY", "HLOGN_WERROR"):
        defines.append(name + re.search(f"^{name}:\\w+(=.*)", cache, re.MULTILINE)[1])
    run(
        sys.executable,
        "-m",
        "pip",
        "wheel",
        "-q",
        "--no-deps",
        root,
        f"--config-settings=build-dir={tmp_path / 'build'}",
        *(f"--config-settings=cmake.define.{d}" for d in defines),
    )
    run(sys.executable, "-m", "venv", "clean")
    run("clean/bin/pip", "install", "-q", "--no-compile", *tmp_path.glob("hlogn-*.whl"))

    place, seconds = run("clean/bin/python", "-c", EXAMPLE).split()
    assert place.startswith(str(tmp_path / "clean"))
    for name in ("configs/th1a.json", "schemas/cluster.schema.json", "_core.pyi", "py.typed"):
        assert os.path.isfile(place.replace("__init__.py", name))
    run("clean/bin/hlogn-calibrate", "--cluster", "th1a.json", "--out", "m.json")
    expected = hlogn.json("predict --machine m.json --workload npb-cg --set class=C --nodes 4")
    assert float(seconds) == expected["predictions"][0]["seconds"]
    run(
        "clean/bin/hlogn",
        "report",
        "--machine",
        "m.json",
        "--workload",
        "npb-cg",
        "--out",
        "r.html",
    )
    assert "<svg" in (tmp_path / "r.html").read_text()
