"""hlogn scale, whatif and plan, as commands."""

import json

import pytest


@pytest.fixture
def th1a(hlogn):
    hlogn.run("calibrate --cluster th1a.json --out m.json")
    return hlogn


def test_scale_gives_the_size_that_keeps_r(th1a):
    answer = th1a.json("scale --machine m.json --workload stencil --base-nodes 4 --nodes 64,1024")
    base = answer["base"]
    for row in answer["predictions"]:
        assert row["ratio"] == pytest.approx(base["ratio"], rel=0.02)
        assert row["seconds"] == pytest.approx(base["seconds"] / row["psi"], rel=0.02)
        assert sum(row["breakdown"].values()) == pytest.approx(row["seconds"])
        assert row["low"] < row["seconds"] < row["high"]
        asked = f"predict --machine m.json --workload stencil --set n={row['size']} --nodes"
        assert th1a.json(asked, row["nodes"])["predictions"][0]["seconds"] == row["seconds"]


def test_scale_prints_the_base_once_when_it_is_among_the_nodes(th1a):
    asked = "scale --machine m.json --workload stencil --base-nodes 4 --nodes"
    table = th1a.run(asked, "4,8").stdout.split("(weak):")[1].split("\n\n")[0]
    assert [row.split()[0] for row in table.strip().splitlines()] == ["nodes", "4", "8"]
    assert [row["nodes"] for row in th1a.json(asked, "4,8")["predictions"]] == [4, 8]


def test_scale_says_why_no_size_of_cg_keeps_r(th1a):
    asked = "scale --machine m.json --workload npb-cg --set class=D --base-nodes 4 --nodes 1024"
    (row,) = th1a.json(asked)["predictions"]
    assert (row["psi"], row["size"]) == (None, None)
    assert row["seconds"] == row["strong"]["seconds"]
    assert "no size keeps R: its communication time grows as fast" in th1a.run(asked).stdout


def test_scale_ranks_and_leaves_out_what_cannot_run(th1a):
    th1a.write("cpu.json", {"nodes": [{"count": 8, "cores": 12, "gpus": 0, "cpu": "Xeon X5670"}]})
    th1a.run("calibrate --cluster cpu.json --out n.json")
    asked = "scale --machine m.json n.json --workload npb-ep --vary mode=mpi,cuda --nodes 8"
    answer = th1a.json(asked)
    order = [(row["machine"], row["variant"]) for row in answer["ranking"][0]["order"]]
    assert order == [("th1a", "mode=cuda"), ("th1a", "mode=mpi"), ("cpu", "mode=mpi")]
    assert any("Left out" in note and "needs a GPU" in note for note in answer["notes"])
    assert "have no price" in th1a.refusal(asked, "--rank-by", "cost")


def test_a_change_is_the_same_in_whatif_in_predict_and_when_saved(th1a):
    job = "--workload npb-cg --set class=C,mode=cuda --nodes 16"
    change = "bandwidth=2x,gpus=4,gpu.flops=3x"
    (row,) = th1a.json(f"whatif --machine m.json {job} --out n.json --change", change)[
        "predictions"
    ]
    assert row["ranks"] == 4 * row["before"]["ranks"]
    assert row["no_effect"] == ["gpu.flops=3x"]
    for machine in (f"m.json --what-if {change}", "n.json"):
        (again,) = th1a.json(f"predict {job} --machine {machine}")["predictions"]
        assert again["seconds"] == pytest.approx(row["seconds"])


def test_plan_reads_a_job_mix(th1a):
    th1a.write("sum.json", {"ranks_per_node": 1, "steps": [{"compute": "k", "seconds": 3600}]})
    th1a.write("mix.json", {"jobs": [{"workload": "sum.json", "runs": 40}]})
    answer = th1a.json("plan --machine m.json --jobs mix.json --deadline 5h --max-nodes 64")
    fastest = answer["fastest"]
    assert (fastest["nodes"], fastest["node_hours"], fastest["cost"]) == (40, 40, None)
    assert fastest["kwh"] == pytest.approx(40 * 0.564)
    assert answer["cheapest"]["nodes"] == 8


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("scale --workload stencil --base-nodes 1", "two nodes or more"),
        ("scale --workload stencil --vary mode=mpi,cude", '"cude"'),
        ("scale --workload stencil --efficiency 70", "below 100%"),
        ("whatif --workload stencil --change latancy=2x", '"latency"'),
        ("plan --workload stencil --deadline 3GB", "a time"),
        ("plan --workload stencil --budget 1,000", "a plain number"),
        ("plan --workload stencil --set m=3", '"m"'),
        ("plan --jobs mix.json", "mix.json:1"),
    ],
)
def test_bad_input(th1a, words, message):
    th1a.write("mix.json", {"jobs": [{"workload": "npb-cg", "set": {"clas": "C"}}]})
    assert message in th1a.refusal(words, "--machine", "m.json")


@pytest.fixture
def offers(hlogn, data, request):
    """Calibrates the two example offers on their logs, and gives the examples' folder."""
    examples = request.config.rootpath / "docs" / "examples"
    for name in ("polaris", "h100-cluster"):
        folder = data / "systems" / name
        cluster = json.loads((examples / f"{name}.json").read_text())
        cluster["measurements"] = [
            {"file": str(folder / log["file"])} | {k: log[k] for k in ("nodes", "ranks_per_node")}
            for log in json.loads((folder / "about.json").read_text())["files"]
        ]
        hlogn.write(f"{name}.json", cluster)
        hlogn.run(f"calibrate --cluster {name}.json")
    return examples


def test_two_real_clusters_are_compared_on_partial_logs(hlogn, offers):
    asked = "plan --machine polaris.machine.json h100-cluster.machine.json --deadline 12h"
    answer = hlogn.json(asked, "--workload", offers / "solver.json", "--runs", 20)
    polaris, h100 = (candidate["cheapest"] for candidate in answer["candidates"])
    assert (polaris["nodes"], h100["nodes"]) == (16, 2)
    assert min(polaris["chance"], h100["chance"]) >= 0.9
    assert answer["cheapest"] == h100
    assert h100["jobs"][0]["run"]["ranks"] == 8


def test_logs_of_one_node_do_not_spoil_those_between_nodes(hlogn, offers):
    # The one-node log has sizes that lie between those of the ten-node log, whose neighbouring
    # sizes take 1.58 ms a MB. Two nodes send 0.163 ms a MB, and a lone message 43 GB/s.
    def seconds(words):
        (row,) = hlogn.json(f"predict --machine h100-cluster.machine.json {words}")["predictions"]
        return row["seconds"]

    alltoall = "--collective alltoall --memory nccl --bytes 128e6 --nodes"
    assert seconds(f"{alltoall} 10") == pytest.approx(128 * 1.58e-3, rel=0.05)
    assert seconds(f"{alltoall} 2") == pytest.approx(128 * 0.163e-3, rel=0.15)
    assert seconds("--collective pingpong --bytes 43e9 --nodes 2") == pytest.approx(1, rel=0.1)
