"""Calibrating through a real Slurm of two emulated nodes, which the tests start themselves."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

QUICK = {"max_bytes": "4 KiB", "classes": [], "gpu_classes": []}
# Quotes, a command and a pattern of sbatch's, none of which may be acted on.
ODD_NAME = "a b'\"$(touch hit)%j"


@pytest.fixture(scope="module")
def slurm(testbed, tmp_path_factory):
    """The start of a command line that runs on this Slurm's login node."""
    path = os.environ["PATH"] + ":/usr/sbin:/sbin"
    if not all(shutil.which(name, path=path) for name in ("slurmctld", "slurmd", "munged", "srun")):
        pytest.skip("Slurm is not installed")
    private = ["unshare", "--pid", "--fork", "--mount-proc", "--kill-child"]
    if subprocess.run([*private, "true"]).returncode != 0:
        pytest.skip("PID namespaces are not allowed here")
    folder = tmp_path_factory.mktemp("slurm")
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("SLURM", "SBATCH"))}
    with subprocess.Popen(
        [*private, testbed, "2", "1gbit", Path(__file__).with_name("slurm-daemons"), folder],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=inherited | {"CORES": "1", "PATH": path},
    ) as daemons:
        try:
            assert daemons.stdout.readline() == b"ready\n"
            inside = Path(f"/proc/{daemons.pid}/task/{daemons.pid}/children").read_text().strip()
            # Open MPI is to find its nodes, and start its ranks, through Slurm.
            own = ("OMPI_MCA_plm", "OMPI_MCA_orte")
            settings = (folder / "environment").read_text().split("\0")[:-1]
            settings = [setting for setting in settings if not setting.startswith(own)]
            yield ["nsenter", "-t", inside, "-n", "-m", "-u", "-p", "env", "-i"], settings
        finally:
            daemons.kill()


@pytest.fixture
def login(slurm, hlogn):
    """Runs a command there, in the test's folder, with the built hlogn."""
    enter, settings = slurm

    def run(words, *more, status=0):
        command = [*words.split(), *more]
        command = [hlogn.program.with_name(w) if w.startswith("hlogn") else w for w in command]
        result = subprocess.run(
            [*enter, "-C", hlogn.folder, *settings, *command], capture_output=True, text=True
        )
        assert result.returncode == status, result.stderr
        return result

    return run


def write_cluster(hlogn, nodes=None, command=None, **slurm):
    launcher = {"command": command, "slurm": {"partition": "short", "mpi": "pmix"} | slurm}
    nodes = nodes or [{"count": 2, "cores": 1}]
    hlogn.write("c.json", {"nodes": nodes, "launcher": launcher, "probes": QUICK})


def network_of(summary):
    (latency, *_) = [p for p in summary["parameters"] if (p["part"], p["name"]) == ("network", "t")]
    return latency["provenance"]


def test_a_submitted_calibration_comes_back_as_a_machine(hlogn, login):
    prologue = ["export SITE=here", 'echo "$SITE $SLURM_JOB_NUM_NODES" >prologue.txt', "cd /"]
    write_cluster(hlogn, account=ODD_NAME, time="00:10:30", options=["--hold"], prologue=prologue)
    (hlogn.folder / ODD_NAME).mkdir()
    command = ("hlogn-calibrate --cluster c.json --json --out", f"{ODD_NAME}/m.json")

    job = json.loads(login(*command, "--submit").stdout)["job"]
    asked = login(f"squeue -h -j {job} -o %a|%P|%l|%D").stdout
    assert asked == f"{ODD_NAME}|short|11:00|2\n"
    assert "is still PENDING" in login(*command, "--collect", status=1).stderr
    assert json.loads(login(*command, "--submit").stdout)["job"] == job
    assert f"scancel {job}" in login(*command, "--fresh", status=2).stderr

    login(f"scontrol release {job}")
    login(f"srun -p short --dependency=afterany:{job} true")
    assert network_of(json.loads(login(*command, "--collect").stdout)) == "measured"
    assert (hlogn.folder / "prologue.txt").read_text() == "here 2\n"
    assert "probing" in (hlogn.folder / ODD_NAME / "m.probes.slurm/job.log").read_text()
    assert not list(hlogn.folder.rglob("hit"))
    answer = hlogn.json("predict --collective allreduce --bytes 8 --nodes 64 --machine", command[1])
    assert answer["predictions"][0]["seconds"] > 0
    assert "no job is waiting" in login(*command, "--collect", status=2).stderr


@pytest.mark.usefixtures("brief_probes")
def test_the_documented_commands(hlogn, login):
    page = (Path(__file__).parents[2] / "docs/slurm.md").read_text()
    lines = page.split("```sh\n")[1].split("```")[0].splitlines()
    wait, submit, collect, inside = (line.split("#")[0] for line in lines)
    write_cluster(hlogn)
    (hlogn.folder / "c.json").rename(hlogn.folder / "mine.json")
    login(wait)
    (hlogn.folder / "mine.probes.jsonl").unlink()
    job = json.loads(login(submit, "--json").stdout)["job"]
    login(f"srun -p short --dependency=afterany:{job} true")
    login(collect)
    login(inside.replace("-N 4", "-p short -N 2"))
    assert hlogn.json("predict --machine mine.machine.json --collective barrier --nodes 2")


