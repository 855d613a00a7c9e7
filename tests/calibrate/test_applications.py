"""Programs fitted to timed runs through a Machine, and carried to other Machines."""

import json
import math
import random
import sys
from pathlib import Path

import pytest
from pytest import approx

ROOT = Path(__file__).resolve().parents[2]
APPLICATIONS = sorted(file.stem for file in (ROOT / "configs/applications").glob("*.json"))
CPU = {"peak_flops": "1 Tflop/s", "memory_bandwidth": "200 GB/s", "clock": "2.5 GHz"}
NETWORK = {"latency": "2 us", "bandwidth": "10 GB/s"}
STRONG = "extrapolate runs.csv --scaling strong --machine a.json"
RUNS = {1: 412, 2: 209, 4: 110, 8: 61, 16: 38}
TURNING = {1: 100, 2: 55, 4: 40, 8: 60, 16: 120}
# A solver of whose constants the description below knows only the rough size.
SOLVER = {
    "parameters": {"size": 4e6, "steps": 2000},
    "let": {"part": "size / ranks"},
    "phases": {
        "product": {"spread": 1},
        "halos": {"spread": 1},
        "sums": {"spread": 1},
    },
    "steps": [
        {
            "repeat": "steps",
            "steps": [
                {
                    "phase": "product",
                    "compute": "product",
                    "bytes": "300 * part",
                    "working_set": 1e10,
                },
                {"phase": "halos", "halo": 3, "bytes": "8 * part^(2/3)"},
                {"phase": "sums", "collective": "allreduce", "bytes": 8},
            ],
        }
    ],
}


def machine(hlogn, name, network=NETWORK, cores=32, gpus=0, **cpu):
    node = {"count": 256, "cores": cores, "gpus": gpus, "cpu": CPU | cpu}
    node |= {"gpu": "A100 40GB"} if gpus else {}
    hlogn.write(f"{name}.json", {"name": name, "nodes": [node], "published": {"network": network}})


def write_runs(hlogn, runs, name="runs.csv", **columns):
    """A column is a function of the nodes, or one value for all."""
    rows = [["nodes", "seconds", *columns]]
    for nodes, seconds in runs.items():
        rows.append(
            [nodes, seconds, *(it(nodes) if callable(it) else it for it in columns.values())]
        )
    hlogn.write(name, "".join(",".join(map(str, row)) + "\n" for row in rows))


def fit(hlogn, options="", runs=RUNS, **columns):
    write_runs(hlogn, runs, **columns)
    return hlogn.json(f"{STRONG} --nodes 64 --save-workload w.json {options}")


def predicted(hlogn, name, nodes, options="", workload="w.json"):
    command = f"predict --machine {name}.json --workload {workload} --nodes {nodes} {options}"
    return hlogn.json(command)["predictions"]


def seconds(hlogn, name, nodes, options=""):
    return predicted(hlogn, name, nodes, options)[0]["seconds"]


def has_note(result, words):
    return any(words in note for note in result["notes"])


@pytest.fixture(autouse=True)
def first_machine(hlogn):
    machine(hlogn, "a")


@pytest.mark.parametrize("application", APPLICATIONS)
def test_each_application_keeps_its_runs_and_follows_the_machine(hlogn, application):
    result = fit(hlogn, f"--application {application}")
    assert result["applications"] == {application: 1}
    own = predicted(hlogn, "a", "1,2,4,8,16,64,97")
    assert [it["seconds"] for it in own[:5]] == approx(list(RUNS.values()), rel=1e-6)
    for key in ("seconds", "low", "high", "limited_by", "would_narrow"):
        assert own[5][key] == approx(result["predictions"][0][key])
    for it in own:
        assert sum(it["phases"].values()) == approx(it["seconds"])
        assert sum(it["breakdown"].values()) == approx(it["seconds"])
    machine(hlogn, "slow", {"latency": "200 us", "bandwidth": "100 MB/s"})
    assert seconds(hlogn, "slow", 1) == approx(RUNS[1])
    assert seconds(hlogn, "slow", 16) > 1.05 * RUNS[16]
    machine(hlogn, "fast", peak_flops="2 Tflop/s", memory_bandwidth="400 GB/s", clock="5 GHz")
    assert seconds(hlogn, "fast", 1) == approx(RUNS[1] / 2, rel=0.15)


