"""What a write must not destroy, and what it must not give away."""

import json
import shutil
import stat
import subprocess
import time
from pathlib import Path

import pytest

TOKEN = "s3cret"


@pytest.fixture
def package(inputs, monkeypatch):
    monkeypatch.chdir(inputs.folder)
    return pytest.importorskip("hlogn")


@pytest.fixture
def probing(inputs):
    if not inputs.program.with_name("hlogn-probe").exists():
        pytest.skip("built without MPI")
    return inputs


def copy_of_cluster(hlogn, folder, **changes):
    (hlogn.folder / folder).mkdir(exist_ok=True)
    shutil.copy(hlogn.folder / "osu.txt", hlogn.folder / folder)
    hlogn.write(f"{folder}/c.json", json.loads((hlogn.folder / "c.json").read_text()) | changes)


def test_the_default_output_replaces_only_its_own_machine(inputs):
    copy_of_cluster(inputs, "a")
    copy_of_cluster(inputs, "b")
    machine = inputs.folder / "c.machine.json"
    inputs.run("calibrate --cluster a/c.json")
    first = machine.read_text()
    assert 'another cluster file, "a/c.json"' in inputs.refusal("calibrate --cluster b/c.json")
    assert machine.read_text() == first
    copy_of_cluster(inputs, "a", name="edited")
    inputs.run("calibrate --cluster", inputs.folder / "b/../a/c.json")
    assert json.loads(machine.read_text())["name"] == "edited"
    inputs.run("calibrate --cluster b/c.json --out c.machine.json")
    assert json.loads(machine.read_text())["cluster_file"] == "b/c.json"


def test_a_machine_of_unknown_origin_is_kept(inputs):
    machine = json.loads((inputs.folder / "m.json").read_text())
    del machine["cluster_file"]
    inputs.write("c.machine.json", machine | {"name": "another"})
    assert "another cluster file" in inputs.refusal("calibrate --cluster c.json")
    inputs.write("c.machine.json", machine)
    assert "kept as c.machine.json.1" in inputs.run("calibrate --cluster c.json").stderr
    assert json.loads((inputs.folder / "c.machine.json.1").read_text()) == machine


@pytest.mark.usefixtures("brief_probes")
def test_a_journal_has_one_writer_keeps_its_mode_and_holds_no_launcher(probing, mpirun):
    script = 'touch started; while [ ! -e go ]; do sleep 0.05; done; shift; exec "$@"'
    cluster = json.loads((probing.folder / "here.json").read_text())
    launcher = {"command": ["sh", "-c", script, "sh", f"--token={TOKEN}", *mpirun, "-n", "{ranks}"]}
    probing.write("here.json", cluster | {"launcher": launcher})
    probing.write("o.probes.jsonl", "an earlier one")
    (probing.folder / "o.probes.jsonl").chmod(0o600)
    words = "calibrate --cluster here.json --out o.json --quiet"
    with subprocess.Popen([probing.program, *words.split()], cwd=probing.folder) as first:
        try:
            while first.poll() is None and not (probing.folder / "started").exists():
                time.sleep(0.02)
            for more in ((), ("--fresh",)):
                assert "another run of hlogn is writing" in probing.refusal(words, *more)
        finally:
            probing.write("go", "")
    assert first.returncode == 0
    written = {file.name: file for file in probing.folder.glob("o.*")}
    assert set(written) == {"o.json", "o.probes.jsonl"}
    assert stat.S_IMODE(written["o.probes.jsonl"].stat().st_mode) == 0o600
    assert not any(TOKEN in file.read_text() for file in written.values())


def test_the_journal_never_replaces_a_log_that_is_read(inputs):
    inputs.write("o.probes.jsonl", "test,size,time (us),nodes,ppn\npingpong,8,1.5,2,1\n")
    words = "calibrate --cluster here.json --out o.json --measurements o.probes.jsonl --probe"
    assert "one of the inputs" in inputs.refusal(words)


