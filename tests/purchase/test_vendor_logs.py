"""HPL and HPCG logs, measurements against spec sheets, contracts, and acceptance from logs."""

import json
import shutil
from pathlib import Path

import hlogn as package
import pytest
from pytest import approx

HPCG_3_0 = """n104-8p-1t version: V3.0
Machine Summary: 
  Distributed Processes: 8
  Threads per processes: 2
Global Problem Dimensions: 
  Global nx: 208
Local Domain Dimensions: 
  nx: 104
  ny: 96
Benchmark Time Summary: 
  Total: 60.5
Floating Point Operations Summary: 
  Total: 1e11
__________ Final Summary __________: 
  HPCG result is VALID with a GFLOP/s rating of: 3.28908
"""  # noqa: W291


def stream(rate, elements=2e9, threads=192):
    return (
        f"STREAM version $Revision: 5.10 $\nArray size = {elements:.0f} (elements)\n"
        f"Number of Threads counted = {threads}\n"
        "Function    Best Rate MB/s  Avg time     Min time     Max time\n"
        f"Triad: {rate / 1e6:.1f} 0.1 0.1 0.1\n"
    )


def edit(cases, name, old, new, to=None):
    text = (cases.folder / name).read_text()
    assert old in text
    cases.write(to or name, text.replace(old, new))


def verdicts(cases, words, status):
    found = json.loads(cases.run(f"accept {words} --json", status=status).stdout)
    assert found["passed"] == (status == 0)
    return {test["test"]: test["verdict"] for test in found["tests"]}


def test_hpl_and_hpcg_import(cases):
    hpl, hpcg = cases.json("import HPL.out HPCG.txt")["measurements"]
    assert (hpl["flop_rate"], hpl["valid"], hpl["ranks"]) == (approx(375e12), True, 1536)
    assert (hpcg["flop_rate"], hpcg["valid"], hpcg["ranks"]) == (approx(6.4005e12), True, 12288)
    cases.write("old.yaml", HPCG_3_0)
    (old,) = cases.json("import old.yaml")["measurements"]
    assert (old["flop_rate"], old["seconds"], old["threads"]) == (approx(3.28908e9), 60.5, 2)
    assert old["settings"] == {"nx": "104", "ny": "96"}
    cases.write("saved.json", cases.json("import HPL.out"))
    assert cases.json("import saved.json")["measurements"] == [hpl]


@pytest.mark.parametrize(
    ("log", "old", "new", "valid"),
    [
        ("HPL.out", "PASSED", "FAILED", False),
        ("HPL.out", "3.7500e+05", "4.7500e+05", False),
        ("HPL.out", "...... PASSED", "", None),
        ("HPCG.txt", " VALID with a GFLOP/s rating of=6400.5", "=INVALID.", False),
    ],
)
def test_a_run_that_is_not_valid_fails_and_calibrates_nothing(cases, log, old, new, valid):
    edit(cases, log, old, new)
    (row,) = cases.json(f"import {log}")["measurements"]
    assert row["valid"] is valid
    assert list(verdicts(cases, f"{log} --cluster genoa.json", 1).values()) == ["fail"]
    cases.vary("genoa.json", "logged", measurements=[log])
    ask = f"predict --workload {row['benchmark']} --nodes 64 --machine"
    assert (
        cases.json(f"{ask} logged.json")["predictions"]
        == cases.json(f"{ask} genoa.json")["predictions"]
    )


def test_their_logs_calibrate(cases):
    cases.vary("genoa.json", "logged", measurements=["HPL.out", {"file": "HPCG.txt", "nodes": 64}])
    assert "taken to be on 64 node(s)" in cases.run("calibrate --cluster logged.json").stderr
    runs = {
        "hpl --set n=2400000,nb=384,p=32 --ranks-per-node 24": 375e12,
        "hpcg --set nx=104": 6.4005e12,
    }
    for words, rate in runs.items():
        before, after = (
            cases.json(f"predict --machine {name} --nodes 64 --workload {words}")["predictions"][0]
            for name in ("genoa.json", "logged.machine.json")
        )
        assert after["flop_rate"] == approx(rate, rel=1e-3)
        assert after["high"] / after["low"] < before["high"] / before["low"]


@pytest.mark.parametrize(
    ("ranks", "threads", "used"), [(1536, 8, True), (1536, 1, False), (12288, 1, False)]
)
def test_hpccs_solve_counts_only_if_it_filled_the_nodes(cases, ranks, threads, used):
    summary = f"Begin of Summary section.\nCommWorldProcs={ranks}\n"
    summary += f"STREAM_Threads={threads}\nEnd of Summary section.\n"
    cases.write(
        "hpcc.txt", f"Begin of HPL section.\n{(cases.folder / 'HPL.out').read_text()}{summary}"
    )
    cases.vary("genoa.json", "logged", measurements=[{"file": "hpcc.txt", "nodes": 64}])
    assert ("left cores idle" not in cases.run("calibrate --cluster logged.json").stderr) == used


