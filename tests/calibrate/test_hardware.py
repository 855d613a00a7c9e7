"""The catalogue, the bundled machines, and the logs that must not set a rate."""

import json

import pytest
from pytest import approx

MIB = 2**20


def calibrated(hlogn, node, **cluster):
    hlogn.write("c.json", {"name": "c", "nodes": [{"count": 64} | node]} | cluster)
    hlogn.run("calibrate --cluster c.json --no-probe --out m.json")
    machine = json.loads((hlogn.folder / "m.json").read_text())
    return machine["groups"][0] | {"notes": " ".join(machine["notes"])}


def rate(processor, table):
    """Of all threads, and out of cache."""
    return processor[table]["points"][-1]["value"]


def link(group):
    """The network's latency and bandwidth."""
    ranges = group["stages"]["network"]["time"]["ranges"]
    return ranges[0]["base"], 1 / ranges[-1]["per_byte"]


@pytest.mark.parametrize(
    ("kind", "spelt", "name", "exact"),
    [
        ("cpu", "Intel(R) Xeon(R) CPU E5-2697 v2 @ 2.70GHz", "Xeon E5-2697 v2", True),
        ("cpu", "Intel(R) Xeon(R) CPU E5-2670 0 @ 2.60GHz", "Xeon E5-2670", True),
        ("cpu", "Intel® Xeon® Platinum 8480+ Processor", "Xeon Platinum 8480+", True),
        ("cpu", "Intel(R) Xeon(R) CPU Max 9480", "Xeon Max 9480", True),
        ("cpu", "AMD EPYC 7543P 32-Core Processor", "EPYC 7543", True),
        ("cpu", "AMD EPYC 7763 64C 2.45GHz", "EPYC 7763", True),
        ("cpu", "e5-2680v4", "Xeon E5-2680 v4", True),
        ("cpu", "IBM POWER9 16-core", "POWER9 16-core", True),
        ("cpu", "POWER9, altivec supported", "POWER9 22-core", False),
        ("cpu", "Xeon Gold 6130 (Skylake)", "Xeon Gold 6130", False),
        ("cpu", "Xeon Sapphire Rapids (h3-standard-88)", "Xeon Platinum 8481C", False),
        ("cpu", "Marvell ThunderX2", "ThunderX2 CN9980", False),
        ("gpu", "NVIDIA A100-SXM4-80GB", "A100 80GB", True),
        ("gpu", "NVIDIA A100-PCIE-40GB", "A100 PCIe 40GB", True),
        ("gpu", "Tesla V100-SXM2-32GB", "V100 SXM 32GB", True),
        ("gpu", "NVIDIA H100 80GB HBM3", "H100 SXM", True),
        ("gpu", "Intel(R) Data Center GPU Max 1550", "Max 1550", True),
        ("gpu", "AMD Instinct MI250X", "MI250X GCD", False),
    ],
)
def test_names_as_people_spell_them(hlogn, kind, spelt, name, exact):
    found, wanted = (
        calibrated(hlogn, {"cores": 8, "gpus": 1, kind: model}) for model in (spelt, name)
    )
    assert found[kind] | {"model": name} == wanted[kind]
    assert (f'is taken for "{name}"' in found["notes"]) != exact


def test_every_listed_name_finds_its_own_sheet(hlogn):
    listed = hlogn.json("list")
    for kind, key in (("processors", "cpu"), ("gpus", "gpu")):
        for start in range(0, len(listed[kind]), 32):
            sheets = listed[kind][start : start + 32]
            nodes = [
                {"count": 1, "cores": s.get("cores", 1), "gpus": 1, key: s["name"]} for s in sheets
            ]
            hlogn.write("c.json", {"nodes": nodes})
            hlogn.run("calibrate --cluster c.json --out m.json")
            machine = json.loads((hlogn.folder / "m.json").read_text())
            assert machine["notes"] == []
            for sheet, group in zip(sheets, machine["groups"], strict=True):
                assert rate(group[key], "fp64") == approx(0.8 * sheet["peak_flops"]), sheet
                assert rate(group[key], "fp32") == approx(0.8 * sheet["fp32_flops"]), sheet
                assert group[key]["cache"] == approx(sheet["cache"]), sheet
                assert sheet["source"]


