"""Transforms a cube forth and back with mpi4py-fft: transforms.py EDGE STEPS."""

import sys

from mpi4py import MPI
from mpi4py_fft import PFFT, newDistArray

edge, steps = map(int, sys.argv[1:])
fft = PFFT(MPI.COMM_WORLD, (edge, edge, edge), planner_effort="FFTW_ESTIMATE")
field = newDistArray(fft, False, val=1)
for _ in range(steps):
    field = fft.backward(fft.forward(field), field)
