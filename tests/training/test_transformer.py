"""The workload "transformer" from a spec sheet: its sizes, its physics, the search, bad input."""

import json
import math
import random
import re

import pytest

GIB = 2**30
MIXTRAL = {"experts": 8, "top_k": 2, "vocab": 32000}
LLAMA_70B = {"layers": 80, "hidden": 8192, "heads": 64, "ffn": 28672}
OPEN = dict.fromkeys(("layers", "hidden", "heads", "kv_heads", "ffn", "vocab"), "")


def test_the_answer_adds_up(training):
    it = training.predict(8, tp=2, pp=4, dp=8)
    assert it["ranks"] == 64
    assert it["low"] < it["seconds"] < it["high"]
    assert sum(it["breakdown"].values()) == pytest.approx(it["seconds"])
    assert sum(it["phases"].values()) == pytest.approx(it["seconds"])
    assert it["tokens_per_second"] == pytest.approx(256 * 4096 / it["seconds"])
    weights = 32 * (4096 * 6144 + 4096**2 + 3 * 4096 * 14336) + 128256 * 4096
    flops = 6 * weights + 12 * 32 * 4096 * 4096
    assert it["mfu"] == pytest.approx(flops * it["tokens_per_second"] / 64 / 989e12)
    assert 0.2 < it["mfu"] < 0.6
    parts = ("weights", "gradients", "optimizer", "activations", "reserve")
    assert sum(it["memory"][part] for part in parts) == pytest.approx(it["memory"]["total"])


GPT2 = {"model_type": "gpt2", "n_layer": 48, "n_embd": 1600, "n_head": 25, "n_inner": None}
GPT2 |= {"vocab_size": 50257, "activation_function": "gelu_new"}
MISTRAL = {"num_hidden_layers": 32, "hidden_size": 4096, "num_attention_heads": 32}
MISTRAL |= {"num_key_value_heads": 8, "intermediate_size": 14336, "vocab_size": 32000}
MISTRAL |= {"hidden_act": "silu", "tie_word_embeddings": False}
DEEPSEEK = MISTRAL | {"num_hidden_layers": 61, "hidden_size": 7168, "num_attention_heads": 128}
DEEPSEEK |= {"num_key_value_heads": 128, "intermediate_size": 18432, "vocab_size": 129280}
DEEPSEEK |= {"n_routed_experts": 256, "n_shared_experts": 1, "num_experts_per_tok": 8}
DEEPSEEK |= {"moe_intermediate_size": 2048, "first_k_dense_replace": 3, "kv_lora_rank": 512}

GEMMA = {"model_type": "gemma3_text", "num_hidden_layers": 34, "hidden_size": 2560}
GEMMA |= {"intermediate_size": 10240, "sliding_window": 1024}


@pytest.mark.parametrize(
    ("config", "billions"),
    [
        (GPT2, 1.557),
        (MISTRAL, 7.24),
        ({"text_config": MISTRAL}, 7.24),
        (MISTRAL | {"layer_types": ["sliding_attention", "full_attention"]}, 7.24),
        (MISTRAL | {"num_local_experts": 8, "num_experts_per_tok": 2}, 46.7),
        (DEEPSEEK, 671),
        ({"text_config": GEMMA}, 3.88),
    ],
)
def test_a_config_gives_the_size_that_the_model_is_known_by(training, config, billions):
    training.hlogn.write("config.json", config)
    it = training.predict(1, config="config.json", **OPEN)
    assert it["parameters"] == pytest.approx(billions * 1e9, rel=0.003)


@pytest.mark.parametrize(
    ("keys", "fault"),
    [
        ({"moe_num_experts": 64, "moe_k": 6}, "experts of this kind"),
        ({"vocab_size": None}, "no vocab_size"),
        ({"ffn_config": {"moe_num_experts": 16}}, "experts of this kind"),
        ({"layer_types": ["linear_attention", "full_attention"]}, "like decoder layers"),
        ({"model_type": "falcon_h1", "mamba_d_state": 256}, "like decoder layers"),
    ],
)
def test_a_config_that_would_be_misread_is_refused(training, keys, fault):
    training.hlogn.write("config.json", MISTRAL | keys)
    assert fault in training.refusal(1, config="config.json", **OPEN)