@pytest.mark.parametrize(
    ("node", "words"),
    [
        ({"cpu": "Xeon E5-2697 v5"}, 'did you mean "Xeon E5-2697'),
        ({"cpu": "EPYC 7743"}, '"EPYC 7742"'),
        ({"cpu": "Intel Xeon"}, "hlogn list processors"),
        ({"gpus": 1, "gpu": "H100 SXM 94GB"}, '"H100 SXM"'),
        ({"interconnect": "Infiniband HRD"}, '"InfiniBand'),
        ({"cpu": "2 x EPYC 7742", "sockets": 1}, 'does not agree with "sockets"'),
        ({"gpu": "4 x MI250X", "gpus": 4}, "makes 8 GPUs"),
        ({"cpu": {"clock": 2.6}}, '"2.6 GHz"'),
    ],
)
def test_a_wrong_name_is_refused(hlogn, node, words):
    hlogn.write("c.json", {"nodes": [{"count": 2, "cores": 8} | node]})
    line = hlogn.refusal("calibrate --cluster c.json")
    assert "c.json:1" in line
    assert words in line


def test_sockets_follow_the_cores_and_the_peak_those_in_use(hlogn):
    def cpu(**node):
        return calibrated(hlogn, {"cpu": "EPYC 7742"} | node)["cpu"]

    whole = cpu(cores=128)
    assert rate(whole, "fp64") == approx(0.8 * 128 * 2.25e9 * 16)
    assert rate(whole, "bandwidth") == approx(0.7 * 409.6e9)
    assert whole["cache"] == 2 * (256 + 32) * MIB
    assert cpu(cores=128, sockets=2) == cpu(cpu="2 x EPYC 7742") == whole
    for cores, part, channels in ((96, 0.75, 1), (256, 1, 1), (64, 0.5, 0.5), (4, 1 / 32, 1 / 8)):
        for table, factor in (("fp64", part), ("scalar", part), ("bandwidth", channels)):
            assert rate(cpu(cores=cores), table) == approx(factor * rate(whole, table))


def test_the_users_figures_win(hlogn):
    own = {"peak_flops": "500 Gflop/s", "memory_bandwidth": "100 GB/s"}
    for more, times in (({}, 1), ({"sockets": 2}, 2)):
        node = {"cores": 24, "cpu": {"model": "2 x Xeon E5-2697 v2"} | own} | more
        cpu = calibrated(hlogn, node)["cpu"]
        assert rate(cpu, "fp64") == approx(times * 400e9)
        assert rate(cpu, "fp32") == approx(times * 800e9)
        assert rate(cpu, "bandwidth") == approx(times * 70e9)
        assert cpu["cache"] == 60 * MIB
        assert rate(cpu, "scalar") == approx(24 * 3.1e9)

    unknown = {"model": "Prototype"} | own
    assert "scalar" not in calibrated(hlogn, {"cores": 8, "cpu": unknown})["cpu"]
    cpu = calibrated(hlogn, {"cores": 8, "cpu": unknown | {"clock": "2 GHz"}})["cpu"]
    assert rate(cpu, "scalar") == approx(8 * 2e9 * 1.4)

    def gpu(model):
        return calibrated(hlogn, {"cores": 8, "gpus": 1, "gpu": model})

    smaller = gpu({"model": "H100 SXM", "memory": "64 GiB"})
    assert (smaller["gpu_memory"], smaller["gpu"]) == (64 * 2**30, gpu("H100 SXM")["gpu"])
    larger = gpu({"model": "A100", "memory": "80 GB"})["gpu"]
    assert larger["bandwidth"] == gpu("A100 80GB")["gpu"]["bandwidth"]


