"""hlogn extrapolate: laws whose answer is known, tables as people save them, and real series."""

import csv
import json
import math
import random
import statistics

import pytest

SCALES = (1, 2, 4, 8, 16, 32, 64)
STRONG = "extrapolate runs --scaling strong"
WEAK = "extrapolate runs --scaling weak"


def amdahl(p):
    return 6400 / p + 50


def table(law, scales=SCALES, header="nodes,seconds"):
    """A law gives a row's cells after the nodes, or just its seconds."""
    rows = [(p, *(cells if isinstance(cells := law(p), tuple) else [cells])) for p in scales]
    return "\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n"


def run(hlogn, text, options, *more):
    hlogn.write("runs", text)
    return hlogn.json(options, *more)


def seconds_of(result):
    return [prediction["seconds"] for prediction in result["predictions"]]


def has_note(result, words):
    return any(words in note for note in result["notes"])


@pytest.mark.parametrize(
    ("command", "law"),
    [
        (STRONG, amdahl),
        (STRONG, lambda p: 1000 / p),
        (STRONG, lambda p: 1000 / p + 100 * p ** (-2 / 3)),
        (STRONG, lambda p: 1000 / p + 2 + math.log2(p)),
        (STRONG, lambda p: 1000 / p + 1 + 0.1 * p),
        (STRONG, lambda p: 600 / p**2 + 1000 / p + 3),
        (WEAK, lambda p: 100),
        (WEAK, lambda p: 100 + 5 * math.log2(p)),
        (WEAK, lambda p: 100 + 0.5 * p),
    ],
    ids=["serial", "ideal", "surface", "log", "linear", "cache", "flat", "weak-log", "weak-linear"],
)
def test_a_known_law_is_found(hlogn, command, law):
    result = run(hlogn, table(law), f"{command} --nodes 128,256")
    assert seconds_of(result) == pytest.approx([law(128), law(256)], rel=0.05)
    assert (result["outliers"], result["regime_from"], result["notes"]) == ([], None, [])


def test_three_scales_are_enough_and_a_bare_table_has_no_breakdown(hlogn):
    (prediction,) = run(hlogn, table(amdahl, (4, 8, 16)), f"{STRONG} --nodes 64")["predictions"]
    assert prediction["seconds"] == pytest.approx(amdahl(64), rel=0.1)
    assert (prediction["ranks"], prediction["breakdown"]) == (None, None)


def test_any_runs_give_positive_times_that_follow_the_formula_and_widen_with_distance(hlogn):
    rng = random.Random(3)
    for trial in range(60):
        scales = sorted(rng.sample(range(1, 100), rng.randint(3, 9)))
        slope, noise = rng.uniform(-2, 1), rng.choice([0.01, 0.2, 2])
        times = {p: p**slope * rng.lognormvariate(0, noise) for p in scales}
        targets = ",".join(str(scales[-1] * times) for times in (2, 8, 64))
        result = run(
            hlogn, table(times.get, scales), rng.choice([STRONG, WEAK]), "--nodes", targets
        )
        for it in result["predictions"]:
            assert 0 < it["low"] < it["seconds"] < it["high"], trial
            names = {"p": it["nodes"], "log2": math.log2}
            by_formula = eval(result["formula"].replace("^", "**"), names)
            assert by_formula == pytest.approx(it["seconds"], rel=1e-3), trial
        near, middle, far = (it["high"] / it["low"] for it in result["predictions"])
        assert near < middle < far, trial


def test_an_outlying_scale_or_repeat_is_named_and_does_no_harm(hlogn):
    text = table(lambda p: amdahl(p) * (2 if p == 16 else 1)) + "64,150\n64,900\n"
    result = run(hlogn, text, f"{STRONG} --nodes 256")
    assert seconds_of(result) == pytest.approx([amdahl(256)], rel=0.05)
    assert result["outliers"] == [16]
    assert has_note(result, "runs:10: an outlying repeat")


def test_a_wild_largest_run_is_to_be_repeated_and_both_readings_are_covered(hlogn):
    result = run(hlogn, table(lambda p: 300 if p == 64 else 100), f"{WEAK} --nodes 128")
    (prediction,) = result["predictions"]
    assert prediction["low"] < 110 and prediction["high"] > 300
    assert (result["outliers"], result["next_run"]["nodes"]) == ([], 64)


