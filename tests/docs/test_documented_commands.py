"""Every line of every shell block in the docs, run by bash among the files that it speaks of."""

import json
import lzma
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from PIL import Image

ROOT = Path(__file__).resolve().parents[2]
#: The pages that another test runs, since it has what they need.
OTHER_PAGES = {
    "slurm.md": "calibrate/test_slurm.py",
    "tutorial.md": "python/test_docs.py",
    "purchase.md": "python/test_docs.py",
}
#: Lines that install, build or leave this machine, and what stands for each.
NOT_RUN = {
    "scripts/test": "it is what runs this test",
    "scripts/quickstart": "it installs and builds",
    "scripts/build-probes": "probes/test_probes_alone.py runs it",
    "cmake ": "model/test_install.py installs the build",
    "pip ": "python/test_wheel.py runs it",
    "scripts/wheel": "python/test_wheel.py runs it",
    "apt ": "it installs packages",
    "conda ": "it installs packages",
    "ssh ": "it needs another machine",
    "srun ": "it needs a running job",
    "bench/": "it needs a peer that was built elsewhere",
}
#: The same commands on problems that take seconds.
SMALLER = {
    "hlogn-cg --class B": "hlogn-cg --class S",
    "hlogn-ep --class A": "hlogn-ep --class S",
    "hlogn-ep --class C": "hlogn-ep --class S",
    "--class A,B --mode mpi,cuda --nodes 1,2,4": "--class S --mode mpi --nodes 1",
    "--size 384": "--size 48",
    "--columns 180000": "--columns 1800",
}
#: All other lines that probe do so briefly.
PROBES_IN_FULL = "hlogn-calibrate"
NEEDS_A_GPU = re.compile("--mode (cuda|hybrid)|--series nccl|nccl.jsonl")
#: A verdict on this machine's noise is no fault of the command.
JUDGES = ("hlogn accept", "hlogn compare")
LOGS = {
    "osu_latency.txt": "formats/osu/latency_v5.3.2.log",
    "all_reduce.log": "formats/nccl-tests/allreduce_old_error_column.log",
}


def blocks(page, language):
    found = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
    return [text for marked, text in found if marked == language]


def lines_of(page):
    return "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()


PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
LINES = [(p, line) for p in PAGES if p.name not in OTHER_PAGES for line in lines_of(p)]


