"""Extra-P's predictions under several settings. accuracy.py runs it with Extra-P's own Python.

It reads a JSON list of {"file", "scaling", "nodes"}, where the file is Extra-P's text input, and
writes {setting: [[seconds at each of the nodes] for each case]}.
"""

import json
import sys
import warnings
from importlib import import_module
from itertools import product
from typing import Any

MODELERS: dict[str, tuple[str, dict[str, bool]]] = {
    "basic": ("basic", {}),
    "basic, negative exponents": ("basic", {"allow_negative_exponents": True}),
    "the same, by RSS": (
        "basic",
        {"allow_negative_exponents": True, "compare_with_RSS": True},
    ),
    "basic, no cross-validation": ("basic", {"use_crossvalidation": False}),
    "refining": ("refining", {}),
    "segmented": ("segmented", {}),
}


def predict(case: dict[str, Any], name: str, options: dict[str, bool], cost: bool) -> list[float]:
    """With `cost` it models nodes times seconds, as Extra-P advises for strong scaling."""
    reader = import_module("extrap.fileio.file_reader.text_file_reader").TextFileReader()
    experiment = reader.read_experiment(case["file"] + (".cost" if cost else ""))
    if name == "segmented" and len(experiment.coordinates) < 5:
        name = "basic"  # It needs five points.
    median = import_module("extrap.entities.measurement").Measure.MEDIAN
    generator = import_module("extrap.modelers.model_generator").ModelGenerator(
        experiment, modeler=name, use_measure=median
    )
    for key, value in options.items():
        setattr(generator.modeler, key, value)
    generator.model_all()
    (model,) = generator.models.values()
    function = model.hypothesis.function
    return [float(function.evaluate(float(p))) / (p if cost else 1) for p in case["nodes"]]


def main() -> None:
    warnings.simplefilter("ignore")
    cases = json.load(sys.stdin)
    costs = [False, True] if cases[0]["scaling"] == "strong" else [False]
    results = {
        label + (", node-seconds" if cost else ""): [predict(c, *how, cost) for c in cases]
        for (label, how), cost in product(MODELERS.items(), costs)
    }
    json.dump(results, sys.stdout)


if __name__ == "__main__":
    main()
