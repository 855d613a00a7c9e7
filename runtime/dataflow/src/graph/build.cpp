#include <algorithm>
#include <cstdarg>
#include <cstdio>
#include <unordered_map>

#include <fmt/format.h>

#include <hlogn/dataflow.hpp>

namespace hlogn::dataflow {
namespace {

constexpr int kMaxDepth = 64;

Place place_of(const std::source_location& at) {
  return {at.file_name(), static_cast<int>(at.line())};
}

}  // namespace

GraphError::GraphError(const Place& place, const std::string& problem, const std::string& remedy)
    : runtime_error(fmt::format("{}{}error: {}; {}\n", place.text(), place.file.empty() ? "" : ": ",
                                problem, remedy)) {}

bool Node::is_source() const { return std::ranges::all_of(ports, &Port::writes); }

bool Node::is_sink() const { return std::ranges::none_of(ports, &Port::writes); }

Batch::Window& Firing::varying(int port, bool writes, std::int64_t tokens) const {
  if (port < 0 || port >= std::ssize(batch_.windows) || !batch_.windows[port].port.varies ||
      batch_.windows[port].port.writes != writes) {
    fail("port %d is not an %s whose rate varies", port, writes ? "output" : "input");
  }
  Batch::Window& window = batch_.windows[port];
  if (tokens < 0 || tokens > window.port.rate) {
    throw std::runtime_error(
        fmt::format("port {} takes 0 to {} tokens, not {}", port, window.port.rate, tokens));
  }
  return window;
}

void fail(const char* format, ...) {
  char text[2048];
  va_list values;
  va_start(values, format);
  std::vsnprintf(text, sizeof text, format, values);
  va_end(values);
  throw std::runtime_error(text);
}

void detail::pad(std::vector<std::byte>& bytes, std::size_t token_bytes, std::int64_t count,
                 std::source_location at) {
  const auto given = static_cast<std::int64_t>(bytes.size() / token_bytes);
  if (count < given || count > kMaxTokens) {
    throw GraphError(place_of(at), fmt::format("this pipe cannot start with {} tokens", count),
                     fmt::format("give {} to {}", given, kMaxTokens));
  }
  bytes.resize(count * token_bytes);
}

struct Scope::Names {
  std::unordered_map<std::string, int> uses;
};

Scope::Scope(Graph& graph, int cores)
    : graph_(&graph), cores_(cores), names_(std::make_shared<Names>()) {}

std::string Scope::unique(const std::string& name, char kind) const {
  const int use = ++names_->uses[kind + path_ + name];
  return use == 1 ? path_ + name : unique(fmt::format("{}#{}", name, use), kind);
}

Scope Scope::nested(const Name& name) const {
  if (depth_ == kMaxDepth) {
    throw GraphError(name.place,
                     fmt::format("{} is nested {} deep, so it seems to contain itself",
                                 in_quotes(name.text), kMaxDepth),
                     "a graph must be finite");
  }
  Scope inner = *this;
  inner.path_ = unique(name.text, 'n') + "/";
  inner.caller_ = {};
  ++inner.depth_;
  return inner;
}

Scope Scope::replicated(std::int64_t times, std::source_location at) const {
  if (times < 1 || times > kMaxReplicas / replicas_) {
    throw GraphError(place_of(at), fmt::format("cannot replicate {} times", times),
                     fmt::format("give 1 to {}", kMaxReplicas / replicas_));
  }
  Scope many = *this;
  many.replicas_ *= static_cast<int>(times);
  return many;
}

Scope Scope::here(std::source_location at) const {
  Scope same = *this;
  same.caller_ = place_of(at);
  return same;
}

int Scope::add_pipe(const Name& name, std::size_t token_bytes, std::int64_t capacity,
                    const std::vector<std::byte>& initial) const {
  graph_->pipes.push_back({.name = unique(name.text, 'p'),
                           .place = name.place,
                           .token_bytes = static_cast<std::int64_t>(token_bytes),
                           .capacity = capacity,
                           .initial = initial});
  return static_cast<int>(graph_->pipes.size()) - 1;
}

std::size_t Scope::add_node(const Name& name, std::vector<Port> ports) const {
  graph_->nodes.push_back({.name = unique(name.text, 'n'),
                           .place = caller_.line > 0 ? caller_ : name.place,
                           .ports = std::move(ports),
                           .replicas = replicas_});
  return graph_->nodes.size() - 1;
}

}  // namespace hlogn::dataflow
