"""Iterates on a molecule of water in a box, with GPAW on a grid: molecule.py EDGE STEPS."""

import sys

from ase.build import molecule
from gpaw import GPAW

edge, steps = float(sys.argv[1]), int(sys.argv[2])
water = molecule("H2O", cell=[edge] * 3)
water.center()
never = {"energy": 1e9, "density": 1e9, "eigenstates": 1e9, "minimum iterations": steps}
water.calc = GPAW(mode="fd", h=0.125, convergence=never, txt=None)
water.get_potential_energy()
