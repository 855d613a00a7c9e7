"""Solves Poisson's equation on a cube with FEniCSx and BoomerAMG: multigrid.py EDGE."""

import sys

import ufl
from dolfinx import fem, mesh
from mpi4py import MPI

edge = int(sys.argv[1])
cube = mesh.create_unit_cube(MPI.COMM_WORLD, edge, edge, edge)
space = fem.FunctionSpace(cube, ("Lagrange", 1))
u, v = ufl.TrialFunction(space), ufl.TestFunction(space)
form = ufl.dot(ufl.grad(u), ufl.grad(v)) * ufl.dx + u * v * ufl.ds
options = {"ksp_type": "cg", "pc_type": "hypre", "ksp_rtol": 1e-10}
fem.petsc.LinearProblem(form, v * ufl.dx, petsc_options=options).solve()
