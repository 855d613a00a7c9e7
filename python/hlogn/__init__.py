"""Predicts how a parallel program will run on a CPU/GPU cluster.

>>> import hlogn
>>> machine = hlogn.calibrate("th1a.json")
>>> p = hlogn.predict(machine, "npb-cg", nodes=[4, 16, 64], params={"class": "C"})
>>> p.seconds.shape
(3,)
"""

from ._api import calibrate, load_machine, predict, predict_collective
from ._core import InputError, Machine, RunError, __version__
from ._predictions import Predictions

__all__ = [
    "InputError",
    "Machine",
    "Predictions",
    "RunError",
    "__version__",
    "calibrate",
    "load_machine",
    "predict",
    "predict_collective",
]
