#include <vector>

#include "radiation/gpu.hpp"
#include "radiation/kernel.cuh"

namespace hlogn::workloads::radiation {

template <class Real>
std::shared_ptr<const TableView<Real>> copy_to_gpu(const Tables<Real>& tables) {
  struct Copy {
    std::vector<platform::DeviceBuffer<std::byte>> arrays;
    TableView<Real> view;
  };
  const auto copy = std::make_shared<Copy>();
  copy->view = tables.view([&]<class T>(std::span<const T> values) {
    copy->arrays.push_back(platform::to_device(std::as_bytes(values)));
    return reinterpret_cast<const T*>(copy->arrays.back().data());
  });
  return {copy, &copy->view};
}

template <class Real>
void solve_on_gpu(const TableView<Real>& tables, Range columns, cudaStream_t stream, const Real* in,
                  Real* out, int most_blocks) {
  using Team = TunedBlock<Real>;
  const std::size_t shared_bytes = device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin);
  if (block_bytes<Real, Team>(tables) <= shared_bytes) {
    enqueue_columns<Team, true>(tables, columns, stream, in, out, most_blocks);
  } else {
    enqueue_columns<Team, false>(tables, columns, stream, in, out, most_blocks);
  }
}

template std::shared_ptr<const TableView<float>> copy_to_gpu(const Tables<float>&);
template std::shared_ptr<const TableView<double>> copy_to_gpu(const Tables<double>&);
template void solve_on_gpu(const TableView<float>&, Range, cudaStream_t, const float*, float*, int);
template void solve_on_gpu(const TableView<double>&, Range, cudaStream_t, const double*, double*,
                           int);

}  // namespace hlogn::workloads::radiation
