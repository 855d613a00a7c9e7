"""The kernels' programs on CPUs, and the platform's handling of ranks."""

import re

import pytest


@pytest.mark.parametrize("ranks", [1, 3])
def test_ep_verifies(launch, ranks):
    report = launch("ep --class S --mode mpi --json", ranks=ranks).report()
    assert report["active_ranks"] == ranks
    assert report["details"]["counts"] == [6140517, 5865300, 1100361, 68546, 1648, 17, 0, 0, 0, 0]


@pytest.mark.parametrize(("ranks", "active"), [(1, 1), (3, 2), (4, 4), (8, 8)])
def test_cg_verifies_on_the_largest_power_of_two(launch, ranks, active):
    report = launch("cg --class S --mode mpi --json", ranks=ranks).report()
    assert (report["ranks"], report["active_ranks"], report["nodes"]) == (ranks, active, 1)
    assert report["zeta"] == pytest.approx(8.5971775078648, rel=1e-12)


@pytest.mark.parametrize(("ranks", "threads"), [(1, 1), (3, 2), (8, 1)])
def test_the_stencil_verifies_on_uneven_blocks(launch, ranks, threads):
    line = f"stencil --size 23 --steps 7 --mode openmp --threads {threads} --repeat 2 --json"
    halved, restored = launch(line, ranks=ranks).lines()
    assert [halved["amplitude"], restored["amplitude"]] == pytest.approx([0.5, 1], rel=1e-9)
    assert halved["settings"] == {"n": 23, "steps": 7}


def test_the_stencil_refuses_what_it_cannot_run(launch):
    assert launch("stencil --size 2", ranks=3).said_once(2, "--size is less than the 3 ranks")
    assert launch("stencil --mode cuda").said_once(2, "no GPU code")
    assert launch("stencil --size 40000").said_once(2, "memory")


def test_threads_and_phases(launch):
    ep = launch("ep --class W --mode openmp --threads 3 --json", ranks=2)
    assert ep.phases() == {("ep", "cpu"): 3}
    cg = launch("cg --class W --mode openmp --threads 3 --json", ranks=2)
    assert cg.phases() == {("cg.product", "cpu"): 3, ("cg.vector", "cpu"): 3}
    report = cg.report()
    assert 0 < sum(phase["seconds"] for phase in report["phases"]) < report["seconds"]


def test_fewer_threads_granted_than_asked(launch):
    run = launch("cg --class S --mode openmp --threads 4 --json", OMP_THREAD_LIMIT="2")
    assert run.report()["threads"] == 4


def test_repeats_give_the_same_answer(launch):
    first, second = launch("cg --class S --mode openmp --repeat 2 --json").lines()
    assert first["zeta"] == second["zeta"]
    assert (first["format"], first["workload"]) == ("hlogn-kernel-run", "npb-cg")


def test_weights(launch):
    report = launch("ep --class S --weights 1,0,1000 --json", ranks=3).report()
    assert report["details"]["pairs"] == round(2**24 / 1001)


def test_summary_and_note(launch):
    run = launch("cg --class S --isa baseline --staged")
    assert run.status == 0
    assert re.match(r"npb-cg class S, mode mpi: verified, [\d.]+ s\n", run.stdout)
    assert "--staged has no effect with --mode mpi" in run.stderr


def test_help_is_printed_once(launch):
    run = launch("ep --help", ranks=2)
    assert (run.status, run.stdout.count("Example: mpirun")) == (0, 1)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("ep", "--class is missing"),
        ("ep --class Z", '--class cannot be "Z"; give one of S, W, A, B, C, D'),
        ("ep --class S --mode mpi --threads 2", "runs one thread a rank"),
        ("ep --class S --weights 0", "every value of --weights is 0"),
        ("ep --class S --weights 1,1,1,1", "--weights has 4 values for 3 ranks"),
        ("cg --class S --weights 1,2", 'unknown option "--weights"'),
        ("cg --class S --mode hybrid --gpu-share 1.5", "give a number from 0 to 1"),
        ("cg --class S --mode cuda", "needs a GPU on every rank, and rank 0"),
        ("ep --class S --mode hybrid", "needs a GPU, and no rank has one"),
    ],
)
def test_bad_input_gets_one_message(launch, line, message):
    run = launch(line, ranks=3, CUDA_VISIBLE_DEVICES="")
    assert run.said_once(2, message), run


def test_too_large_a_class_is_refused_with_the_need_of_all_ranks(launch):
    needs = []
    for ranks in (1, 4):
        run = launch("rigged cg --class D", ranks=ranks)
        assert run.said_once(2, "use more nodes or a smaller problem"), run
        needs.append(float(re.search(r"class D needs ([\d.]+) GiB of memory on", run.stderr)[1]))
    assert needs[0] < needs[1] < 1.5 * needs[0]


@pytest.mark.parametrize(("kernel", "value"), [("ep", "sum_y"), ("cg", "zeta")])
def test_a_wrong_answer_gives_no_time(launch, kernel, value):
    run = launch(f"rigged {kernel} --class S --json", ranks=3)
    assert run.said_once(1, f"verification failed: {value} is"), run


@pytest.mark.parametrize(
    ("scenario", "status", "message"),
    [("exception", 1, "this rank gave up"), ("refusal", 2, "only this rank objects")],
)
def test_one_ranks_failure_ends_all(launch, scenario, status, message):
    run = launch(f"rigged {scenario}", ranks=3)
    assert run.said_once(status, message), run
    assert "rank 1 on" in run.stderr


def test_pinning(launch):
    (alone,) = launch("rigged placement 1").lines()
    if alone["cores"] < 2:
        pytest.skip("needs two cores")
    for threads, ranks in [(1, 2), (2, 1)]:
        places = launch(f"rigged placement {threads}", ranks=ranks).lines()
        first, second = (set(cpus) for place in places for cpus in place["cpus"])
        assert all(place["pinned"] for place in places)
        assert first.isdisjoint(second)

    (crowded,) = launch(f"rigged placement {alone['cores'] + 1}").lines()
    (users,) = launch("rigged placement 2", OMP_PROC_BIND="close").lines()
    assert not crowded["pinned"] and len(crowded["cpus"][0]) >= alone["cores"]
    assert not users["pinned"] and users["cores"] == alone["cores"]

    last = crowded["cpus"][0][-1]
    (bound,) = launch(f"taskset -c {last} rigged placement 1").lines()
    assert bound["cpus"] == [[last]]