@pytest.mark.parametrize(
    ("application", "more", "less"),
    [
        ("opensbli", {"memory_bandwidth": "400 GB/s"}, {"peak_flops": "2 Tflop/s"}),
        ("gromacs", {"peak_flops": "2 Tflop/s"}, {"memory_bandwidth": "400 GB/s"}),
        ("lammps", {"clock": "5 GHz"}, {"peak_flops": "2 Tflop/s"}),
        ("minife", {"cache": "8 GiB"}, {"clock": "5 GHz"}),
    ],
)
def test_a_program_gains_most_from_what_limits_it(hlogn, application, more, less):
    fit(hlogn, f"--application {application}")
    machine(hlogn, "more", **more)
    machine(hlogn, "less", **less)
    assert 1.1 * seconds(hlogn, "more", 2) < seconds(hlogn, "less", 2) < RUNS[2]


def true_runs(hlogn, name, nodes):
    """The solver with twice the bytes, three halos and four sums."""
    factors = {"product": {"factor": 2}, "halos": {"factor": 3}, "sums": {"factor": 4}}
    hlogn.write("true.json", SOLVER | {"phases": factors})
    return {it["nodes"]: it for it in predicted(hlogn, name, nodes, workload="true.json")}


def test_a_users_own_description_carries_to_a_far_slower_network(hlogn):
    hlogn.write("solver.json", SOLVER)
    runs = true_runs(hlogn, "a", "1,2,4,8,16,32")
    fit(
        hlogn,
        "--application solver.json",
        {nodes: it["seconds"] for nodes, it in runs.items()},
        size=4e6,
        comm_seconds=lambda nodes: runs[nodes]["breakdown"]["communication"],
    )
    machine(hlogn, "slow", {"latency": "40 us", "bandwidth": "1 GB/s"})
    truth = true_runs(hlogn, "slow", "32")[32]["seconds"]
    assert truth > 3 * runs[32]["seconds"]
    (guess,) = predicted(hlogn, "slow", 32)
    assert guess["seconds"] == approx(truth, rel=0.15)
    assert guess["limited_by"] in ("halos", "sums")


def test_generic_kinds_are_weighed_and_cover_a_slower_network(hlogn):
    runs = true_runs(hlogn, "a", "1,2,4,8,16,32")
    result = fit(hlogn, runs={nodes: it["seconds"] for nodes, it in runs.items()})
    assert len(result["applications"]) > 1
    assert sum(result["applications"].values()) == approx(1)
    machine(hlogn, "slow", {"latency": "20 us", "bandwidth": "1 GB/s"})
    (guess,) = predicted(hlogn, "slow", 32)
    assert guess["low"] < true_runs(hlogn, "slow", "32")[32]["seconds"] < guess["high"]
    assert guess["seconds"] > 1.5 * runs[32]["seconds"]


def test_a_timer_tells_computing_from_messages(hlogn):
    machine(hlogn, "slow", {"latency": "20 us", "bandwidth": "1 GB/s"})
    slowed = {}
    for share in (0.02, 0.3):
        fit(hlogn, "--application lammps", comm_seconds=lambda p, it=share: it * RUNS[p] * p / 16)
        slowed[share] = predicted(hlogn, "a", 16)[0]["phases"]["halos"]
    assert slowed[0.3] > 2 * slowed[0.02]


@pytest.mark.parametrize("machine_option", ["", "--machine a.json"])
def test_a_measured_scale_gives_its_measurement(hlogn, machine_option):
    generator = random.Random(17)
    series = [{1: 177, 2: 88.7, 4: 44, 8: 22.5, 16: 11.6, 32: 5.9, 64: 3.3, 128: 3.6, 256: 3.8}]
    for _ in range(5):
        turn = generator.uniform(0, 3)
        series.append(
            {2**k: (500 / 2**k + turn * 2**k) * generator.lognormvariate(0, 0.3) for k in range(7)}
        )
    for runs in series:
        write_runs(hlogn, runs)
        nodes = ",".join(map(str, runs))
        command = f"extrapolate runs.csv --scaling strong --nodes {nodes} --save-workload w.json"
        result = hlogn.json(f"{command} {machine_option}")
        for predictions in (result["predictions"], predicted(hlogn, "a", nodes)):
            assert [it["seconds"] for it in predictions] == approx(list(runs.values()), rel=1e-6)
            assert all(it["low"] < it["seconds"] < it["high"] for it in predictions)