@pytest.mark.parametrize(
    ("command", "law", "first"),
    [
        (WEAK, lambda p: (100 + math.log2(p)) * (1.3 if p >= 64 else 1), 64),
        (STRONG, lambda p: amdahl(p) * (0.6 if p >= 32 else 1), 32),
        (STRONG, lambda p: 6400 / p if p < 32 else 500 + 60 * math.log2(p), 32),
    ],
    ids=["another-switch", "into-the-cache", "another-curve"],
)
def test_a_change_of_regime_is_followed(hlogn, command, law, first):
    result = run(hlogn, table(law, (*SCALES, 128)), f"{command} --nodes 256")
    assert result["regime_from"] == first
    assert seconds_of(result) == pytest.approx([law(256)], rel=0.1)


def test_the_next_run_narrows_the_interval_as_promised(hlogn):
    before = run(hlogn, table(amdahl), f"{STRONG} --nodes 1024")["next_run"]
    assert 64 < before["nodes"] < 1024
    assert before["node_hours"] == pytest.approx(
        before["nodes"] * amdahl(before["nodes"]) / 3600, rel=0.05
    )
    (after,) = run(hlogn, table(amdahl, (*SCALES, before["nodes"])), f"{STRONG} --nodes 1024")[
        "predictions"
    ]
    assert after["high"] / after["low"] == pytest.approx(before["width_after"], rel=0.05)
    assert before["width_after"] < before["width_before"]


@pytest.mark.parametrize("part", ["comm_seconds", "compute_seconds"])
def test_either_part_gives_the_breakdown(hlogn, part):
    def cells(p):
        compute, communication = 6400 / p, 20 + 100 * p ** (-2 / 3)
        return compute + communication, 8 * p, communication if part == "comm_seconds" else compute

    text = table(cells, header=f"nodes,seconds,ranks,{part}")
    (prediction,) = run(hlogn, text, f"{STRONG} --nodes 256")["predictions"]
    assert prediction["breakdown"] == pytest.approx({"compute": 25, "communication": 22.5}, rel=0.1)
    assert sum(prediction["breakdown"].values()) == pytest.approx(prediction["seconds"])
    assert prediction["ranks"] == 2048


@pytest.mark.parametrize(("serial", "fixed"), [(0.01, 0), (0, 300)])
def test_sizes_are_kept_apart_and_a_new_one_is_predicted(hlogn, serial, fixed):
    def law(p, size):
        return size / p + serial * size + fixed

    rows = [f"{p},{law(p, size)},{size}" for size in (1000, 8000) for p in SCALES]
    text = "\n".join(["nodes,seconds,size", *rows])
    for option, size in (("", 8000), ("--size 1000", 1000), ("--size 64000", 64000)):
        result = run(hlogn, text, f"{STRONG} --nodes 128 {option}")
        assert seconds_of(result) == pytest.approx([law(128, size)], rel=0.05)


def test_a_machine_foresees_its_slow_nodes_and_the_saved_workload_agrees(hlogn):
    slow = {"network": {"latency": "40 us", "bandwidth": "1 GB/s"}}
    groups = [
        {"name": "new", "count": 64, "cores": 1},
        {"name": "old", "count": 64, "cores": 1, "published": slow},
    ]
    fast = {"network": {"latency": "2 us", "bandwidth": "10 GB/s"}}
    hlogn.write("c.json", {"name": "c", "nodes": groups, "published": fast})
    hlogn.run("calibrate --cluster c.json --out m.json")
    reductions = {"repeat": 100_000, "steps": [{"collective": "allreduce", "bytes": 8}]}
    hlogn.write("w.json", {"steps": [{"compute": "work", "seconds": "100 / nodes"}, reductions]})

    def predicted(workload, nodes):
        return seconds_of(
            hlogn.json(f"predict --machine m.json --workload {workload} --nodes {nodes}")
        )

    times = dict(zip(SCALES, predicted("w.json", "1,2,4,8,16,32,64"), strict=True))
    (truth,) = predicted("w.json", 128)
    assert seconds_of(run(hlogn, table(times.get), f"{STRONG} --nodes 128"))[0] < truth / 2
    result = hlogn.json(f"{STRONG} --nodes 128 --machine m.json --save-workload saved.json")
    assert seconds_of(result) == pytest.approx([truth], rel=0.1)
    assert predicted("saved.json", 128) == pytest.approx(seconds_of(result), rel=1e-3)


