"""From made-up profiles to longer runs, larger problems, fuller nodes and unlike ranks."""

import json

import pytest
from made_up import among, near, send, site

MB = 1e6


def in_loop(record, turns, each, start=0):
    """Its calls follow `each` seconds of computing in each turn, after `start` seconds."""
    ends = [start + each, start + turns * each]
    when = {"times": ends, "outside": ends, "turns": turns}
    return record | when | {"compute": ends[1], "steady": (turns - 2) * each}


def stepping(ranks, steps, each=0.08, **more):
    """2 s of serial start-up with one broadcast, and then a loop with two messages a step."""
    sites = [among("input", "Bcast", 1, 1e8, ranks, times=[1, 1], outside=[1, 1])]
    sites.append(in_loop(send("ring", 2 * steps, 1e6), steps, each / ranks, start=2))
    return [(2 + steps * each / ranks, sites, more)] * ranks


def test_a_short_profile_predicts_a_long_run(lab):
    for ranks in (2, 4, 8):
        lab.add_unlike(stepping(ranks, 100))
    short, long = lab.predict(8), lab.predict(8, "--set steps=1000")
    assert (short["compute"], long["compute"]) == (near(2 + 1), near(2 + 10))
    assert long["communication"] - short["communication"] == near(1.8)
    assert short["settings"]["steps"] == "100"
    assert "turns of the main loop, 100 in run-3" in str(lab.answer["notes"])


def test_steps_are_counted_as_the_user_counts_them(lab):
    lab.add_unlike(stepping(2, 50), steps=5)
    lab.add_unlike(stepping(4, 200), steps=20)
    assert lab.predict(8, "--set steps=100")["compute"] == near(2 + 10)
    lab.add_unlike(stepping(8, 200))
    assert "only some of its profiles give their steps" in lab.hlogn.refusal(
        "predict --machine m.json --workload p"
    )


def test_a_longer_profile_among_short_ones_is_no_slower_run(lab):
    for ranks, steps in ((2, 100), (4, 100), (4, 1000), (8, 100)):
        lab.add_unlike(stepping(ranks, steps))
    assert lab.predict(4)["compute"] == near(2 + 2)


def test_two_lengths_show_a_loop_that_calls_nothing(lab, hlogn):
    for ranks in (2, 4):
        lab.add_unlike([(2 + 8 / ranks, [], {})] * ranks, steps=100)
    assert "steps" in hlogn.refusal("predict --machine m.json --workload p --set steps=1000")
    lab.add_unlike([(2 + 24 / 4, [], {})] * 4, steps=300)
    assert lab.predict(4, "--set steps=1000")["compute"] == near(2 + 20)


def test_iterations_that_grow_with_the_problem_go_on_growing(lab):
    for ranks, edge in ((2, 10), (4, 10), (4, 20)):
        lab.add_unlike(stepping(ranks, 10 * edge, 1e-4 * edge**3, size=edge))
    assert lab.predict(4, "--set size=40")["compute"] == near(2 + 400 * 6.4 / 4)
    assert lab.predict(4, "--set size=40,steps=10")["compute"] == near(2 + 10 * 6.4 / 4)


def solving(ranks, edge, iterations, turns=None):
    """Each has a sum, a face's message, and a pass over the cube."""
    each = 1e-7 * edge**3 / ranks
    total = in_loop(among("dot", "Allreduce", iterations, 8, ranks), iterations, each)
    face = send("face", iterations, 8 * edge**2, times=total["times"], outside=total["outside"])
    return [(iterations * each, [total | {"turns": turns or iterations}, face], {})] * ranks


def test_iterations_within_the_counted_steps_grow_with_the_problem_too(lab):
    for ranks, edge in ((2, 60), (4, 60), (4, 40)):
        lab.add_unlike(solving(ranks, edge, round(100 * edge**0.5)), steps=10, size=edge)
    large = lab.predict(4, "--set size=240")
    assert large["compute"] == near(100 * 240**0.5 * 1e-7 * 240**3 / 4, 0.02)
    long = lab.predict(4, "--set steps=100")
    assert long["low"] < 0.6 * long["seconds"] and "converges" in str(lab.answer["notes"])


def test_turns_that_noise_has_miscounted_change_no_length(lab):
    """Both calls of a turn may count as one each, where a little computing lies between them."""
    for ranks, edge, turns in ((2, 60, 150), (4, 30, 150), (4, 60, 300), (4, 60, 150)):
        lab.add_unlike(solving(ranks, edge, 300, turns), size=edge)
    large = lab.predict(4, "--set size=120")
    assert large["compute"] == near(300 * 1e-7 * 120**3 / 4, 0.02)
    assert "steps grew" not in str(lab.answer["notes"])


