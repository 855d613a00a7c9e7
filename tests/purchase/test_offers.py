"""hlogn plan: partitions, the whole cost, limits, clouds and chances."""

import itertools
import math
import random

import hlogn as package
import pytest
from pytest import approx

YEAR = 365.25 * 86400
HOURS = 5 * YEAR / 3600
ONE_JOB = "--workload openfoam.json --nodes 2 --runs 30000"
COSTS = {
    "currency": "EUR",
    "switch": {"nodes": 32, "price": 25000, "power": "800 W"},
    "rack": 9000,
    "fixed": 250000,
    "support": "6%",
}


def offers_in(plan):
    for candidate in plan["candidates"]:
        named = (candidate[key] for key in ("cheapest", "fastest", "recommended", "as_offered"))
        yield from filter(None, [*named, *candidate["frontier"]])


def counts_of(offer):
    return {partition["name"]: partition["nodes"] for partition in offer["partitions"]}


def test_old_hardware_loses_and_no_offer_outlasts_its_lifetime(cases):
    for name in ("gmx", "foam", "icon"):
        fit = f"extrapolate {name}.csv --scaling strong --nodes 64 --machine genoa.json"
        cases.run(f"{fit} --save-workload {name}.json")
    plan = cases.json("plan --machine genoa.json junk.json --jobs mix3.json --budget 4.5e6")
    assert plan["recommended"]["machine"] == "genoa"
    assert plan["certainty"] <= 0.95
    assert max(offer["seconds"] for offer in offers_in(plan)) <= 5 * YEAR
    short = cases.json("plan --machine junk.json --jobs mix3.json --budget 2e5")
    assert short["recommended"] is None
    assert "years, and lasts 5" in short["candidates"][0]["obstacle"]


@pytest.mark.parametrize("question", ["", "--budget 5e6", "--deadline 150d"])
def test_the_order_of_partitions_does_not_matter(cases, question):
    one, other = (
        cases.json(f"plan --machine {name}.json --jobs mixh.json {question}")["recommended"]
        for name in ("mixed", "mixed2")
    )
    assert one | {"machine": ""} == other | {"machine": ""}
    assert all(len(job["run"]["plan"]) == 1 for job in one["jobs"])
    where = {job["name"]: job["partition"] for job in one["jobs"]}
    assert where["climate"] == "gpu"
    if question == "":
        assert where["openfoam"] == "cpu"


def test_a_partition_with_nothing_to_do_is_not_bought(cases):
    plan = cases.json("plan --machine cpu-then-gpu.json --workload npb-ep --set class=D --runs 3")
    assert counts_of(plan["recommended"]) == {"cpu": 0, "gpu": 8}


def test_a_job_that_needs_gpus_finds_them(cases):
    ask = "predict --workload npb-ep --set class=D,mode=cuda --nodes 2 --machine"
    first, last = (
        cases.json(f"{ask} {name}.json")["predictions"][0]
        for name in ("gpu-then-cpu", "cpu-then-gpu")
    )
    assert last == first
    assert last["seconds"] == approx(0.221, rel=0.01)
    assert "needs a GPU" in cases.refusal(f"{ask} gpu-then-cpu.json --partition cpu")


def kinds_of_node(speeds, prices):
    """Partitions that differ in their cores, on which jobs take the stated seconds."""
    groups = [
        {"name": f"p{p}", "count": 6, "cores": p + 1, "price": price, "power": 100}
        for p, price in enumerate(prices)
    ]
    machine = package.calibrate({"nodes": groups}, probe=False)
    jobs = []
    for seconds in speeds:
        time = " + ".join(f"(cores == {p + 1}) * {s}" for p, s in enumerate(seconds))
        workload = package.Workload("w", [package.steps.compute("k", seconds=time)])
        jobs.append(package.Job(workload, runs=1000, nodes=1, ranks_per_node=1))
    return machine, package.Mix(jobs, period="365d")


