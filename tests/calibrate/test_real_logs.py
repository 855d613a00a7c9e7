"""Real OSU and NPB logs: they import with the right values, and predict the runs left out."""

import json
import statistics

import pytest

TARGETS = [(2, 1), (4, 1), (8, 1), (4, 2)]


def cluster_of(folder, wanted):
    about = json.loads((folder / "about.json").read_text())
    logs = [
        {
            "file": str(folder / f["file"]),
            "nodes": f["nodes"],
            "ranks_per_node": f["ranks_per_node"],
        }
        for f in about["files"]
        if wanted(f)
    ]
    count = max(log["nodes"] for log in logs)
    return {"nodes": [{"count": count, "cores": about["cores_per_node"]}], "measurements": logs}


def errors_on(hlogn, folder):
    def is_input(log):
        return log["benchmark"].startswith("osu") or log["nodes"] * log["ranks_per_node"] == 1

    hlogn.write("c.json", cluster_of(folder, is_input))
    hlogn.run("calibrate --cluster c.json --out m.json")
    errors = {}
    for kernel in ("cg", "ep"):
        for nodes, each in TARGETS:
            runs = hlogn.json("import", folder / f"{kernel}.A.{nodes}x{each}.txt")["measurements"]
            answer = hlogn.json(
                f"predict --machine m.json --workload npb-{kernel} --set class=A",
                *("--nodes", nodes, "--ranks-per-node", each),
            )
            assert answer["implementation"] == "official"
            measured = statistics.median(run["seconds"] for run in runs)
            errors[f"{kernel} {nodes}x{each}"] = answer["predictions"][0]["seconds"] / measured - 1
    print(folder.name, {name: f"{error:+.1%}" for name, error in errors.items()})
    return [abs(error) for error in errors.values()]


@pytest.mark.parametrize("system", ["testbed-1gbit", "testbed-5gbit"])
def test_the_official_kernels_are_predicted_from_osu_and_one_rank(hlogn, data, system):
    errors = errors_on(hlogn, data / "systems" / system)
    assert statistics.median(errors) <= 0.10
    assert max(errors) <= 0.25


def test_every_systems_ping_pong_is_fitted_closely(hlogn, data):
    errors = {}
    for about in sorted(data.glob("systems/*/about.json")):
        for log in json.loads(about.read_text())["files"]:
            if log["benchmark"] == "osu_latency" and about.parent.name not in errors:
                hlogn.write("c.json", cluster_of(about.parent, lambda f, log=log: f == log))
                held_out = hlogn.json("calibrate --cluster c.json --out m.json")["held_out"]
                if held_out:
                    errors[about.parent.name] = held_out[0]["median_error"]
    print(errors)
    assert len(errors) >= 6
    assert max(errors.values()) < 0.10


@pytest.mark.parametrize(
    ("name", "benchmark", "size", "seconds"),
    [
        ("latency_v5.3.2.log", "pingpong", 4096, 3.28e-6),
        ("latency_v5.7.1_impi_debug.txt", "pingpong", 4, 25.21e-6),
        ("bw_v5.7.1_impi_debug.txt", "stream", 8, 8 / 1.19e6),
        ("bibw_v5.3.2.log", "bistream", 4096, 2 * 4096 / 4094.48e6),
        ("mbw_mr_v5.7.1.txt", "stream", 4, 4 / 31608531.76),
        ("barrier_v5.7.1_full.txt", "barrier", 0, 41.14e-6),
        ("flux_jobspec_trailer.out", "pingpong", 4096, 17.93e-6),
        ("many_runs_with_timing_noise.out", "pingpong", 128, 1.82e-6),
    ],
)
def test_osu_values(hlogn, data, name, benchmark, size, seconds):
    rows = hlogn.json("import", data / "formats/osu" / name)["measurements"]
    row = next(row for row in rows if row["bytes"] == size)
    assert (row["benchmark"], row["seconds"]) == (benchmark, pytest.approx(seconds))


@pytest.mark.parametrize(
    ("name", "first"),
    [
        ("v3.3_ep_A_16ranks.txt", ("npb-ep", "A", 16, 1.26)),
        ("v3.4_2ranks_D_with_failures.log", ("npb-cg", "D", 2, 7434.88)),
        ("v3.4_cg_C_4ranks_instrumented.out", ("npb-cg", "C", 4, 94.37)),
        ("v3.4_five_kernels_4ranks_B.log", ("npb-cg", "B", 4, 47.34)),
    ],
)
def test_npb_values(hlogn, data, name, first):
    row = hlogn.json("import", data / "formats/npb" / name)["measurements"][0]
    assert (row["workload"], row["settings"]["class"], row["ranks"], row["seconds"]) == first


@pytest.mark.parametrize(
    "name",
    [
        "osu/allreduce_failed_launch.txt",
        "osu/put_latency_cuda_v5.6.2.txt",
        "npb/cg_bad_rank_count.out",
    ],
)
def test_a_failed_jobs_log_is_refused(hlogn, data, name):
    assert name in hlogn.refusal("import", data / "formats" / name)
