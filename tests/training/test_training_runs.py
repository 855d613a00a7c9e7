"""Reading training runs and the probes' shapes, and learning from them."""

import csv
import json
import re
import shutil
import statistics
from pathlib import Path

import pytest

HERE = Path(__file__).parent
GIB = 2**30


def table_of(rows, delimiter=","):
    names = list(dict.fromkeys(name for row in rows for name in row))
    lines = [names, *([row.get(name, "") for name in names] for row in rows)]
    return "".join(delimiter.join(map(str, line)) + "\n" for line in lines)


def learn(training, rows, **entry):
    training.hlogn.write("runs.csv", table_of([training.job | row for row in rows]))
    training.cluster([{"file": "runs.csv"} | entry])


def rows_in(hlogn, text):
    hlogn.write("job.log", text)
    return hlogn.json("import job.log")["measurements"]


def test_megatrons_log(hlogn):
    (row,) = rows_in(hlogn, (HERE / "megatron.log").read_text())
    assert (row["benchmark"], row["ranks"], row["bytes"]) == ("training", 16, 28 * GIB)
    assert row["seconds"] == pytest.approx(2.21)
    expected = (
        "layers=32 kv_heads=8 gated=1 tied=0 vocab=128512 global_batch=64 micro_batch=2 tp=4 "
    )
    expected += "sp=1 pp=2 vp=4 zero=1 recompute=attention precision=bf16 attention_kernel=flash"
    assert dict(pair.split("=") for pair in expected.split()).items() <= row["settings"].items()


def test_torchtitans_log(hlogn):
    (row,) = rows_in(hlogn, (HERE / "torchtitan.log").read_text())
    assert (row["ranks"], row["bytes"]) == (8, 48.5 * GIB)
    assert row["seconds"] == pytest.approx(8192 / 5120)
    expected = "hidden=4096 ffn=14336 tp=2 dp=4 zero=3 micro_batch=2 seq=8192 recompute=selective"
    assert dict(pair.split("=") for pair in expected.split()).items() <= row["settings"].items()


def test_torchtitans_later_mesh_and_a_pipeline(hlogn):
    text = (HERE / "torchtitan.log").read_text()
    mesh = "device mesh with parallelism: pp=2, dp_replicate=2, dp_shard=2, cp=1, tp=1, ep=1, etp=1"
    text = text.replace("2-D device mesh with ['dp_shard', 'tp'], [4, 2]", mesh)
    schedule = "Using pipeline schedule Interleaved1F1B with 2 microbatches and 8 stages."
    (row,) = rows_in(hlogn, text.replace("Applied FSDP to the model", schedule))
    found = [row["settings"][name] for name in ("pp", "vp", "dp", "zero_group", "micro_batch")]
    assert (row["ranks"], found) == (8, ["2", "4", "4", "2", "1"])


def test_torchtitans_colours_and_a_dense_qwen_as_json(hlogn):
    lines = (HERE / "torchtitan.log").read_text().splitlines()
    model = {"dim": 1024, "n_layers": 28, "n_heads": 16, "head_dim": 128, "hidden_dim": 3072}
    model |= {"enable_weight_tying": True, "moe_enabled": False, "moe_args": {"num_experts": 8}}
    described = json.dumps(model, indent=2).replace("\n", "\n[rank0]:")
    lines[2] = lines[2].partition("llama3")[0] + "qwen3 0.6Bwith " + described
    text = re.sub(r"(step|loss|memory|tps|mfu): ", "\x1b[38;2;54;234;195m\\g<0>", "\n".join(lines))
    (row,) = rows_in(hlogn, text + "\x1b[39m\n")
    assert row["seconds"] == pytest.approx(8192 / 5120)
    assert [row["settings"][name] for name in ("ffn", "head_dim", "tied")] == ["3072", "128", "1"]


def with_arguments(**arguments):
    end = "-------------------- end of"
    lines = "".join(f"  {name} {'.' * 20} {value}\n" for name, value in arguments.items())
    return (HERE / "megatron.log").read_text().replace(end, lines + end)