@pytest.mark.parametrize("application", ["castep", "gromacs", "opensbli"])
def test_a_series_that_gets_slower_does_not_recover(hlogn, application):
    fit(hlogn, f"--application {application}", TURNING)
    times = [it["seconds"] for it in predicted(hlogn, "a", "16,32,64,128")]
    assert [round(it, 3) for it in times] == sorted(round(it, 3) for it in times)


@pytest.mark.parametrize("runs", [RUNS, TURNING])
@pytest.mark.parametrize("also", [False, True])
def test_another_name_makes_no_machine_faster(hlogn, runs, also):
    machine(hlogn, "twin")
    write_runs(hlogn, {1: runs[1]}, "twin.csv")
    fit(hlogn, "--application gromacs" + also * " --also twin.json=twin.csv", runs)
    for nodes in (32, 128):
        assert seconds(hlogn, "twin", nodes) == approx(seconds(hlogn, "a", nodes), rel=0.1)


@pytest.mark.parametrize("also", [False, True])
def test_local_waits_carry_to_another_processor_only_in_part(hlogn, also):
    work = {"phase": "work", "compute": "work", "scalar_flops": "size / ranks"}
    wait = {"phase": "wait", "compute": "wait", "scalar_flops": "size / 3200"}
    program = {"parameters": {"size": 1e12, "steps": 1}}
    program["steps"] = [work, wait | {"counts_as": "waiting"}]
    machine(hlogn, "twin")
    machine(hlogn, "other", peak_flops="2 Tflop/s")
    write_runs(hlogn, {1: 101}, "other.csv", size=1e12)

    def waits_of_other(times_usual, local):
        phases = {"work": {"spread": 0.1}, "wait": {"spread": 2, "local": local}}
        hlogn.write("waits.json", program | {"phases": phases})
        runs = {nodes: 100 / nodes + times_usual for nodes in RUNS}
        fit(
            hlogn,
            "--application waits.json" + also * " --also other.json=other.csv",
            runs,
            size=1e12,
        )
        twin, other = (predicted(hlogn, name, 16)[0]["phases"] for name in ("twin", "other"))
        return other["wait"] / twin["wait"]

    assert waits_of_other(1, local=True) == approx(1, rel=0.15)
    assert 0.2 < waits_of_other(10, local=True) < 0.5
    assert waits_of_other(10, local=False) > 0.75


def test_a_larger_problem_on_as_many_more_nodes_is_no_faster(hlogn):
    fit(hlogn, "--application gromacs")
    times = [seconds(hlogn, "a", 8 * times, f"--set size={times}") for times in (1, 2, 4, 8)]
    assert times == sorted(times)


def test_a_small_change_of_the_machine_changes_little(hlogn):
    fit(hlogn, "--application gromacs")
    (changed,) = predicted(hlogn, "a", 8, "--what-if cores=31")
    assert changed["seconds"] == approx(RUNS[8], rel=0.05)
    assert changed["high"] / changed["low"] < 1.6


def test_a_lone_rank_waits_for_nobody(hlogn):
    fit(hlogn, "--application cp2k", ranks=lambda nodes: nodes)
    assert predicted(hlogn, "a", 1)[0]["breakdown"]["compute"] == approx(RUNS[1])


def test_ranks_without_nodes_fill_the_machines(hlogn):
    hlogn.write("runs.csv", "ranks,seconds\n" + "".join(f"{32 * p},{t}\n" for p, t in RUNS.items()))
    result = hlogn.json(f"{STRONG} --nodes 4")
    assert result["predictions"][0]["seconds"] == approx(RUNS[4])
    assert not has_note(result, "count as nodes")


