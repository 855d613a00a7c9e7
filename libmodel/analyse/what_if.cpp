#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include <hlogn/units.hpp>
#include <hlogn/what_if.hpp>

#include "analyse/stage_change.hpp"

namespace hlogn {
namespace {

using Names = std::vector<std::string>;

const Names kOfStages{"latency", "bandwidth", "L", "o", "O", "g", "G"};
constexpr double kMostFactor = 1e9;
constexpr double kGigabyte = 1e9;

/// The right-hand side of a change.
class Value {
 public:
  Value(std::string name, std::string_view text) : name_(std::move(name)), text_(text) {}

  /// What it makes of a quantity that is now `current`.
  [[nodiscard]] double factor(double current, std::optional<Dimension> dimension) const {
    const bool relative = text_.ends_with('x');
    const double given =
        dimension && !relative
            ? parse_quantity(text_, *dimension, in_quotes(name_))
            : parse_number(text_.substr(0, text_.size() - (relative ? 1 : 0))).value_or(0);
    const double factor = relative ? given : given / current;
    if (!(factor >= 1 / kMostFactor && factor <= kMostFactor)) {
      refuse(given > 0 && !relative
                 ? "it is too far from the present value; give a factor, as in 2x"
                 : "give a value above zero, or a factor such as 2x or 0.5x");
    }
    return factor;
  }

  [[nodiscard]] double factor() const {
    if (!text_.ends_with('x')) refuse("give a factor, such as 2x");
    return factor(1, {});
  }

  /// `current` is 0 where it is not known.
  [[nodiscard]] double size(double current) const {
    if (!text_.ends_with('x')) return kGigabyte * factor(kGigabyte, Dimension::Size);
    if (current == 0) refuse("the Machine does not state it, so give a size such as 256GiB");
    return current * factor();
  }

  [[nodiscard]] int count(int current, int most) const {
    const double value = current * factor(current, {});
    if (std::abs(value - std::round(value)) > 1e-6 || value < 0.5 || value > most) {
      refuse(fmt::format("it must come to a whole number from 1 to {}", most));
    }
    return static_cast<int>(std::round(value));
  }

  [[nodiscard]] bool flag() const {
    for (const bool on : {true, false}) {
      if (text_ == (on ? "on" : "off") || text_ == (on ? "1" : "0")) return on;
    }
    refuse("give on or off");
  }

 private:
  [[noreturn]] void refuse(std::string_view remedy) const {
    throw InputError(fmt::format("{} cannot be {}", in_quotes(name_), in_quotes(text_)), remedy);
  }

