#!/usr/bin/env python3
"""Judges `hlogn plan`'s choice between two clusters by real runs, beside rules of thumb.

    offers.py --data DIR [--logs] [--generic] [--detail]

Each two clusters that ran one input on as many nodes are two offers of that size, at one price.
The plan never sees a run of either at that size. It exits with 1 if a target is missed.
"""

import argparse
import json
import math
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, permutations
from pathlib import Path

from reference import Reference, Series
from tasks import Trial

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from commands import output_of

ROOT = Path(__file__).resolve().parents[2]
CASES = ("timed on a third cluster", "timed on one offer", "and once, small, on the other")
# Beside those, and no part of the target.
BOTH_TIMED = "timed on both, at their other sizes"
# Closer offers count as equal. Of the others, and of claims this sure, so many must be right.
DIFFERENT = 1.1
TARGET = 0.9
CHANCES = (0, 0.6, 0.75, 0.9, 1.01)


@dataclass(frozen=True)
class Choice:
    case: str
    input: str
    nodes: int
    clusters: tuple[str, ...]
    faster: str
    same_processor: bool
    # The slower one's time over the faster's, as measured and as planned.
    ratio: float
    planned_ratio: float
    right: bool
    chance: float
    # What each rule of thumb scores: 1, 0, or a half for a tie.
    rules: dict[str, float]


def rules_of(reference: Reference, faster: Series, slower: Series) -> dict[str, float]:
    """More is taken to be better."""
    scores = {}
    for rule, key in (("peak", "peak_gflops"), ("bandwidth", "memory_gbps_published")):
        figures = []
        for cluster in (reference.clusters[it.cluster] for it in (faster, slower)):
            gpus = cluster["gpus_per_node"] if cluster["gpu"] else 0
            figures.append((cluster[f"gpu_{key}"] * gpus if gpus else cluster[key]) or 0)
        scores[rule] = 0.5 + 0.5 * (figures[0] > figures[1]) - 0.5 * (figures[0] < figures[1])
    return scores


def choose(
    trial: Trial, case: str, offers: Sequence[Series], nodes: int, timed: Series, *options: object
) -> Choice:
    known = [it for it in timed.scales() if it != nodes or timed not in offers]
    saved = trial.folder / "saved.json"
    trial.extrapolate(timed, known, known[:1], "--save-workload", saved, *options)
    # In an order that tells nothing.
    machines = sorted(trial.machine(it) for it in offers)
    command = [trial.hlogn, "plan", "--machine", *machines, "--workload", saved, "--json"]
    plan = json.loads(output_of(*command, "--nodes", nodes, "--max-nodes", nodes))
    faster, slower = sorted(offers, key=lambda it: it.seconds(nodes))
    rules = rules_of(trial.reference, faster, slower)
    # The rule: whichever was faster at the nearest size at which the plan was given both.
    both = [it for it in faster.scales() if it in slower.scales() and it != nodes]
    given = {CASES[2]: [it for it in both if it < nodes][:1], BOTH_TIMED: both}.get(case)
    if given:
        nearest = min(given, key=lambda it: abs(math.log(it / nodes)))
        rules["other run"] = float(faster.seconds(nearest) < slower.seconds(nearest))
    offered = [it["recommended"] for it in plan["candidates"]]
    planned = {it["machine"]: it["seconds"] for it in offered}
    return Choice(
        case,
        f"{timed.application} {timed.input}",
        nodes,
        tuple(sorted(it.cluster for it in offers)),
        faster.cluster,
        len({trial.reference.processor(it.cluster) for it in offers}) == 1,
        slower.seconds(nodes) / faster.seconds(nodes),
        planned[slower.cluster] / planned[faster.cluster],
        plan["recommended"]["machine"] == faster.cluster,
        plan["certainty"],
        rules,
    )


def choices(trial: Trial) -> Iterator[Choice]:
    """In weak scaling, two clusters run one problem only with equal ranks, as in `pairs`."""
    pairs = list(trial.reference.pairs())
    for a, b, sizes in pairs:
        smallest = b.scales()[0]
        also = f"{trial.machine(b)}={trial.runs(b, [smallest])}"
        # A fit takes three sizes, beside the one that is left out.
        for nodes in sizes if len(a.scales()) > 3 else ():
            yield choose(trial, CASES[1], (a, b), nodes, a)
            if nodes != smallest:
                yield choose(trial, CASES[2], (a, b), nodes, a, "--also", also)
    for (third, a, of_a), (same, b, of_b) in permutations(pairs, 2):
        if third is same and a.cluster < b.cluster:
            for nodes in sorted({*of_a} & {*of_b}):
                yield choose(trial, CASES[0], (a, b), nodes, third)


def choices_with_both_timed(trial: Trial) -> Iterator[Choice]:
    for a, b, sizes in trial.reference.pairs():
        for nodes in sizes if len(a.scales()) > 3 else ():
            if others := [it for it in b.scales() if it != nodes]:
                also = f"{trial.machine(b)}={trial.runs(b, others)}"
                yield choose(trial, BOTH_TIMED, (a, b), nodes, a, "--also", also)