def test_one_run_on_the_new_cluster_corrects_the_rest(hlogn):
    machine(hlogn, "b", cores=64, peak_flops="3 Tflop/s")
    before = fit(hlogn, "--application openfoam --target b.json")
    assert before["measured"] == []
    assert "one run on this cluster" in before["predictions"][0]["would_narrow"]
    assert before["next_run"]["width_after"] < before["next_run"]["width_before"]
    unaided = predicted(hlogn, "b", "2,4")
    write_runs(hlogn, {2: 2 * unaided[0]["seconds"]}, "b.csv")
    fit(hlogn, "--application openfoam --also b.json=b.csv")
    aided = predicted(hlogn, "b", "2,4")
    assert aided[0]["seconds"] == approx(2 * unaided[0]["seconds"])
    assert aided[1]["seconds"] == approx(2 * unaided[1]["seconds"], rel=0.15)
    assert aided[1]["high"] / aided[1]["low"] < unaided[1]["high"] / unaided[1]["low"]
    assert seconds(hlogn, "a", 8) == approx(RUNS[8])

    rows = [f"a,{nodes},{time}" for nodes, time in RUNS.items()]
    hlogn.write(
        "all.csv", "\n".join(["cluster,nodes,seconds", f"b,2,{aided[0]['seconds']}", *rows])
    )
    both = "--machine a.json --machine b.json --application openfoam --target b.json"
    joined = hlogn.json(f"extrapolate all.csv --scaling strong --nodes 4 {both}")
    assert joined["predictions"][0]["seconds"] == approx(aided[1]["seconds"], rel=1e-3)


def test_a_workloads_own_ranks_per_gpu_wins(hlogn):
    steps = [{"compute": "work", "seconds": "ranks_per_gpu"}]
    for own in ({"parameters": {"ranks_per_gpu": 3}}, {"let": {"ranks_per_gpu": 3}}):
        hlogn.write("w.json", own | {"steps": steps})
        assert seconds(hlogn, "a", 1) == 3


def test_threads_and_ranks_count(hlogn):
    fit(hlogn, "--application castep", ranks=lambda nodes: 8 * nodes, threads=4)
    machine(hlogn, "wide", cores=64, peak_flops="2 Tflop/s", memory_bandwidth="400 GB/s")
    (usual,) = predicted(hlogn, "wide", 2)
    assert (usual["ranks"], usual["plan"][0]["threads"]) == (32, 4)
    assert predicted(hlogn, "wide", 2, "--set threads=8")[0]["ranks"] == 16
    assert seconds(hlogn, "a", 1, "--set threads=1 --ranks-per-node 8") > 2 * RUNS[1]
    assert seconds(hlogn, "a", 1, "--set threads=8 --ranks-per-node 8") == approx(RUNS[1])
    assert "whole number" in hlogn.refusal(
        "predict --machine a.json --workload w.json --nodes 1 --set threads=0.5"
    )


def test_runs_of_two_layouts_are_not_pooled(hlogn):
    rows = [f"{nodes},{32 * nodes},1,{time}" for nodes, time in RUNS.items()]
    hlogn.write("runs.csv", "\n".join(["nodes,ranks,threads,seconds", *rows, "8,32,8,90"]))
    result = hlogn.json(f"{STRONG} --nodes 8 --application gromacs --save-workload w.json")
    assert (result["predictions"][0]["seconds"], result["rows"]["used"]) == (approx(RUNS[8]), 6)
    assert seconds(hlogn, "a", 8, "--set threads=8") == approx(90)


def test_weak_scaling_keeps_a_nodes_part(hlogn):
    write_runs(hlogn, {1: 100, 8: 104, 27: 107}, size=lambda nodes: 3e6 * nodes)
    weak = "extrapolate runs.csv --scaling weak --machine a.json --application lulesh"
    assert (
        107
        < hlogn.json(f"{weak} --nodes 64 --save-workload w.json")["predictions"][0]["seconds"]
        < 120
    )
    assert seconds(hlogn, "a", 8, "--set size=6e6") == approx(208, rel=0.15)


def test_runs_on_cpus_do_not_predict_gpus_unless_a_factor_or_a_run_says_how(hlogn):
    machine(hlogn, "g", gpus=4)
    fit(hlogn, "--application lammps")
    result = hlogn.json("predict --machine g.json --workload w.json --nodes 1")
    assert result["predictions"][0]["seconds"] == approx(RUNS[1])
    assert has_note(result, "timed on CPUs")
    assert seconds(hlogn, "g", 1, "--set gpu_speedup=4") == approx(RUNS[1] / 4, rel=0.1)
    assert seconds(hlogn, "a", 1, "--set gpu_speedup=4") == approx(RUNS[1])

    write_runs(hlogn, {1: 40}, "g.csv", gpus=4, ranks=4)
    fit(hlogn, "--application lammps --also g.json=g.csv")
    on_gpus = predicted(hlogn, "g", "1,2", "--set mode=gpu")
    assert (on_gpus[0]["seconds"], on_gpus[0]["ranks"]) == (approx(40), 4)
    assert 18 < on_gpus[1]["seconds"] < 35


