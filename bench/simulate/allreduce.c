// One allreduce of argv[1] bytes, for SimGrid to simulate. evaluators.py compiles it with smpicc.

#include <mpi.h>
#include <stdlib.h>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const int count = atoi(argv[1]) / (int)sizeof(double);
  double* values = calloc(2 * count, sizeof(double));
  MPI_Allreduce(values, values + count, count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  free(values);
  return MPI_Finalize();
}