@pytest.mark.usefixtures("brief_probes")
def test_named_hosts_keep_their_groups(hlogn, login):
    groups = [
        {"name": n, "count": 1, "cores": 1, "hosts": [h]} for n, h in [("x", "c2"), ("y", "c1")]
    ]
    write_cluster(hlogn, groups)
    summary = json.loads(login("hlogn calibrate --cluster c.json --json").stdout)
    assert network_of(summary) == "measured"
    hosts = hlogn.json("import", summary["probe_log"])["hosts"]
    assert [(host["host"], host["group"]) for host in hosts] == [("c2", "x"), ("c1", "y")]


@pytest.mark.usefixtures("brief_probes")
def test_ranks_follow_the_order_of_the_hosts(hlogn, login):
    write_cluster(hlogn, [{"count": 2, "cores": 1, "hosts": ["c2", "c1"]}])
    login("hlogn calibrate --cluster c.json")
    assert [host["host"] for host in hlogn.json("import c.probes.jsonl")["hosts"]] == ["c2", "c1"]


def test_an_acceptance_test_comes_back_with_its_verdict(hlogn, login):
    write_cluster(hlogn, [{"count": 2, "nic_bandwidth": "400 Gb/s"}])
    done = login("hlogn accept --cluster c.json --only links", status=1)
    assert "not accepted: c1, c2" in done.stderr


@pytest.mark.parametrize("command", ["srun", "mpirun"])
@pytest.mark.usefixtures("brief_probes")
def test_inside_an_allocation_its_nodes_are_probed_and_nothing_is_submitted(hlogn, login, command):
    write_cluster(hlogn, [{"count": 500, "cores": 1}], command)
    done = login("salloc -p short -N 2 hlogn-calibrate --cluster c.json --json")
    assert network_of(json.loads(done.stdout)) == "measured"
    assert not list(hlogn.folder.glob("*.slurm"))


@pytest.mark.parametrize(
    ("settings", "status", "said"),
    [
        ({"partition": "long"}, 2, "invalid partition"),
        ({"gpus": 4}, 2, "sbatch refused"),
        ({"prologue": "echo no such module >&2; false"}, 1, "no such module"),
        ({"prologue": "scancel $SLURM_JOB_ID; sleep 60"}, 1, "ended as CANCELLED"),
        ({"mpi": "none"}, 1, "left no result"),
    ],
)
def test_a_job_that_is_refused_or_fails_says_why(hlogn, login, settings, status, said):
    write_cluster(hlogn, **settings)
    assert said in login("hlogn calibrate --cluster c.json", status=status).stderr
    assert not list(hlogn.folder.glob("*.machine.json"))
    assert not list(hlogn.folder.glob("*/job.json"))


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"time": 30}, 'as in "30 min"'),
        ({"time": "1:30"}, 'as in "30 min"'),
        ({"options": ["--qos", "debug"]}, '"--qos=debug"'),
        ({"acount": "x"}, '"account"'),
        ({"nodes": [{"count": 1}, {"count": 1}]}, 'list the "hosts"'),
    ],
)
def test_bad_settings_are_refused_before_slurm_is_asked(hlogn, settings, said):
    write_cluster(hlogn, **settings)
    assert said in hlogn.refusal("calibrate --cluster c.json")


def test_its_history_goes_through_jobs_plan_and_report(hlogn, login):
    # Nodes, seconds and minutes of limit. Only the fourth job can start beside the first.
    jobs = [(1, 16, 5), (2, 1, 5), (1, 1, 9), (1, 1, 1), (1, 1, 9)]
    script = "".join(
        f"sbatch --parsable -p short -J gmx_{n} -N {nodes} -t {limit} --wrap 'sleep {seconds}'\n"
        for n, (nodes, seconds, limit) in enumerate(jobs)
    )
    ids = login("bash -ec", script).stdout.split()
    login(f"srun -p short --dependency=afterany:{':'.join(ids)} true")
    (log,) = re.findall(r"JobCompLoc += (.*)", login("scontrol show config").stdout)
    own = [line for line in Path(log).read_text().splitlines(True) if "Name=gmx_" in line]
    hlogn.write("completed.log", "".join(own))
    fields = "JobID,JobName,User,Partition,Start,End,Elapsed,Timelimit,NNodes,State"
    hlogn.write("h.sacct", login(f"sacct -c -a -P -j {','.join(ids)} -o {fields}").stdout)
    hlogn.write("today.json", {"nodes": [{"count": 2, "cores": 1, "nic_bandwidth": "1 Gb/s"}]})

    history = hlogn.json("jobs completed.log --today today.json --replay --out mix.json")
    assert (history["jobs"], history["benchmark"]) == (len(jobs), ["gromacs"])
    assert hlogn.json("jobs h.sacct --today today.json")["node_hours"] == history["node_hours"]
    recorded, replayed = (history["replay"][key]["mean_wait"] for key in ("recorded", "replayed"))
    print(f"mean wait: {recorded:.2f} s recorded, {replayed:.2f} s replayed")
    assert replayed == pytest.approx(recorded, rel=0.2)
    ask = "--machine archer2.json --max-nodes 2 --jobs mix.json --today today.json"
    plan = hlogn.json(f"plan {ask}")
    assert plan["recommended"]["throughput"]["low"] > 1
    assert plan["candidates"][0]["queue"][0]["mean_wait"] < replayed
    hlogn.run(f"report {ask} --out report.html")
    assert "gromacs" in (hlogn.folder / "report.html").read_text()


def test_a_program_is_profiled_through_srun(login):
    job = "srun -p short --mpi=pmix -N 2 hlogn-cg --class S"
    (run,) = json.loads(login(f"hlogn profile --json -- {job}").stdout)["runs"]
    assert (run["complete"], run["nodes"], run["ranks"]) == (True, 2, 2)