@pytest.fixture(scope="module")
def inputs(build_dir, brief_bin, data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    docs = ROOT / "docs"
    heat, coupled = blocks(docs / "workloads.md", "json")
    quick = {"max_bytes": "4 KiB", "classes": ["S"], "gpu_classes": []}
    with_gpus = json.loads((ROOT / "configs/th1a.json").read_text())
    with_gpus["nodes"][0]["price"] = 12000
    texts = {
        "gpus.json": json.dumps(with_gpus),
        "offer.json": blocks(docs / "tutorial.md", "json")[0],
        "mine.json": json.dumps({"nodes": [{"count": 1, "cores": 2}], "probes": quick}),
        "heat.json": heat,
        "solver.json": heat,
        "coupled.json": coupled,
        "mix.json": blocks(docs / "planning.md", "json")[0],
        "halo.goal": blocks(docs / "simulate.md", "")[-1],
        "runs.csv": "nodes,seconds\n2,3310\n4,1702\n8,905\n16,503\n32,298\n",
        "2025.sacct": "JobID|JobName|Submit|Start|Elapsed|NNodes\n"
        "1|gmx|2025-03-01T10:00:00|2025-03-01T11:00:00|05:00:00|4\n",
        "md.log": (ROOT / "tests/reading/applications/gromacs.log").read_text(),
        "app": "#!/bin/sh\nexec hlogn-stencil --size 32\n",
        "lj.in": (ROOT / "tests/profile/lj.in").read_text().replace("n index 10", "n index 6"),
    }
    for name, text in texts.items():
        (folder / name).write_text(text)
    (folder / "app").chmod(0o755)
    for name, cluster in {"M.json": "gpus.json", "N.json": "offer.json"}.items():
        command = [build_dir / "bin/hlogn", "calibrate", "--cluster", cluster, "--out", name]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
    for name, like in {"A": "N", "B": "M", "other.machine": "N", "old": "N"}.items():
        shutil.copy(folder / f"{like}.json", folder / f"{name}.json")
    for name, source in (LOGS | {"rfmip.nc": "radiation/rfmip-inputs.nc"}).items():
        (folder / name).symlink_to(data / source)
    for frames in ("frames", "few-frames"):
        (folder / frames).mkdir()
        for k in range(3):
            Image.effect_noise((32, 24), 40).convert("RGB").save(folder / frames / f"{k}.jpg")
    (folder / "vendor-logs").mkdir()
    shutil.copy(folder / "osu_latency.txt", folder / "vendor-logs")
    (folder / "notebooks").symlink_to(ROOT / "notebooks")
    (folder / "build-probes").symlink_to(brief_bin)
    return folder


@pytest.fixture(scope="module")
def environment(brief_bin, data, mpirun, tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    packed = (data / "radiation/rrtmgp-gas-lw-g256-f32.nc.xz").read_bytes()
    (home / "g256.nc").write_bytes(lzma.decompress(packed))
    return os.environ | {
        "PATH": f"{brief_bin}:{os.environ['PATH']}",
        "HOME": str(home),
        "HLOGN_RRTMGP_COEFFICIENTS": str(home / "g256.nc"),
        "OMP_WAIT_POLICY": "passive",
        "OMPI_MCA_pml": "ob1",
    }


@pytest.fixture(scope="module")
def folder_of(inputs, tmp_path_factory):
    """A page's lines share a folder, since one reads what another wrote."""
    base = tmp_path_factory.mktemp("pages")

    def folder(page):
        own = base / page.stem
        if not own.exists():
            shutil.copytree(inputs, own, symlinks=True)
            if page.name == "dataflow.md":  # There, this name is a Machine's.
                shutil.copy(own / "N.json", own / "mine.json")
        if (own / "monday.json").exists():
            shutil.copy(own / "monday.json", own / "friday.json")
        return own

    return folder


@pytest.mark.parametrize(
    ("page", "line"),
    [(page, line) for page, line in LINES if page.name != "monitor.md"],
    ids=lambda value: value.name if isinstance(value, Path) else value[:40],
)
def test_a_line_runs(page, line, folder_of, environment, build_dir):
    for start, why in NOT_RUN.items():
        if line.startswith(start):
            pytest.skip(f"{start.strip()}: {why}")
    for documented, smaller in SMALLER.items():
        line = line.replace(documented, smaller)
    if NEEDS_A_GPU.search(line) and not shutil.which("nvidia-smi"):
        pytest.skip("needs a GPU")
    if " lmp " in line and not shutil.which("lmp"):
        pytest.skip("no LAMMPS")
    if line.partition("#")[0].strip() == PROBES_IN_FULL:
        line = f"{build_dir}/bin/{line}"
    done = subprocess.run(
        ["bash", "-ec", line], cwd=folder_of(page), env=environment, capture_output=True, text=True
    )
    assert done.returncode in ((0, 1) if line.startswith(JUDGES) else (0,)), done.stderr


def test_the_monitor_shows_the_job_in_the_background(environment, tmp_path):
    export, job, serve, once = blocks(ROOT / "docs/monitor.md", "sh")[0].splitlines()
    script = f"""{export}
        {job}
        until [ -n "$(ls "$HLOGN_MONITOR")" ]; do sleep 0.2; done
        {once}
        echo served
        {serve}"""
    with subprocess.Popen(
        ["timeout", "120", "bash", "-ec", script],
        cwd=tmp_path,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    ) as shell:
        try:
            said = ""
            for printed in shell.stdout:
                said += printed
                if "http://127.0.0.1:8642/" in printed:
                    break
        finally:
            os.killpg(shell.pid, signal.SIGTERM)
    assert re.search("jacobi.*served.*http://", said, re.DOTALL), said


def test_the_other_pages_have_their_tests():
    for page, test in OTHER_PAGES.items():
        assert f"docs/{page}" in (ROOT / "tests" / test).read_text()
