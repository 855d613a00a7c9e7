// A trace of PyTorch's profiler: one rank's kernels and copies over a few steps. From PyTorch 2.2
// on, NCCL's kernels carry their sizes and groups.

#include <cmath>

#include <hlogn/json_reader.hpp>
#include <hlogn/spans.hpp>

#include "read/profiles/reports.hpp"
#include "read/text/words.hpp"

namespace hlogn {
namespace {

constexpr double kMicrosecond = 1e-6;

/// By PyTorch's name; 0 for an unknown one.
double bytes_of_dtype(std::string_view type) {
  if (is_one_of(type, {"Double", "Long", "ComplexFloat"})) return 8;
  if (is_one_of(type, {"Float", "Int"})) return 4;
  if (is_one_of(type, {"Half", "BFloat16", "Short"})) return 2;
  return is_one_of(type, {"Byte", "Char", "Bool"}) || type.starts_with("Float8") ? 1 : 0;
}

/// NCCL's function for one of PyTorch's operations; empty for an unknown one.
std::string nccl_call_of(std::string_view operation) {
  const std::string name = squeezed(operation);
  for (const char* call : {"AllReduce", "AllGather", "ReduceScatter", "AlltoAll", "Broadcast",
                           "Reduce", "Gather", "Scatter", "Send", "Recv"}) {
    if (name.starts_with(lower_case(call))) return std::string("nccl") + call;
  }
  return name == "barrier" ? "ncclAllReduce" : "";
}

/// Without its result, its template's arguments and its own.
std::string plain_kernel(std::string_view name) {
  const std::string plain = replaced(replaced(name, "(anonymous namespace)::", ""), "void ", "");
  return plain.substr(0, plain.find_first_of("<("));
}

/// "Memcpy HtoD (Pageable -> Device)".
std::string path_of_copy(std::string_view name) {
  if (contains(name, "PtoP")) return "p2p";
  const std::string path = contains(name, "HtoD") ? "h2d" : contains(name, "DtoH") ? "d2h" : "d2d";
  return contains(name, "Pageable") ? path + ".pageable" : path;
}

class KinetoTrace {
 public:
  explicit KinetoTrace(const Field& root) : root_(root) {
    run_.data_parallel = true;
    if (const auto job = root.find("distributedInfo")) {
      run_.ranks = job->integer_or("world_size", 1, 1, kMostProfiledRanks);
      rank_.rank = job->integer_or("rank", 0, 0, run_.ranks - 1);
    }
    for (const Field& event : root.at("traceEvents").items()) {
      if (event.text_or("ph") == "X") read(event);
    }
  }

  ProfiledRun finish() && {
    if (busy_.empty()) {
      root_.fail(
          "this trace has no kernels, so its communication cannot be told from its computing",
          "profile with ProfilerActivity.CUDA");
    }
    GpuProfile& gpu = rank_.gpu;
    const auto devices = root_.find("deviceProperties");
    gpu.name = devices && !devices->items().empty() ? devices->items()[0].text_or("name", "unknown")
                                                    : "unknown";
    gpu.uuid = std::to_string(rank_.rank);
    // The GPU lags behind the CPU's steps, so each may span more than the other.
    const double first = std::ranges::min(busy_).first;
    const double last = std::ranges::max(busy_, {}, &Spans::value_type::second).second;
    rank_.seconds = std::max(last - first, covered(steps_));
    run_.steps = steps_.size();
    gpu.waits = {std::max(run_.steps, 1.0), 0, covered(busy_)};
    gpu.turns = gpu.queueing.calls = gpu.waits.calls;
    gpu.nccl.seconds = covered(kernels_.nccl);
    gpu.nccl_hidden = kernels_.together();
    gpu.nccl_unknown = all_nccl_ > 0 ? unknown_nccl_ / all_nccl_ : 0;
    // Kernels on several streams run at once.
    const double at_once = covered(kernels_.others) / std::max(gpu.all_kernels().seconds, 1e-12);
    for (auto& kernel : gpu.kernels) kernel.second.seconds *= at_once;
    rank_.loop = {run_.steps, rank_.seconds};
    for (auto& entry : records_) rank_.records.push_back(std::move(entry.second));
    run_.by_rank = {std::move(rank_)};
    return std::move(run_);
  }

