"""Networks, NICs and GPU links, from the cluster file to a prediction."""

import json

import pytest

LINK = {"network": {"latency": "2 us", "bandwidth": "10 GB/s"}}
PEER = {"peer_bandwidth": "400 GB/s", "link_bandwidth": "40 GB/s"}


def calibrate(hlogn, node=None, **more):
    nodes = [{"count": 64, "cores": 8} | (node or {})]
    hlogn.write("c.json", {"nodes": nodes, "published": LINK} | more)
    return hlogn.json("calibrate --cluster c.json --out m.json")


def seconds(hlogn, question):
    answer = hlogn.json(f"predict --machine m.json --collective {question}")
    return answer["predictions"][0]["seconds"]


@pytest.mark.parametrize(
    ("network", "hops"),
    [
        ({"topology": "fat_tree", "nodes_per_switch": [4, 16], "taper": "2:1"}, 4),
        ({"topology": "dragonfly", "nodes_per_switch": 4, "nodes_per_group": 16, "taper": 2}, 3),
        ({"topology": "torus", "dimensions": [4, 4, 4]}, 2),
    ],
)
def test_each_topology_reaches_the_prediction(hlogn, network, hops):
    calibrate(hlogn, network=network | {"hop_latency": "0.5 us"})
    assert seconds(hlogn, "pingpong --bytes 1 --nodes 64") == pytest.approx(2e-6 + hops * 0.5e-6)


def test_slurms_topology_gives_the_tree(hlogn):
    leaves = [f"SwitchName=s{i} Nodes=n[{8 * i}-{8 * i + 7}]\n" for i in range(8)]
    above = "SwitchName=a Switches=s[0-3]\nSwitchName=b Switches=s[4-7]\n"
    hlogn.write("topology.conf", "".join(leaves) + above + "SwitchName=top Switches=a,b\n")
    network = {"topology": "fat_tree", "taper": 2}
    summary = calibrate(hlogn, measurements=["topology.conf"], network=network)
    assert summary["network"].endswith("8 and 32 nodes below a switch, tapered 2:1 and 1:1")
    assert "does not tell the taper" in calibrate(hlogn, measurements=["topology.conf"])["notes"][0]


@pytest.mark.parametrize(
    ("network", "said"),
    [
        ({"topology": "fattree"}, '"fat_tree"'),
        ({"topology": "fat_tree"}, "topology.conf"),
        ({"topology": "fat_tree", "nodes_per_switch": [16, 4]}, "more nodes than"),
        ({"topology": "fat_tree", "nodes_per_switch": 4, "taper": "2:0"}, "no ratio"),
        ({"topology": "fat_tree", "nodes_per_switch": 4, "taper": [2, 2]}, "2 tapers"),
        ({"topology": "torus", "nodes_per_switch": 4}, '"nodes_per_switch"'),
    ],
)
def test_a_bad_network_is_refused(hlogn, network, said):
    nodes = [{"count": 64, "cores": 8}]
    hlogn.write("c.json", {"nodes": nodes, "published": LINK, "network": network})
    assert said in hlogn.refusal("calibrate --cluster c.json")


def test_several_nics_serve_several_ranks_and_one_nccl_ring(hlogn):
    times = []
    for nics in (1, 4):
        calibrate(hlogn, {"nics": nics, "gpus": 4, "gpu": PEER})
        questions = ["pingpong", "alltoall --algorithm linear", "allreduce --memory nccl"]
        times.append([seconds(hlogn, f"{q} --bytes 1GB --nodes 8") for q in questions])
    gains = [one / four for one, four in zip(*times, strict=True)]
    assert gains == pytest.approx([1, 4, 4], rel=0.1)


def test_nvlink_and_gpudirect_shorten_a_gpu_message(hlogn):
    calibrate(hlogn, {"gpus": 4, "gpu": PEER, "gpudirect": True})
    question = "pingpong --bytes 1GB --memory"
    assert seconds(hlogn, f"{question} gpu_aware --nodes 1") == pytest.approx(1 / 340, rel=0.01)
    assert seconds(hlogn, f"{question} gpu_aware --nodes 2") == pytest.approx(0.1, rel=0.01)
    assert seconds(hlogn, f"{question} gpu --nodes 2") == pytest.approx(0.1 + 2 / 34, rel=0.01)


def test_nccl_takes_a_tree_for_small_vectors_and_a_ring_for_large_ones(hlogn):
    calibrate(hlogn, {"gpus": 4, "gpu": PEER})
    question = "--collective allreduce --memory nccl --bytes 8,4GiB --nodes 16"
    rows = hlogn.json(f"predict --machine m.json {question}")["predictions"]
    assert [row["algorithms"]["allreduce"] for row in rows] == [["double_tree"], ["ring"]]


def test_three_stages_are_chosen_where_each_gpu_adds_its_copy(hlogn):
    rows = [
        {"benchmark": "pingpong", "bytes": 2**k, "memory": memory, "nodes": 2, "ranks_per_node": 1}
        | {"seconds": 2e-6 + 2**k / 1e10 + gpus * (7e-6 + 2**k / 2e10)}
        for memory, gpus in [("host", 0), ("gpu_aware.from_host", 1), ("gpu_aware", 2)]
        for k in range(22)
    ]
    hlogn.write("rows.json", {"measurements": rows})
    calibrate(hlogn, {"gpus": 1}, measurements=["rows.json"])
    trials = hlogn.json("calibrate --cluster c.json --out m.json --model hlogngpm")["stage_trials"]
    (best,) = [trial for trial in trials if trial["chosen"]]
    assert (best["n"], best["unidentified"]) == (3, ["d2h", "h2d"])
    assert best["unseen_error"] < 0.001
    assert seconds(hlogn, "pingpong --bytes 1MB --memory gpu_aware") == pytest.approx(216e-6, 0.01)


def test_summits_gpu_messages_pass_the_hosts_by(hlogn, data):
    about = json.loads((data / "systems/summit/about.json").read_text())
    logs = [
        {key: log[key] for key in ("nodes", "ranks_per_node")}
        | {"file": str(data / "systems/summit" / log["file"])}
        for log in about["files"]
    ]
    trials = calibrate(hlogn, {"gpus": 6}, measurements=logs)["stage_trials"]
    assert [(trial["n"], trial["chosen"]) for trial in trials] == 2 * [
        (n, n == 4) for n in (1, 2, 3, 4)
    ]
    assert [trial["unseen_error"] is None for trial in trials[:4]] == [False, False, False, True]
