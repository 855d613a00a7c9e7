"""The radiation's description, from its runs to the commands."""

import pytest


def test_runs_give_rates_for_predict_scale_and_report(radiation, hlogn):
    hlogn.write("run.jsonl", radiation.run("--columns 200 --layers 30 --json").stdout)
    measured = hlogn.json("import run.jsonl")["measurements"][1]
    # The time that other tests took from the run is not part of its rate.
    seconds = measured["seconds"] * (1 - measured.get("lost", 0))
    cluster = {"nodes": [{"count": 8, "cores": 1}], "measurements": [{"file": "run.jsonl"}]}
    network = {"latency": "1 us", "bandwidth": "1 GB/s"}
    hlogn.write("c.json", cluster | {"published": {"network": network}})
    hlogn.run("calibrate --cluster c.json --out m.json")
    asked = "--machine m.json --workload radiation --set n=200,class=W"
    (row,) = hlogn.json(f"predict {asked} --nodes 2")["predictions"]
    assert row["seconds"] == pytest.approx(seconds * 4 * 2 / 2, rel=0.01)
    (kept,) = hlogn.json(f"scale {asked} --base-nodes 2 --nodes 8")["predictions"]
    assert kept["size"] > 4 * 200 and 0 < kept["psi"] < 1
    hlogn.run(f"report {asked} --out r.html")
    assert "radiation" in (hlogn.folder / "r.html").read_text()


@pytest.mark.usefixtures("brief_probes")
def test_validate_runs_it(radiation, hlogn, mpirun, monkeypatch):
    monkeypatch.setenv("HLOGN_RRTMGP_COEFFICIENTS", str(radiation.coefficients))
    cluster = {"nodes": [{"count": 1, "cores": 1, "gpus": 0}], "launcher": mpirun[0]}
    hlogn.write("c.json", cluster | {"probes": {"max_bytes": "1 KiB"}})
    words = "validate --cluster c.json --workload radiation --class W --mode mpi --repeats 1"
    assert "radiation W mpi" in " ".join(hlogn.run(f"{words} --out v.jsonl").stdout.split())
    rows = hlogn.json("import v.jsonl")["measurements"]
    kinds = {(row["benchmark"], row["settings"]["class"]) for row in rows if "workload" in row}
    assert kinds == {("kernel", "S"), ("run", "W")}