def test_runs_on_gpus_follow_the_gpu_and_need_one(hlogn):
    machine(hlogn, "g", gpus=4)
    write_runs(hlogn, RUNS, gpus=lambda nodes: 4 * nodes)
    assert "used GPUs" in hlogn.refusal(f"{STRONG} --nodes 2")
    command = "extrapolate runs.csv --scaling strong --nodes 2 --application minife"
    hlogn.run(f"{command} --machine g.json --save-workload w.json")
    machine(hlogn, "twice", gpus=8)
    assert seconds(hlogn, "twice", 1) == approx(RUNS[2], rel=0.1)
    assert seconds(hlogn, "aws-p5", 1) < seconds(hlogn, "twice", 1) / 1.5
    assert "needs a GPU" in hlogn.refusal("predict --machine a.json --workload w.json --nodes 1")


def write_logs(hlogn, output=0.0):
    (hlogn.folder / "logs").mkdir()
    for nodes, time in RUNS.items():
        ranks = 32 * nodes
        hlogn.write(
            f"logs/{nodes}.log",
            "LAMMPS (2 Aug 2023)\n"
            f"Loop time of {time + output} on {ranks} procs for 100 steps with 8000000 atoms\n"
            f"99.0% CPU use with {ranks} MPI tasks x 1 OpenMP threads\n"
            "MPI task timing breakdown:\n"
            f"Comm    | 1 | {5 + math.log2(nodes)} | 20 | 5.0 | 10.00\n"
            f"Output  | 0 | {output} | 20 | 0.0 | 1.00\n"
            "Total wall time: 0:10:24\n",
        )


def test_logs_name_their_program_and_file_io_stays_apart(hlogn):
    write_logs(hlogn, output=7)
    machine(hlogn, "fast", peak_flops="2 Tflop/s", memory_bandwidth="400 GB/s", clock="5 GHz")
    command = "extrapolate logs --scaling strong --nodes 1 --machine a.json"
    own = hlogn.json(f"{command} --save-workload w.json")
    assert own["applications"] == {"lammps": 1}
    assert own["predictions"][0]["seconds"] == approx(RUNS[1] + 7)
    assert has_note(own, "File I/O is outside the model")
    (other,) = hlogn.json(f"{command} --target fast.json")["predictions"]
    assert other["breakdown"]["file_io"] == approx(7)
    assert sum(other["breakdown"].values()) == approx(other["seconds"])
    assert seconds(hlogn, "fast", 1) == approx(other["seconds"])
    assert "logs of lammps, and not of gromacs" in hlogn.refusal(f"{command} --application gromacs")


def test_logs_without_their_nodes_need_a_machine_or_the_ranks_of_a_node(hlogn):
    write_logs(hlogn)
    command = "extrapolate logs --scaling strong --nodes 4"
    assert "but not its nodes; give --ranks-per-node" in hlogn.refusal(command)
    assert hlogn.json(f"{command} --ranks-per-node 16")["predictions"][0]["seconds"] == approx(
        RUNS[2]
    )
    assert has_note(hlogn.json(f"{command} --machine a.json"), "taken to have filled")


def test_the_other_commands_take_a_fitted_program(hlogn):
    fit(hlogn, "--application minife", size=1e8)
    expected = seconds(hlogn, "a", 2)
    simulated = hlogn.json("simulate --machine a.json --workload w.json --nodes 2")
    assert simulated["seconds"] == approx(expected, rel=0.05)
    assert seconds(hlogn, "a", 16, "--what-if latency=10x") > RUNS[16]
    scaled = hlogn.json("scale --machine a.json --workload w.json --base-nodes 4 --nodes 16")
    assert scaled["predictions"][0]["size"] > 1e8
    plan = hlogn.json("plan --machine a.json --workload w.json --deadline 100s")
    assert 4 < plan["recommended"]["nodes"] <= 16


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--application gromax", 'unknown application "gromax"; did you mean "gromacs"'),
        ("--application bare.json", "bare.json:1: this step is in no phase"),
        ("--application sizeless.json", 'needs the parameter "size"'),
        ("--also runs.csv", "give a Machine and the runs on it"),
        ("--also a.json=runs.csv", 'runs on "a" are given twice'),
        ("--machine archer2.json", "does not say on which Machine it ran"),
        ("--ranks-per-node 1000", 'has 1000 threads on a node, and "a" has 32 cores'),
    ],
)
def test_bad_input_is_refused(hlogn, options, words):
    write_runs(hlogn, RUNS)
    steps = [{"compute": "work", "flops": 1e9}]
    hlogn.write("bare.json", {"parameters": SOLVER["parameters"], "steps": steps})
    hlogn.write("sizeless.json", {"steps": steps})
    assert words in hlogn.refusal(f"{STRONG} --nodes 64 --save-workload w.json {options}")
    assert not (hlogn.folder / "w.json").exists()