def test_a_profile_tells_arguments_apart_without_holding_them(probing, mpirun):
    probing.write(
        "app.c", "#include <mpi.h>\nint main() { MPI_Init(0, 0); return MPI_Finalize(); }"
    )
    subprocess.run(["mpicc", "app.c", "-o", "app"], cwd=probing.folder, check=True)
    for token in (TOKEN, TOKEN, "other"):
        probing.run("profile --out q --", *mpirun, "-n", 2, "./app", f"--token={token}")
    printed = probing.run("profile q --json").stdout
    files = [file.read_text() for file in (probing.folder / "q").rglob("*.json")]
    assert len(files) == 6 and not any(TOKEN in text for text in [printed, *files])
    first, again, other = (run["arguments_digest"] for run in json.loads(printed)["runs"])
    assert first == again != other


def test_neither_a_logs_command_nor_its_environment_reaches_a_machine(inputs):
    run = json.loads((Path(__file__).parents[1] / "reading/cases/nccl-tests.json").read_text())
    inputs.write("nccl.json", run | {"env": [f"TOKEN={TOKEN}"], "args": [*run["args"], TOKEN]})
    log = (inputs.folder / "osu.txt").read_text()
    inputs.write("osu.txt", f"+ mpirun -x KEY={TOKEN} osu_latency --key {TOKEN}\n{log}")
    done = inputs.run("calibrate --cluster c.json --out m.json --measurements nccl.json --json")
    printed = inputs.run("import osu.txt nccl.json --json").stdout
    assert TOKEN not in done.stdout + printed + (inputs.folder / "m.json").read_text()


def test_a_reports_folder_keeps_no_table_of_an_earlier_one(package):
    own = {"notes.csv": "a,b\r\n", "01-my-runs.csv": "\ufeffNodes,Time (s)\r\n1,2\r\n"}
    folder = Path("tables")
    folder.mkdir()
    for name, text in own.items():
        (folder / name).write_text(text)
    of_jobs = package.report(package.calibrate("th1a.json"), "npb-cg", [4, 16])
    of_runs = package.report(runs="runs.csv", scaling="strong", nodes=[8])
    for report in (of_jobs, of_runs, of_jobs):
        files = report.save_tables(folder)
        assert {file.name for file in folder.iterdir()} == {*own, *(file.name for file in files)}


def test_a_report_never_removes_the_table_that_it_was_made_from(package, inputs):
    files = package.report(runs="runs.csv", scaling="strong", nodes=[8]).save_tables("t")
    (timed,) = [file for file in files if "timed-runs" in file.name]
    words = f"report {timed} --scaling strong --nodes 8 --metric Measured --csv t"
    assert "one of the inputs" in inputs.refusal(words)


@pytest.mark.parametrize(
    ("make", "file"),
    [
        (lambda h: h.calibrate("c.json"), "c.json"),
        (lambda h: h.calibrate("c.json").changed("bandwidth=2x"), "osu.txt"),
        (lambda h: h.import_logs("osu.txt"), "osu.txt"),
        (lambda h: h.extrapolate("runs.csv", "strong", [8]).to_workload(), "runs.csv"),
        (lambda h: h.load_workload("p"), "p/run-1/rank-0.json"),
        (lambda h: h.report(h.load_machine("m.json"), "w.json", [1, 2]), "m.json"),
        (lambda h: h.report("m.json", h.load_workload("w.json"), [1, 2]), "w.json"),
    ],
)
def test_python_saves_over_nothing_that_it_was_made_from(package, make, file):
    before = Path(file).read_bytes()
    made = make(package)
    with pytest.raises(package.InputError, match="one of the inputs"):
        made.save(file)
    assert Path(file).read_bytes() == before
    Path("other").touch(0o600)
    made.save("other")
    assert stat.S_IMODE(Path("other").stat().st_mode) == 0o600