def test_latent_attention_has_the_width_of_its_values(hlogn):
    text = with_arguments(multi_latent_attention=True, kv_channels=56, v_head_dim=128)
    assert rows_in(hlogn, text)[0]["settings"]["head_dim"] == "128"


def test_megatrons_window(hlogn):
    (row,) = rows_in(hlogn, with_arguments(window_size=(127, 0), window_attn_skip_freq=4))
    assert (row["settings"]["window"], row["settings"]["window_layers"]) == ("128", "24")


def test_runs_that_no_parameters_describe_are_left_out(hlogn):
    block = {"recompute_granularity": "full", "recompute_method": "block"}
    titan = (HERE / "torchtitan.log").read_text()
    schedule = "Using pipeline schedule ZBVZeroBubble with 2 microbatches and 4 stages."
    for text, reason in [
        (with_arguments(**block, recompute_num_layers=1), "only some layers"),
        (with_arguments(optimizer_cpu_offload=True), "offloading"),
        (with_arguments(hybrid_layer_pattern="M*M*"), "unlike layers"),
        (titan.replace("Applied FSDP", "Applied CPU Offloading"), "offloading"),
        (titan.replace("Applied FSDP to the model", schedule), "another schedule"),
    ]:
        hlogn.write("job.log", text)
        assert reason in hlogn.refusal("import job.log")
    (row,) = rows_in(hlogn, with_arguments(**block, recompute_num_layers=4))
    assert row["settings"]["recompute"] == "full"


@pytest.mark.parametrize("name", ["megatron.log", "torchtitan.log"])
def test_a_run_that_ran_out_of_memory_has_no_time(training, name):
    text = (HERE / name).read_text()
    failure = "[rank3]: torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB\n"
    failed, good = rows_in(training.hlogn, text + failure + text)
    assert (failed["benchmark"], failed["seconds"], good["benchmark"]) == (
        "out_of_memory",
        0,
        "training",
    )
    training.hlogn.write("saved.json", training.hlogn.run("import job.log --json").stdout)
    training.cluster(["saved.json"])
    (fit,) = training.machine()["groups"][0]["training"]
    assert (fit["timed_runs"], fit["memory_runs"]) == (1, 2)


def test_iteration_lines_alone_take_their_model_from_the_cluster_file(training):
    lines = [line for line in (HERE / "megatron.log").read_text().splitlines() if "elapsed" in line]
    training.hlogn.write("job.log", "\n".join(lines) + "\n")
    training.cluster([{"file": "job.log", "nodes": 2}])
    assert 'needs "layers"' in " ".join(training.answer(2)["notes"])
    model = {name: value for name, value in training.job.items() if name != "global_batch"}
    training.cluster([{"file": "job.log", "nodes": 2, "set": model | {"tp": 4, "pp": 2}}])
    assert training.machine()["groups"][0]["training"][0]["most_gpus"] == 16


def test_a_table_as_a_spreadsheet_saves_it(hlogn):
    rows = [{"Layers": 2, "Hidden": 1024, "Seq": 512, "Global batch": 64, "GPUs": 4}] * 3
    ends = [{"Step time (ms)": "1250,5"}, {"tokens_per_s_gpu": 4096}, {"Step time (ms)": "OOM"}]
    text = table_of([row | end for row, end in zip(rows, ends, strict=True)], ";")
    found = rows_in(hlogn, "\ufeffOur runs\r\n" + text.replace("\n", "\r\n"))
    assert [row["seconds"] for row in found] == pytest.approx([1.2505, 2, 0])
    table = "model,TP,PP,Seq,steps,STEP S\na,1,1,512,100,2\nb,2,1,512,100,3\nTotal,3,2,1024,200,5\n"
    assert [row["seconds"] for row in rows_in(hlogn, table)] == [2, 3]


