#include "cg/device_matrix.hpp"
#include "cg/gpu.hpp"

namespace hlogn::workloads::cg {
namespace {

using platform::check_cuda;

class GraphProduct final : public StagedProduct {
 public:
  GraphProduct(const SlicedMatrix& matrix, const MatrixBlock& block, std::int64_t rows, int blocks)
      : matrix_(matrix, rows, block.columns(), blocks),
        input_(block.columns()),
        output_(block.rows()),
        device_input_(block.columns()),
        graph_(platform::capture_graph(stream_, [&] { enqueue(); })) {}

  [[nodiscard]] double* input() const override { return input_.data(); }
  [[nodiscard]] double* output() const override { return output_.data(); }

  void multiply() override {
    check_cuda(cudaGraphLaunch(graph_.get(), stream_.get()));
    check_cuda(cudaStreamSynchronize(stream_.get()));
  }

 private:
  void enqueue() {
    cudaStream_t stream = stream_.get();
    check_cuda(cudaMemcpyAsync(device_input_.data(), input_.data(), input_.bytes(),
                               cudaMemcpyHostToDevice, stream));
    matrix_.multiply(device_input_.data(), nullptr, stream);
    check_cuda(cudaMemcpyAsync(output_.data(), matrix_.add_panels(stream),
                               matrix_.panel_sums().rows * sizeof(double), cudaMemcpyDeviceToHost,
                               stream));
  }

  DeviceMatrix matrix_;
  platform::PinnedBuffer<double> input_;
  platform::PinnedBuffer<double> output_;
  platform::DeviceBuffer<double> device_input_;
  platform::Stream stream_ = platform::make_stream();
  platform::Graph graph_;
};

}  // namespace

std::unique_ptr<StagedProduct> make_staged_product(const SlicedMatrix& matrix,
                                                   const MatrixBlock& block, std::int64_t rows,
                                                   int blocks) {
  return std::make_unique<GraphProduct>(matrix, block, rows, blocks);
}

}  // namespace hlogn::workloads::cg
