#!/usr/bin/env python3
"""Times hlogn-ep and hlogn-cg beside their peers, and checks the speed targets.

    compare.py gpu --peers DIR    one GPU, against NPB-GPU and cuSPARSE
    compare.py cpu --peers DIR    several cores, against the official NPB
    compare.py hybrid             CPU and GPU together, split by the model, against each alone

DIR holds peers built elsewhere, named KERNEL.CLASS.ANYTHING, as in cg.C.64 or ep.B.MPI.O3. Each
is run and the fastest counts. A CPU peer with MPI in its name gets ranks, and any other threads.
The exit status is 1 if a target is missed.
"""

import argparse
import json
import re
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from commands import json_lines, output_of

GPU_SPEEDUPS = {"ep": 1.5, "cg": 1.5}
CPU_SPEEDUPS = {"ep": 2.0, "cg": 1.0}
HYBRID_GAIN = 0.8  # Of the CPU's own rate.
NOISE = 1.05

Report = dict[str, Any]


class Comparison:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.missed = 0

    def on_ranks(self) -> list[str]:
        return ["mpirun", "-n", str(self.options.cores), "--bind-to", "core"]

    def ours(self, kernel: str, mode: str, extra: str = "") -> Report:
        """The repeat with the median time."""
        program = self.options.build / "bin" / f"hlogn-{kernel}"
        arguments = f"--class {self.options.size} --mode {mode} {extra}".split()
        arguments += ["--repeat", str(self.options.repeat), "--json"]
        reports = json_lines(*(self.on_ranks() if mode == "mpi" else []), str(program), *arguments)
        report = sorted(reports, key=lambda r: r["seconds"])[len(reports) // 2]
        print(f"  hlogn-{kernel} --mode {mode} {extra}: {report['seconds']:.4g} s", flush=True)
        return report

    def seconds(self, kernel: str, mode: str, extra: str = "") -> float:
        return float(self.ours(kernel, mode, extra)["seconds"])

    def peer(self, program: Path) -> float:
        if "MPI" in program.name:
            text = output_of(*self.on_ranks(), str(program))
        else:
            threads = str(self.options.cores)
            text = output_of(str(program), OMP_NUM_THREADS=threads, OMP_PROC_BIND="close")
        time = re.search(r"Time in seconds\s*=\s*(\S+)", text)
        if not time or not re.search(r"Verification\s*=\s*SUCCESSFUL", text):
            sys.exit(f"{program} did not verify:\n{text}")
        print(f"  {program.name}: {time[1]} s", flush=True)
        return float(time[1])

    def best_peer(self, kernel: str) -> float:
        """Tries each peer once, then repeats the fastest."""
        pattern = f"{kernel}.{self.options.size}.*"
        times = {
            path: self.peer(path) for path in sorted(self.options.peers.resolve().glob(pattern))
        }
        if not times:
            sys.exit(f"no peer named {pattern} in {self.options.peers}; see --help")
        best = min(times, key=lambda path: times[path])
        repeats = [self.peer(best) for _ in range(self.options.repeat - 1)]
        return statistics.median([times[best], *repeats])

    def judge(self, what: str, value: float, target: float) -> None:
        self.missed += value < target
        print(f"{what}: {value:.2f}, target {target:.2f}: {'met' if value >= target else 'MISSED'}")

    def gpu(self) -> None:
        reports = {}
        for kernel, target in GPU_SPEEDUPS.items():
            reports[kernel] = self.ours(kernel, "cuda")
            speedup = self.best_peer(kernel) / reports[kernel]["seconds"]
            self.judge(f"{kernel} speed-up on {reports[kernel]['gpu']}", speedup, target)

        program = self.options.build / "bench" / "bench-cg-product"
        memory, *products = json_lines(str(program), "--class", self.options.size)
        for product in products:
            print(f"  product, {product['product']}: {1e6 * product['seconds']:.1f} us")
        matrix, peak = reports["cg"]["details"], memory["read_bytes_per_second"]
        for what, seconds in [
            ("the product", products[0]["seconds"]),
            ("the whole solve", reports["cg"]["seconds"] / matrix["products"]),
        ]:
            share = matrix["matrix_bytes"] / seconds / peak
            print(f"{what} reads the matrix at {share:.0%} of {peak / 1e9:.0f} GB/s")
        print(
            f"the matrix takes {matrix['matrix_bytes'] / matrix['nonzeros']:.2f} bytes a non-zero"
        )

    def cpu(self) -> None:
        threads = f"--threads {self.options.cores}"
        for kernel, target in CPU_SPEEDUPS.items():
            ours = min(self.seconds(kernel, "mpi"), self.seconds(kernel, "openmp", threads))
            speedup = self.best_peer(kernel) / ours
            self.judge(f"{kernel} speed-up on {self.options.cores} cores", speedup, target)

    def model_share(self, kernel: str, runs: list[Report]) -> float:
        """The GPU's share that a Machine, calibrated on these one-rank runs alone, chooses."""
        hlogn = str(self.options.build / "bin" / "hlogn")
        with tempfile.TemporaryDirectory() as folder:
            log, cluster, machine = (Path(folder, name) for name in ("runs", "c.json", "m.json"))
            log.write_text("".join(json.dumps(run) + "\n" for run in runs))
            node = {"count": 1, "cores": self.options.cores, "gpus": 1}
            cluster.write_text(json.dumps({"nodes": [node], "measurements": [log.name]}))
            output_of(hlogn, "calibrate", "--cluster", str(cluster), "--out", str(machine))
            question = f"--workload npb-{kernel} --set class={self.options.size},mode=hybrid --json"
            answer = output_of(hlogn, "predict", "--machine", str(machine), *question.split())
        return float(json.loads(answer)["predictions"][0]["plan"][0]["gpu_share"])

    def hybrid(self) -> None:
        cores = self.options.cores
        cpu = self.ours("ep", "openmp", f"--threads {cores - 1}")
        confined = f"--gpu-blocks {self.options.gpu_blocks}"
        for kernel, confinement in [("ep", confined), ("ep", ""), ("cg", "")]:
            gpu = self.ours(kernel, "cuda", confinement)
            share = self.model_share(kernel, [cpu, gpu])
            split = f"--threads {cores} --gpu-share {share:.5f} {confinement}"
            gain = 1 / self.seconds(kernel, "hybrid", split) - 1 / gpu["seconds"]
            if confinement:
                self.judge("ep gain, in the cores' own rate", gain * cpu["seconds"], HYBRID_GAIN)
            else:
                ratio = 1 + gain * gpu["seconds"]
                self.judge(f"{kernel} hybrid's rate over the whole GPU's", ratio, 1 / NOISE)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("comparison", choices=["gpu", "cpu", "hybrid"])
    parser.add_argument("--peers", type=Path, metavar="DIR")
    parser.add_argument("--build", type=Path, default=Path("build"), help="default: build")
    parser.add_argument("--class", dest="size", choices="SWABCD", default="C", help="default: C")
    parser.add_argument("--cores", type=int, default=8, help="default: 8")
    parser.add_argument("--repeat", type=int, default=3, help="default: 3")
    parser.add_argument("--gpu-blocks", type=int, default=3, help="the confined GPU; default: 3")
    options = parser.parse_args()
    if options.comparison != "hybrid" and not options.peers:
        parser.error(f"{options.comparison} needs --peers")
    comparison = Comparison(options)
    getattr(comparison, options.comparison)()
    return 1 if comparison.missed else 0


if __name__ == "__main__":
    sys.exit(main())
