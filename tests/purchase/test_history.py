"""hlogn jobs, and plans with its mixes."""

import csv
import gzip
import io
import json
import random
from datetime import datetime, timedelta

import hlogn as package
import pytest
from pytest import approx

FIELDS = "JobID JobName User Partition Submit Start End Elapsed Timelimit"
FIELDS += " NNodes NCPUS AllocTRES MaxRSS NTasks State"
ISO = "%Y-%m-%dT%H:%M:%S"
DAY = 86400


def clock(seconds):
    days, rest = divmod(seconds, DAY)
    return (f"{days}-" if days else "") + f"{rest // 3600:02}:{rest // 60 % 60:02}:{rest % 60:02}"


def job(number, name, day, seconds, nodes, cores=None, gpus=0, **fields):
    """A row, submitted on that day of March, on nodes of 128 cores."""
    cores = cores or 128 * nodes
    submit = datetime(2025, 3, day, 13, 5)
    start = submit + timedelta(seconds=600)
    resources = f"billing={cores},cpu={cores},{f'gres/gpu={gpus},' * bool(gpus)}node={nodes}"
    values = [number, name, "asmith", "gpu" if gpus else "cpu", submit, start]
    values += [start + timedelta(seconds=seconds), clock(seconds), "2-00:00:00", nodes, cores]
    return (
        dict(zip(FIELDS.split(), [*values, resources, "", "", "COMPLETED"], strict=True)) | fields
    )


def step(of, number, name, **fields):
    of_jobs = dict.fromkeys(("User", "Partition", "Timelimit"), "")
    return of | of_jobs | {"JobID": f"{of['JobID']}.{number}", "JobName": name} | fields


def site():
    """And its node-hours by application."""
    md = job(100, "run.sh", 2, 7200, 4)
    requeued = job(103, "smith_ocean_12", 5, 3600, 8, State="REQUEUED")
    rows = [md, step(md, "batch", "batch"), step(md, 0, "gmx_mpi", MaxRSS="512M", NTasks=512)]
    rows += [job(f"101_{task}", f"blast-{task}", 3, 3600, 1, cores=32) for task in range(4)]
    rows += [job("102_[5-90]", "blast", 3, 0, 1, Start="Unknown", End="Unknown", State="PENDING")]
    rows += [requeued, job(103, "smith_ocean_12", 6, 1800, 8), requeued]
    rows += [job("104+0", "wrf", 14, 3600, 2), job("104+1", "wrf", 14, 3600, 6)]
    rows += [job(105, "a|b,c;d", 20, DAY + 3600, 1, gpus=4)]
    rows += [job(106, "/home/bjones/vasp.sh", 21, 3600, 2, User="bjones", State="CANCELLED by 7")]
    return rows, {"gromacs": 8, "blast": 1, "ocean": 12, "wrf": 8, "a_b_c": 25, "vasp": 2}


def cells(rows, dates=ISO, fields=FIELDS):
    def text(value):
        if not isinstance(value, datetime):
            return str(value)
        return (
            str(int((value - datetime(1970, 1, 1)).total_seconds()))
            if dates == "%s"
            else value.strftime(dates)
        )

    return [fields.split(), *([text(row[key]) for key in fields.split()] for row in rows)]


def joined(rows, delimiter="|", end="", **options):
    return "".join(delimiter.join(row) + end + "\n" for row in cells(rows, **options))


def aligned(rows):
    table = cells(rows)
    widths = [max(len(row[c]) for row in table) for c in range(len(table[0]))]
    table.insert(1, ["-" * width for width in widths])
    return "".join(" ".join(map(str.rjust, row, widths)) + " \n" for row in table)


def quoted(rows):
    text = io.StringIO()
    csv.writer(text).writerows(cells(rows, dates="%m/%d/%Y %I:%M:%S %p"))
    return "\ufeffJobs of March\r\n\r\n" + text.getvalue()


def hours_of(summary):
    return {it["name"]: it["node_hours"] for it in summary["applications"]}


