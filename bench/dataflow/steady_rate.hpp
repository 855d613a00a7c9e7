// Times the blocking version as the runtime times itself: without the first and the last tenth of
// the frames. The lines that use it do not count as that version's.
#pragma once

#include <algorithm>
#include <cstdio>
#include <vector>

#include <mpi.h>

namespace timing {

inline double started = 0;
inline std::vector<double> finishes;

inline void start() {
  MPI_Barrier(MPI_COMM_WORLD);
  started = MPI_Wtime();
}

inline void frame_done() { finishes.push_back(MPI_Wtime() - started); }

inline void print_rate(long frames) {
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  finishes.resize(frames);
  std::vector<double> all(frames * ranks);
  MPI_Gather(finishes.data(), frames, MPI_DOUBLE, all.data(), frames, MPI_DOUBLE, 0,
             MPI_COMM_WORLD);
  if (rank != 0) return;
  std::erase(all, 0.0);
  std::sort(all.begin(), all.end());
  const long from = frames / 10;
  const long to = frames - 1 - from;
  std::printf("{\"measured\": {\"throughput\": %g, \"seconds\": %g}}\n",
              (to - from) / (all[to] - all[from]), all.back());
}

}  // namespace timing