def test_nothing_is_carried_or_predicted_without_its_evidence(hlogn):
    write_runs(hlogn, RUNS)
    bare = "extrapolate runs.csv --scaling strong --nodes 64"
    assert "give that as --machine" in hlogn.refusal(f"{bare} --target a.json")
    assert "unknown application" in hlogn.refusal(f"{bare} --application gromax")
    assert "needs timed runs" in hlogn.refusal("predict --machine a.json --workload wrf --nodes 4")
    hlogn.run(f"{bare} --save-workload w.json")
    result = hlogn.json("predict --machine a.json --workload w.json --nodes 4")
    assert has_note(result, "ignores the Machine")


@pytest.mark.parametrize(
    "damage",
    [
        lambda cluster: cluster["factors"][0].pop(),
        lambda cluster: cluster["factors"].pop(),
        lambda cluster: cluster["misfits"].reverse(),
        lambda cluster: cluster["misfits"].clear(),
    ],
)
def test_a_damaged_fit_is_refused(hlogn, damage):
    fit(hlogn, "--application wrf")
    saved = json.loads((hlogn.folder / "w.json").read_text())
    damage(saved["fit"]["clusters"][0])
    hlogn.write("w.json", saved)
    assert "fit the runs again" in hlogn.refusal(
        "predict --machine a.json --workload w.json --nodes 4"
    )


def test_real_lammps_logs_foresee_a_slower_network(hlogn):
    folder = ROOT / "notebooks/lammps"
    machines = ["--machine", folder / "5gbit.json", "--target", folder / "1gbit.json"]
    result = hlogn.json("extrapolate --scaling strong --nodes 2,4", folder / "logs", *machines)
    rows = [line.split(",") for line in (folder / "measured.csv").read_text().splitlines()]
    for it in result["predictions"]:
        times = sorted(float(row[2]) for row in rows if row[:2] == ["1gbit", str(it["nodes"])])
        assert it["seconds"] == approx(times[1], rel=0.12)


def test_real_runs_on_real_clusters(hlogn, data):
    """bench/applications has the targets. These bounds hold what is reached."""
    sys.path.insert(0, str(ROOT / "bench/applications"))
    from carried import by_task, coverage_of, errors_of
    from reference import Reference
    from tasks import Trial

    points = by_task(Trial(Reference(data / "applications"), hlogn.program, hlogn.folder).judge())
    for task, count, median, mean in [
        ("other processor", 144, 22, 30),
        ("other network", 190, 8, 42),
        ("one run on B", 261, 11, 18),
        ("strong", 69, 16.3, 23),
    ]:
        errors = sorted(errors_of(points[task]))
        assert len(errors) == count
        assert errors[count // 2] <= median, task
        assert sum(errors) / count <= mean, task
        assert 0.85 <= coverage_of(points[task]) <= 0.95, task


def test_choices_between_real_clusters(hlogn, data):
    """Nine in ten is the target. These bounds hold what is reached, and the chances' honesty."""
    sys.path.insert(0, str(ROOT / "bench/applications"))
    from offers import choices, differing
    from reference import Reference
    from tasks import Trial

    made = list(choices(Trial(Reference(data / "applications"), hlogn.program, hlogn.folder)))
    clear = [it.right for it in differing(made)]
    assert len(clear) == 454
    assert sum(clear) >= 0.8 * len(clear)
    for same_processor, fewest in ((False, 100), (True, 8)):
        sure = [it.right for it in made if it.chance >= 0.9 and it.same_processor == same_processor]
        assert len(sure) >= fewest
        assert sum(sure) >= 0.9 * len(sure)