def test_runs_teach_the_softwares_speed_and_narrow_the_interval(training):
    """The runs are those of GPUs that are a quarter slower than their sheet."""
    slower = ("--what-if", "gpu.flops=0.75x")
    layouts = [{"tp": 2}, {"tp": 4, "micro_batch": 2}, {"tp": 2, "pp": 2, "seq": 2048}]
    rows = [
        it | {"nodes": 1, "step_s": training.predict(1, *slower, **it)["seconds"]} for it in layouts
    ]
    large = {"layers": 80, "hidden": 8192, "heads": 64, "ffn": 28672, "tp": 8, "pp": 4}
    truth, before = training.predict(16, *slower, **large), training.predict(16, **large)
    learn(training, [*rows, {"tp": 8, "nodes": 1, "step_s": 200}])
    assert training.predict(16, **large)["seconds"] == pytest.approx(truth["seconds"], rel=0.06)
    learn(training, rows)
    after = training.predict(16, **large)
    assert before["seconds"] < 0.86 * truth["seconds"]
    assert after["seconds"] == pytest.approx(truth["seconds"], rel=0.06)
    assert after["high"] / after["low"] < before["high"] / before["low"]
    assert training.predict(16, **large, framework="")["seconds"] == after["seconds"]
    assert "were not used" in " ".join(training.answer(16, **large, framework="nemo")["notes"])


def test_a_fit_and_a_prediction_cost_a_step_alike(training):
    layouts = [{"tp": 16, "zero": 3}, {"pp": 4, "vp": 2, "layers": 30}, {"cp": 2, "seq": 1024}]
    for layout in layouts:
        training.cluster()
        seconds = training.predict(4, **layout)["seconds"]
        learn(training, [layout | {"nodes": 4, "step_s": seconds}])
        assert training.predict(4, **layout)["seconds"] == pytest.approx(seconds, rel=0.002)


def test_a_run_on_part_of_a_node_counts(training):
    small = {"layers": 4, "global_batch": 8}
    before = training.predict(1, "--ranks-per-node", 2, **small)["seconds"]
    learn(training, [small | {"gpus": 2, "gpus_per_node": 8, "sp": "", "step_s": 1.2 * before}])
    after = training.predict(1, "--ranks-per-node", 2, **small)["seconds"]
    assert 1.1 * before < after < 1.2 * before


def test_running_out_of_memory_moves_the_verdict_and_not_the_time(training):
    total = training.predict(1, tp=2)["memory"]["total"]
    tight = {"model": "H100 SXM", "memory": 1.03 * total}
    training.cluster(gpu=tight)
    before = training.predict(1, tp=2)
    learn(training, [{"nodes": 1, "tp": 2, "status": "oom", "step_s": 0.1}])
    training.cluster(["runs.csv"], gpu=tight)
    after = training.predict(1, tp=2)
    assert (before["fits_in_memory"], after["fits_in_memory"]) == (True, False)
    assert after["seconds"] == pytest.approx(before["seconds"])


def test_rows_that_cannot_be_of_this_cluster_are_named(training):
    good = {"nodes": 1, "tp": 2, "step_s": 12}
    faults = [
        {"gpu": "A100"},
        {"gpu_memory_gb": 40},
        {"tp": 3},
        {"precision": "int8"},
        {"status": "hung"},
    ]
    learn(training, [good, *(good | fault for fault in faults)])
    (use,) = training.machine()["inputs"]
    assert use["used"] == 1
    assert sorted(line for left in use["left_out"] for line in left["lines"]) == [3, 4, 5, 6, 7]


def test_probed_shapes_correct_their_neighbours(training):
    """Made-up rows in the probe's form: products run at 300 Tflop/s, whatever their shape."""
    rows = [
        {"benchmark": "product", "memory": "gpu", "nodes": 1, "ranks_per_node": 1}
        | {"seconds": 2 * m * n * k / 300e12, "work": 2 * m * n * k}
        | {"settings": {"format": "bf16", "m": str(m), "n": str(n), "k": str(k), "batch": "1"}}
        for m in (4096, 16384)
        for n in (2048, 8192)
        for k in (2048, 8192)
    ]
    before = training.predict(1)
    training.hlogn.write("probed.json", {"measurements": rows})
    training.cluster(["probed.json"])
    after = training.predict(1)
    flops = 6 * (after["parameters"] - 128256 * 4096) * 256 * 4096 / 8
    assert flops / after["phases"]["products"] == pytest.approx(300e12, rel=0.12)
    assert after["phases"]["attention"] == pytest.approx(before["phases"]["attention"], rel=0.01)
    assert "the kernels' rates by shape" in set(before["assumed"]) - set(after["assumed"])