FORMS = {
    "-P": joined,
    "-p": lambda rows: joined(rows, end="|"),
    "aligned": aligned,
    "commas": lambda rows: joined(rows, ","),
    "semicolons": lambda rows: joined(rows, ";", dates="%d.%m.%Y %H:%M:%S"),
    "tabs": lambda rows: joined(rows, "\t", dates="%d/%m/%y %H:%M:%S"),
    "long delimiter": lambda rows: joined(rows, "^|^", dates="%s"),
    "month names": lambda rows: joined(rows, dates="%a %b %d %H:%M:%S %Y"),
    "zones": lambda rows: joined(rows, dates=ISO + "-05:00"),
    "spreadsheet": quoted,
    "no Elapsed": lambda rows: joined(rows, fields=FIELDS.replace("Elapsed", "")),
    "empty last cells": lambda rows: joined(rows, fields=FIELDS.replace(" State", "")),
    "empty last cells, no Elapsed": lambda rows: joined(
        rows,
        end="|",
        fields="JobID JobName User Partition Submit Start End NNodes NCPUS AllocTRES MaxRSS NTasks",
    ),
    "two outputs": lambda rows: "$ sacct -o JobID,Elapsed\n" + joined(rows[:9]) + aligned(rows[8:]),
}


@pytest.mark.parametrize("form", FORMS)
def test_sacct_as_sites_have_it(hlogn, form):
    rows, hours = site()
    hlogn.write("h.txt", FORMS[form](rows))
    summary = hlogn.json("jobs h.txt")
    assert hours_of(summary) == approx(hours)
    assert (summary["jobs"], summary["period"]) == (10, 19 * DAY + 3600)
    classes = {it["application"]: it for it in summary["classes"]}
    assert classes["gromacs"]["memory"] == 256 * 2**30
    assert (classes["blast"]["nodes"], classes["a_b_c"]["gpus"]) == (0.25, 4)
    assert summary["benchmark"] == ["a_b_c", "ocean", "gromacs"]


def test_cut_ids_and_counts(hlogn):
    big = job(
        123456789012345, "lmp", 2, 3600, 1536, NNodes="1.50K", NCPUS="192K", JobID="12345678901+"
    )
    rows = [
        big,
        step(big, 0, "batch", JobID=big["JobID"]),
        step(big, 0, "hydra", JobID=big["JobID"]),
    ] * 2
    for fields in ("JobID JobName Elapsed NNodes NCPUS", "JobID Partition JobName Elapsed NNodes"):
        hlogn.write("h.txt", joined(rows, fields=fields))
        summary = hlogn.json("jobs h.txt")
        assert hours_of(summary) == {"lammps": 3072}
        assert any("no dates" in note for note in summary["notes"])


def test_no_user_is_named_and_no_name_is_code(hlogn):
    names = ["asmith_md", "Smith-fft", "bjones2", "mybjonesrun", "=cmd|' /c calc'!A0", "<b>x</b>"]
    rows = [
        job(n, name, 2, 3600, 1, User=["asmith", "bjones2"][n % 2], Partition="smithlab")
        for n, name in enumerate(names)
    ]
    hlogn.write("h.txt", joined(rows))
    done = hlogn.run("jobs h.txt --out mix.json")
    written = done.stdout + done.stderr + (hlogn.folder / "mix.json").read_text()
    assert not any(text in written.lower() for text in ("smith", "jones", "=cmd", "<b>"))
    assert {"md", "fft", "unnamed"} < set(hours_of(hlogn.json("jobs h.txt")))


@pytest.mark.parametrize(
    ("login", "name"), [("smithj", "smith"), ("xwang", "wang"), ("ivpetrov", "petrov")]
)
def test_a_surname_within_a_login_is_removed(hlogn, login, name):
    hlogn.write("h.txt", joined([job(1, f"{name}_relax", 2, 3600, 1, User=login)]))
    assert list(hours_of(hlogn.json("jobs h.txt"))) == ["relax"]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "it is empty"),
        ("1|x|00:10:00|2|COMPLETED\n", "without its header"),
        ("JobID|JobName|State\n1|x|COMPLETED\n", "lacks the jobs' elapsed time"),
        ("JobID|Elapsed|State\n1|00:10:00|COMPLETED\n", "lacks the jobs' nodes"),
        ("JobID|Start|Elapsed|NNodes\n1|Ystday 10:00|00:10:00|2\n", "SLURM_TIME_FORMAT"),
        (
            "JobID|Start|Elapsed|NNodes\n1|01/02/25 10:00|10:00|2\n2|03/04/25 10:00|10:00|2\n",
            "the month or the day",
        ),
        ("nodes,seconds\n1,2\n", "neither"),
    ],
)
def test_what_cannot_be_read_is_refused_with_a_remedy(hlogn, text, said):
    hlogn.write("h.txt", text)
    hlogn.write("mix.json", "kept")
    assert said in hlogn.refusal("jobs h.txt --out mix.json")
    assert (hlogn.folder / "mix.json").read_text() == "kept"


