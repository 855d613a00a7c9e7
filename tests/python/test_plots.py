"""The plots draw the figures that the results hold."""

import hlogn as package
import matplotlib.pyplot as plt
import numpy as np
import pytest


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def drawn(ax, label):
    (line,) = [line for line in ax.lines if line.get_label() == label]
    return np.asarray(line.get_ydata()).tolist()


def test_time_speedup_and_efficiency(machine):
    p = package.predict(machine, "npb-cg", [4, 16, 64], {"class": "C"})
    ax = p.plot(measured={"nodes": [4, 16], "seconds": [9, 3]})
    assert (drawn(ax, "predicted"), drawn(ax, "measured")) == (p.seconds.tolist(), [9, 3])
    assert set(ax.collections[0].get_paths()[0].vertices[:, 1]) == {*p.low, *p.high}
    speedup = p.seconds[0] / p.seconds
    assert drawn(p.plot("speedup"), "predicted") == pytest.approx(speedup)
    assert drawn(p.plot("efficiency"), "predicted") == pytest.approx(speedup / [1, 4, 16])


def test_in_weak_scaling_a_constant_time_is_fully_efficient():
    found = package.extrapolate({"nodes": [1, 2, 4], "seconds": [5, 5, 5]}, "weak", [8, 16])
    assert drawn(found.plot("efficiency"), "predicted") == pytest.approx([1, 1], rel=0.01)
    assert drawn(found.plot("speedup"), "predicted") == pytest.approx([8, 16], rel=0.01)


def test_the_breakdown_stacks_to_the_whole(machine):
    p = package.predict(machine, "npb-cg", [4, 64], {"class": "C", "mode": "cuda"})
    stacks = p.plot("breakdown").containers
    assert [bar.get_height() for bar in stacks[0]] == pytest.approx(
        p.breakdown["compute"] / p.seconds
    )
    assert [bar.get_y() + bar.get_height() for bar in stacks[-1]] == pytest.approx(
        [1, 1], abs=0.002
    )


def test_the_fit_shows_its_measurements_switches_and_residuals(probed):
    curve = probed.to_dict()["groups"][0]["stages"]["network"]["time"]
    ax = probed.plot("network")
    assert drawn(ax, "measured") == curve["measured"]["seconds"]
    switches = [line.get_xdata()[0] for line in ax.lines if line.get_linestyle() == ":"]
    assert switches == [piece["from"] for piece in curve["ranges"][1:]]
    predicted = package.predict_collective(
        probed, "pingpong", curve["measured"]["bytes"], 2
    ).seconds
    assert ax.figure.axes[1].lines[1].get_ydata() == pytest.approx(
        curve["measured"]["seconds"] / predicted - 1, abs=1e-9
    )


def test_a_steep_range_is_not_drawn_beyond_its_measurements():
    steep = {"from": 1, "measured_to": 1024, "base": 1e-6, "per_byte": 1e-9}
    ranges = [steep, {"from": 65536, "measured_to": 2**24, "base": 4e-6, "per_byte": 1e-12}]
    ax = package.plots.fit({"ranges": ranges, "provenance": "published"})
    (gap,) = (line for line in ax.lines if line.get_linestyle() == "--")
    assert gap.get_xdata() == pytest.approx([1024, 65536])
    assert gap.get_ydata() == pytest.approx([2.023e-6, 4e-6])
    assert max(ax.lines[0].get_ydata()) == pytest.approx(2.023e-6)


def test_constant_r_sensitivities_and_cost(machine):
    scaling = package.scale(machine, "stencil", [8, 64], base_nodes=4)
    assert drawn(scaling.plot("constant_r"), "keeps R") == [256, *scaling.size]
    changed = package.what_if(machine, "stencil", nodes=64)
    assert changed.plot().patches[-1].get_width() == changed.sensitivities().share.max()
    plan = package.plan(machine, "stencil", max_nodes=8)
    frontier = plan.to_dict()["candidates"][0]["frontier"]
    assert drawn(plan.plot(), "th1a") == [offer["node_hours"] for offer in frontier]


def test_the_models_and_the_node_pairs(recording, acceptance):
    comparison = package.compare_models(recording)
    widths = [bar.get_width() for bar in comparison.plot().patches]
    assert widths[::-1] == comparison.to_frame().median_error.tolist()
    rates = package.load_acceptance(acceptance).plot().images[0].get_array()
    assert rates.tolist() == [[None, 5e8, 1e9], [5e8, None, 5e8], [1e9, 5e8, None]]


def test_a_name_is_never_mathematics_and_never_hidden(machine):
    name = r"_$\nonsense{$"
    named = package.Machine(machine.to_json().replace('"th1a"', '"_$\\\\nonsense{$"'))
    assert named.name == name
    ax = package.plan(named, "stencil", max_nodes=2).plot()
    ax.figure.canvas.draw()
    assert ax.get_legend().get_texts()[0].get_text() == "\u200b" + name.replace("$", r"\$")


def labels(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_machines_on_one_axis_are_told_apart(machine):
    one, other = (package.predict(it, "npb-cg", [4, 16]) for it in (machine, "archer2.json"))
    ax = other.plot("speedup", ax=one.plot("speedup"))
    assert labels(ax) == ["th1a", "ideal", "archer2"]
    assert ax.get_title() == "npb-cg"
    assert drawn(ax, "archer2") == pytest.approx(other.seconds[0] / other.seconds)
    assert len({line.get_color() for line in ax.lines}) == 3
    with pytest.raises(package.InputError, match="these axes show speedup against nodes"):
        one.plot("time", ax=ax)
    ax.clear()
    assert labels(one.plot("time", ax=ax)) == ["predicted"]


def test_fits_on_one_axis_share_their_residuals(machine, probed):
    ax = machine.plot(ax=probed.plot(ax=probed.plot(), label="again"))
    assert {probed.name, "again", "again, measured", "th1a"} <= set(labels(ax))
    assert [len(each.lines) for each in ax.figure.axes[1:]] == [3]


def test_every_curve_takes_a_label_and_a_colour(machine):
    scaling = package.scale(machine, "stencil", [8], base_nodes=4)
    for result, kind in [
        (machine, "network"),
        (package.predict(machine, "npb-cg", [4, 16]), "time"),
        (package.extrapolate({"nodes": [1, 2, 4], "seconds": [8, 5, 3]}, "strong", [8]), "time"),
        (scaling, "efficiency"),
        (scaling, "constant_r"),
    ]:
        line = result.plot(kind, label="mine", color="purple").lines[0]
        assert (line.get_label(), line.get_color()) == ("mine", "purple")
        with pytest.raises(package.InputError, match='color cannot be "purpel"'):
            result.plot(kind, color="purpel")
