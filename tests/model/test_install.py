"""The installed tree serves a CMake project and the commands, away from the checkout."""

import subprocess

PROJECT = """
cmake_minimum_required(VERSION 3.22)
project(user LANGUAGES CXX)
find_package(hlogn REQUIRED)
add_executable(user user.cpp)
target_link_libraries(user PRIVATE hlogn::model)
"""

PROGRAM = """
#include <cstdio>
#include <hlogn/predict.hpp>
int main(int, char** argv) {
  const hlogn::Machine machine = hlogn::load_machine(argv[1]);
  hlogn::Predictor cg(machine, hlogn::load_workload("npb-cg"), {{"class", "C"}});
  std::printf("%.17g", cg.predict({.nodes = 64}).seconds);
}
"""


def test_a_project_finds_the_installed_library(build_dir, hlogn, tmp_path):
    def run(*command):
        return subprocess.run(command, check=True, cwd=tmp_path, stdout=subprocess.PIPE).stdout

    run("cmake", "--install", build_dir, "--prefix", tmp_path / "prefix")
    run(tmp_path / "prefix/bin/hlogn-calibrate", "--cluster", "th1a.json", "--out", "m.json")
    (tmp_path / "CMakeLists.txt").write_text(PROJECT)
    (tmp_path / "user.cpp").write_text(PROGRAM)
    run("cmake", "-B", "out", f"-DCMAKE_PREFIX_PATH={tmp_path / 'prefix'}")
    run("cmake", "--build", "out")

    expected = hlogn.json("predict --machine m.json --workload npb-cg --set class=C --nodes 64")
    assert float(run("out/user", "m.json")) == expected["predictions"][0]["seconds"]