def swf(jobs, nodes):
    """Of (submit, wait, seconds, processors, limit)."""
    lines = (
        f"{n} {submit} {wait} {seconds} {size} -1 -1 {size} {limit} "
        f"-1 1 7 1 {1 + n % 2} -1 -1 -1 -1\n"
        for n, (submit, wait, seconds, size, limit) in enumerate(jobs)
    )
    return f"; Version: 2.2\n; MaxNodes: {nodes}\n; MaxProcs: {nodes}\n" + "".join(lines)


def easy_waits(jobs, nodes):
    """EASY backfilling, second by second. Nodes take one to pass from a job to the next."""
    jobs = [(submit, 0, seconds + 1, size, limit + 1) for submit, _, seconds, size, limit in jobs]
    starts = {}
    for now in range(10**6):
        for n, (submit, _, _, size, limit) in enumerate(jobs):
            if n in starts or submit > now:
                continue
            running = [
                (s + jobs[r][4], jobs[r][3]) for r, s in starts.items() if s + jobs[r][2] > now
            ]
            if size > nodes - sum(held for _, held in running):
                continue
            first = jobs[min(set(range(len(jobs))) - set(starts))]

            def soonest(others, first=first, now=now):
                times = sorted({now, *(end for end, _ in others)})
                return next(
                    t for t in times if sum(h for end, h in others if end > t) + first[3] <= nodes
                )

            if first is jobs[n] or soonest([*running, (now + limit, size)]) == soonest(running):
                starts[n] = now
        if len(starts) == len(jobs):
            return [starts[n] - it[0] for n, it in enumerate(jobs)]
    raise AssertionError


@pytest.mark.parametrize("seed", range(5))
def test_the_replay_is_easy_backfilling(hlogn, seed):
    chance = random.Random(seed)
    jobs = []
    for submit in sorted(chance.choices(range(200), k=60)):
        seconds = chance.randint(1, 25)
        jobs.append(
            [
                submit,
                0,
                seconds,
                chance.choice([1, 1, 2, 3, 5, 9, 16]),
                seconds * chance.randint(1, 4),
            ]
        )
    for it, wait in zip(jobs, easy_waits(jobs, 16), strict=True):
        it[1] = wait
    (hlogn.folder / "h.swf.gz").write_bytes(gzip.compress(swf(jobs, 16).encode()))
    replay = hlogn.json("jobs h.swf.gz --replay")["replay"]
    assert replay["replayed"] == replay["recorded"]
    assert replay["recorded"]["mean_wait"] == approx(sum(it[1] for it in jobs) / 60)
    assert [(it["from"], it["to"]) for it in replay["recorded"]["by_size"]] == [
        (1, 1),
        (2, 4),
        (5, 16),
    ]