  std::string name_;
  std::string_view text_;
};

void scale_table(RateTable& table, double factor) {
  for (RatePoint& point : table.points) point.value = point.value * factor;
}

void scale_rate(Processor& processor, std::string_view rate, double factor) {
  if (rate == "flops") {
    scale_table(processor.fp64, factor);
    scale_table(processor.fp32, factor);
    scale_table(processor.scalar, factor);
    processor.flops_gain *= factor;
  } else if (rate == "bandwidth") {
    scale_table(processor.bandwidth, factor);
    processor.bandwidth_gain *= factor;
  } else {
    scale_table(processor.launch, factor);
    scale_table(processor.queued_launch, factor);
  }
}

/// An absolute rate is that of all threads, out of cache.
void change_processor(Processor& processor, std::string_view rate, const Value& value) {
  constexpr double kAll = 1e30;
  const double factor =
      rate == "flops" ? value.factor(processor.fp64.at(kAll).value, Dimension::FlopRate)
      : rate == "bandwidth"
          ? value.factor(processor.bandwidth.at(kAll, kAll).value, Dimension::Bandwidth)
          : value.factor(processor.launch.at(1).value, Dimension::Time);
  scale_rate(processor, rate, factor);
}

/// Further cores are as fast as the others, and share the same memory.
void change_cores(NodeGroup& group, int cores) {
  for (RateTable* table : {&group.cpu.fp64, &group.cpu.fp32, &group.cpu.scalar}) {
    if (!table->known()) continue;
    const RatePoint most = table->points.back();
    const int threads = cores * group.nodes_per_host;
    if (threads > most.threads)
      table->insert({threads, 1, most.value * (1.0 * threads / most.threads)});
  }
  group.cores = cores;
}

void change_nics(NodeGroup& group, const Value& value) {
  Stage& network = group.stages.at("network");
  const Curve& stream = network.gap.known() ? network.gap : network.time;
  const Estimate one = stream.ranges.back().per_byte;
  if (!network.shared_gap.known()) network.shared_gap = Curve::line(one, one, stream.origin);
  const double now = std::round(one.value / network.shared_gap.ranges.back().per_byte.value);
  const int nics = static_cast<int>(now >= 1 && now <= kMaxGpus ? now : 1);
  const double gain = 1.0 * value.count(nics, kMaxGpus) / nics;
  for (Range& range : network.shared_gap.ranges) {
    range.base = range.base * (1 / gain);
    range.per_byte = range.per_byte * (1 / gain);
  }
  if (group.gpus == 0) return;
  // NCCL spreads one message over all NICs.
  group.stages.try_emplace("nccl.inter", Stage{.time = network.time});
  scale_stage(group.stages.at("nccl.inter"), "bandwidth", gain);
  group.paths["nccl.inter"] = {"nccl.inter"};
}

void change_gpudirect(NodeGroup& group, bool direct) {
  Names path = group.paths.at("host.inter");
  if (!direct) {
    path.insert(path.begin(), "d2h");
    path.emplace_back("h2d");
  }
  group.paths["gpu.inter"] = group.paths["gpu_aware.inter"] = path;
}

/// What was measured through the NICs as a whole changes with them.
void change_stage(NodeGroup& group, const std::string& name, std::string_view parameter,
                  const Value& value) {
  const Dimension unit = parameter == "bandwidth" ? Dimension::Bandwidth : Dimension::Time;
  const double factor = value.factor(stage_parameter(group.stages.at(name), parameter), unit);
  for (auto& [other, stage] : group.stages) {
    const bool through_nics = other.ends_with(".inter") && stage.kind == Stage::Kind::Message;
    if (other == name || (name == "network" && through_nics) || other == name + ".shared") {
      scale_stage(stage, parameter, factor);
    }
  }
}

Names parameters_in(const NodeGroup& group) {
  Names names{"P", "cores", "memory", "cpu.flops", "cpu.bandwidth"};
  if (group.stages.contains("network")) {
    names.insert(names.end(), kOfStages.begin(), kOfStages.end());
    names.emplace_back("nics");
  }
  if (group.gpus > 0) {
    names.insert(names.end(),
                 {"gpus", "gpudirect", "gpu.flops", "gpu.bandwidth", "gpu.launch", "gpu.memory"});
  }
  for (const auto& stage : group.stages) {
    for (const std::string& parameter : kOfStages) names.push_back(stage.first + "." + parameter);
  }
  return names;
}

void change_group(NodeGroup& group, const std::string& name, const Value& value) {
  const auto dot = name.rfind('.');
  const std::string part = dot == std::string::npos ? "network" : name.substr(0, dot);
  const std::string parameter = name.substr(dot + 1);
  if (name == "P") {
    for (Processor* processor : {&group.cpu, &group.gpu}) {
      for (const char* rate : {"flops", "bandwidth"}) scale_rate(*processor, rate, value.factor());
    }
  } else if (parameter == "memory") {
    double& memory = part == "gpu" ? group.gpu_memory : group.memory;
    memory = value.size(memory);
  } else if (part == "cpu" || part == "gpu") {
    change_processor(part == "cpu" ? group.cpu : group.gpu, parameter, value);
  } else if (name == "cores") {
    change_cores(group, value.count(group.cores, kMaxCores));
  } else if (name == "gpus") {
    group.gpus = value.count(group.gpus, kMaxGpus);
  } else if (name == "gpudirect") {
    change_gpudirect(group, value.flag());
  } else if (name == "nics") {
    change_nics(group, value);
  } else {
    change_stage(group, part, parameter, value);
  }
}

void change_taper(Network& network, const Value& value) {
  if (network.tapers.empty()) {
    throw InputError("the Machine's network has no taper to change",
                     "give the cluster file a \"network\", and calibrate again");
  }
  const bool of_groups = network.topology == Network::Topology::Dragonfly;
  double& taper = of_groups ? network.tapers.back() : network.tapers.front();
  taper *= value.factor(taper, {});
  if (network.topology == Network::Topology::Torus)
    std::ranges::fill(network.tapers, double{taper});
}

}  // namespace

Machine apply_change(Machine machine, std::string_view change) {
  const auto equals = change.find('=');
  if (equals == std::string_view::npos) {
    throw InputError(in_quotes(change) + " is no change", "write NAME=VALUE, as in bandwidth=2x");
  }
  std::string name(change.substr(0, equals));
  std::string only;
  if (const auto colon = name.rfind(':'); colon != std::string::npos) {
    only = name.substr(0, colon);
    name.erase(0, colon + 1);
  }
  const Value value(name, change.substr(equals + 1));
  for (NodeGroup& group : machine.groups) {
    for (CollectiveFit& fit : group.collectives) fit.changed = true;
  }
  if (name == "taper") {
    change_taper(machine.network, value);
    return machine;
  }
  Names known{"taper"};
  Names groups;
  bool applied = false;
  for (NodeGroup& group : machine.groups) {
    groups.push_back(group.name);
    if (!only.empty() && group.name != only) continue;
    const Names own = parameters_in(group);
    for (const std::string& each : own) {
      if (std::ranges::count(known, each) == 0) known.push_back(each);
    }
    if (std::ranges::count(own, name) == 0) continue;
    const auto peer_per_byte = [&] {
      const auto link = group.stages.find("p2p");
      return link == group.stages.end() ? 0 : link->second.time.ranges.back().per_byte.value;
    };
    const double before = peer_per_byte();
    change_group(group, name, value);
    for (CollectiveFit& fit : group.collectives) {
      if (before > 0 && peer_per_byte() > 0) fit.peer_slowdown *= peer_per_byte() / before;
    }
    applied = true;
  }
  if (applied) return machine;
  if (known.size() == 1)
    throw InputError("no group is named " + in_quotes(only), suggest(only, groups));
  throw InputError("the Machine has no parameter " + in_quotes(name),
                   name.starts_with("gpu") && std::ranges::count(known, "gpus") == 0
                       ? "its nodes have no GPU: describe one in the cluster file"
                       : suggest(name, known));
}

}  // namespace hlogn