def test_a_measured_network_wins_over_the_spec_sheet(cases):
    def rate(machine, gpus=4):
        ask = f"--bytes 1GiB --memory nccl --nodes 2 --ranks-per-node {gpus} --machine {machine}"
        answer = cases.json(f"predict --collective bcast {ask}")
        return 2**30 / answer["predictions"][0]["seconds"]

    logs = json.loads((cases.folder / "acc.json").read_text())["measurements"]
    cases.vary("acc.json", "osu", measurements=logs[:2])
    cases.vary("acc.json", "nccl", measurements=logs[2:])
    assert rate("h100.json") == approx(85e9, rel=0.01)
    assert rate("h100.json", gpus=1) == approx(85e9 / 4, rel=0.01)
    assert 23.5e9 < rate("acc.json") <= 24e9
    pingpong = "predict --collective pingpong --bytes 1GiB --memory nccl --machine acc.json"
    assert 2**30 / cases.json(pingpong)["predictions"][0]["seconds"] == approx(6e9, rel=0.02)
    assert [rate("osu.json"), rate("nccl.json")] == approx([24e9, 24e9], rel=0.01)
    found = verdicts(cases, "--cluster acc.json", 1)
    assert (found["bandwidth"], found["nccl_allreduce"]) == ("fail", "fail")


@pytest.mark.parametrize(
    ("log", "old", "new", "step"),
    [
        (
            "HPL.out",
            "24576.00             3.7500e+05",
            "98304.00             9.3750e+04",
            {"flops": 1e13},
        ),
        ("HPCG.txt", "6400.5", "1600.1", {"bytes": 1e12, "working_set": 1e9}),
    ],
)
def test_a_poor_rating_slows_other_programs_too(cases, log, old, new, step):
    edit(cases, log, old, new)
    cases.vary("genoa.json", "poor", measurements=[log])
    cases.write("w.json", {"steps": [{"compute": "k"} | step]})
    sound, poor = (
        cases.json(f"predict --workload w.json --nodes 1 --machine {name}.json")["predictions"][0]
        for name in ("genoa", "poor")
    )
    assert 3 < poor["seconds"] / sound["seconds"] < 6


def test_logs_are_held_to_the_promises(cases):
    promises = [
        {"test": "hpl", "value": "375 Tflop/s", "nodes": 64},
        {"test": "hpcg", "value": "7 Tflop/s"},
        {"test": "latency", "value": "1.5 us"},
        {"test": "stream", "value": "700 GB/s"},
        {"test": "gromacs", "value": "1 h", "steps": 1000},
    ]
    cases.vary("genoa.json", "offer", promises=promises)
    shutil.copy(Path(__file__).parents[1] / "reading/applications/gromacs.log", cases.folder)
    logs = "HPL.out HPCG.txt osu_lat_slow.txt gromacs.log"
    found = verdicts(cases, f"{logs} --cluster offer.json", 1)
    assert found == {
        "hpl": "pass",
        "hpcg": "fail",
        "latency": "pass",
        "bandwidth": "fail",
        "gromacs": "pass",
        "stream": "missing",
    }
    saved = package.load_acceptance(cases.folder / "offer.acceptance.json")
    assert not saved.passed
    assert set(saved.to_frame()["verdict"]) == {"pass", "fail", "missing"}
    assert verdicts(cases, "HPL.out --cluster offer.json --nodes 128", 1)["hpl"] == "missing"


def test_one_slow_node_fails_and_a_toy_run_proves_nothing(cases):
    (cases.folder / "logs").mkdir()
    cases.write("logs/README", "From the vendor")
    cases.write("logs/n1.txt", stream(750e9))
    assert verdicts(cases, "logs --cluster genoa.json", 0) == {"stream": "pass"}
    cases.write("logs/n2.txt", stream(750e9) + stream(370e9))
    assert "not accepted: stream" in cases.run("accept logs --cluster genoa.json", status=1).stderr
    for toy, said in (
        (stream(3e12, elements=1e7), "in cache"),
        (stream(2e10, threads=1), "only 1"),
    ):
        cases.write("toy.txt", toy)
        assert said in cases.refusal("accept toy.txt --cluster genoa.json")