def test_each_stage_of_zero_shards_its_part(training):
    none, one, two, three = (training.predict(8, zero=stage)["memory"] for stage in range(4))
    assert none["optimizer"] == pytest.approx(6 * none["weights"])
    assert one["optimizer"] == pytest.approx(none["optimizer"] / 64)
    assert one["gradients"] == none["gradients"] > 10 * two["gradients"]
    assert two["weights"] > 4 * three["weights"]
    within_node = training.predict(8, zero=1, zero_group=8)["memory"]
    assert within_node["optimizer"] == pytest.approx(8 * one["optimizer"])


def test_recomputation_trades_time_for_memory(training):
    kinds = ("none", "attention", "selective", "full")
    runs = [training.predict(1, tp=8, attention_kernel="unfused", recompute=kind) for kind in kinds]
    held = [run["memory"]["activations"] for run in runs]
    assert held == sorted(held, reverse=True)
    assert all(runs[0]["seconds"] < run["seconds"] < runs[3]["seconds"] for run in runs[1:3])


def test_what_does_not_fit_still_has_a_time(training):
    answer = training.answer(1, **LLAMA_70B)
    (it,) = answer["predictions"]
    assert it["seconds"] > 0
    assert not it["fits_in_memory"]
    assert it["memory"]["chance_to_fit"] < 0.01
    assert any("does not fit" in note for note in answer["notes"])


def test_a_memory_beside_a_model_changes_that_alone(training):
    before = training.predict(1, tp=2)
    training.cluster(gpu={"model": "H100 SXM", "memory": "40 GB"})
    after = training.predict(1, tp=2)
    assert (before["fits_in_memory"], after["fits_in_memory"]) == (True, False)
    assert after["memory"]["capacity"] == pytest.approx(40 * GIB, rel=0.02)
    assert after["seconds"] == before["seconds"]


@pytest.mark.parametrize("chunks", [1, 4])
def test_the_bubble_is_the_textbooks(training, chunks):
    it = training.predict(
        1, **LLAMA_70B | {"layers": 64}, vocab=128, pp=8, vp=chunks, global_batch=16
    )
    rest = it["seconds"] - sum(it["phases"][name] for name in ("pipeline bubble", "optimizer"))
    assert it["phases"]["pipeline bubble"] / rest == pytest.approx(7 / (16 * chunks), rel=0.03)


def test_layers_are_spread_and_the_vocabulary_is_padded(training):
    def seconds(**settings):
        return training.predict(1, pp=4, tp=2, **settings)["seconds"]

    assert seconds(layers=30, vocab=128) == pytest.approx(seconds(layers=32, vocab=128), rel=0.02)
    assert seconds(vocab=50257) == seconds(vocab=50432)
    assert "'Et*7|t*8|t*7|t*7L'" in training.predict(1, pp=4, layers=29)["flags"]


def test_narrow_formats_are_faster_and_odd_widths_slower(training):
    training.cluster(gpu="B200")
    wide, fp8, fp4 = (
        training.predict(1, precision=name)["phases"] for name in ("bf16", "fp8", "nvfp4")
    )
    assert wide["products"] / 4 < fp4["products"] < fp8["products"] < wide["products"]
    assert fp8["attention"] == pytest.approx(wide["attention"], rel=0.01)
    assert training.predict(1, ffn=14335)["phases"]["products"] > 2 * wide["products"]


def test_groups_share_their_nodes_nics(training):
    """Eight groups of one GPU a node send as much through it as one group of all eight."""
    training.cluster(network={"interconnect": "InfiniBand EDR"})
    plain = {"framework": "megatron-deepspeed", "zero": 0, "recompute": "none"}
    whole, strided = (
        training.predict(8, tp=tp, **plain)["phases"]["data messages"] for tp in (1, 8)
    )
    assert strided == pytest.approx(whole, rel=0.15)
    assert whole > 2 * 2 * 8e9 * (7 / 8) / 12.5e9 * 0.8


def test_nvlink_spans_the_nodes_of_a_rack(training):
    training.cluster(gpu="GB200", gpus=4, nics=4)
    joined, apart = (training.predict(8, tp=16, nvlink_domain=n) for n in ("", 4))
    assert (joined["nodes"], joined["ranks"]) == (8, 32)
    assert apart["phases"]["tensor messages"] > 2 * joined["phases"]["tensor messages"]


