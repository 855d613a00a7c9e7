"""From made-up profiles, whose laws are known, to Workloads."""

import json
import math

import pytest
from made_up import among, near, send, site

GRIDS = {1: (1, 1, 1), 2: (2, 1, 1), 4: (2, 2, 1), 8: (2, 2, 2), 512: (8, 8, 8)}


def faces(ranks, cells=1e9):
    """The bytes of a face across each axis."""
    return [8 * cells ** (2 / 3) * extent / ranks for extent in GRIDS[ranks]]


def one_site_halo(ranks, cells=1e9):
    crossing = [
        face for face, extent in zip(faces(ranks, cells), GRIDS[ranks], strict=True) if extent > 1
    ]
    return [send("halo", 200, face) for face in crossing]


def test_a_halo_grows_its_third_axis_and_follows_the_surface(lab):
    for ranks in (1, 2, 4):
        lab.add(ranks, 64 / ranks, one_site_halo(ranks))
    for ranks in (8, 512):
        row = lab.predict(ranks)
        assert (row["compute"], row["communication"]) == (
            near(64 / ranks),
            near(200e-9 * sum(faces(ranks))),
        )
    assert any("third axis" in note for note in lab.answer["notes"])
    assert (
        lab.predict(512)["high"] / lab.predict(512)["seconds"]
        > 2 * lab.predict(4)["high"] / lab.predict(4)["seconds"]
    )


def test_messages_to_oneself_show_an_axis_that_is_still_to_be_divided(lab):
    for ranks in (1, 2, 4):
        lab.add(
            ranks,
            8 / ranks,
            [send(f"axis {a}", 200, faces(ranks)[a], int(GRIDS[ranks][a] > 1)) for a in range(3)],
        )
    assert lab.predict(4)["communication"] == near(200e-9 * sum(faces(4)[:2]))
    assert lab.predict(512)["communication"] == near(200e-9 * sum(faces(512)))


def test_a_transpose_is_an_alltoall_of_shrinking_blocks(lab, hlogn):
    for ranks in (2, 4, 8):
        lab.add(ranks, 1, [among("fft", "Alltoallv", 10, 2**32 / ranks**2, ranks)])
    alone = hlogn.json(f"predict --machine m.json --collective alltoall --bytes {2**20} --nodes 64")
    assert lab.predict(64)["communication"] == near(10 * alone["predictions"][0]["seconds"])


