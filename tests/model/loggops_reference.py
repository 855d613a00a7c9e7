"""LogGOPSim's timing rules in their plainest form, to check the evaluator's short cuts against."""

import heapq
import itertools
from collections import defaultdict
from dataclasses import dataclass, field

KINDS = ("send", "recv", "calc")


@dataclass(eq=False)
class Operation:
    kind: str
    rank: int
    amount: int
    peer: int = 0
    tag: int = 0
    cpu: int = 0
    nic: int = 0
    # Pairs of "requires" or "irequires" and an earlier operation of the same rank.
    needs: list = field(default_factory=list)


def goal_text(ranks):
    lines = [f"num_ranks {len(ranks)}"]
    for rank, operations in enumerate(ranks):
        lines.append(f"rank {rank} {{")
        label = {op: f"op{i}" for i, op in enumerate(operations)}
        for op in operations:
            if op.kind == "calc":
                lines.append(f"{label[op]}: calc {op.amount} cpu {op.cpu}")
            else:
                way = "to" if op.kind == "send" else "from"
                options = f"tag {op.tag} cpu {op.cpu} nic {op.nic}"
                lines.append(f"{label[op]}: {op.kind} {op.amount}b {way} {op.peer} {options}")
            lines += [f"{label[op]} {how} {label[other]}" for how, other in op.needs]
        lines.append("}")
    return "\n".join(lines) + "\n"


def fits(send, receive):
    tags = send.tag == receive.tag or -1 in (send.tag, receive.tag)
    return tags and receive.peer in (send.rank, -1)


def finish_times(ranks, parameters):
    """Each rank's finish in nanoseconds; None if anything is left unmatched."""
    latency, o, g, gap_per_byte, overhead_per_byte, eager_limit = parameters
    cpu, tx, rx = defaultdict(int), defaultdict(int), defaultdict(int)
    posted, unexpected, dependants = defaultdict(list), defaultdict(list), defaultdict(list)
    everything = [op for operations in ranks for op in operations]
    unmet = {op: len(op.needs) for op in everything}
    for op in everything:
        for need in op.needs:
            dependants[need].append(op)
    ready = [op for op in everything if not op.needs]
    queue, numbers = [], itertools.count()

    def free_at(kind, op):
        if kind == "arrival":
            return max(cpu[op.peer, op.cpu], rx[op.peer, op.nic])
        return max(cpu[op.rank, op.cpu], tx[op.rank, op.nic] if kind == "send" else 0)

    def meet(how, op):
        for dependant in dependants[how, op]:
            unmet[dependant] -= 1
            if unmet[dependant] == 0:
                ready.append(dependant)

    def match(t, send, receive, maker):
        meet("requires", receive)
        if send.amount > eager_limit:
            meet("requires", send)
            cpu[send.rank, maker.cpu] = max(cpu[send.rank, maker.cpu], t)
            tx[send.rank, maker.nic] = max(tx[send.rank, maker.nic], t)

    while ready or queue:
        for op in sorted(ready, key=lambda op: (op.rank, KINDS.index(op.kind))):
            heapq.heappush(queue, (free_at(op.kind, op), next(numbers), op.kind, op))
        ready.clear()
        t, number, kind, op = heapq.heappop(queue)
        if kind != "recv" and free_at(kind, op) > t:
            heapq.heappush(queue, (free_at(kind, op), number, kind, op))
            continue
        n = op.amount - 1
        if kind != "arrival":
            meet("irequires", op)
        if kind == "calc":
            cpu[op.rank, op.cpu] = t + op.amount
            meet("requires", op)
        elif kind == "send":
            cpu[op.rank, op.cpu] = t + o + n * overhead_per_byte
            tx[op.rank, op.nic] = t + g + n * gap_per_byte
            heapq.heappush(queue, (t + o + latency, next(numbers), "arrival", op))
            if op.amount <= eager_limit:
                meet("requires", op)
        elif kind == "arrival":
            cpu[op.peer, op.cpu] = t + o + n * max(overhead_per_byte, gap_per_byte)
            rx[op.peer, op.nic] = t + g + n * gap_per_byte
            if receive := next((r for r in posted[op.peer] if fits(op, r)), None):
                posted[op.peer].remove(receive)
                match(t, op, receive, op)
            else:
                unexpected[op.peer].append(op)
        elif send := next((s for s in unexpected[op.rank] if fits(s, op)), None):
            unexpected[op.rank].remove(send)
            match(t, send, op, op)
        else:
            posted[op.rank].append(op)

    if any(posted.values()) or any(unexpected.values()):
        return None
    return [max([0] + [t for (r, _), t in cpu.items() if r == rank]) for rank in range(len(ranks))]