def test_one_size_is_never_taken_as_linear(lab, hlogn):
    for ranks in (2, 4):
        lab.add(ranks, 8 / ranks, [], size=100)
    assert lab.predict(4)["compute"] == near(2)
    hlogn.run("profile p --save-workload w.json")
    for asked in ("predict --set size=200", "scale --nodes 64"):
        assert "size_is=volume" in hlogn.refusal(f"{asked} --machine m.json --workload w.json")
    for meaning, factor in (("volume", 2), ("side", 4), ("edge", 8)):
        assert lab.predict(4, f"--set size=200,size_is={meaning}")["compute"] == near(2 * factor)


def test_a_small_problem_in_the_cache_does_not_steepen_the_growth(lab):
    for ranks, size, speed in ((2, 1, 1.15), (4, 1, 1.15), (4, 2, 1)):
        lab.add(ranks, 8 * size / ranks / speed, [], size=size)
    assert lab.predict(4, "--set size=1")["compute"] == near(2 / 1.15)
    assert lab.predict(4, "--set size=16")["compute"] == near(32)


@pytest.mark.parametrize("small", [1.15, 0.65])
def test_messages_show_an_edge_where_noise_or_a_cache_hides_it(lab, small):
    for ranks, edge, noise in ((2, 100, 1), (4, 80, small), (4, 100, 1)):
        each = 1e-7 * edge**3 / ranks * noise
        halo = in_loop(send("halo", 100, 8 * edge**2), 100, each)
        lab.add(ranks, 100 * each, [halo], size=edge)
    assert lab.predict(4, "--set size=200")["compute"] == near(20)


def test_runs_of_two_problems_are_not_averaged(lab, hlogn):
    for ranks, seconds in ((2, 4), (4, 2), (4, 50)):
        lab.add(ranks, seconds, [])
    assert "not of one problem" in hlogn.refusal("predict --machine m.json --workload p")


@pytest.mark.parametrize("copied", [0, 100 * MB])
def test_memory_follows_the_ranks_and_the_size(lab, copied):
    def peak(ranks, edge):
        return 20 * MB + (edge / 100) ** 3 * (copied + 800 * MB / ranks)

    for ranks, edge in ((2, 50), (2, 100), (4, 100), (8, 100)):
        held = {"memory": peak(ranks, edge), "base_memory": 20 * MB}
        lab.add(ranks, 1e-6 * edge**3 / ranks, [], size=edge, **held)
    lab.machine(node={"memory": "4 GB"})
    for nodes in (8, 64):
        row = lab.predict(nodes, "--set size=400")
        assert row["rank_memory"] == near(peak(nodes, 400))
        assert row["fits_in_memory"] == (peak(nodes, 400) < 4000 * MB)


def on_nodes(lab, ranks, each, seconds):
    def place(rank):
        held = {"base_memory": MB, "memory": MB + 1e11 / ranks}
        return held | {"host": f"n{rank // each}", "boot_id": f"b{rank // each}", "cpus": [[0, 63]]}

    lab.add_unlike([(seconds, [], place(rank)) for rank in range(ranks)])


def wide_nodes(lab, file="m.json", **changes):
    rates = {"peak_flops": "640 Gflop/s", "memory_bandwidth": "40 GB/s"}
    lab.machine(file, node={"cores": 64}, **rates | changes)


def bus_slowdown(lab, each):
    """What a kernel that only streams loses with so many ranks on a node."""
    stream = {"compute": "stream", "bytes": 1e10}
    lab.hlogn.write("w.json", {"steps": [stream]})
    asked = "predict --machine m.json --workload w.json --nodes 1 --ranks-per-node"
    alone, among_more = (lab.hlogn.json(asked, k)["predictions"][0]["seconds"] for k in (1, each))
    return among_more / alone


@pytest.mark.parametrize("streams", [False, True])
def test_fuller_nodes_slow_only_what_the_memory_bus_limits(lab, streams):
    wide_nodes(lab)
    slower = {k: bus_slowdown(lab, k) if streams else 1 for k in (1, 16, 64)}
    for ranks, each in ((8, 1), (16, 1), (16, 16)):
        on_nodes(lab, ranks, each, 64 / ranks * slower[each])
    assert lab.predict(1, "--ranks-per-node 16")["compute"] == near(4 * slower[16], 0.05)
    full = lab.predict(1, "--ranks-per-node 64")
    assert full["low"] < slower[64] < full["high"]
    assert full["compute"] == near(slower[64], 0.2)

    wide_nodes(lab, "p/machine.json")
    wide_nodes(lab, model="new", memory_bandwidth="160 GB/s")
    gain = 4 * slower[16] / lab.predict(1, "--ranks-per-node 16")["compute"]
    assert gain > 2.5 if streams else gain < 1.2


