#!/usr/bin/env python3
"""Times causal attention in PyTorch, forward and backward, and prints it as hlogn-probe would.

    torch_attention.py cudnn|flash [--others]

The shapes are those of the probe's grid, or with --others random ones between them.
"""

import argparse
import itertools
import json
import random
import statistics
import sys
from collections.abc import Callable, Iterator

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

BACKENDS = {"cudnn": SDPBackend.CUDNN_ATTENTION, "flash": SDPBackend.FLASH_ATTENTION}
#: Long enough for the clock to settle under the power limit.
SAMPLES, SAMPLE_SECONDS = 7, 0.01
MOST_VALUES = 2**27
#: Queries, their width, and sequences times heads.
Shape = tuple[int, int, int]


def other_shapes() -> Iterator[Shape]:
    draw = random.Random(2)
    for index in range(24):
        queries = 256 * round(2 * 27 ** draw.random())
        yield queries + 256 * (queries.bit_count() == 1), 128 >> index % 2, draw.randint(5, 63)


def seconds_of(work: Callable[[], object]) -> float:
    """From a graph, so that the host's time does not count."""
    work()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=torch.cuda.current_stream()):
        for _ in range(4):
            work()

    def sample(repeats: int) -> float:
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        start.record()
        for _ in range(repeats):
            graph.replay()
        end.record()
        end.synchronize()
        return float(start.elapsed_time(end)) / 1e3 / repeats

    repeats = max(round(SAMPLE_SECONDS / sample(1)), 1)
    return statistics.median(sample(repeats) for _ in range(SAMPLES)) / 4


def measure(queries: int, width: int, heads: int) -> None:
    def values() -> torch.Tensor:
        return torch.randn(1, heads, queries, width, device="cuda", dtype=torch.bfloat16)

    def forward() -> torch.Tensor:
        return torch.nn.functional.scaled_dot_product_attention(*inputs, is_causal=True)

    def backward() -> object:
        return torch.autograd.grad(result, inputs, gradient, retain_graph=True)

    inputs = [values().requires_grad_() for _ in range(3)]
    result, gradient = forward(), values()
    shape = {"m": queries, "n": queries, "k": width, "batch": heads}
    settings = {"format": "bf16"} | {name: str(extent) for name, extent in shape.items()}
    for name, work in (("attention", forward), ("attention_backward", backward)):
        row = {"benchmark": name, "memory": "gpu", "bytes": 0, "nodes": 1, "ranks_per_node": 1}
        print(json.dumps(row | {"seconds": seconds_of(work), "settings": settings}))


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("backend", choices=BACKENDS)
    parser.add_argument("--others", action="store_true")
    options = parser.parse_args()
    grid = itertools.product((256, 1024, 4096, 16384), (64, 128), (4, 32, 256))
    with sdpa_kernel(BACKENDS[options.backend]), torch.cuda.stream(torch.cuda.Stream()):
        for queries, width, heads in other_shapes() if options.others else grid:
            if queries * width * heads <= MOST_VALUES:
                measure(queries, width, heads)
    return 0


if __name__ == "__main__":
    sys.exit(main())