def test_a_tiny_solve_and_a_slow_collective_fail_nothing(cases):
    edit(
        cases,
        "HPL.out",
        "2400000   384    32    48           24576.00             3.7500e+05",
        "3000 64 1 1 18.01 1.0000e+00",
    )
    cases.write(
        "sum.txt", "# OSU MPI Allreduce Latency Test v7.3\n# Size Avg Latency(us)\n1048576 1e5\n"
    )
    cases.write("stream.txt", stream(750e9))
    found = verdicts(
        cases, "HPL.out sum.txt stream.txt --cluster genoa.json --nodes 4 --ranks-per-node 1", 0
    )
    assert found == {"hpl": "not judged", "allreduce of 1 MiB": "not judged", "stream": "pass"}


def test_an_applications_promise_is_for_its_own_steps(cases):
    log = Path(__file__).parents[1] / "reading/applications/gromacs.log"
    (row,) = cases.json("import", log)["measurements"]
    whole = 50 * row["seconds"]
    for factor, status in ((1.01, 0), (0.99, 1)):
        promise = {"test": "gromacs", "value": factor * whole, "steps": 50 * row["steps"]}
        cases.vary("genoa.json", "offer", promises=[promise])
        done = cases.run("accept --cluster offer.json --json", log, status=status)
        assert json.loads(done.stdout)["tests"][0]["measured"] == approx(whole)


def test_a_promise_is_not_kept_on_a_smaller_input(cases):
    log = Path(__file__).parents[1] / "reading/applications/lammps.log"
    (row,) = cases.json("import", log)["measurements"]
    for times, verdict in ((1, "pass"), (10, "missing")):
        promise = {"test": "lammps", "value": "1 d", "size": times * row["size"]}
        cases.vary("genoa.json", "offer", promises=[promise])
        assert verdicts(cases, f"{log} --cluster offer.json", int(times > 1))["lammps"] == verdict


def test_real_sums_on_some_of_the_gpus_pass_and_half_the_rate_fails(cases, data):
    node = {"count": 10, "cores": 96, "gpus": 8, "gpu": "H100 SXM"}
    cases.write("dgx.json", {"nodes": [node | {"interconnect": "InfiniBand NDR", "nics": 8}]})
    logs = [data / f"systems/h100-cluster/nccl_N10_G{gpus}.log" for gpus in (1, 2, 4, 8)]
    tests = cases.json("accept --cluster dgx.json", *logs)["tests"]
    sums = [it for it in tests if it["test"] == "nccl_allreduce"]
    assert [it["predicted"] / it["measured"] for it in sums] == approx(4 * [0.9], abs=0.1)
    cases.vary(
        "dgx.json", "twice", {"gpu": "B200", "interconnect": None, "nic_bandwidth": "800 Gb/s"}
    )
    assert verdicts(cases, f"{logs[-1]} --cluster twice.json", 1)["nccl_allreduce"] == "fail"


def test_a_pair_within_a_node_does_not_pass_for_the_network(cases):
    edit(cases, "osu_bw_slow.txt", " 6000.00", "90000.00", to="local.txt")
    assert "too fast" in cases.refusal("accept local.txt --cluster genoa.json")
    assert verdicts(cases, "local.txt --cluster genoa.json --nodes 2", 0) == {"bandwidth": "pass"}


def test_a_node_that_computes_wrongly_fails(cases):
    (cases.folder / "logs").mkdir()
    cases.write("logs/n1.txt", stream(750e9))
    cases.write("logs/n2.txt", stream(750e9) + "Failed Validation on array a[]\n")
    assert verdicts(cases, "logs --cluster genoa.json", 1) == {
        "stream": "pass",
        "validation": "fail",
    }


def test_one_slow_pair_among_several_in_a_file_fails(cases):
    slow = (cases.folder / "osu_bw_slow.txt").read_text()
    sound = slow.replace(" 6000.00", "24000.00")
    for runs, status in ((sound + sound, 0), (sound + slow + sound, 1)):
        cases.write("pairs.txt", runs)
        assert list(verdicts(cases, "pairs.txt --cluster genoa.json", status)) == ["bandwidth"]


SOLVE = "2400000   384    32    48           24576.00             3.7500e+05"


def solve(cases, name, order, p, q, rate):
    seconds = 2 / 3 * order**3 / rate
    edit(cases, "HPL.out", SOLVE, f"{order} 384 {p} {q} {seconds:.2f} {rate / 1e9:.4e}", to=name)