def least_time(speeds, counts):
    """By duality: the most that any prices of the partitions' time can prove."""
    used = [p for p, count in enumerate(counts) if count]
    loads = [[1000 * seconds[p] / counts[p] for p in used] for seconds in speeds]
    # The best prices make some jobs cost the same on two partitions, which ties all together.
    ratios = {
        (a, b): [job[a] / job[b] for job in loads]
        for a, b in itertools.permutations(range(len(used)), 2)
    }
    best = 0
    for order in itertools.permutations(range(len(used))):
        for steps in itertools.product(*(ratios[pair] for pair in itertools.pairwise(order))):
            prices = dict(
                zip(order, itertools.accumulate([1, *steps], lambda a, b: a * b), strict=True)
            )
            cost = sum(min(prices[p] * job[p] for p in order) for job in loads)
            best = max(best, cost / sum(prices.values()))
    return best


@pytest.mark.parametrize(("partitions", "seed"), [(p, s) for p in (2, 3) for s in range(4)])
def test_the_split_of_a_budget_is_that_of_an_exhaustive_search(partitions, seed):
    chance = random.Random(seed)
    prices = [chance.randint(1000, 3000) for _ in range(partitions)]
    speeds = [[chance.randint(100, 2000) for _ in prices] for _ in range(3)]
    capital = 40000 if partitions == 2 else 22000
    best = package.plan(*kinds_of_node(speeds, prices), capital=capital).recommended
    counts = [counts_of(best)[f"p{p}"] for p in range(partitions)]
    assert best["purchase"] <= capital
    assert best["seconds"] == approx(least_time(speeds, counts), rel=1e-5)
    others = itertools.product(*(range(capital // price + 1) for price in prices[1:]))
    left = ((capital - sum(map(math.prod, zip(it, prices[1:], strict=True))), it) for it in others)
    full = [(money // prices[0], *it) for money, it in left if money >= 0]
    assert best["seconds"] <= 1.02 * min(least_time(speeds, it) for it in full)


def test_the_whole_cost_adds_up(cases):
    cases.vary("genoa.json", "full", {"count": 100, "per_rack": 24}, costs=COSTS)
    site = "--lifetime 6 --pue 1.2 --load 80% --kwh-price 0.25"
    plan = cases.json(f"plan --machine full.json {ONE_JOB} {site}")
    offer = plan["candidates"][0]["as_offered"]
    purchase = {"nodes": 2.2e6, "switches": 4 * 25000, "racks": 5 * 9000, "fixed": 250000}
    kwh = (110 * (0.8 + 0.2 * 0.35) + 4 * 0.8) * 1.2 * 6 * 8766
    running = {"support": 0.06 * 6 * sum(purchase.values()), "energy": 0.25 * kwh}
    assert offer["costs"] == approx(purchase | running | {"rental": None})
    assert offer["cost"] == approx(sum((purchase | running).values()))
    assert (offer["kw"], offer["racks"], offer["site_kwh"]) == approx((113.2, 5, kwh))
    assert (plan["currency"], plan["tariff"]["assumed"]) == ("EUR", [])
    assert plan["candidates"][0]["missing"] == []
    cases.run("calibrate --cluster full.json")
    assert cases.json(f"plan --machine full.machine.json {ONE_JOB} {site}") == plan
    assert '"EUR"' in cases.refusal(f"plan --machine full.json {ONE_JOB} --currency USD")


@pytest.mark.parametrize(
    ("limit", "name", "nodes"),
    [
        ("--capital 2.2e6", "capital", 100),
        ("--max-kw 55", "kilowatts", 50),
        ("--max-racks 3 --rack-kw 11", "racks", 30),
        ("--capital 9e6 --max-nodes 300", "nodes", 300),
        ("--budget 9.24e6 --kwh-price 0", "budget", 420),
    ],
)
def test_each_limit_bounds_the_purchase(cases, limit, name, nodes):
    (candidate,) = cases.json(f"plan --machine genoa.json {ONE_JOB} {limit}")["candidates"]
    assert (candidate["recommended"]["nodes"], candidate["limited_by"]) == (nodes, name)


def test_what_is_missing_is_named_and_is_never_free(cases):
    cases.vary("genoa.json", "full", costs=COSTS)
    cases.vary("genoa.json", "silent", {"power": None})
    cases.vary("genoa.json", "unpriced", {"price": None})
    plan = cases.json(f"plan --machine full.json silent.json {ONE_JOB}")
    full, silent = (candidate["as_offered"] for candidate in plan["candidates"])
    assert silent["cost"] == approx(full["cost"], rel=0.05)
    assert silent["costs"]["energy"] == approx(full["costs"]["energy"], rel=0.2)
    missing = " ".join(plan["candidates"][1]["missing"])
    assert all(word in missing for word in ('"power"', "switches", "racks", "fixed", "support"))
    (candidate,) = cases.json(f"plan --machine unpriced.json {ONE_JOB}")["candidates"]
    assert candidate["recommended"]["cost"] is None
    assert '"price"' in candidate["missing"][0]
    assert "unpriced" in cases.refusal(f"plan --machine unpriced.json {ONE_JOB} --budget 1e6")


def test_a_cloud_is_one_more_offer(cases):
    cases.vary("genoa.json", "cloud", {"price": None, "power": None, "price_per_hour": 2})
    both = f"plan --machine genoa.json cloud.json {ONE_JOB}"
    busy = cases.json(f"{both} --budget 3e6")
    assert busy["recommended"]["machine"] == "genoa"
    cloud = busy["candidates"][1]["recommended"]
    assert cloud["cost"] == cloud["costs"]["rental"] == approx(cloud["nodes"] * 2 * HOURS * 0.85)
    assert cloud["kw"] is None
    (load,) = [point for point in busy["tipping_points"] if point["assumption"] == "load"]
    assert load["winner"] == "cloud"
    for factor, winner in ((0.93, "cloud"), (1.07, "genoa")):
        again = cases.json(f"{both} --budget 3e6 --load {factor * load['at']}")
        assert again["recommended"]["machine"] == winner
    once = cases.json(f"{both} --deadline 60d")["recommended"]
    assert (once["machine"], once["cost"]) == ("cloud", approx(2 * once["node_hours"]))
    for limit in ("--capital 1e6", "--max-kw 55", "--max-racks 2"):
        assert "--budget" in cases.refusal(f"{both} {limit}")


def test_a_tipping_point_is_where_the_winner_changes(cases):
    cases.vary("genoa.json", "thrifty", {"price": 28000, "power": "700 W"})
    ask = "plan --machine genoa.json thrifty.json --workload openfoam.json"
    ask += " --nodes 1 --runs 900000 --budget 4e7"
    plan = cases.json(ask)
    points = {(point["assumption"], point["machine"]): point for point in plan["tipping_points"]}
    kwh = 0.4 * 1.3 * (0.85 + 0.15 * 0.35) * HOURS
    assert plan["recommended"]["machine"] == "genoa"
    assert points["kwh_price", None]["at"] == approx(6000 / kwh, rel=0.05)
    assert points["price", "thrifty"]["at"] == approx((22000 + 0.2 * kwh) / 28000, rel=0.02)
    assert points["budget", None]["at"] is None
    assert "thrifty would win" in cases.run(ask).stdout


def test_throughput_is_relative_to_today(cases):
    cases.vary("genoa.json", "today", {"count": 50})
    plan = cases.json(f"plan --machine genoa.json {ONE_JOB} --today today.json")
    throughput = plan["recommended"]["throughput"]
    assert throughput["value"] == approx(4)
    assert throughput["low"] < 4 < throughput["high"]


def test_a_chance_says_what_it_rests_on(cases):
    cases.vary("junk.json", "unknown", {"cpu": None, "count": 2, "memory": "1 TiB"})
    cases.vary("junk.json", "slow", {"count": 2, "memory": "1 TiB"})
    ask = "plan --workload openfoam.json --runs 100 --machine genoa.json"
    sheets, guessed = (cases.json(f"{ask} {name}.json") for name in ("slow", "unknown"))
    assert (sheets["evidence"], sheets["certainty"]) == ("spec sheet", approx(0.95, abs=0.002))
    assert (guessed["evidence"], guessed["too_close"]) == ("assumed", True)
    assert "nothing but assumptions" in cases.run(f"{ask} unknown.json").stdout
    for name in "ab":
        cases.vary("genoa.json", name)
    chances = [it["chance_best"] for it in cases.json(f"{ask} a.json b.json")["candidates"]]
    assert chances == approx([1 / 3] * 3)


def test_offers_whose_collectives_differ_err_apart(cases):
    def certainty(of_a, of_b):
        for name, price, microseconds in (("a", 10000, of_a), ("b", 16000, of_b)):
            heading = "# OSU MPI Allreduce Latency Test v7.2\n# Size Avg Latency(us)\n"
            cases.write(f"{name}.txt", f"{heading}8 {microseconds}\n")
            log = {"file": f"{name}.txt", "nodes": 2, "ranks_per_node": 192}
            cases.vary("genoa.json", name, {"price": price}, measurements=[log])
        ask = "plan --workload openfoam.json --runs 100 --deadline 30d --machine a.json b.json"
        return cases.json(ask)["certainty"]

    assert certainty(9, 10) < 0.85 < certainty(9, 9)


def test_small_jobs_run_beside_each_other(hlogn):
    hlogn.write("c.json", {"nodes": [{"count": 8, "cores": 1, "nic_bandwidth": "100 Gb/s"}]})
    hlogn.write("w.json", {"parameters": {"t": 1}, "steps": [{"compute": "k", "seconds": "t"}]})

    def seconds(*jobs):
        listed = [
            {"workload": "w.json", "set": {"t": t}, "nodes": n, "runs": r} for t, n, r in jobs
        ]
        hlogn.write("mix.json", {"jobs": listed})
        plan = hlogn.json("plan --machine c.json --jobs mix.json")
        return plan["candidates"][0]["as_offered"]["seconds"]

    assert seconds((100, 4, 1), (90, 2, 2)) == 100
    assert seconds((100, 5, 1), (90, 5, 1)) == 190
    assert seconds((1000, 1, 1), (10, 1, 700)) == 1000


def test_a_problem_that_grows_with_the_nodes_is_no_job(cases):
    assert "fix its size" in cases.refusal("plan --machine genoa.json --workload hpl --max-nodes 4")
    assert cases.json("plan --machine genoa.json --workload hpl --max-nodes 4 --set n=2e5")[
        "recommended"
    ]


def test_python_gives_the_commands_plan(cases, monkeypatch):
    monkeypatch.chdir(cases.folder)
    options = {"budget": 6e6, "max_kw": 150, "pue": 1.1, "load": 1, "today": "genoa.json"}
    words = " ".join(f"--{key.replace('_', '-')} {value}" for key, value in options.items())
    plan = package.plan(["h100.json", "mixed.json"], package.load_jobs("mixh.json"), **options)
    assert plan.to_dict() == cases.json(
        f"plan --machine h100.json mixed.json --jobs mixh.json {words}"
    )
    assert plan.to_frame()["throughput"].min() > 0


@pytest.mark.parametrize(
    ("changes", "words", "said"),
    [
        ({}, "--pue 0.8", "PUE"),
        ({}, "--load 120%", "--load"),
        ({}, "--demand 1,x", "--demand"),
        ({"costs": {"support": 50000}}, "", "a part of the purchase"),
        ({"costs": {"switch": {"price": 1}}}, "", '"nodes"'),
        ({"node": {"price_per_hour": 3}}, "", "two offers"),
        ({"node": {"power": 1.1}}, "", 'such as "1.1 kW"'),
        ({"costs": {"switch": {"nodes": 32, "power": 0.7}}}, "", 'such as "0.7 kW"'),
    ],
)
def test_bad_terms_are_refused(cases, changes, words, said):
    cases.vary("genoa.json", "bad", **changes)
    assert said in cases.refusal(f"plan --machine bad.json {ONE_JOB} {words}")
