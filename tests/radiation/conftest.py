"""Runs hlogn-radiation on the published coefficients and profiles."""

import lzma
import os
import subprocess

import numpy as np
import pytest
from netcdf_files import load, save

# These let one rank start in a few milliseconds, with no daemon and no search for a network.
QUICK_START = {
    "OMPI_MCA_ess_singleton_isolated": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self",
    "OMP_WAIT_POLICY": "passive",
}
# W/m² on every flux, and K/day.
TOLERANCES = {"double": (1e-4, 5e-3), "single": (2e-3, 0.05)}


def kelvin_a_day(up, down, pressure):
    return 86400 * 9.80665 / 1004.64 * np.diff(up.astype(float) - down) / np.diff(pressure)


class Radiation:
    """Takes a text of plain words, then files as keywords: each a path or a Dataset."""

    def __init__(self, program, published, coefficients, folder):
        self.program = program
        self.published = published
        self.coefficients = coefficients
        self.folder = folder
        self.rfmip = published / "rfmip-inputs.nc"

    def run(self, words="", environment=None, launcher=(), **files):
        command = [*launcher, self.program, *words.split()]
        for name, file in ({"coefficients": self.coefficients} | files).items():
            path = save(self.folder / f"{name}.nc", file) if isinstance(file, dict) else file
            command += [f"--{name}", path] if path else []
        inherited = {k: v for k, v in os.environ.items() if "CONDA" not in k and "RRTMGP" not in k}
        self.last = subprocess.run(
            command,
            cwd=self.folder,
            capture_output=True,
            text=True,
            timeout=120,
            env=inherited | ({} if launcher else QUICK_START) | (environment or {}),
        )
        return self.last

    def solve(self, words="", **files):
        """The output's arrays by name."""
        assert self.run(f"{words} --out out.nc", **files).returncode == 0, self.last.stderr
        return {name: variable.values for name, variable in load(self.folder / "out.nc").items()}

    def refusal(self, words="", **files):
        before = set(self.folder.glob("out.nc*"))
        result = self.run(words, **files)
        assert (result.returncode, result.stdout) == (2, ""), result.stderr
        assert set(self.folder.glob("out.nc*")) == before
        return result.stderr.splitlines()[-1]

    def check_rfmip(self, precision, words=""):
        ours = self.solve(f"--precision {precision} {words}", profiles=self.rfmip)
        up, down = (
            load(self.published / f"rfmip-{name}-reference.nc")[name].values
            for name in ("rlu", "rld")
        )
        assert ours["rlu"].shape == up.shape == (18, 100, 61)
        flux_error = max(np.abs(ours["rlu"] - up).max(), np.abs(ours["rld"] - down).max())
        heating_error = np.abs(86400 * ours["tntrl"] - kelvin_a_day(up, down, ours["plev"])).max()
        print(f"{precision} {words}: {flux_error:.2g} W/m², {heating_error:.2g} K/day")
        assert flux_error < TOLERANCES[precision][0]
        assert heating_error < TOLERANCES[precision][1]
        return ours

    def check_line_by_line(self, words=""):
        path = self.published / "ckdmip-lbl-present.nc"
        ours = self.solve(f"--extrapolate {words}", profiles=path)
        up, down, pressure = (
            load(path)[name].values for name in ("flux_up_lw", "flux_dn_lw", "pressure_hl")
        )
        low = (pressure[:, 1:] + pressure[:, :-1]) / 2 > 400
        errors = [
            (ours["rlu"] - up)[:, 0],
            (ours["rld"] - down)[:, -1],
            (86400 * ours["tntrl"] - kelvin_a_day(up, down, pressure))[low],
        ]
        rms = np.array([np.sqrt(np.mean(error**2)) for error in errors])
        print(f"line by line {words}: {rms}")
        assert (rms < [0.6, 0.8, 0.15]).all()


@pytest.fixture(scope="session")
def published(data):
    if not (data / "radiation").is_dir():
        pytest.skip("HLOGN_TEST_DATA has no radiation/")
    return data / "radiation"


@pytest.fixture(scope="session")
def coefficients(published, tmp_path_factory):
    path = tmp_path_factory.mktemp("coefficients") / "g256.nc"
    path.write_bytes(lzma.decompress((published / "rrtmgp-gas-lw-g256-f32.nc.xz").read_bytes()))
    return path


@pytest.fixture
def radiation(build_dir, published, coefficients, tmp_path):
    return Radiation(build_dir / "bin" / "hlogn-radiation", published, coefficients, tmp_path)


@pytest.fixture
def profiles(radiation):
    """Two of RFMIP's experiments at five sites, to be changed."""
    dataset = load(radiation.rfmip)
    sizes = {"expt": 2, "site": 5}
    for variable in dataset.values():
        variable.values = variable.values[tuple(slice(sizes.get(d)) for d in variable.dimensions)]
    return dataset