def test_a_promise_is_met_only_by_a_run_that_can_be_of_its_nodes(cases):
    promises = [{"test": "hpl", "value": "370 Tflop/s", "nodes": 64}]
    cases.vary("genoa.json", "offer", {"count": 64}, promises=promises)

    def found(logs, status):
        tests = json.loads(
            cases.run(f"accept {logs} --cluster offer.json --json", status=status).stdout
        )
        return [(it["verdict"], it.get("nodes")) for it in tests["tests"]]

    solve(cases, "burn-in.out", 100000, 12, 16, 1e12)
    assert found("HPL.out burn-in.out", 0)[1][0] == "not judged"
    solve(cases, "gpus.out", 2400000, 8, 8, 2e15)
    assert [verdict for verdict, _ in found("gpus.out", 1)] == ["not judged", "missing"]
    # Its matrix would also fit on half of the nodes.
    solve(cases, "small.out", 1750000, 32, 48, 360e12)
    assert found("small.out", 1) == [("fail", 64)]


def test_hpcg_in_the_caches_is_no_rating(cases):
    text = (cases.folder / "HPCG.txt").read_text()
    sides = "\n".join(f"Local Domain Dimensions::n{side}=16" for side in "xyz")
    cases.write("tiny.txt", text.replace("Local Domain Dimensions::nx=104", sides))
    assert "too small" in cases.refusal("accept tiny.txt --cluster genoa.json")


def test_no_prediction_rests_on_the_log_that_it_judges(cases):
    cases.write("slow.txt", stream(300e9))
    cases.vary("genoa.json", "offer", measurements=["slow.txt"])
    assert verdicts(cases, "./slow.txt --cluster offer.json", 1) == {"stream": "fail"}


def test_an_application_is_held_to_its_prediction(cases):
    log = Path(__file__).parents[1] / "reading/applications/lammps.log"
    (row,) = cases.json("import", log)["measurements"]
    for factor, status in ((1, 0), (0.5, 1)):
        cases.write("w.json", {"steps": [{"compute": "k", "seconds": factor * row["seconds"]}]})
        cases.run(
            "accept --cluster genoa.json --nodes 2 --workload lammps=w.json", log, status=status
        )
    assert "--workload lammps=" in cases.refusal("accept --cluster genoa.json --nodes 2", log)


def test_a_contract_is_written_and_then_held_to(cases, monkeypatch):
    promises = [{"test": "latency", "value": "1.2 us"}, {"test": "stream", "value": "100 GB/s"}]
    cases.vary("genoa.json", "offer", {"count": 64}, promises=promises)
    contract = cases.json("accept --cluster offer.json --contract --out contract.json")
    clauses = {it["test"]: it for it in contract["promises"]}
    assert list(clauses) == ["latency", "stream", "hpl", "hpcg", "bandwidth"]
    hpl = cases.json("predict --machine offer.json --workload hpl")["predictions"][0]
    assert clauses["hpl"]["value"] == approx(hpl["flop_rate_low"], rel=0.01)
    assert (clauses["latency"]["value"], clauses["stream"]["basis"]) == (
        approx(1.2e-6),
        "the spec sheet",
    )
    cases.write("stream.txt", stream(750e9))
    edit(cases, "osu_bw_slow.txt", " 6000.00", "24000.00", to="osu_bw.txt")
    ask = "--cluster offer.json --promises contract.json"
    rate = 0.97 * clauses["hpl"]["value"]
    solve = "24576.00             3.7500e+05"
    edit(cases, "HPL.out", solve, f"{24576 * 375e12 / rate:.2f} {rate / 1e9:.4e}", to="near.out")
    assert verdicts(cases, "near.out --cluster genoa.json", 0) == {"hpl": "pass"}
    assert verdicts(cases, f"near.out {ask}", 1)["hpl"] == "fail"
    edit(cases, "HPL.out", solve, "18432.00 5.0000e+05")
    logs = ["HPL.out", "HPCG.txt", "stream.txt", "osu_bw.txt", "osu_lat_slow.txt"]
    assert set(verdicts(cases, f"{' '.join(logs)} {ask}", 0).values()) == {"pass"}
    monkeypatch.chdir(cases.folder)
    assert package.contract("offer.json").to_dict() == contract
    assert package.accept("offer.json", logs, promises="contract.json").to_dict() == json.loads(
        Path("offer.acceptance.json").read_text()
    )


@pytest.mark.parametrize(
    ("promise", "said"),
    [
        ({"test": "hpl", "value": 380}, "no unit"),
        ({"test": "hpll", "value": "380 Tflop/s"}, '"hpl"'),
        ({"test": "gromacs", "value": "50 min"}, '"steps"'),
        ({"test": "hpl", "value": "380 Tflop/s", "steps": 2}, "only an application"),
        ({"test": "stream", "value": "3 us"}, "us"),
        ({"test": "hpl", "value": "1 Pflop/s", "group": "gpu"}, "gpu"),
    ],
)
def test_a_wrong_promise_is_refused(cases, promise, said):
    cases.vary("genoa.json", "offer", promises=[promise])
    assert said in cases.refusal("accept HPL.out --cluster offer.json")