def test_a_node_more_or_less_makes_no_jump_in_racks(training):
    training.cluster(gpu="GB200", gpus=4, nics=4, count=256)
    for counts, layout in (((36, 37, 38), {}), ((128, 144), MIXTRAL | {"experts": 32, "ep": 32})):
        times = [training.predict(n, global_batch=4 * n, **layout)["seconds"] for n in counts]
        assert max(times) < 1.1 * min(times)


def test_a_count_of_nics_alone_says_nothing_of_their_rate(training):
    times = []
    for nics in (1, 8):
        training.cluster(network={"nics": nics})
        times.append(training.predict(16, tp=16)["seconds"])
    assert times[0] == pytest.approx(times[1], rel=0.01)


@pytest.mark.parametrize(
    ("keys", "layers"),
    [
        ({}, 32),
        ({"layer_types": 16 * ["sliding_attention", "full_attention"]}, 16),
        ({"sliding_window_pattern": 4}, 24),
        ({"use_sliding_window": False}, 0),
    ],
)
def test_a_sliding_window_leaves_out_most_of_attention(training, keys, layers):
    def attention(config):
        training.hlogn.write("config.json", config)
        return training.predict(1, config="config.json", seq=32768, **OPEN)["phases"]["attention"]

    kept = 1 - layers / 32 * (7 / 8) ** 2
    assert attention(MISTRAL | {"sliding_window": 4096} | keys) == pytest.approx(
        kept * attention(MISTRAL), rel=0.2
    )


def test_the_search_tries_to_shard_over_fewer_nodes(training):
    job = {"framework": "torchtitan", "seq": 8192, "global_batch": 4096}
    best = training.predict(512, "--best", **job)
    assert best["seconds"] <= training.predict(512, zero_group=64, **job)["seconds"]
    assert "data_parallel_replicate_degree 1 " not in best["flags"]


def test_nccl_adds_up_in_the_switches_of_hopper_alone(training):
    assert training.predict(1, tp=8, sp=0)["algorithms"]["allreduce"] == ["nvls"]
    training.cluster(gpu="A100 80GB")
    assert training.predict(1, tp=8, sp=0)["algorithms"]["allreduce"] == ["ring"]


def test_a_what_if_reaches_its_own_part(training):
    before = training.predict(8, tp=2)["phases"]
    after = training.predict(8, "--what-if", "gpu.flops=2x", tp=2)["phases"]
    assert 0.5 < after["products"] / before["products"] < 0.6
    assert after["pointwise"] == pytest.approx(before["pointwise"], rel=0.01)


@pytest.mark.parametrize(
    "layout", [{"pp": 8, "vp": 2, "tp": 2}, {"pp": 4, "ep": 4, "layers": 9} | MIXTRAL]
)
def test_the_event_evaluator_agrees_on_a_pipeline_of_64_gpus(training, layout):
    settings = {"layers": 16, "global_batch": 32, "zero": 1} | layout
    event = training.hlogn.json(training.words(8, settings, "simulate"))
    assert event["seconds"] == pytest.approx(training.predict(8, **settings)["seconds"], rel=0.1)


def test_the_search_is_no_worse_than_any_layout_that_fits(training):
    best = training.predict(16, "--best", **LLAMA_70B)
    listed = [best, *best["runners_up"]]
    assert len(listed) == 5
    assert all(it["fits_in_memory"] for it in listed)
    again = training.predict(16, **best["settings"])
    assert (again["seconds"], again["flags"]) == (best["seconds"], best["flags"])
    assert f"--tensor-model-parallel-size {best['settings']['tp']} " in best["flags"]
    draw = random.Random(1)
    rivals = [
        training.predict(16, **LLAMA_70B, tp=tp, pp=pp, micro_batch=draw.choice((1, 2)))
        for tp in (2, 4, 8)
        for pp in (2, 4, 8, 16)
    ]
    fitting = [it["seconds"] for it in rivals if it["memory"]["chance_to_fit"] > 0.75]
    assert 3 < len(fitting) < len(rivals)
    assert best["seconds"] < 1.01 * min(fitting + [it["seconds"] for it in listed])


def test_the_search_keeps_what_is_set_and_speaks_to_torchtitan(training):
    best = training.predict(8, "--best", framework="torchtitan", tp=2, pp=1, cp=1)
    assert best["launcher"] == "torchtitan"
    assert "shard_degree 32 " in best["flags"]
    assert "tensor_parallel_degree 2 " in best["flags"]
    text = training.hlogn.run(training.words(8, {}), "--best").stdout
    assert re.search("tokens/s +MFU.*products.*--micro-batch-size", text, re.DOTALL)