def grouped(made: Sequence[Choice], key: Callable[[Choice], Hashable]) -> list[list[Choice]]:
    groups = defaultdict(list)
    for it in made:
        groups[key(it)].append(it)
    return list(groups.values())


def differing(made: Sequence[Choice], by: float = DIFFERENT) -> list[Choice]:
    return [it for it in made if it.ratio > by]


def over_mixes(made: Sequence[Choice]) -> list[bool]:
    """All that two clusters ran is one mix, and its speed the geometric mean of its jobs'."""
    scores = []
    for mix in grouped(made, lambda it: (it.case, it.clusters)):
        measured = planned = 0.0
        for it in mix:
            weight = (1 if it.faster == it.clusters[0] else -1) / len(mix)
            measured += weight * math.log(it.ratio)
            planned += weight * math.log(it.planned_ratio)
        if abs(measured) > math.log(DIFFERENT):
            scores.append(measured * planned > 0)
    return scores


def in_hindsight(made: Sequence[Choice], key: Callable[[Choice], Hashable]) -> list[bool]:
    """The most that a rule can reach, if it names one cluster for all choices with one key."""
    scores = []
    for group in grouped(differing(made), key):
        ((usual, _),) = Counter(it.faster for it in group).most_common(1)
        scores += [it.faster == usual for it in group]
    return scores


def other_readings(made: Sequence[Choice]) -> dict[str, Sequence[float]]:
    once = grouped(differing(made), lambda it: (it.clusters, it.input, it.nodes))
    return {
        "each measured pair of runs counted once": [
            sum(it.right for it in group) / len(group) for group in once
        ],
        "each two clusters, over the mix that both ran": over_mixes(made),
        "those that differ by over 25%": [it.right for it in differing(made, 1.25)],
        "those that differ by over 50%": [it.right for it in differing(made, 1.5)],
        "hindsight: one winner for each two clusters": in_hindsight(made, lambda it: it.clusters),
        "hindsight: and for each input": in_hindsight(made, lambda it: (it.clusters, it.input)),
    }


def share(scores: Sequence[float]) -> str:
    return f"{sum(scores) / len(scores):.0%}" if scores else ""


def show(name: str, made: Sequence[Choice]) -> bool:
    """Whether they meet the targets."""
    clear = differing(made)
    right = [it.right for it in clear]
    sure = [it.right for it in made if it.chance >= TARGET]
    line = f"{name:48}{len(made):6}{len(clear):7}{share(right):>7}"
    for rule in ("peak", "bandwidth"):
        line += f"{share([it.rules[rule] for it in clear]):>11}"
    by_run = [it.rules["other run"] for it in clear if "other run" in it.rules]
    print(f"{line}{share(by_run):>11}{len(sure):8}{share(sure):>7}")
    return all(sum(scores) >= TARGET * len(scores) for scores in (right, sure))


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--hlogn", type=Path, default=ROOT / "build/bin/hlogn")
    parser.add_argument("--logs", action="store_true", help="give logs in place of tables")
    parser.add_argument("--generic", action="store_true", help="do not name the application")
    parser.add_argument("--detail", action="store_true", help="by clusters, and the wrong choices")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        reference = Reference(options.data)
        trial = Trial(reference, options.hlogn, Path(folder), options.logs, options.generic)
        made = list(choices(trial))
        both_timed = list(choices_with_both_timed(trial))
    print(f"{'':48} pairs differ  right  more peak  bandwidth  other run  90% up  right")
    met = show("all", made)
    for case in CASES:
        show(f"  {case}", [it for it in made if it.case == case])
    show("  other processors", [it for it in made if not it.same_processor])
    show("  the same, with another network or software", [it for it in made if it.same_processor])
    for clusters in sorted({it.clusters for it in made}) if options.detail else ():
        show(f"  {' or '.join(clusters)}", [it for it in made if it.clusters == clusters])
    show(f"beside: {BOTH_TIMED}", both_timed)
    print(f"\n{'other readings':54} count  right")
    for reading, scores in other_readings(made).items():
        print(f"{reading:54}{len(scores):6}{share(scores):>7}")
    if options.detail:
        print("\nwrong")
        wrong = [it for it in differing(made) if not it.right]
        for group in grouped(wrong, lambda it: (it.clusters, it.input)):
            nodes = ", ".join(map(str, sorted({it.nodes for it in group})))
            print(f"{len(group):5}  {' or '.join(group[0].clusters)}: {group[0].input} on {nodes}")
    print("\nclaimed   pairs  right")
    for least, most in pairwise(CHANCES):
        if band := [it for it in made if least <= it.chance < most]:
            claimed, right = share([it.chance for it in band]), share([it.right for it in band])
            print(f"{claimed:>7}{len(band):8}{right:>7}")
    if not met:
        print(f"Missed: fewer than {TARGET:.0%} are right")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