def test_the_knee_lies_at_a_threads_share_of_the_cache(hlogn):
    cpu = calibrated(hlogn, {"cores": 120, "cpu": "2 x EPYC 7V73X"})["cpu"]
    rates = {p["size"]: p["value"] for p in cpu["bandwidth"]["points"] if p["threads"] == 120}
    share = round(cpu["cache"] / 120)
    assert share > 12 * MIB
    assert rates[share] > 3 * rates[6 * share] == approx(3 * 0.7 * 409.6e9)


def test_probed_hosts_use_the_catalogue(hlogn):
    host = {"host": "n1", "cpu": "AMD EPYC 7763 64-Core Processor", "cores": 128, "gpus": 0}
    row = {"benchmark": "fp64", "seconds": 1, "work": 3e12, "nodes": 1, "ranks_per_node": 128}
    hlogn.write(
        "probes.json",
        {"format": "hlogn-measurements", "version": 2, "measurements": [row], "hosts": [host]},
    )
    cpu = calibrated(hlogn, {}, measurements=["probes.json"])["cpu"]
    assert rate(cpu, "fp64") == approx(3e12)
    assert cpu["cache"] == 576 * MIB
    assert rate(cpu, "scalar") == approx(128 * 2.975e9 * 1.57)


def test_an_interconnect_gives_way_to_figures_and_logs(hlogn):
    node = {"cores": 8, "interconnect": "HDR InfiniBand"}
    assert link(calibrated(hlogn, node)) == approx((1.3e-6, 0.85 * 25e9))
    assert link(calibrated(hlogn, node | {"nic_bandwidth": "10 GB/s"}))[1] == approx(8.5e9)
    assert link(calibrated(hlogn, node | {"interconnect": "RoCE, 40 Gb/s"}))[1] == approx(4.25e9)
    published = {"network": {"latency": "5 us"}}
    assert link(calibrated(hlogn, node, published=published))[0] == approx(5e-6)

    times = "".join(f"{4**k},{3 + 4**k / 5e3}\n" for k in range(12))
    hlogn.write("latency.csv", "size,latency (us)\n" + times)
    logs = [{"file": "latency.csv", "nodes": 2, "ranks_per_node": 1}]
    group = calibrated(hlogn, node | {"interconnect": "10GbE"}, measurements=logs)
    assert link(group) == approx((3e-6, 5e9), rel=0.02)
    assert group["stages"]["network"]["shared_gap"]["ranges"][0]["per_byte"] < 1.02 / 5e9


@pytest.mark.parametrize("flops", [2e12, 5e12])
@pytest.mark.parametrize(
    ("cpu", "times"),
    [("2 x EPYC 7742", 2), ({"peak_flops": "4 Tflop/s", "fp32_flops": "16 Tflop/s"}, 4), ({}, 2)],
)
def test_single_precision_follows_a_timed_double(hlogn, cpu, times, flops):
    def fp32(**rates):
        row = {"seconds": 1, "nodes": 1, "ranks_per_node": 128}
        rows = [row | {"benchmark": name, "work": work} for name, work in rates.items()]
        hlogn.write("rows.json", {"measurements": rows})
        group = calibrated(hlogn, {"cores": 128, "cpu": cpu}, measurements=[{"file": "rows.json"}])
        return rate(group["cpu"], "fp32")

    assert fp32(fp64=flops) == approx(times * flops)
    assert fp32(fp64=flops, fp32=3e12) == approx(3e12)


def hpcc(order, elements, **figures):
    figures |= {"Success": 1, "DGEMM_N": order, "STREAM_VectorSize": elements}
    lines = "".join(f"{key}={value}\n" for key, value in figures.items())
    return f"Begin of Summary section.\n{lines}End of Summary section.\n"