def test_a_saved_workload_keeps_the_interval_and_the_communication(hlogn):
    text = table(lambda p: (25 + 900 / p, 5 + p**0.3, 10), header="nodes,seconds,comm,startup")
    (expected,) = run(hlogn, text, f"{STRONG} --nodes 256 --save-workload w.json")["predictions"]
    hlogn.run("calibrate --cluster th1a.json --out m.json")
    (saved,) = hlogn.json("predict --machine m.json --workload w.json --nodes 256")["predictions"]
    for key in ("seconds", "low", "high"):
        assert saved[key] == pytest.approx(expected[key], rel=1e-4)
    share = expected["breakdown"]["communication"]
    assert saved["breakdown"]["communication"] == pytest.approx(share, rel=1e-4)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (table(lambda p: 100 + 100 / p), "--test-steps 10 --startup 100s"),
        (table(lambda p: (100 + 100 / p, 10, 100), header="nodes,seconds,steps,startup"), ""),
        (table(lambda p: (100 + 100 / p, 10), header="nodes,seconds,steps") + "4,150,20\n", ""),
    ],
    ids=["options", "columns", "inferred"],
)
def test_an_allocation_worked_on_paper(hlogn, text, options):
    # On 100 nodes a step takes 0.1 s, so a job of an hour has 35,000: a run takes three jobs.
    campaign = "--steps 100000 --runs 12 --wall-limit 1:00:00 --charge-rate 2.5"
    result = run(hlogn, text, f"{STRONG} --nodes 100 {campaign} {options}")
    (prediction,) = result["predictions"]
    assert (prediction["seconds"], prediction["startup_seconds"]) == pytest.approx((10_100, 100))
    request = prediction["allocation"]
    hours = request["node_hours"]
    assert request["jobs_per_run"]["expected"] == 3
    assert hours["low"] < hours["expected"] < hours["high"]
    assert hours["expected"] == pytest.approx(12 * 100 * 10_300 / 3600)
    assert request["charge"]["high"] == pytest.approx(2.5 * hours["high"])
    assert "3433" in hlogn.run(f"{STRONG} --nodes 100 {campaign} {options}").stdout


def test_the_fastest_size_within_the_limits_is_recommended(hlogn):
    # The efficiency is 6450 / (6400 + 50 p): 67% on 64 nodes, 50% on 128 and 34% on 256.
    result = run(
        hlogn,
        table(amdahl),
        f"{STRONG} --nodes 8,64,128,256 --min-efficiency 45% --wall-limit 10min",
    )
    assert [it["allocation"]["acceptable"] for it in result["predictions"]] == [
        False,
        True,
        True,
        False,
    ]
    assert result["recommended_nodes"] == 128
    assert has_note(result, "On 8 nodes, a run")