@pytest.mark.parametrize("cause", ["bus", "serial"])
def test_a_node_that_fills_leaves_open_why_the_work_grew_until_a_run_tells(lab, cause):
    wide_nodes(lab)
    slower = {k: bus_slowdown(lab, k) for k in (1, 2, 4, 8, 16)}

    def seconds(ranks, each):
        return 64 / ranks * slower[each] if cause == "bus" else 16 + 64 / ranks

    for ranks in (2, 4, 8, 16):
        on_nodes(lab, ranks, ranks, seconds(ranks, ranks))
    for nodes, each in ((8, 2), (16, 16)):
        row = lab.predict(nodes, f"--ranks-per-node {each}")
        assert row["low"] < seconds(nodes * each, each) < row["high"]
    assert "same ranks on more nodes" in str(lab.answer["notes"])
    on_nodes(lab, 16, 2, seconds(16, 2))
    assert lab.predict(2, "--ranks-per-node 16")["compute"] == near(seconds(32, 16), 0.2)


def test_a_size_for_each_rank_stays_weak_scaling_with_a_second_size(lab):
    wide_nodes(lab)
    for ranks, size in ((1, 30), (8, 30), (27, 30), (27, 20)):
        shared = {"host": "n", "boot_id": "b", "cpus": [[0, 63]], "size": size}
        lab.add(ranks, 10 * (size / 30) ** 3, [], **shared)
    assert lab.predict(27, "--ranks-per-node 1")["compute"] == near(10, 0.05)


def test_memory_that_gathers_or_is_copied_is_not_taken_as_fixed(lab):
    for ranks in (2, 4, 8):
        lab.add(ranks, 8 / ranks, [], size=1, memory=(20 + 200 * ranks) * MB, base_memory=20 * MB)
    assert lab.predict(64)["rank_memory"] == near(12820 * MB)
    for run, peak in enumerate((500, 500, 490), 1):
        for file in lab.hlogn.folder.glob(f"p/run-{run}/*"):
            file.write_text(json.dumps(json.loads(file.read_text()) | {"memory": peak * MB}))
    assert lab.predict(8, "--set size=16,size_is=volume")["rank_memory"] == near(7540 * MB, 0.03)


def test_a_short_loop_of_the_start_up_is_not_the_main_one(lab, hlogn):
    for ranks in (2, 4):
        settings = in_loop(among("settings", "Bcast", 10, 8, ranks), 10, 0.001)
        lab.add_unlike([(8 / ranks, [settings], {})] * ranks, steps=100)
    lab.predict(8)
    assert "No main loop" in str(lab.answer["notes"])
    assert "steps" in hlogn.refusal("predict --machine m.json --workload p --set steps=1000")


def test_the_few_calls_of_a_lone_rank_are_not_its_loop(lab):
    lab.add(1, 10, [in_loop(among("settings", "Bcast", 5, 8, 1), 5, 0.01)])
    lab.add_unlike(stepping(2, 100))
    assert lab.predict(1, "--set steps=1000")["compute"] > 60


def test_waiting_in_the_start_up_does_not_grow_with_the_steps(lab):
    for ranks in (2, 4):
        compute, sites, _ = stepping(ranks, 100)[0]
        late = site("input", "Iprobe", "poll", 1, 0, seconds=1.5, times=[1, 1])
        lab.add_unlike([(compute, [*sites, late], {})] * ranks)
    assert lab.predict(4, "--set steps=10000")["waiting"] == near(1.5)


def test_a_size_that_only_a_crowded_run_has_is_no_second_size(lab, hlogn):
    two_cores = {"boot_id": "b", "cpus": [[0, 1]]}
    for ranks, size in ((2, 10), (4, 10), (4, 20)):
        lab.add(ranks, size**3 / 100 / ranks, [], size=size, **two_cores)
    assert "size_is" in hlogn.refusal("predict --machine m.json --workload p --set size=40")


