"""A rank that trains with PyTorch and NCCL: training.py plain|graph."""

import os
import sys

# NCCL refuses two ranks on one GPU, unless it takes them for two hosts.
os.environ |= {"NCCL_HOSTID": os.environ["RANK"], "NCCL_SOCKET_IFNAME": "lo"}

import torch
import torch.distributed as dist

STEPS, EDGE = 20, 2048

dist.init_process_group("nccl", device_id=torch.device("cuda", 0))
held = torch.empty(2**30, dtype=torch.uint8, device="cuda")
weights = torch.randn(EDGE, EDGE, dtype=torch.bfloat16, device="cuda")


def step():
    dist.all_reduce(weights @ weights)


if sys.argv[1] == "graph":
    step()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
for _ in range(STEPS - (sys.argv[1] == "graph")):
    graph.replay() if sys.argv[1] == "graph" else step()
    torch.cuda.synchronize()
graph = None
dist.destroy_process_group()