PLAIN = "nodes,seconds\n2,7200\n4,3725.5\n8,1950\n16,1080\n"
SACCT = """JobID|JobName|NNodes|Elapsed|State|ExitCode
1|cfd_2|2|02:00:00|COMPLETED|0:0
1.batch|batch|1|02:00:01|COMPLETED|0:0
1.0|solver|2|01:59:00|COMPLETED|0:0
2|cfd_4|4|01:02:05.5|COMPLETED|0:0
3|cfd_8|8|1-00:00:00|TIMEOUT|0:0
4|cfd_8|8|32:30|COMPLETED|0:0
5|cfd_16|16|00:00:03|CANCELLED by 7|0:0
6|cfd_16|16|00:18:00|COMPLETED|0:0
"""
POINTS = {2: 7200, 4: 3725.5, 8: 1950, 16: 1080}
EXTRA_P = "PARAMETER p\nPOINTS (2) (4) (8) (16)\nREGION main\nMETRIC time\n" + "".join(
    f"DATA {seconds} {seconds}\n" for seconds in POINTS.values()
)
SAME_RUNS = {
    "semicolons": "Scaling on 2 to 16 nodes;;\n\nNodes;Wall time (s);Note\n2;7.200,0;\n;;\n"
    "4;3.725,5;a\n8;1.950,0;\n16;1.080,0;\nTotal;13.955,5;\n",
    "quoted": '"# of nodes","Run time [s]"\r\n2,"7,200.0"\r\n4,"3,725.5"\r\n8,1950\r\n16,1080\r\n',
    "clock": "Elapsed\tNode count\n2:00:00\t2\n1:02:05.5\t4\n32:30\t8\n0:18:00\t16\n",
    "units": "nodes,time (min)\n2,2 h\n4,1h2m5.5s\n8,32.5\n16,18\n",
    "blanks": "Time on 2 to 16 nodes\n# nodes time (s)\n16  1080\n 2  7200\n 4  3725.5\n 8  1950\n",
    "markdown": "| ranks | seconds |\n|---|---|\n| 2 | 7200 |\n|4|3725.5|\n|8|1950|\n|16|1080|\n",
    "failures": "nodes,seconds,status\n2,7200,ok\n4,3725.5,\n4,,\n8,1950,ok\n8,12,FAILED\n"
    "16,1080,ok\n32,n/a,\n32,0,\n64,-1,\n64,nan,\n",
    "side-by-side": "nodes,run 1,run 2\n2,7200,\n4,3725.5,3725.5\n8,,1950\n16,1080,1080\n",
    "sacct": SACCT,
    "sacct-aligned": "".join(
        " ".join(f"{cell:>14}" for cell in line.split("|")) + "\n"
        for line in SACCT.replace("\n", "\n" + "|".join(["-" * 14] * 6) + "\n", 1).splitlines()
    ),
    "sacct-steps": "JobID|NNodes|ElapsedRaw\n9|16|14000\n9.batch|1|14000\n"
    + "".join(f"9.{i}|{p}|{seconds}\n" for i, (p, seconds) in enumerate(POINTS.items())),
    "extra-p": EXTRA_P + "METRIC visits\nDATA 1\nDATA 1\nDATA 1\nDATA 1\n",
    "extra-p-json": {
        "parameters": ["n", "p"],
        "measurements": {
            "main": {"time": [{"point": [9, p], "values": [s]} for p, s in POINTS.items()]}
        },
    },
    "extra-p-lines": "".join(
        json.dumps({"params": {"p": p}, "value": s}) + "\n" for p, s in POINTS.items()
    ),
    "extra-p-linked": {
        "parameters": [{"id": 1, "name": "p"}],
        "callpaths": [{"id": 1, "name": "main"}],
        "metrics": [{"id": 1, "name": "time"}],
        "coordinates": [
            {"id": p, "parameter_value_pairs": [{"parameter_id": 1, "parameter_value": p}]}
            for p in POINTS
        ],
        "measurements": [
            {"coordinate_id": p, "callpath_id": 1, "metric_id": 1, "value": s}
            for p, s in POINTS.items()
        ],
    },
}


@pytest.mark.parametrize("form", SAME_RUNS)
def test_the_same_runs_give_the_same_result(hlogn, form):
    expected = seconds_of(run(hlogn, PLAIN, f"{STRONG} --nodes 64"))
    assert seconds_of(run(hlogn, SAME_RUNS[form], f"{STRONG} --nodes 64")) == pytest.approx(
        expected
    )