 private:
  void read(const Field& event) {
    const std::string category = lower_case(event.text_or("cat"));
    const std::string name = event.text_or("name");
    const bool is_step = name.starts_with("ProfilerStep#") && category != "gpu_user_annotation";
    if (!is_step && !is_one_of(category, {"kernel", "gpu_memcpy", "memcpy"})) return;
    const double time = event.at("ts").number();
    if (!origin_) origin_ = time;
    const double start = kMicrosecond * (time - *origin_);
    const double seconds = kMicrosecond * event.at("dur").non_negative();
    const Field arguments = event.find("args").value_or(event);
    (is_step ? steps_ : busy_).emplace_back(start, start + seconds);
    if (is_step) return;
    if (category != "kernel") {
      rank_.gpu.copies[path_of_copy(name)].add({1, arguments.non_negative_or("bytes", 0), seconds});
    } else if (KernelSpans::is_nccl(name)) {
      kernels_.nccl.push_back(busy_.back());
      ++rank_.gpu.nccl.calls;
      all_nccl_ += seconds;
      if (!read_traffic(arguments)) unknown_nccl_ += seconds;
    } else {
      kernels_.others.push_back(busy_.back());
      rank_.gpu.kernels[plain_kernel(name)].add({1, 0, seconds});
    }
  }

  /// Returns whether the kernel tells it.
  bool read_traffic(const Field& arguments) {
    const std::string call = nccl_call_of(arguments.text_or("Collective name"));
    const int members = arguments.integer_or("Group size", 0, 0, run_.ranks);
    double bytes =
        arguments.non_negative_or("In msg nelems", 0) * bytes_of_dtype(arguments.text_or("dtype"));
    if (call == "ncclRecv") return true;
    if (call.empty() || members == 0 || bytes == 0) return false;
    if (call == "ncclAlltoAll" || call == "ncclScatter") bytes /= members;
    const std::string listed = arguments.text_or("Process Group Ranks");
    const Words ranks = words_of(listed, "[], ");
    const int stride = ranks.size() > 1 ? std::max(count_in(ranks[1]) - count_in(ranks[0]), 1) : 1;
    const std::string group = arguments.text_or("Process Group Description", "a group");
    const int size_class = std::ilogb(2 * bytes + 1);
    const bool sends = call == "ncclSend";
    SiteRecord& record = records_[{call, members, stride, size_class}];
    record.site = members == run_.ranks ? group : group + " of " + std::to_string(members);
    record.call = call;
    record.kind = sends ? "send" : "collective";
    record.size_class = size_class;
    record.members = sends ? 0 : members;
    record.stride = stride;
    record.in_loop = true;
    record.bytes += bytes;
    record.rounds = ++record.calls;
    if (sends && stride < run_.ranks) ++record.peers[stride];
    return true;
  }

  Field root_;
  ProfiledRun run_{.program = "PyTorch", .ranks = 1, .nodes = 1};
  RankProfile rank_;
  std::optional<double> origin_;
  Spans steps_;
  Spans busy_;
  KernelSpans kernels_;
  double all_nccl_ = 0;
  double unknown_nccl_ = 0;
  std::map<std::tuple<std::string, int, int, int>, SiteRecord> records_;
};

}  // namespace

ReportReader kineto_reader() {
  return {"Kineto",
          [](std::string_view text) {
            return contains(text, "\"traceEvents\"") && contains(text, "\"schemaVersion\"");
          },
          [](std::string_view text, const std::string& file) {
            return KinetoTrace(Field::parse(text, file)).finish();
          },
          true};
}

}  // namespace hlogn
