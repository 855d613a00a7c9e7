#!/usr/bin/env python3
"""Times hlogn-radiation beside the authors' Fortran, and checks the speed targets.

    against_fortran.py --peer ENV --profiles rfmip-inputs.nc [--gpu] [--variants]

ENV is a conda environment with conda-forge's rte_rrtmgp. peer.f90, which calls its library, is
compiled with gfortran. The Fortran counts with its fastest run at its best block size, and
hlogn-radiation with its median. Both must give the same mean fluxes.
The exit status is 1 if a target is missed.
"""

import argparse
import statistics
import sys
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from commands import json_lines

CORE_SPEEDUP = 1.5  # Over the Fortran on one core.
GPU_SPEEDUP = 15.0  # Over the Fortran on --cores cores.
COLUMNS = 1800
BLOCKS = [4, 6, 8, 12, 20, 36, 100, 180]
# The library allocates work arrays in every call: these stop malloc from unmapping them each time.
PEER_SETTINGS = {
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": str(1 << 32),
    "MALLOC_TOP_PAD_": str(64 << 20),
    "OMP_PROC_BIND": "spread",
    "OMP_PLACES": "cores",
}

Report = dict[str, Any]


def median_rate(reports: list[Report]) -> float:
    return statistics.median(float(run["columns"] / run["seconds"]) for run in reports)


def show(name: str, rate: float, more: str = "") -> None:
    print(f"{name:<64}{rate:>12,.0f} columns/s {more}", flush=True)


class Comparison:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        coefficients = options.peer / "share/rte-rrtmgp/rrtmgp-gas-lw-g256.nc"
        self.files = [options.coefficients or coefficients, options.profiles]
        self.driver = options.driver or self.compile_driver()
        self.reference: Report = {}

    def compile_driver(self) -> Path:
        driver: Path = self.options.build / "bench" / "radiation-peer"
        prefix = self.options.peer.resolve()
        flags = ["-O2", "-fopenmp", f"-I{prefix}/include", f"-Wl,-rpath,{prefix}/lib"]
        libraries = [f"-L{prefix}/lib", "-lrrtmgp", "-lrte", "-lnetcdff"]
        source = Path(__file__).with_name("peer.f90")
        json_lines("gfortran", *flags, source, *libraries, "-o", driver)
        return driver

    def fortran(self, threads: int) -> float:
        def run(repeats: int, blocks: list[int]) -> list[Report]:
            command = [self.driver, *self.files, COLUMNS * threads, repeats, *blocks]
            return json_lines(*command, OMP_NUM_THREADS=str(threads), **PEER_SETTINGS)

        trials = run(1, self.options.blocks)
        block = min(trials, key=lambda trial: trial["seconds"])["block"]
        runs = run(self.options.repeat, [block])
        self.reference = runs[0]
        tried = ", ".join(f"{trial['block']}: {median_rate([trial]):,.0f}" for trial in trials)
        rate = max(median_rate([one]) for one in trials + runs)
        show(f"Fortran on {threads} of the cores, in blocks of {block}", rate, f"({tried})")
        return rate

    def ours(self, arguments: str, copies: int) -> float:
        command = [self.options.build / "bin/hlogn-radiation", *arguments.split(), "--json"]
        command += ["--coefficients", self.files[0], "--profiles", self.files[1]]
        runs = json_lines(*command, "--columns", COLUMNS * copies, "--repeat", self.options.repeat)
        for key in ("mean_up_at_top", "mean_down_at_surface"):
            ours = runs[0]["details"][key]
            if abs(ours - self.reference[key]) > (1e-4 if "single" in arguments else 1e-7):
                sys.exit(f"{key} is {ours}, and the Fortran's {self.reference[key]}")
        device = runs[0]["gpu" if "gpu" in runs[0] else "cpu"]
        show(f"hlogn-radiation {arguments}", median_rate(runs), device)
        return median_rate(runs)

    def variants(self, device: str) -> None:
        for line in json_lines(self.options.build / "bench/bench-radiation", device, *self.files):
            if line.get("wrong_values"):
                sys.exit(f"wrong fluxes: {line}")
            name = line.get("variant") or (
                f"ceiling: {line['ceiling']}, {line['bytes_per_column']:,.0f} B a column"
            )
            show(f"  {name}", line["columns_per_second"])


def meets(name: str, speedup: float, target: float) -> bool:
    print(f"{name}: {speedup:.2f} times, {'meeting' if speedup >= target else 'MISSING'} {target}")
    return speedup >= target


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--peer", type=Path, required=True)
    parser.add_argument("--profiles", type=Path, required=True, help="RFMIP's 1,800 columns")
    parser.add_argument("--coefficients", type=Path, help="default: the peer's 256-point file")
    parser.add_argument("--driver", type=Path, help="peer.f90, already compiled")
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--blocks", type=int, nargs="+", default=BLOCKS, help="divisors of 1,800")
    parser.add_argument("--cores", type=int, default=16)
    parser.add_argument("--repeat", type=int, default=5)
    parser.add_argument("--gpu", action="store_true", help="also all cores, and the GPU")
    parser.add_argument("--variants", action="store_true", help="also what each step gains")
    options = parser.parse_args()
    comparison = Comparison(options)

    fortran = comparison.fortran(1)
    met = meets("One core", comparison.ours("--mode mpi", 1) / fortran, CORE_SPEEDUP)
    comparison.ours("--precision single", 1)
    if options.variants:
        comparison.variants("cpu")
    if options.gpu:
        fortran = comparison.fortran(options.cores)
        comparison.ours(f"--mode openmp --threads {options.cores}", options.cores)
        met &= meets("The GPU", comparison.ours("--mode cuda", 100) / fortran, GPU_SPEEDUP)
        comparison.ours("--mode cuda --precision single", 100)
        if options.variants:
            comparison.variants("gpu")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