def test_collectives_in_the_rows_of_a_grid_stay_in_rows(lab, hlogn):
    for ranks, members in ((4, 2), (8, 2), (16, 4)):
        lab.add(ranks, 1, [among("columns", "Bcast", 100, 4096, members, stride=ranks // members)])
    hlogn.run("profile p --save-workload w.json")
    (step,) = json.loads((hlogn.folder / "w.json").read_text())["steps"][1]["steps"]
    assert (step["ranks"], step["stride"]) == ("grid(ranks, 2, 1)", "ranks / grid(ranks, 2, 1)")
    assert lab.predict(7)["communication"] == 0


def test_sizes_give_the_growth_with_the_problem(lab):
    for ranks, edge in ((2, 1000), (4, 1000), (8, 1000), (8, 2000)):
        lab.add(ranks, 1e-8 * edge**3 / ranks, one_site_halo(ranks, edge**3), size=edge)
    row = lab.predict(512, "--set size=8000")
    assert (row["compute"], row["communication"]) == (
        near(10),
        near(200e-9 * sum(faces(512, 8000**3))),
    )


def test_weak_scaling_needs_no_size(lab):
    for ranks in (1, 2, 4):
        lab.add(ranks, 5, [send("ring", 100, 1e7)] if ranks > 1 else [])
    assert lab.predict(256)["seconds"] == near(5 + 1)


def test_a_face_that_two_to_four_ranks_leave_alone_still_shrinks(lab):
    for ranks in (2, 4):
        lab.add(ranks, 8 / ranks, [send("second axis", 200, faces(ranks)[1])])
    assert lab.predict(512)["communication"] == near(200e-9 * faces(512)[1])


def test_overlap_hides_a_transfer_until_the_network_is_too_slow(lab):
    for ranks in (2, 4):
        lab.add(ranks, 2, [send("halo", 100, 5e6, overlapped=1)], overlapped_seconds=1)
    assert lab.predict(4)["seconds"] == near(2)
    assert lab.predict(4, "--what-if bandwidth=0.1x")["seconds"] == near(1 + 5)


def test_waiting_stays_on_a_faster_network_and_transfer_does_not(lab):
    # Calls take 1 ms when nobody is late, and 3 ms on average.
    samples = {"seconds": 3e-3, "sampled_ns": [1e6, 1e6, 4e6, 6e6]}
    for ranks in (2, 4):
        lab.add(ranks, 10, [among("sum", "Allreduce", 1000, 8, ranks, **samples)])
    row = lab.predict(4)
    assert (row["waiting"], row["seconds"]) == (near(2), near(12))


def test_what_is_not_modelled_is_reported_with_its_share(lab):
    for ranks, count in ((2, 10), (4, 900), (8, 40)):
        odd = send("odd", count, 100, seconds=0.05)
        lab.add(ranks, 5, [site("dump", "File_write", "io", 1, 0, seconds=3), odd])
    assert lab.predict(16)["communication"] == near(3)
    notes = " ".join(lab.answer["notes"])
    assert "file I/O took 30%" in notes
    assert "1 site(s), with 20%" in notes


def test_another_processor_scales_the_computing_and_widens_the_interval(lab, hlogn):
    for ranks in (1, 2):
        lab.add(ranks, 8 / ranks, [])
    same = lab.predict(2)
    lab.machine("p/machine.json")
    lab.machine(model="new", peak_flops="15 Gflop/s", memory_bandwidth="15 GB/s")
    faster = lab.predict(2)
    assert (same["seconds"], faster["seconds"]) == (near(4), near(4 / 1.5))
    assert math.log(faster["high"] / faster["low"]) > 2 * math.log(same["high"] / same["low"])

    (hlogn.folder / "p/machine.json").unlink()
    unknown = lab.predict(2)
    assert unknown["seconds"] == near(4) and unknown["high"] > 8
    assert "a processor as fast as the profiled one" in unknown["assumed"]


def test_every_command_takes_the_folder_as_it_takes_the_saved_workload(lab, hlogn):
    for ranks in (2, 4, 8):
        lab.add(ranks, 64 / ranks, one_site_halo(ranks), size=1e9)
    lab.add(8, 16, one_site_halo(8, 2e9), size=2e9)
    hlogn.run("profile p --save-workload w.json")
    for words in ("predict --nodes 64", "scale --nodes 64", "whatif", "plan"):
        asked = f"{words} --machine m.json --workload"
        assert hlogn.json(asked, "p") == hlogn.json(asked, "w.json")
    hlogn.write("mix.json", {"jobs": [{"workload": "p"}]})
    plan = hlogn.json("plan --machine m.json --jobs mix.json")
    if hlogn.program.with_name("hlogn-report").exists():
        assert hlogn.json("report --machine m.json --workload p")["plan"] == plan


def test_too_few_or_unequal_profiles_are_refused(lab, hlogn):
    asked = "predict --machine m.json --workload p"
    (hlogn.folder / "p").mkdir()
    assert "holds no profile" in hlogn.refusal(asked)
    lab.add(2, 1, [])
    lab.add(4, 1, [], status="running")
    assert "complete profiles at 1 rank count" in hlogn.refusal(asked)
    lab.add(8, 1, [])
    lab.predict(8)
    assert any("run-2 is partial" in note for note in lab.answer["notes"])
    lab.add(8, 1, [], size=5)
    assert "only some of its profiles give their size" in hlogn.refusal(asked)
    hlogn.write("p/run-4/rank-0.json", '{"format": "hlogn-profile", "version": 1, "ranks": 8')
    assert "p/run-4/rank-0.json:1" in hlogn.refusal(asked)


def gpu_record(ranks, kernel_seconds, waited, uuid):
    def total(calls, seconds, size=0):
        return {"calls": calls, "seconds": seconds, "bytes": calls * size}

    record = {"name": "old GPU", "uuid": uuid, "waits": total(100, waited)}
    record |= {"kernels": [{"name": "sweep"} | total(300, kernel_seconds)]}
    record |= {"copies": {"h2d": total(100, 0, 8e8 / ranks)}}
    return record | {"queueing": total(400, 0), "setup": total(5, 0.5)}


def profile_on_gpus(lab, hlogn, waited_part, **gpu):
    """8 s of computing and 32 s of kernels in all; returns the prediction for 8 nodes."""
    gpu = {"model": "old GPU", "peak_flops": "1 Tflop/s", "memory_bandwidth": "1 TB/s"} | gpu
    for ranks in () if lab.runs else (1, 2, 4):
        waited = waited_part * 32 / ranks
        lab.add(ranks, 8 / ranks + waited + 0.5, [])
        for file in (hlogn.folder / f"p/run-{lab.runs}").iterdir():
            record = {"gpu": gpu_record(ranks, 32 / ranks, waited, file.name)}
            file.write_text(json.dumps(json.loads(file.read_text()) | record))
    cluster = json.loads((hlogn.folder / "c.json").read_text())
    cluster["nodes"][0] |= {"gpus": 1, "gpu": gpu}
    hlogn.write("c.json", cluster)
    hlogn.run("calibrate --cluster c.json --out m.json")
    return lab.predict(8)


def test_kernels_follow_the_gpu_and_copies_the_machine(lab, hlogn):
    row = profile_on_gpus(lab, hlogn, 1)
    assert (row["compute"], row["communication"]) == (near(1 + 4), near(0.5))
    by_hand = {"compute": "k", "device": "gpu", "seconds": 1, "launches": 3, "copy_in": 1e8}
    hlogn.write("w.json", {"steps": [{"repeat": 100, "steps": [by_hand]}], "ranks_per_node": 1})
    (same,) = hlogn.json("predict --machine m.json --workload w.json --nodes 8")["predictions"]
    for part in ("copies", "launches"):
        assert row[part] == near(same["breakdown"][part]) and row[part] > 0

    run = hlogn.json("profile p")["runs"][-1]
    assert (run["breakdown"]["gpu"], run["breakdown"]["cuda"], run["ratio"]) == (8, 0.5, near(20))
    assert "sweep" in hlogn.run("profile p").stdout

    (hlogn.folder / "p/machine.json").write_bytes((hlogn.folder / "m.json").read_bytes())
    fourfold = {"model": "new", "peak_flops": "4 Tflop/s", "memory_bandwidth": "4 TB/s"}
    assert profile_on_gpus(lab, hlogn, 1, **fourfold)["compute"] == near(1 + 1)


def test_computing_beside_the_gpu_stays_hidden(lab, hlogn):
    row = profile_on_gpus(lab, hlogn, 0.75)
    assert row["seconds"] - row["copies"] - row["launches"] == near(4 + 0.5)


def test_slow_messages_between_nodes_are_not_waiting(lab, hlogn):
    # Ranks 0 and 2 share a node, and so do 1 and 3. Half of all messages stay on one.
    record = send("halo", 100, 1e6) | {"peers": [[1, 50], [2, 50]], "seconds": 0.505}
    lab.add(4, 1, [record | {"sampled_ns": [1e5] * 8 + [1e7] * 8}])
    for rank in range(4):
        file = hlogn.folder / f"p/run-1/rank-{rank}.json"
        file.write_text(json.dumps(json.loads(file.read_text()) | {"host": f"n{rank % 2}"}))
    parts = hlogn.json("profile p")["runs"][0]["breakdown"]
    assert (parts["communication"], parts["waiting"]) == (near(0.505), pytest.approx(0, abs=1e-6))


def test_messages_at_once_are_those_of_each_scale(lab, hlogn):
    for ranks in (2, 4):
        lab.add(ranks, 1, [send("all", 90 * (ranks - 1), 1e6) | {"rounds": 90}])
    hlogn.run("profile p --save-workload w.json")
    steps = json.loads((hlogn.folder / "w.json").read_text())["steps"]
    assert "through(ranks, 2, 1, 4, 3)" in steps[1]["steps"][0]["count"]
    assert lab.predict(2)["communication"] == near(0.09)


def test_waiting_in_another_layout_is_not_carried_over(lab, hlogn):
    for ranks, polling in ((2, 0.1), (4, 0.1), (16, 5)):
        lab.add(ranks, 1, [site("poll", "Iprobe", "poll", 1, 0, seconds=polling)])
    for file in (hlogn.folder / "p/run-3").iterdir():
        rank = json.loads(file.read_text())
        file.write_text(json.dumps(rank | {"host": f"n{rank['rank'] // 4}"}))
    assert lab.predict(16)["waiting"] == near(0.1 * math.sqrt(2))


def test_an_alltoallv_is_judged_by_its_largest_run(lab, hlogn):
    def blocks(name, ranks, peers, each):
        sent = {"blocks": 10 * len(peers), "block_bytes": 10 * len(peers) * each}
        sent["peers"] = [[distance, 10] for distance in peers]
        return among(name, "Alltoallv", 10, len(peers) * each / ranks, ranks, **sent)

    for ranks in (3, 4, 8):
        lab.add(ranks, 1, [blocks("halo", ranks, [1, ranks - 1], 1e6)])
    assert lab.predict(4096)["communication"] == near(20e-3)
    for run, ranks in enumerate((3, 4, 8), 1):
        for file in (hlogn.folder / f"p/run-{run}").iterdir():
            dense = {"sites": [blocks("fft", ranks, range(1, ranks), 1e6)]}
            file.write_text(json.dumps(json.loads(file.read_text()) | dense))
    hlogn.run("profile p --save-workload w.json")
    assert '"collective": "alltoall"' in (hlogn.folder / "w.json").read_text()


def test_unknown_time_is_no_computing_and_widens_the_interval(lab, hlogn):
    for ranks in (2, 4):
        lab.add(ranks, 4 / ranks, [])
    known = lab.predict(4)
    # One second in a call whose traffic is unknown, and one in none that has a record.
    vague = [site("between groups", "Bcast", "unknown", 1, 0, seconds=1)]
    for _ in range(2):
        lab.add(4, 1, vague, seconds=3, mpi_seconds=2)
    row = lab.predict(4)
    assert (row["compute"], row["seconds"]) == (near(1), near(3))
    assert row["high"] / row["seconds"] > 2 * known["high"] / known["seconds"]
    assert any("unknown took 67%" in note for note in lab.answer["notes"])
    assert hlogn.json("profile p")["runs"][-1]["breakdown"]["unknown"] == near(2)


def test_a_run_with_more_ranks_than_cores_is_no_evidence_of_scaling(lab, hlogn):
    two_cores = {"boot_id": "one kernel", "cpus": [[0, 1]]}
    late = site("poll", "Iprobe", "poll", 1, 0, seconds=9)
    lab.add(2, 4, [send("ring", 100, 1e6)], **two_cores)
    lab.add(8, 4, [send("ring", 100, 1e6), late], **two_cores)
    counts_only = lab.predict(8)
    assert counts_only["seconds"] == near(1 + 0.1)
    lab.add(1, 8, [], **two_cores)
    row = lab.predict(8)
    assert row["compute"] == near(1)
    assert "run-2 is left out: it had more ranks than cores, 8 on 2" in str(lab.answer["notes"])
    assert counts_only["high"] / counts_only["seconds"] > row["high"] / row["seconds"]
    assert "CROWDED" in hlogn.run("profile p").stdout


def test_a_run_that_lost_its_cores_to_other_work_is_left_out(lab):
    for ranks, seconds, lost in ((2, 4, 0.1), (4, 2, 0), (8, 3, 2)):
        lab.add(ranks, seconds, [], without_core=lost)
    assert lab.predict(8)["compute"] == near(1)
    assert "lost its core to other work for 67%" in str(lab.answer["notes"])
    lab.add(16, 0.5, [send("ring", 1, 8, seconds=1.5)], without_core=0.6)
    assert "crowding" not in lab.hlogn.json("profile p")["runs"][-1]


def test_an_edited_script_is_another_program_unless_it_holds_the_size(lab, hlogn):
    lab.add(2, 1, [], script="a.py", script_digest="1", size=5)
    lab.add(4, 1, [], script="a.py", script_digest="2", size=9)
    lab.add(4, 1, [], size=9)
    hlogn.run("profile p")
    lab.add(8, 1, [], script="a.py", script_digest="3")
    assert "run-4 of another" in hlogn.refusal("profile p")


@pytest.mark.parametrize(("call", "exchanges"), [("Isend", 1), ("Send", 2)])
def test_sending_left_beside_sending_right_is_one_exchange(lab, call, exchanges):
    for ranks in (2, 4, 8):
        right, left = send("right", 100, 1e6), send("left", 100, 1e6, ranks - 1)
        lab.add_unlike(
            [(8 / ranks, [own | {"call": call}], {}) for own in (right, left)] * (ranks // 2)
        )
    assert lab.predict(4)["communication"] == near(0.1 * exchanges)
    assert lab.predict(64)["communication"] == near(0.2)


@pytest.mark.parametrize(("compute", "left"), [(1, 0.1), (20, 0.5)])
def test_waiting_that_crossing_messages_cause_is_left_to_the_machine(lab, compute, left):
    # Calls take 1 ms at best, and 1.5 ms on average.
    record = send("halo", 1000, 1e6, seconds=1.5e-3, sampled_ns=[1e6, 1e6, 2e6, 2e6])
    for ranks in (2, 4):
        lab.add(ranks, compute, [record])
    assert lab.predict(4)["waiting"] == near(left)


@pytest.mark.parametrize("told", [{}, {"turns": 100}])
def test_a_blocking_copy_is_no_turn_on_the_gpu(lab, hlogn, told):
    plain = profile_on_gpus(lab, hlogn, 1)
    copies = {"calls": 300, "seconds": 0, "bytes": 3e8}
    for file in hlogn.folder.glob("p/*/rank-*"):
        rank = json.loads(file.read_text())
        rank["gpu"] |= told | {"copies": {"h2d" if told else "h2d.pageable": copies}}
        rank["gpu"]["waits"]["calls"] += 300
        file.write_text(json.dumps(rank))
    assert lab.predict(8)["launches"] == near(plain["launches"])


def test_ranks_that_share_a_gpu_start_cuda_in_turn_and_stage_their_copies_at_once(lab, hlogn):
    alone = profile_on_gpus(lab, hlogn, 1)
    cluster = json.loads((hlogn.folder / "c.json").read_text())
    cluster["nodes"][0]["cores"] = 2
    hlogn.write("c.json", cluster)
    hlogn.run("calibrate --cluster c.json --out m.json")
    assert lab.predict(4, "--ranks-per-node 2")["communication"] == near(2 * alone["communication"])

    def seconds(memory, ranks):
        hlogn.write("w.json", {"steps": [{"copy": "h2d", "bytes": 1e9, "host_memory": memory}]})
        asked = f"predict --machine m.json --workload w.json --nodes 1 --ranks-per-node {ranks}"
        return hlogn.json(asked)["predictions"][0]["seconds"]

    assert seconds("pinned", 2) == near(2 * seconds("pinned", 1))
    assert seconds("pageable", 2) == near(seconds("pageable", 1))


def test_one_site_that_transposes_along_rows_and_columns_keeps_them_apart(lab, hlogn):
    """On two ranks, the second transpose stays within a rank."""
    for ranks, rows in ((2, 2), (4, 2), (8, 4)):
        columns = ranks // rows
        wide = among("fft", "Alltoallw", 10, 2**30 / ranks / rows, rows, stride=columns)
        narrow = among("fft", "Alltoallw", 10, 2**30 / ranks / columns, columns, stride=1)
        lab.add(ranks, 1, [wide, narrow])
    for nodes, blocks in ((2, [2**28]), (64, 14 * [2**21])):
        assert lab.predict(nodes)["communication"] == near(10 * sum(blocks) / 1e9, 0.05)


def test_a_group_of_one_rank_never_grows(lab):
    for ranks in (2, 4):
        lab.add(ranks, 1, [among("sum", "Allreduce", 100, 1e6, 1)])
    assert lab.predict(64)["communication"] == 0


def test_a_profile_that_its_own_machine_misses_widens_the_interval(lab):
    for ranks in (2, 4):
        lab.add(ranks, 1, [send("ring", 1000, 1e6, seconds=2.5e-4)])
    assert lab.predict(4)["low"] > 1.25
    lab.machine("p/machine.json")
    assert lab.predict(4)["low"] < 1.25
    assert "comes out at 2 s, and it took 1.25 s" in str(lab.answer["notes"])


@pytest.mark.parametrize("call", ["Recv", "Wait", "Mprobe"])
def test_a_pipeline_waits_in_every_receive_and_ever_longer(lab, call):
    for ranks in (2, 4, 8):
        wait = site("from upwind", call, "wait", 100, 64, seconds=ranks**0.5 / ranks)
        lab.add(ranks, 100 / ranks, [send("downwind", 100, 64), wait])
    assert lab.predict(512)["waiting"] == near(100 * 512**0.5 / 512, 0.05)


def test_blocks_that_go_round_a_ring_are_no_faces(lab):
    for ranks in (2, 4, 8):
        lab.add(ranks, 1, [send("pass on", ranks - 1, 1e9 / ranks)])
    assert lab.predict(512)["communication"] == near(511 / 512)


def test_a_butterfly_gains_a_round_with_each_doubling(lab):
    for ranks, rounds in ((2, 1), (4, 2), (8, 3)):
        lab.add(ranks, 8 / ranks, [send("swap", 100 * rounds, 1e6)])
    assert lab.predict(1024)["communication"] == near(1)


def test_a_long_receive_of_many_bytes_is_no_waiting(lab):
    """A receive's size is that of the rank's last send, if it has any."""
    for ranks in (2, 4):
        receive = site("take", "Recv", "wait", 10, 0, seconds=0.1)
        lab.add(ranks, 1, [send("give", 10, 1e8), receive])
    assert lab.predict(4)["waiting"] < 0.01


def test_a_row_of_one_rank_grows_if_two_ranks_could_not_divide_it(lab):
    for ranks in (1, 2):
        lab.add(ranks, 1, [among("row", "Allreduce", 100, 1e6, 1)])
    assert lab.predict(16)["communication"] > 0.1
