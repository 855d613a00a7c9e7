"""The fluxes of hlogn-radiation on a CPU."""

import json

import numpy as np
import pytest
from netcdf_files import NETCDF4, Dataset, Variable, load, save
from numpy.testing import assert_allclose, assert_array_equal, assert_equal

STEFAN_BOLTZMANN = 5.670374e-8


@pytest.mark.parametrize("precision", ["double", "single"])
def test_rfmip_matches_the_authors(radiation, precision):
    radiation.check_rfmip(precision, "--mode openmp --threads 2")


@pytest.mark.parametrize("precision", ["double", "single"])
def test_line_by_line(radiation, precision):
    radiation.check_line_by_line(f"--precision {precision}")
    assert "taken as 0: co, ccl4" in radiation.last.stderr


@pytest.mark.parametrize("precision", ["double", "single"])
def test_bits_depend_on_neither_the_cut_nor_the_instructions(radiation, profiles, precision):
    once = radiation.solve(f"--precision {precision} --isa baseline", profiles=profiles)
    words = f"--precision {precision} --columns 107 --mode openmp --threads 3"
    for name, values in radiation.solve(words, profiles=profiles).items():
        assert_array_equal(values, once[name].reshape(10, -1)[np.arange(107) % 10])


@pytest.mark.parametrize("layers", [1, 7, 700])
def test_an_isothermal_column_is_a_black_body(radiation, layers):
    def constant(value, units, dimension=None, size=()):
        return Variable((dimension,) if dimension else (), np.full(size, value), {"units": units})

    levels = np.linspace(100, 1e5, layers + 1)
    column = Dataset(
        {
            "pres_level": constant(levels, "Pa", "level", layers + 1),
            "pres_layer": constant((levels[1:] + levels[:-1]) / 2, "Pa", "layer", layers),
            "temp_level": constant(270.0, "K", "level", layers + 1),
            "temp_layer": constant(270.0, "K", "layer", layers),
            "surface_temperature": constant(270.0, "K"),
            "surface_emissivity": constant(1.0, "1"),
            "h2o": constant(2000.0, "ppmv"),
            "co2": constant(400.0, "ppmv"),
        }
    )
    ours = radiation.solve("--without o3,n2o,ch4", profiles=column)
    assert ours["rlu"][-1] == pytest.approx(STEFAN_BOLTZMANN * 270**4, rel=2e-4)
    # Less exact aloft, since the g-points' shares of the emission change with pressure.
    assert_allclose(ours["rlu"], np.full(layers + 1, STEFAN_BOLTZMANN * 270**4), rtol=5e-3)
    assert ours["rld"][0] == 0
    assert (np.diff(ours["rld"]) > 0).all()
    assert 0.5 < ours["rld"][-1] / ours["rlu"][-1] < 1


def test_unequal_bands_in_a_netcdf4_file(radiation, profiles, tmp_path):
    """Each band is cut in two, and some points into equal shares: widths of 5 to 41."""
    tables = load(radiation.coefficients)
    bands = [
        (b, points)
        for b in range(16)
        for points in (np.r_[np.arange(2 * b) % 11, 0:11], np.r_[11:16])
    ]
    source = np.concatenate([16 * b + points for b, points in bands])
    ends = np.cumsum([len(points) for _, points in bands])
    limits = np.c_[np.r_[0, ends[:-1]] + 1, ends].astype("i4")

    def take(names, indices, axis=0):
        for name in names:
            tables[name].values = tables[name].values.take(indices, axis)

    take(["kmajor", "plank_fraction"], source, -1)
    tables["plank_fraction"].values = tables["plank_fraction"].values / np.bincount(source)[source]
    take(["key_species", "totplnk"], [b for b, _ in bands])
    tables["bnd_limits_gpt"].values = limits
    del tables["bnd_limits_wavenumber"], tables["optimal_angle_fit"]
    for regime in ("lower", "upper"):
        old_bands = tables[f"minor_limits_gpt_{regime}"].values[:, 0] // 16
        pairs = [(m, 2 * b + half) for m, b in enumerate(old_bands) for half in (0, 1)]
        columns = [16 * m + bands[band][1] for m, band in pairs]
        stems = ["minor_gases", "scaling_gas", "minor_scales_with_density", "scale_by_complement"]
        take([f"{stem}_{regime}" for stem in stems], [m for m, _ in pairs])
        take([f"kminor_{regime}"], np.concatenate(columns), -1)
        tables[f"minor_limits_gpt_{regime}"].values = limits[[band for _, band in pairs]]
        starts = np.cumsum([1] + [len(part) for part in columns[:-1]])
        tables[f"kminor_start_{regime}"].values = starts.astype("i4")

    recut = save(tmp_path / "recut.nc", tables, NETCDF4)
    ours = radiation.solve(profiles=profiles, coefficients=recut)
    for name, values in radiation.solve(profiles=profiles).items():
        assert_allclose(ours[name], values, rtol=0, atol=1e-9)


def test_the_standard_atmosphere(radiation):
    def run(words):
        first, second = map(
            json.loads, radiation.run(f"{words} --repeat 2 --json").stdout.splitlines()
        )
        assert (
            first["verified"]
            and first["details"]["mean_up_at_top"] == second["details"]["mean_up_at_top"]
        )
        return first | first["details"] | first["settings"]

    coarse, fine = run(""), run("--layers 400")
    assert (coarse["columns"], coarse["layers"], fine["layers"]) == (1, 60, 400)
    assert 255 < coarse["mean_up_at_top"] < 270
    assert fine["mean_up_at_top"] == pytest.approx(coarse["mean_up_at_top"], abs=0.5)
    assert 20 < run("--without co2")["mean_up_at_top"] - coarse["mean_up_at_top"] < 40


def test_the_output_describes_itself(radiation, profiles, tmp_path):
    radiation.solve(profiles=profiles)
    out = load(tmp_path / "out.nc")
    assert (out.attributes["format"], out.attributes["version"]) == ("hlogn-radiation-fluxes", 1)
    assert_equal(
        {name: (v.dimensions, v.attributes["units"]) for name, v in out.items()},
        {
            "plev": (("expt", "site", "level"), "Pa"),
            "rlu": (("expt", "site", "level"), "W m-2"),
            "rld": (("expt", "site", "level"), "W m-2"),
            "tntrl": (("expt", "site", "layer"), "K s-1"),
        },
    )
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out.nc", "profiles.nc"]


@pytest.mark.parametrize("schedule", ["auto", "chunk=7"])
def test_the_split_across_ranks_changes_nothing(radiation, mpirun, schedule):
    words = "--columns 500"
    alone = radiation.solve(words, profiles=radiation.rfmip)
    launcher = [*mpirun, "-n", "3"]
    shared = radiation.solve(
        f"{words} --schedule {schedule}", launcher=launcher, profiles=radiation.rfmip
    )
    assert_equal(shared, alone)


def test_a_file_that_one_rank_lacks_ends_all(radiation, mpirun, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "in.nc").symlink_to(radiation.rfmip)
    words = ["--coefficients", radiation.coefficients, "--profiles", "in.nc"]
    launcher = [*mpirun, "-n", "1", radiation.program, *words, ":", "-n", "1", "-wdir", "elsewhere"]
    result = radiation.run("--profiles in.nc", launcher=launcher)
    assert (result.returncode, result.stderr.count("in.nc: no such file")) == (2, 1)