def test_columns_may_have_the_frameworks_names_and_others_are_named(training):
    row = {"num_layers": 4, "hidden_size": 1024, "num_attention_heads": 8, "seq_length": 512}
    row |= {
        "activation_checkpointing": True,
        "dtype": "torch.bfloat16",
        "vpp": "None",
        "world_size": 8,
    }
    text = table_of([row | {"step_s": 0.1, "model_compiled": "yes", "run name": "a"}])
    (found,) = rows_in(training.hlogn, text)
    expected = "layers=4 hidden=1024 heads=8 seq=512 recompute=full precision=bf16"
    assert found["settings"] == dict(pair.split("=") for pair in expected.split())
    training.cluster(["job.log"])
    assert 'are not read: "model_compiled".' in " ".join(training.answer(1)["notes"])


@pytest.mark.parametrize("slower", [0.85, 1.5, 2, 3])
@pytest.mark.parametrize("degrees", [[2], [2, 4, 8]])
def test_runs_that_agree_are_believed_however_slow(training, slower, degrees):
    def seconds():
        return [training.predict(1, tp=tp)["seconds"] for tp in degrees]

    timed = [slower * usual for usual in seconds()]
    runs = zip(degrees, timed, strict=True)
    learn(training, [{"tp": tp, "gpus": 8, "step_s": time} for tp, time in runs])
    assert seconds() == pytest.approx(timed, rel=0.1)


def test_one_wild_run_neither_rules_nor_cancels_the_others(training):
    usual = {tp: training.predict(1, tp=tp)["seconds"] for tp in (1, 2, 4)}
    wild = {"tp": 8, "gpus": 8, "step_s": 1e4}
    learn(training, [wild, *({"tp": tp, "gpus": 8, "step_s": 3 * s} for tp, s in usual.items())])
    answer = training.answer(1, tp=2)
    assert answer["predictions"][0]["seconds"] == pytest.approx(3 * usual[2], rel=0.1)
    assert "times as long as is usual" in " ".join(answer["notes"])
    learn(training, [{"tp": 2, "gpus": 8, "step_s": 30 * usual[2]}])
    answer = training.answer(1, tp=2)
    assert answer["predictions"][0]["low"] < usual[2]
    assert "Warning: the training runs" in " ".join(answer["notes"])


def test_torchtitans_log_names_its_gpu(training):
    line = "[titan] 2025-08-01 10:00:00,123 - root - INFO - CUDA capacity: NVIDIA A100-SXM4-40GB"
    lines = (HERE / "torchtitan.log").read_text().splitlines()
    lines.insert(3, f"[rank0]:{line} with 39.4GiB memory")
    training.hlogn.write("job.log", "\n".join(lines) + "\n")
    training.cluster(["job.log"])
    assert 'it ran on "NVIDIA A100-SXM4-40GB"' in " ".join(training.answer(1)["notes"])


def test_a_log_within_a_rack_follows_nvlink_and_not_the_nics(training):
    training.hlogn.write("nccl.log", allreduce_log(4, 4, 800e9))
    training.cluster(["nccl.log"], gpu="GB200", gpus=4, nics=4)
    usual, fewer_nics, slower_links = (
        training.predict(4, *change, tp=16, micro_batch=8)["phases"]["tensor messages"]
        for change in ([], ["--what-if", "nics=1"], ["--what-if", "p2p.bandwidth=0.5x"])
    )
    assert (fewer_nics, slower_links) == pytest.approx((usual, 2 * usual), rel=0.1)


def test_a_run_on_another_form_of_the_chip_is_left_out(training):
    learn(training, [{"tp": 8, "gpus": 8, "step_s": 30, "gpu": "H100 PCIe"}])
    assert "1 of 1 training runs were not used" in " ".join(training.answer(1)["notes"])