def farm(ranks, serial):
    """A master deals out 840 tasks of 0.1 s and 1 MB, and works for 2 s, perhaps alone."""
    workers = ranks - 1
    deal = send("deal", 840, 1e6) | {"peers": [[d, 840 / workers] for d in range(1, ranks)]}
    collect = site("collect", "Probe", "poll", 1, 0, seconds=84 / workers - (0 if serial else 2))
    idle = [site("idle", "Probe", "poll", 1, 0, seconds=2)] if serial else []
    answers = [send("answer", 840 / workers, 8, ranks - rank) for rank in range(1, ranks)]
    return [(2, [deal, collect], {})] + [(84 / workers, [one, *idle], {}) for one in answers]


@pytest.mark.parametrize("serial", [False, True])
def test_a_master_is_a_class_of_its_own(lab, hlogn, serial):
    for ranks in (3, 5, 8):
        lab.add_unlike(farm(ranks, serial))
    hlogn.run("profile p --save-workload w.json")
    classes = json.loads((hlogn.folder / "w.json").read_text())["classes"]
    assert [one["name"] for one in classes] == ["master", "workers"]
    assert "too few" in hlogn.refusal("predict --machine m.json --workload p --nodes 1")
    # All tasks pass through the master's link.
    assert lab.predict(22)["seconds"] == near(4 + 2 * serial + 0.84, 0.03)
    assert lab.predict(421)["seconds"] == near(2 + 0.2 * serial + 0.84, 0.03)


def mesh_and_particles(ranks):
    """Every fourth rank transforms a mesh for the three before it."""
    mesh = ranks // 4

    def one(rank):
        if rank % 4 < 3:
            charges = in_loop(send("charges", 100, 1e5, 3 - rank % 4), 100, 0.96 / (3 * mesh))
            return 96 / (3 * mesh), [charges], {"memory": 50 * MB}
        transpose = among("fft", "Alltoall", 100, 64e6 / mesh**2, mesh, stride=4)
        return 32 / mesh, [in_loop(transpose, 100, 0.32 / mesh)], {"memory": 900 * MB}

    return [one(rank) for rank in range(ranks)]


def test_ranks_for_a_mesh_keep_their_share_and_their_collectives(lab, hlogn):
    lab.add(2, 64, [send("charges", 1, 8), among("fft", "Alltoall", 100, 16e6, 2)])
    for ranks in (8, 16):
        lab.add_unlike(mesh_and_particles(ranks))
    row = lab.predict(64)
    asked = f"predict --machine m.json --collective alltoall --bytes {64e6 / 256} --nodes 16"
    transposes = 100 * hlogn.json(asked)["predictions"][0]["seconds"]
    assert row["seconds"] == near(2 + transposes + 0.03, 0.02)
    assert row["rank_memory"] == near(900 * MB)
    assert "12 workers, 4 others" in str(lab.answer["notes"])
    assert "run-1 is left out" in str(lab.answer["notes"])


def test_even_and_odd_ranks_with_sites_of_their_own_are_alike(lab, hlogn):
    for ranks in (2, 4):
        sites = [[send(f"side {rank % 2}", 100, 1e6, seconds=0.01)] for rank in range(ranks)]
        lab.add_unlike([(8 / ranks, own, {}) for own in sites])
    hlogn.run("profile p --save-workload w.json")
    assert "classes" not in json.loads((hlogn.folder / "w.json").read_text())


@pytest.mark.parametrize("in_blocks", [False, True])
def test_a_halo_is_no_copy_of_the_problem(lab, in_blocks):
    def peak(ranks, edge):
        halo = (edge / 100) ** 2 / ranks ** (1 if in_blocks else 2 / 3)
        return 20 * MB + 800 * MB * (edge / 100) ** 3 / ranks + 300 * MB * halo

    for ranks, edge in ((1, 100), (2, 100), (4, 60), (4, 100)):
        held = {"memory": peak(ranks, edge), "base_memory": 20 * MB}
        lab.add(ranks, 1e-6 * edge**3 / ranks, [], size=edge, **held)
    assert lab.predict(64, "--set size=800")["rank_memory"] == near(peak(64, 800))


def test_a_larger_share_is_as_slow_as_it_was_on_fewer_ranks(lab):
    for ranks, edge, cost in ((1, 100, 1.5), (2, 100, 1.5), (4, 50, 1), (4, 100, 1)):
        lab.add(ranks, cost * 1e-6 * edge**3 / ranks, [], size=edge)
    assert lab.predict(4)["compute"] == near(0.25)
    assert lab.predict(4, "--set size=200")["compute"] == near(1.5 * 2)
    assert lab.predict(32, "--set size=200")["compute"] == near(0.25)