@pytest.mark.parametrize(
    ("settings", "rule"),
    [
        ({"pp": 4, "vp": 2, "global_batch": 12}, "pp must divide a replica's micro batches"),
        ({"tp": 2, "sp": 0} | MIXTRAL, "need sp"),
        ({"tp": 8, "ffn": 14340}, "MLP's width"),
        ({"cp": 2, "seq": 4098}, "2 x cp must divide seq"),
        ({"framework": "torchtitan", "tp": 8, "kv_heads": 4}, "tp must divide kv_heads"),
        ({"framework": "torchtitan", "pp": 8, "global_batch": 4}, "needs a micro batch"),
        ({"framework": "torchtitan", "pp": 4, "vp": 5}, "no size of a chunk"),
        ({"framework": "torchtitan", "precision": "fp16"}, "no FP16"),
    ],
)
def test_a_layout_that_the_launcher_would_refuse_gets_a_note(training, settings, rule):
    (note,) = [it for it in training.answer(1, **settings)["notes"] if "cannot run" in it]
    assert rule in note


def test_the_search_offers_only_what_the_launcher_takes(training):
    """So few sequences on so many GPUs favour a tp beyond the heads of the keys."""
    best = training.predict(2, "--best", framework="torchtitan", kv_heads=2, global_batch=4)
    for it in (best, *best["runners_up"]):
        tp, pp, dp, micro = (int(it["settings"][key]) for key in ("tp", "pp", "dp", "micro_batch"))
        assert tp <= 2
        assert 4 // (dp * micro) >= pp


def test_the_flags_say_what_the_prediction_takes_for_granted(training):
    def flags(**settings):
        return training.predict(1, **settings)["flags"] + " "

    assert "--grad-reduce-in-bf16" in flags(framework="megatron-bridge")
    assert "--grad-reduce-in-bf16" not in flags()
    assert "modules core_attn layernorm moe " in flags(recompute="selective", **MIXTRAL)
    assert "modules core_attn mlp " in flags(recompute="selective", precision="fp8")
    for name in ("data_parallel_replicate", "context_parallel", "pipeline_parallel"):
        assert f"{name}_degree 1 " in flags(framework="torchtitan")


def test_a_batch_that_grows_with_the_job_is_shown_in_each_row(training):
    heading, _, names, *rows = training.hlogn.run(
        training.words("1,8", {"global_batch": ""})
    ).stdout.splitlines()
    assert heading.endswith("batch x 4096 tokens a step")
    assert [row.split()[names.split().index("batch")] for row in rows[:2]] == ["8", "64"]


def test_where_nothing_fits_the_search_says_so(training):
    assert not training.predict(1, "--best", **LLAMA_70B)["fits_in_memory"]


def test_a_campaign_loses_what_random_failures_would_take(training):
    step = training.predict(64, tp=2)["seconds"]
    it = training.predict(64, tp=2, tokens="2T", mtbf="2000h", checkpoint="2min", restart="15min")
    campaign = it["campaign"]
    assert campaign["training_seconds"] == pytest.approx(math.ceil(2e12 / 2**20) * step)
    assert campaign["gpu_hours"] == pytest.approx(512 * it["seconds"] / 3600)
    assert sum(it["breakdown"].values()) == pytest.approx(it["seconds"])
    draw, stretch = random.Random(1), campaign["checkpoint_interval"] + 120
    spent, stretches = 0.0, 40000
    for _ in range(stretches):
        needed = stretch
        while (until := draw.expovariate(512 / (2000 * 3600))) < needed:
            spent, needed = spent + until, stretch + 900
        spent += needed
    slowed = spent / stretches / campaign["checkpoint_interval"]
    assert slowed > 1.15
    assert it["seconds"] / campaign["training_seconds"] == pytest.approx(slowed, rel=0.01)


