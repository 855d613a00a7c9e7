// hlogn-edges in plain MPI and CUDA, with blocking calls. The first SERVERS ranks have the GPU and
// only filter. Each other rank takes whole frames in turn, which balances the CPU work by itself.
#include <cstdio>
#include <vector>

#include <cuda_runtime.h>
#include <mpi.h>

#include "arguments.hpp"
#include "filters.hpp"

namespace {

enum Tag { kFrame, kDone };

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

__global__ void denoise(Size size, const std::uint8_t* in, std::uint8_t* out) {
  const long i = 1L * blockIdx.x * blockDim.x + threadIdx.x;
  if (i < size.pixels) out[i] = denoised_pixel(size, in, i);
}

__global__ void sobel(Size size, const std::uint8_t* in, std::uint8_t* out) {
  const long i = 1L * blockIdx.x * blockDim.x + threadIdx.x;
  if (i < size.pixels) out[i] = edge_pixel(size, in, i);
}

void serve(Size size, int clients) {
  const long n = size.pixels;
  std::uint8_t *host = nullptr, *frame = nullptr, *smooth = nullptr;
  check(cudaMallocHost(&host, n));
  check(cudaMalloc(&frame, n));
  check(cudaMalloc(&smooth, n));
  while (clients > 0) {
    MPI_Status status;
    MPI_Recv(host, n, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
    if (status.MPI_TAG == kDone) {
      --clients;
      continue;
    }
    check(cudaMemcpy(frame, host, n, cudaMemcpyHostToDevice));
    denoise<<<n / 256 + 1, 256>>>(size, frame, smooth);
    sobel<<<n / 256 + 1, 256>>>(size, smooth, frame);
    check(cudaGetLastError());
    check(cudaMemcpy(host, frame, n, cudaMemcpyDeviceToHost));
    MPI_Send(host, n, MPI_BYTE, status.MPI_SOURCE, kFrame, MPI_COMM_WORLD);
  }
  check(cudaFree(smooth));
  check(cudaFree(frame));
  check(cudaFreeHost(host));
}

void work(Frames frames, int worker, int workers, int server, std::vector<std::uint32_t>& crcs) {
  const long n = frames.size.pixels;
  std::vector<std::uint8_t> rgb(3 * n), grey(n);
  for (long index = worker; index < frames.count; index += workers) {
    read_frame(frames, index, rgb.data());
    equalise_frame(frames.size, rgb.data(), grey.data());
    MPI_Send(grey.data(), n, MPI_BYTE, server, kFrame, MPI_COMM_WORLD);
    MPI_Recv(grey.data(), n, MPI_BYTE, server, kFrame, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    crcs[index] = write_frame(frames, index, grey.data());
  }
  MPI_Send(nullptr, 0, MPI_BYTE, server, kDone, MPI_COMM_WORLD);
}

void run(int argc, char** argv, int rank, int ranks) {
  if (argc < 3 || ranks < 2) throw std::runtime_error("give FROM TO [SERVERS], on 2 ranks or more");
  const int servers = whole_argument(argc, argv, 3, 1, ranks - 1);
  const int workers = ranks - servers;
  const Frames frames = open_frames(argv[1], argv[2]);
  std::vector<std::uint32_t> own(frames.count), all(frames.count);
  if (rank < servers) check(cudaSetDevice(0));
  MPI_Barrier(MPI_COMM_WORLD);       // timing
  const double start = MPI_Wtime();  // timing
  if (rank < servers) {
    serve(frames.size, (workers - rank + servers - 1) / servers);
  } else {
    work(frames, rank - servers, workers, (rank - servers) % servers, own);
  }
  MPI_Reduce(own.data(), all.data(), frames.count, MPI_UINT32_T, MPI_BOR, 0, MPI_COMM_WORLD);
  if (rank == 0) std::printf("{\"measured\": {\"seconds\": %g}}\n", MPI_Wtime() - start);  // timing
  for (long index = 0; rank == 0 && index < frames.count; ++index) {
    std::printf("%08x %s\n", all[index], frame_name(frames, index));
  }
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0, ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  try {
    run(argc, argv, rank, ranks);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "rank %d: %s\n", rank, error.what());
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  MPI_Finalize();
}