def test_a_square_never_divides_a_third_axis(lab):
    for ranks, side in ((2, 1000), (4, 500), (4, 1000)):
        axes = ranks // 2
        halo = send("halo", 100 * axes, 1000 * side / axes)
        lab.add(ranks, 1e-6 * side**2 / ranks, [halo], size=side)
    # Two axes, and an eighth of the side on each.
    assert lab.predict(64)["communication"] == near(200 * 1e6 / 8 * 1e-9)


def test_a_long_start_up_keeps_its_own_growth(lab):
    for ranks, edge in ((2, 30), (4, 20), (4, 30)):
        whole = edge**3 / 1e3 / ranks
        ring = in_loop(send("ring", 100, 8 * edge**2), 100, whole / 100, start=2 * whole)
        lab.add_unlike([(3 * whole, [ring], {})] * ranks, size=edge, steps=100)
    assert lab.predict(4, "--set size=60")["compute"] == near(3 * 216 / 4, 0.1)


def test_a_start_up_that_a_lone_rank_hides_is_still_serial(lab):
    lab.add(1, 10, [])
    for ranks in (2, 4):
        lab.add_unlike(stepping(ranks, 100))
    assert lab.predict(16)["compute"] == near(2 + 8 / 16)


def test_a_first_rank_that_reads_the_input_stretches_no_loop_and_doubles_no_halo(lab):
    def rank(ranks, reads):
        """The others wait for it in their first sum."""
        total = in_loop(among("dot", "Allreduce", 100, 8, ranks), 100, 1e-3, start=5 * reads)
        total |= {"times": [5 * reads, 5.1], "seconds": 5 * (1 - reads) + 1e-7}
        halo = send("ring", 10, 1e7, times=[5.01, 5.1])
        return 0.1 + 5 * reads, [total, halo], {}

    for ranks in (4, 8):
        lab.add_unlike([rank(ranks, r == 0) for r in range(ranks)], steps=100)
    assert lab.predict(8, "--set steps=10000")["communication"] == near(10)


def test_rare_long_waits_keep_their_output_in_the_loop(lab):
    for ranks in (2, 4):
        total = in_loop(among("dot", "Allreduce", 100, 8, ranks), 100, 1e-3)
        total |= {"times": [0, 10], "seconds": 9.9}
        lab.add_unlike(
            [(0.1, [total, send("output", 10, 1e7, times=[0, 9])], {})] * ranks, steps=100
        )
    assert lab.predict(4, "--set steps=1000")["communication"] == near(1)


def test_two_lengths_tell_which_sites_follow_the_steps(lab):
    for ranks, steps in ((2, 100), (4, 100), (4, 300)):
        ((compute, sites, _), *_) = stepping(ranks, steps)
        later = send("second loop", steps, 1e6, times=[compute, compute + 0.01])
        thrice = send("output", 3, 1e8, times=[2, compute])
        lab.add_unlike([(compute, [*sites, later, thrice], {})] * ranks, steps=steps)
    short, long = (lab.predict(4, f"--set steps={n}")["communication"] for n in (100, 1100))
    assert long - short == near(3)


def test_output_before_and_after_the_loop_is_not_in_it(lab):
    for ranks in (2, 4):
        ((compute, sites, _), *_) = stepping(ranks, 100)
        twice = send("output", 2, 1e9, times=[2, compute])
        lab.add_unlike([(compute, [*sites, twice], {})] * ranks, steps=100)
    short, long = (lab.predict(4, f"--set steps={n}")["communication"] for n in (100, 1100))
    assert long - short == near(2)


def test_what_mpi_takes_at_its_start_is_not_the_problems_memory(lab):
    for ranks, size, base in ((2, 10, 12), (2, 20, 12), (4, 20, 16), (8, 20, 16)):
        memory = {"base_memory": base * MB, "memory": base * MB + 4000 * size**3 / ranks}
        lab.add(ranks, size**3 / ranks, [], size=size, **memory)
    assert lab.predict(512, "--set size=160")["rank_memory"] == near(16 * MB + 32 * MB, 0.03)


def test_memory_that_grows_with_the_steps_goes_on_growing(lab):
    for ranks, steps in ((2, 100), (4, 100), (4, 300)):
        memory = {"base_memory": 10 * MB, "memory": (10 + (100 + steps) / ranks) * MB}
        lab.add_unlike(stepping(ranks, steps, **memory), steps=steps)
    assert lab.predict(4, "--set steps=3900")["rank_memory"] == near(1010 * MB, 0.03)
