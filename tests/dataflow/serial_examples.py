"""The three examples as serial programs, which share no code with them."""

import json
import zlib
from collections import Counter

import numpy as np
from PIL import Image


def shifted(image, radius):
    """For each offset (dx, dy), the image as seen from there."""
    wide = np.pad(image, radius, mode="edge")
    height, width = image.shape
    span = range(2 * radius + 1)
    return {
        (x - radius, y - radius): wide[y : y + height, x : x + width] for x in span for y in span
    }


def edges_of(file):
    grey = np.asarray(Image.open(file).convert("RGB"), dtype=int) @ [77, 150, 29] >> 8
    grey = (np.bincount(grey.ravel(), minlength=256).cumsum() * 255 // grey.size)[grey]
    total = weights = 0
    for (dx, dy), near in shifted(grey, 5).items():
        weight = np.maximum(24 - abs(near - grey), 0) * (6 - abs(dx)) * (6 - abs(dy))
        total, weights = total + weight * near, weights + weight
    near = shifted((total + weights // 2) // weights, 1)
    across = sum(dx * (2 - abs(dy)) * one for (dx, dy), one in near.items())
    down = sum(dy * (2 - abs(dx)) * one for (dx, dy), one in near.items())
    return np.minimum(abs(across) + abs(down), 255).astype(np.uint8)


def edges(folder):
    return [f"{zlib.crc32(edges_of(file)):08x} {file.name}" for file in sorted(folder.iterdir())]


def poisson(n, most):
    def sweep(u):
        w = np.pad(u, 1)
        return ((w[1:-1, :-2] + w[1:-1, 2:]) + (w[:-2, 1:-1] + w[2:, 1:-1]) + 1 / (n + 1) ** 2) / 4

    u, sweeps, converged = np.zeros((n, n)), 0, False
    while not converged and sweeps < most:
        u, sweeps = sweep(sweep(u)), sweeps + 2
        change = abs(sweep(u) - u).max()
        converged = change * (n + 1) * (n + 1) < 1e-4
    row = sweep(sweep(u))[n // 2]
    how = "converged" if converged else "stopped"
    return [
        f"{how} after {sweeps} sweeps, with a change of {change:.17g}",
        f"the middle row has the mean {row.cumsum()[-1] / n:.17g} and the peak {row[n // 2]:.17g}",
    ]


def mergesort(n, blocks):
    seed, keys = 1, []
    for _ in range(blocks):
        block = []
        for _ in range(n):
            seed = (seed * 6364136223846793005 + 1442695040888963407) % 2**64
            block.append(seed >> 32)
        keys += sorted(block)
    checksum = sum(place * key for place, key in enumerate(keys, 1)) % 2**64
    return [f"{len(keys)} keys, checksum {checksum:016x}"]


def verify(job, frames, example, ranks, most, options=""):
    """Runs it under every placement, or a sample of `most`. Returns the number of runs."""
    arguments, lines = {
        "edges": ("frames out 1 1", edges(frames)),
        "edges, replicated": ("frames out 2 3", edges(frames)),
        "poisson": ("3", poisson(3, 100000)),
        "poisson, cut short": ("40 4", poisson(40, 4)),
        "mergesort": ("16 3 1", mergesort(16, 3)),
        "mergesort, replicated": ("2000 7 3", mergesort(2000, 7)),
    }[example]
    program = "bin/hlogn-" + example.split(",")[0]
    output = job(f"{program} {arguments} --try {most} --report report.json {options}", ranks)
    runs = json.loads((frames.parent / "report.json").read_text())["measured"]["runs"]
    assert Counter(output.splitlines()) == dict.fromkeys(lines, runs)
    return runs