def allreduce_log(nodes, gpus, bus_rate):
    ranks = nodes * gpus
    lines = ["# nThread 1 nGpus 1 minBytes 1024 maxBytes 4294967296", "# Using devices"]
    lines += [
        f"#  Rank {r} Pid {r} on n{r // gpus} device {r % gpus} [0x0] GPU" for r in range(ranks)
    ]
    lines += ["#  size  count  type  redop  root  time  algbw  busbw #wrong"]
    lines += ["#  (B)  (elements)  (us)  (GB/s)  (GB/s)"]
    for size in (4**power for power in range(5, 17)):
        passing = 2 * (ranks - 1) / ranks
        micro = 20 + 1e6 * size * passing / bus_rate
        rate = size / micro / 1e3
        lines += [f"{size} {size // 4} float sum -1 {micro:.2f} {rate:.2f} {passing * rate:.2f} 0"]
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize(
    ("node", "log", "nodes", "tp"),
    [
        ({"gpu": "GB200", "gpus": 4, "nics": 4}, (2, 4, 900e9), 8, 16),
        ({"gpu": "H100 SXM"}, (4, 1, 45e9), 2, 16),
        ({"gpu": "MI300X"}, (2, 8, 330e9), 1, 8),
        ({"gpu": "MI300X"}, (1, 8, 320e9), 1, 2),
    ],
)
def test_a_healthy_log_of_nccl_takes_no_link_away(training, node, log, nodes, tp):
    training.cluster(**node)
    before = training.predict(nodes, tp=tp, micro_batch=8)["phases"]["tensor messages"]
    training.hlogn.write("nccl.log", allreduce_log(*log))
    training.cluster(["nccl.log"], **node)
    assert training.predict(nodes, tp=tp, micro_batch=8)["phases"][
        "tensor messages"
    ] == pytest.approx(before, rel=0.35)


def test_a_log_at_the_rate_of_the_nics_shows_that_nvlink_ends_at_the_node(training):
    rack = {"gpu": "GB200", "gpus": 4, "nics": 4}
    training.cluster(**rack)
    joined = training.predict(8, tp=16, micro_batch=8)["phases"]["tensor messages"]
    training.hlogn.write("nccl.log", allreduce_log(4, 4, 195e9))
    training.cluster(["nccl.log"], **rack)
    answer = training.answer(8, tp=16, micro_batch=8)
    assert answer["predictions"][0]["phases"]["tensor messages"] > 3 * joined
    assert "no faster than the NICs" in " ".join(answer["notes"])


def test_logs_of_nccl_set_the_rate_of_groups_that_share_nics(training, data):
    """Ten real nodes reduced 1 GiB in 6.15 ms. The cluster file claims far slower NICs."""
    shutil.copy(data / "systems/h100-cluster/nccl_N10_G8.log", training.hlogn.folder / "nccl.log")
    one_layer = {"layers": 1, "hidden": 16384, "heads": 128, "ffn": 131072, "vocab": 1024}
    job = one_layer | {"framework": "megatron-deepspeed", "global_batch": 80, "tp": 8, "zero": 0}
    slow = {"nic_bandwidth": "200 Gb/s"}
    training.cluster(network=slow)
    unaided = training.predict(10, **job)["phases"]["data messages"]
    training.cluster(["nccl.log"], network=slow)
    it = training.predict(10, **job)
    assert it["phases"]["data messages"] == pytest.approx(
        4 * it["parameters"] / GIB * 6.15e-3, rel=0.2
    )
    assert unaided > 5 * it["phases"]["data messages"]


def test_published_runs_on_two_nodes_predict_larger_ones(training, data):
    """The bundled priors have seen these runs; bench/training has the blind figures."""
    with (data / "training/llm-foundry.csv").open() as file:
        runs = [row for row in csv.DictReader(file) if row["cluster"] == "mosaic-h100"]
    training.hlogn.write("runs.csv", table_of([run for run in runs if int(run["nodes"]) <= 2]))
    training.cluster(["runs.csv"], network={})
    training.hlogn.write("cluster.json", json.dumps(training.machine()))
    errors = []
    for run in (run for run in runs if int(run["nodes"]) > 2):
        names = list(run)[list(run).index("layers") : list(run).index("precision") + 1]
        it = training.predict(run["nodes"], **{name: run[name] for name in [*names, "framework"]})
        errors.append(abs(it["seconds"] / float(run["step_s"]) - 1))
    assert len(errors) > 20
    assert statistics.median(errors) < 0.08