@pytest.mark.parametrize("cpu", ["Xeon E5-2697 v2", {"peak_flops": "518 Gflop/s"}])
def test_a_toy_benchmark_sets_no_rate(hlogn, cpu):
    node = {"cores": 24, "cpu": cpu}
    hlogn.write("toy", hpcc(288, 83333, CommWorldProcs=24, StarDGEMM_Gflops=6, StarSTREAM_Triad=22))
    hlogn.write(
        "full", hpcc(9000, 10**8, CommWorldProcs=24, StarDGEMM_Gflops=19, StarSTREAM_Triad=3)
    )
    toy, full = ({"file": name, "nodes": 1} for name in ("toy", "full"))
    alone = calibrated(hlogn, node, measurements=[toy])
    assert alone["cpu"] == calibrated(hlogn, node)["cpu"]
    assert alone["notes"].count("toy: passed over") == 2
    both = calibrated(hlogn, node, measurements=[toy, full])["cpu"]
    assert both == calibrated(hlogn, node, measurements=[full])["cpu"]
    assert (rate(both, "fp64"), rate(both, "bandwidth")) == approx((24 * 19e9, 24 * 3e9))


def test_rings_on_full_nodes_stand_in_for_a_ping_pong(hlogn):
    rings = {"NaturallyOrderedRingLatency_usec": 4, "RandomlyOrderedRingBandwidth_GBytes": 0.5}
    hlogn.write("rings", hpcc(0, 0, CommWorldProcs=32, **rings))
    group = calibrated(hlogn, {"cores": 16}, measurements=[{"file": "rings", "nodes": 2}])
    assert link(group) == approx((4e-6, 16 * 0.5e9 * 16 / 31))


def test_a_cluster_serves_as_a_machine(hlogn):
    question = "predict --workload stencil --nodes 8 --machine"
    for machine in hlogn.json("list machines")["machines"]:
        hlogn.run("calibrate --out m.json --cluster", machine["file"])
        assert hlogn.json(question, machine["file"]) == hlogn.json(question, "m.json")
    hlogn.write("mine.json", {"nodes": [{"count": 8, "cores": 64, "cpu": "EPYC Milan"}]})
    assert 'taken for "EPYC 7763"' in hlogn.run(question, "mine.json").stderr
    assert "until the probes have run" in hlogn.refusal(question, "local.json")
    assert 'did you mean "archer2.json"' in hlogn.refusal(question, "archer.json")
    assert hlogn.json("compare archer2.json archer2.json")["changes"] == []


def real_cluster(hlogn, data, name, wanted=lambda log: True):
    folder = data / "applications"
    if not folder.is_dir():
        pytest.skip("HLOGN_TEST_DATA has no applications")
    cluster = json.loads((folder / "clusters.json").read_text())["clusters"][name]
    logs = [
        {"file": str(folder / log["file"])} | {key: log[key] for key in ("nodes", "ranks_per_node")}
        for log in cluster["benchmarks"]
        if wanted(log)
    ]
    node = {"count": 1024, "cores": cluster["cores_per_node"], "cpu": cluster["cpu"]}
    return cluster, calibrated(hlogn, node, measurements=logs)


@pytest.mark.parametrize("name", ["archer", "isambard", "thomas"])
def test_real_logs_give_the_nodes_rates(hlogn, data, name):
    cluster, group = real_cluster(hlogn, data, name)
    assert rate(group["cpu"], "bandwidth") == approx(cluster["memory_gbps_measured"] * 1e9, 0.01)
    assert 0.6 < rate(group["cpu"], "fp64") / (cluster["peak_gflops"] * 1e9) < 1.1
    assert group["stages"]["network"]["time"]["provenance"] == "imported"


def test_full_nodes_come_near_the_ping_pong_that_is_held_back(hlogn, data):
    _, measured = real_cluster(hlogn, data, "archer", lambda log: log["benchmark"] == "hpcc")
    _, inferred = real_cluster(hlogn, data, "archer", lambda log: log["benchmark"] != "hpcc")
    assert "on full nodes" in inferred["notes"]
    assert link(inferred) == approx(link(measured), rel=0.25)