def test_one_program_is_selected_and_what_is_dropped_is_said(hlogn):
    expected = seconds_of(run(hlogn, PLAIN, f"{STRONG} --nodes 64"))
    other_region = "REGION io\n" + "DATA 5\n" * 4
    for text, name in (
        (EXTRA_P + other_region, "main"),
        (SACCT + "7|post|4|00:00:09|COMPLETED|0:0\n", "cfd*"),
    ):
        hlogn.write("runs", text)
        assert "--select" in hlogn.refusal(f"{STRONG} --nodes 64")
        result = hlogn.json(f"{STRONG} --nodes 64 --select {name}")
        assert seconds_of(result) == pytest.approx(expected)
    assert has_note(result, 'runs:6: dropped: its state is "TIMEOUT"')


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        ("", "", "runs: the file is empty"),
        ("2,7200\n4,3700\n8,1900\n", "", "no row names the columns"),
        ("nodes,speed\n2,1\n", "", "runs:1: no column gives the time"),
        ("machine,seconds\na,1\n", "", "runs:1: no column gives the nodes"),
        ("nodes,seconds,seconds\n2,1,1\n", "", "say the same"),
        (
            "nodes,seconds\n2,9\n2,8\n4,5\n8,failed\n",
            "",
            "too few scales: the usable runs are all on 2 or 4",
        ),
        (PLAIN + "32,600,5\n", "", "runs:6: this row has more numbers"),
        (PLAIN + "2.5,600\n", "", 'runs:6: "nodes" cannot be "2.5"'),
        ("nodes,time\n2,12:30\n", "", "minutes and seconds, or hours and minutes"),
        ('nodes,time\n2,"7,200"\n', "", "a decimal mark or a thousands separator"),
        (SACCT + "8|cfd|1.95K|00:01:00|COMPLETED|0:0\n", "", "--noconvert"),
        (table(lambda p: (9, 100 * p), header="nodes,seconds,size"), "", "give --scaling weak"),
        (EXTRA_P + "DATA 1\n", "", "runs:9: this DATA line has no point"),
        ('{"name": "a cluster"}', "", "not Extra-P's"),
        (PLAIN + "32,1e300\n", "", "runs:6: no run takes 1e+300 s"),
        (table(lambda p: (9 / p, 5), header="nodes,seconds,size"), "--size 1e9", "too far away"),
        (PLAIN, "--size 5", "do not give their problem size"),
        (PLAIN, "--steps 1000", "--test-steps"),
        (PLAIN, "--startup 30min", "runs:5: this run of 1080 s is no longer than its start-up"),
        (PLAIN, "--wall-limit 24", "such as 90s, 24h"),
        (PLAIN, "--min-efficiency 70", "such as 0.7 or 70%"),
        (PLAIN, "--save-workload runs", "would overwrite"),
    ],
)
def test_bad_input_is_refused(hlogn, text, options, words):
    hlogn.write("runs", text)
    assert words in hlogn.refusal(f"{STRONG} --nodes 64 {options}")


def test_a_far_target_or_the_wrong_scaling_is_said_plainly(hlogn):
    assert has_note(run(hlogn, PLAIN, f"{STRONG} --nodes 1024"), "64 times the largest run")
    assert "too far away" in hlogn.refusal(f"{STRONG} --nodes 1000000")
    assert has_note(hlogn.json(f"{WEAK} --nodes 64"), "check --scaling")
    assert "--scaling is missing" in hlogn.refusal("extrapolate runs --nodes 64")


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("default_fixed_width.txt", "lacks the nodes or the elapsed time; make it with: sacct"),
        ("parsable_no_header.txt", "without its header; make it with: sacct"),
        ("parsable_many_columns.txt", '"_interactive", "spawner-jupyterhub" with --select'),
    ],
)
def test_real_sacct_output_without_a_scaling_test_says_what_to_do(hlogn, data, name, words):
    file = data / "formats" / "slurm-sacct" / name
    assert words in hlogn.refusal("extrapolate --scaling strong --nodes 64", file)


@pytest.mark.parametrize(
    ("scaling", "most"), [("strong", (0.121, 0.219, 0.449)), ("weak", (0.05, 0.115, 0.359))]
)
def test_real_series_with_their_two_largest_scales_held_out(hlogn, data, scaling, most):
    def lines_of(name):
        return (data / "scaling" / f"{name}.csv").read_text().splitlines()

    errors, covered = [], []
    for series in csv.DictReader(lines_of("index")):
        if series["scaling"] != scaling:
            continue
        header, *lines = lines_of(series["name"])
        rows = [
            (int(row["nodes"]), float(row["seconds"])) for row in csv.DictReader([header, *lines])
        ]
        held_out = sorted({nodes for nodes, _ in rows})[-2:]
        known = [line for line, (nodes, _) in zip(lines, rows, strict=True) if nodes < held_out[0]]
        options = f"extrapolate runs --scaling {scaling} --nodes {held_out[0]},{held_out[1]}"
        for it in run(hlogn, "\n".join([header, *known]), options)["predictions"]:
            measured = statistics.median(seconds for nodes, seconds in rows if nodes == it["nodes"])
            errors.append(abs(it["seconds"] / measured - 1))
            covered.append(it["low"] <= measured <= it["high"])
    assert statistics.median(errors) < most[0]
    assert statistics.mean(errors) < most[1]
    assert statistics.quantiles(errors, n=10, method="inclusive")[-1] < most[2]
    assert 0.8 <= statistics.mean(covered) <= 0.97