def busy_month(cases):
    """A history of 40 nodes like genoa's, which are about 70% busy."""
    chance = random.Random(1)
    rows = []
    for n in range(420):
        name, nodes = chance.choice([("gmx", 2), ("simpleFoam", 8), ("own_code", 1)])
        rows.append(job(n, name, 1 + n // 15, chance.randint(3600, DAY), nodes, cores=192 * nodes))
    cases.write("h.txt", joined(rows))
    cases.vary("genoa.json", "today", {"count": 40})
    return cases.json("jobs h.txt --today today.json --out mix.json")


def test_twice_todays_nodes_give_twice_its_throughput(cases):
    summary = busy_month(cases)
    cases.vary("genoa.json", "twice", {"count": 80})
    plan = cases.json(
        "plan --machine twice.json junk.json --jobs mix.json --today today.json"
        " --capital 1.76e6 --demand 1,2,3"
    )
    today, (twice, junk) = plan["today"], plan["candidates"]
    assert today["seconds"] == approx(summary["node_hours"] * 3600 / 40, rel=1e-4)
    assert twice["recommended"]["throughput"]["value"] == approx(2)
    assert junk["recommended"]["throughput"]["value"] < 1
    widths = [
        it["recommended"]["throughput"]["high"] / it["recommended"]["throughput"]["low"]
        for it in (twice, junk)
    ]
    assert widths[0] < 1.5 < 2.5 < widths[1]
    assert [it["saturated"] for it in today["queue"]] == [False, True, True]
    now, doubled, tripled = twice["queue"]
    assert (
        now["mean_wait"] < doubled["mean_wait"]
        and now["mean_wait"] < today["queue"][0]["mean_wait"]
    )
    assert now["utilisation"] == approx(summary["utilisation"] / 2, rel=0.02)
    assert tripled["saturated"]
    assert twice["cheapest"]["nodes"] == pytest.approx(40 * summary["utilisation"], abs=1)


def test_a_benchmark_takes_the_place_of_a_stand_in(cases):
    busy_month(cases)
    ask = "plan --machine h100.json --today today.json --jobs"

    def of_gromacs(mix):
        jobs = cases.json(f"{ask} {mix}")["recommended"]["jobs"]
        return next(it for it in jobs if it["name"].startswith("gromacs"))

    (cases.folder / "out").mkdir()
    cases.run("jobs h.txt --today today.json --workload gromacs=gromacs.json --out out/mix.json")
    before, after = of_gromacs("mix.json"), of_gromacs("out/mix.json")
    assert [it["run"]["plan"][0]["gpu_share"] for it in (before, after)] == [0, 1]
    assert after["node_hours"] < before["node_hours"] / 5
    assert '"gromacs"' in cases.refusal("jobs h.txt --workload gromcs=gromacs.json")
    named = cases.json("jobs h.txt --application icon=own*")
    assert {it["name"]: it["program"] for it in named["applications"]}["icon"] == "generic-stencil"


def test_memory_and_gpus_follow_a_job(cases):
    rows = [job(1, "fat", 1, DAY, 1, MaxRSS="1500G", NTasks=1), job(2, "train", 2, DAY, 1, gpus=4)]
    cases.write("h.txt", joined(rows))
    cases.run("jobs h.txt --out mix.json")
    offer = cases.json("plan --machine mixed.json --jobs mix.json")["candidates"][0]["as_offered"]
    jobs = {it["workload"]: (it["partition"], it["run_nodes"]) for it in offer["jobs"]}
    assert jobs == {"fat": ("cpu", 2), "train": ("gpu", 1)}
    assert "has none" in cases.refusal(
        "plan --machine mixed.json --jobs mix.json --today genoa.json"
    )


def test_hardware_threads_in_the_cores_change_nothing(cases):
    busy_month(cases)
    old = {"count": 40, "cpu": "2 x EPYC 7742", "sockets": None}
    found = set()
    for today, offer in ((128, 192), (256, 192), (128, 384)):
        cases.vary("genoa.json", "old", old | {"cores": today})
        cases.vary("genoa.json", "new", {"cores": offer})
        plan = cases.json("plan --machine new.json --jobs mix.json --today old.json")
        found.add(plan["recommended"]["throughput"]["value"])
    assert len(found) == 1


def test_an_offer_that_states_no_memory_does_not_hold_every_job(cases):
    cases.write("h.txt", joined([job(1, "fat", 1, DAY, 1, MaxRSS="1500G", NTasks=1)]))
    cases.run("jobs h.txt --out mix.json")
    cases.vary("genoa.json", "silent", {"memory": None})
    plan = cases.json("plan --machine genoa.json silent.json --jobs mix.json")
    assert [it["as_offered"]["jobs"][0]["run_nodes"] for it in plan["candidates"]] == [2, 2]
    assert '"memory"' in " ".join(plan["candidates"][1]["missing"])


def test_a_partition_of_another_name_is_known_by_its_nodes(hlogn):
    groups = [
        {"name": "small", "count": 96, "cores": 40},
        {"name": "rome", "count": 8, "cores": 128},
    ]
    hlogn.write("today.json", {"nodes": [group | {"cpu": "EPYC 7742"} for group in groups]})
    hlogn.write("h.txt", joined([job(1, "md", 1, DAY, 2, Partition="smithlab")]))
    done = hlogn.run("jobs h.txt --today today.json --out mix.json")
    (found,) = json.loads((hlogn.folder / "mix.json").read_text())["jobs"]
    assert found["recorded"]["partition"] == "rome"
    assert '"rome"' in done.stderr and "smith" not in done.stderr


@pytest.mark.parametrize("memory", ["600G", "3000G"])
def test_a_twin_of_todays_cluster_has_its_throughput(cases, memory):
    rows = [job(n, "fat", n, DAY, 1, cores=4, MaxRSS=memory, NTasks=1) for n in range(1, 9)]
    cases.write("h.txt", joined(rows))
    cases.vary("genoa.json", "twin")
    summary = cases.json("jobs h.txt --today genoa.json --out mix.json")
    assert summary["node_hours"] == approx(8 * 24 * min(int(memory[:-1]) / 768, 1))
    plan = cases.json("plan --machine twin.json --jobs mix.json --today genoa.json")
    assert plan["candidates"][0]["as_offered"]["throughput"]["value"] == approx(1)


def test_a_benchmark_of_cpus_does_not_carry_jobs_that_used_gpus(cases):
    cases.write("h.txt", joined([job(n, "gmx", n, DAY, 1, gpus=4) for n in range(1, 9)]))
    found = []
    for benchmark in ("", "--workload gromacs=openfoam.json"):
        cases.run(f"jobs h.txt --today h100.json {benchmark} --out mix.json")
        plan = cases.json("plan --machine genoa.json --jobs mix.json --today h100.json")
        found.append(plan["candidates"][0]["as_offered"]["throughput"]["value"])
    assert found[1] == approx(found[0])


@pytest.mark.parametrize(
    ("resources", "gpus"),
    [
        ("gres/gpu=1,gres/gpu:a100_3g.20gb=1", 3 / 7),
        ("gres/gpu=2,gres/gpu:a100=2", 2),
        ("gres/gpu:a30_4g.24gb=1", 1),
        ("gres/shard=2", 0.25),
        ("gres/shard=80", 1),
        ("gres/mps=50", 0.5),
    ],
)
def test_a_part_of_a_gpu_is_neither_none_nor_a_whole_one(hlogn, resources, gpus):
    hlogn.write("h.txt", joined([job(1, "train", 1, DAY, 1, AllocTRES=f"cpu=4,{resources}")]))
    hlogn.run("jobs h.txt --out mix.json")
    (found,) = json.loads((hlogn.folder / "mix.json").read_text())["jobs"]
    assert found["recorded"]["gpus"] == approx(gpus, rel=1e-3)


def test_memory_that_jobs_cannot_have_held_counts_for_nothing(cases):
    cases.vary("genoa.json", "today", {"count": 2})
    uneven = {"AllocTRES": "cpu=48,mem=96G", "MaxRSS": "20G", "NTasks": 48}
    for rows in (
        [job(1, "uneven", 1, DAY, 1, cores=48, **uneven)],
        [job(n, "small", 1, DAY, 1, cores=4, AllocTRES="cpu=4,mem=768G") for n in range(12)],
    ):
        cases.write("h.txt", joined(rows))
        assert cases.json("jobs h.txt --today today.json")["node_hours"] == approx(6)


def test_a_word_is_kept_that_only_starts_someone_elses_login(hlogn):
    rows = [job(1, "mesh", 2, 3600, 1), job(2, "relax", 2, 3600, 1, User="ramesh")]
    hlogn.write("h.txt", joined(rows))
    assert set(hours_of(hlogn.json("jobs h.txt"))) == {"mesh", "relax"}


def test_a_workload_log_may_count_hardware_threads(cases):
    text = "; MaxNodes: 200\n; MaxProcs: 76800\n1 0 0 3600 768 -1 -1 768 3600" + 9 * " -1" + "\n"
    cases.write("log.swf", text)
    assert cases.json("jobs log.swf --today genoa.json")["node_hours"] == approx(2)


def test_a_long_history_keeps_its_hours_and_a_stretch_of_arrivals(cases):
    jobs = [(60 * n, 0, 100 + n % 700, 1 + n % 8, 900) for n in range(100_000)]
    cases.write("h.swf", swf(jobs, 40))
    summary = cases.json("jobs h.swf --out mix.json")
    mix = json.loads((cases.folder / "mix.json").read_text())
    kept = [it["runs"] * it["recorded"]["nodes"] * it["recorded"]["seconds"] for it in mix["jobs"]]
    assert sum(kept) == approx(sum(it[2] * it[3] for it in jobs), rel=1e-5)
    assert sum(it["recorded"]["arrivals"].count(";") for it in mix["jobs"]) == 40_000
    cases.write("one.json", {"nodes": [{"count": 40, "cores": 1, "nic_bandwidth": "10 Gb/s"}]})
    plan = cases.json("plan --machine one.json --today one.json --jobs mix.json --demand 1")
    assert plan["today"]["queue"][0]["utilisation"] == approx(summary["utilisation"], rel=0.02)


def test_python_gives_the_commands_history(cases, monkeypatch):
    monkeypatch.chdir(cases.folder)
    busy_month(cases)
    history = package.jobs(
        "h.txt", today="today.json", workloads={"gromacs": "gromacs.json"}, replay=True
    )
    cases.run("jobs h.txt --today today.json --workload gromacs=gromacs.json --out mix.json")
    history.save("saved.json")
    assert json.loads((cases.folder / "saved.json").read_text()) == json.loads(
        (cases.folder / "mix.json").read_text()
    )
    assert package.plan("h100.json", history, today="today.json").to_dict() == cases.json(
        "plan --machine h100.json --jobs mix.json --today today.json"
    )
    assert list(history.waits()["to"]) == [1, 4, 16]
    with pytest.raises(package.InputError):
        history.save("h.txt")