def test_plan_sizes_a_campaign(training):
    training.cluster(price=280000, power="8 kW")
    plan = training.hlogn.json(training.words(0, {"tokens": "1T"}, "plan"), "--deadline", "30d")
    offer = plan["recommended"]
    assert offer["seconds"] < 30 * 86400
    assert offer["seconds"] == pytest.approx(
        training.predict(offer["nodes"], "--best", tokens="1T")["seconds"]
    )
    assert training.predict(offer["nodes"] // 2, "--best", tokens="1T")["high"] > 30 * 86400


def test_a_report_takes_a_campaign(training):
    training.cluster(price=280000, power="8 kW", count=8)
    report = training.hlogn.json(training.words(0, {"tokens": "100B"}, "report"), "--out", "r.html")
    rows = report["jobs"][0]["machines"][0]["predictions"]
    assert {1, 2, 4, 8} <= {row["nodes"] for row in rows}
    assert all(row["campaign"]["tokens"] == 1e11 for row in rows)


@pytest.mark.parametrize(
    ("nodes", "settings", "fault"),
    [
        (8, {"tp": 4, "pp": 4, "dp": 8}, "make 128 GPU(s), and the job has 64"),
        (3, {"tp": 3}, "tp=3 does not divide the 32 heads"),
        (8, {"micro_batch": 3}, "does not divide global_batch=256"),
        (5, {}, "does not divide global_batch=256"),
        (8, {"ep": 3} | MIXTRAL, "ep=3 does not divide"),
        (8, {"zero_group": 24}, "zero_group=24 does not divide"),
        (8, {"pp": 8, "vp": 8}, "more chunks"),
    ],
)
def test_a_wrong_layout_is_refused_with_one_that_works(training, nodes, settings, fault):
    message = training.refusal(nodes, **settings)
    assert fault in message
    nearest = dict(re.findall(r"(\w+)=(\d+)", message.split("that works is")[1]))
    assert training.predict(nodes, **settings | nearest)["seconds"] > 0


@pytest.mark.parametrize(
    ("settings", "fault"),
    [
        ({"layers": ""}, 'needs "layers"'),
        ({"layer": 3}, 'did you mean "layers"'),
        ({"tp": 1.5}, "whole number"),
        ({"hidden": "1e30"}, "whole number"),
        ({"kv_heads": 5}, "do not divide 32 heads"),
        ({"precision": "fp4"}, "no matrix rate in fp4"),
        ({"experts": 4, "top_k": 8}, "top_k=8"),
        ({"config": "none.json"}, "none.json"),
        ({"mtbf": "10h"}, '"tokens"'),
        ({"tokens": "1T", "mtbf": 50000}, "with its unit"),
        ({"tokens": "1T", "mtbf": "1min"}, "never end"),
    ],
)
def test_bad_settings_are_refused(training, settings, fault):
    assert fault in training.refusal(1, **settings)


def test_part_of_a_node_and_nodes_without_gpus(training):
    assert "--nodes" not in training.refusal(1, tp=3, dp=8)
    assert "--ranks-per-node 2" in training.refusal(1, dp=2)
    assert training.predict(1, "--ranks-per-node", 2, dp=2)["ranks"] == 2
    assert "a node has 8" in training.refusal(1, "--ranks-per-node", 16)
    training.cluster(gpus=0, gpu=None)
    assert "trained on GPUs" in training.refusal(1)


def test_what_is_not_known_gets_a_note_and_a_wider_interval(training):
    known = training.predict(16, zero=3)
    training.cluster(network={})
    answer = training.answer(16, zero=3, framework="home-made")
    assert re.search(
        "no rate of its NICs.*not known, so it gets generic", " ".join(answer["notes"])
    )
    (it,) = answer["predictions"]
    assert it["high"] / it["low"] > known["high"] / known["low"]
    assert {"vocab=50257", "gated=1"} <= set(training.predict(1, vocab="")["assumed"])


def test_python_sweeps_parameters_that_must_change_together(training):
    package = pytest.importorskip("hlogn")
    swept = {"hidden": [4096, 5120], "heads": [32, 40]}
    machine = training.hlogn.folder / "cluster.json"
    found = package.predict(machine, "transformer", 1, training.job | swept).seconds
    assert found[1] == pytest.approx(training.predict(1, hidden=5120, heads=40)["seconds"])


def test_a_machine_of_an_earlier_release_serves(training):
    expected = training.predict(1)["seconds"]
    machine = training.machine()
    del machine["groups"][0]["gpu"]["matrix"]
    training.hlogn.write("cluster.json", json.dumps(machine))
    assert training.predict(1)["seconds"] == pytest.approx(expected)
