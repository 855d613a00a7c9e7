#include "place/load_model.hpp"

#include <cmath>

#include <fmt/format.h>

#include "place/cycles.hpp"
#include "place/slots.hpp"

namespace hlogn::dataflow {
namespace {

// Both assumed: the runtime's own time for a batch, and the time to wake a thread that sleeps.
constexpr double kBatchOverhead = 1e-6;
constexpr double kWakeSeconds = 20e-6;

std::size_t devices_of(const Node& node) {
  return node.runs == Runs::OnGpu ? 1 : node.on_gpu ? 2 : 0;
}

}  // namespace

LoadModel::LoadModel(const Graph& graph, const Analysis& analysis, std::vector<Rank> ranks,
                     const Machine* machine, const Costs& costs)
    : graph_(graph), ranks_(std::move(ranks)), output_(analysis.output) {
  analysis.require_sound();
  const auto valid = [&](const Rank& rank) {
    return rank.host >= 0 && rank.host < std::ssize(ranks_) && rank.gpu >= -1 && rank.threads > 0;
  };
  if (ranks_.empty() || !std::ranges::all_of(ranks_, valid)) {
    throw InputError("there is no rank to place on, or one has no thread or host",
                     "take the ranks from a Runtime or from ranks_on()");
  }
  wires_ = wires_of(graph);
  routes_ = routes_of(wires_, analysis.buffers);
  for (int n = 0; n < std::ssize(graph.nodes); ++n) {
    std::vector<Slot>& slots = choices_[devices_of(graph.nodes[n])];
    if (slots.empty() || !can_run(graph.nodes[n], ranks_, slots[0])) {
      slots = slots_for(graph.nodes[n], ranks_);
    }
    for (int replica = 0; replica < graph.nodes[n].replicas; ++replica)
      tasks_.push_back({n, replica});
  }
  for (int r = 0; r < std::ssize(routes_); ++r) {
    tasks_[routes_[r].writer].routes.push_back(r);
    if (routes_[r].reader != routes_[r].writer) tasks_[routes_[r].reader].routes.push_back(r);
  }

  const Prices prices(machine, ranks_, costs);
  for (int rank = 0; rank < std::ssize(ranks_); ++rank) kind_of_.push_back(prices.kind_of(rank));
  for (int kind = 0; kind < prices.kinds(); ++kind) groups_.push_back(prices.name_of(kind));
  assumed_.assign(prices.assumed().begin(), prices.assumed().end());
  price_nodes(analysis, prices, costs);
  follow_recorded_firings(costs);
  add_cycles();
  price_pipes(analysis, prices);

  const int count = static_cast<int>(ranks_.size());
  const int gpus = std::ranges::max(ranks_, {}, &Rank::gpu).gpu + 1;
  const int hosts = std::ranges::max(ranks_, {}, &Rank::host).host + 1;
  const std::array<int, kFamilies> sizes{count,
                                         count,
                                         gpus,
                                         gpus,
                                         gpus,
                                         hosts,
                                         hosts,
                                         static_cast<int>(tasks_.size()),
                                         static_cast<int>(cycle_names_.size())};
  std::partial_sum(sizes.begin(), sizes.end(), first_part_.begin() + 1);
}

const std::vector<Slot>& LoadModel::choices(std::size_t task) const {
  return choices_[devices_of(graph_.nodes[tasks_.at(task).node])];
}

void LoadModel::price_nodes(const Analysis& analysis, const Prices& prices, const Costs& costs) {
  bool guessed = false;
  for (std::size_t n = 0; n < graph_.nodes.size(); ++n) {
    const Node& node = graph_.nodes[n];
    const auto found = costs.find(node.name);
    const NodeCost cost = found != costs.end() ? found->second : NodeCost{};
    const bool varying = std::ranges::any_of(node.ports, &Port::varies);
    guessed |= varying && cost.firings == 0;
    NodeInfo& info = nodes_.emplace_back(NodeInfo{.firings = analysis.firings[n] / node.replicas,
                                                  .cpu_timed = cost.cpu_seconds > 0,
                                                  .gpu_timed = cost.gpu_seconds > 0});
    double least = kBatchSeconds;
    for (int kind = 0; kind < prices.kinds(); ++kind) {
      const FiringPrice& price =
          info.by_kind.emplace_back(prices.firing(node, token_bytes_of(graph_, node), kind));
      least = std::min(least, node.runs == Runs::OnGpu ? price.gpu : price.cpu);
    }
    info.batch =
        std::min<double>(std::floor(kBatchSeconds / least), largest_batch(node, analysis.buffers));
  }
  if (guessed) assumed_.emplace_back("rates that vary are at their most");
}

// Fixed rates say more than the counts of a run, whose ends are ragged. So nodes that they join are
// all scaled by one count, and those joined to the output by none.
void LoadModel::follow_recorded_firings(const Costs& costs) {
  std::vector<bool> scaled(nodes_.size(), false);
  const auto scale_from = [&](int first, double factor) {
    for (std::vector<int> open{first}; !open.empty();) {
      const int node = open.back();
      open.pop_back();
      if (scaled[node]) continue;
      scaled[node] = true;
      nodes_[node].firings *= factor;
      for (const Port& port : graph_.nodes[node].ports) {
        if (!wires_[port.pipe].varies()) open.push_back(wires_[port.pipe].other(node));
      }
    }
  };
  scale_from(output_, 1);
  for (int n = 0; n < std::ssize(nodes_); ++n) {
    const auto found = costs.find(graph_.nodes[n].name);
    if (found == costs.end() || found->second.firings == 0) continue;
    scale_from(n, found->second.firings / graph_.nodes[n].replicas / nodes_[n].firings);
  }
}

void LoadModel::add_cycles() {
  for (const Wire& wire : wires_) {
    const End& sure = wire.reader.varies ? wire.writer : wire.reader;
    pipes_.push_back({.bytes = nodes_[sure.node].firings * sure.round()});
  }
  // Until price_pipes(), `bytes` counts tokens. `held` is in firings of the output.
  const auto add = [&](std::string name, const std::vector<int>& pipes,
                       const std::vector<int>& ends, double held) {
    const int cycle = static_cast<int>(cycle_names_.size());
    cycle_names_.push_back(std::move(name));
    // A turn takes at least one firing of each node, and as many as the next node needs.
    double turn = 0;
    for (const int node : ends) {
      turn = std::max(turn, 1 / (nodes_[node].firings * graph_.nodes[node].replicas));
    }
    const double weight = 1 / std::max(turn, std::floor(held / turn + 1e-9) * turn);
    for (const int pipe : pipes) pipes_[pipe].cycles.push_back({cycle, weight});
    for (const int node : ends) {
      NodeInfo& info = nodes_[node];
      const double in_a_row = std::ceil(turn * info.firings - 1e-9);
      info.cycles.push_back({cycle, weight * in_a_row / graph_.nodes[node].replicas});
      info.batch = std::clamp(std::floor(held * info.firings), 1.0, info.batch);
    }
  };
  for (const std::vector<int>& pipes : feedback_cycles(graph_, wires_)) {
    std::vector<int> ends;
    double held = 0;
    for (const int pipe : pipes) {
      ends.push_back(wires_[pipe].reader.node);
      held += wires_[pipe].writer.start / pipes_[pipe].bytes;
    }
    add("the cycle through " + in_quotes(graph_.pipes[pipes[0]].name), pipes, ends, held);
  }
  // Room goes round too: from the reader back to the writer.
  for (int pipe = 0; pipe < std::ssize(wires_); ++pipe) {
    const Channel& channel = graph_.pipes[pipe];
    const Wire& wire = wires_[pipe];
    if (channel.capacity == 0 || wire.writer.node == wire.reader.node) continue;
    add("the capacity of " + in_quotes(channel.name), {pipe}, {wire.writer.node, wire.reader.node},
        channel.capacity / pipes_[pipe].bytes);
  }
}

void LoadModel::price_pipes(const Analysis& analysis, const Prices& prices) {
  for (std::size_t p = 0; p < wires_.size(); ++p) {
    const Wire& wire = wires_[p];
    PipeInfo& info = pipes_[p];
    double tokens =
        std::min<double>(wire.writer.rate * nodes_[wire.writer.node].batch, analysis.buffers[p]);
    for (const End& end : {wire.writer, wire.reader}) {
      if (end.replicas > 1) tokens = std::min<double>(tokens, end.rate);
    }
    info.messages = info.bytes / tokens;
    info.bytes *= graph_.pipes[p].token_bytes;
    for (int kind = 0; kind < prices.kinds(); ++kind) {
      info.by_kind.push_back(prices.message(tokens * graph_.pipes[p].token_bytes, kind));
    }
  }
}

double LoadModel::task_seconds(int task, Slot slot) const {
  const NodeInfo& node = nodes_[tasks_[task].node];
  const FiringPrice& price = node.by_kind[kind_of_[slot.rank]];
  return node.firings * (slot.on_gpu ? std::max(price.gpu, price.launch / node.batch)
                                     : price.cpu + kBatchOverhead / node.batch);
}

double LoadModel::route_bytes(int route) const {
  return pipes_[routes_[route].pipe].bytes * routes_[route].share;
}

void LoadModel::charge_thread(int rank, double seconds, std::vector<Charge>& charges) const {
  charges.push_back({part(Messages, rank), seconds});
  charges.push_back({part(Cores, rank), seconds / ranks_[rank].threads});
}

void LoadModel::charge_task(int task, Slot slot, std::vector<Charge>& charges) const {
  const NodeInfo& node = nodes_[tasks_[task].node];
  const Rank& rank = ranks_[slot.rank];
  const double seconds = task_seconds(task, slot);
  double latency = seconds / node.firings;
  if (slot.on_gpu) {
    const double launch = node.by_kind[kind_of_[slot.rank]].launch;
    charges.push_back({part(Gpu, rank.gpu), seconds});
    charge_thread(slot.rank, node.firings / node.batch * launch, charges);
    latency += launch;
  } else {
    charges.push_back({part(Alone, task), seconds});
    charges.push_back({part(Cores, slot.rank), seconds / rank.threads});
  }
  for (const OnCycle& on : node.cycles)
    charges.push_back({part(Cycle, on.cycle), on.weight * latency});
}

double LoadModel::charge_way(const Route& route, Slot from, Slot to,
                             std::vector<Charge>& charges) const {
  const PipeInfo& pipe = pipes_[route.pipe];
  const double count = pipe.messages * route.share;
  const MessagePrice& out = pipe.by_kind[kind_of_[from.rank]];
  const MessagePrice& in = pipe.by_kind[kind_of_[to.rank]];
  const Rank& sender = ranks_[from.rank];
  const Rank& receiver = ranks_[to.rank];
  if (from == to) {
    if (route.common_unit > 0) return 0;
    const double copy = from.on_gpu ? out.gpu_copy : out.host_copy;
    charges.push_back(from.on_gpu ? Charge{part(Gpu, sender.gpu), count * copy}
                                  : Charge{part(Cores, from.rank), count * copy / sender.threads});
    if (from.on_gpu) charge_thread(from.rank, count * out.to_gpu.send, charges);
    return copy;
  }
  double latency = kWakeSeconds;
  double sending = 0;
  double receiving = 0;
  if (from.on_gpu) {
    charges.push_back({part(FromGpu, sender.gpu), count * out.from_gpu.period});
    latency += out.from_gpu.latency;
    sending += out.from_gpu.send;
  }
  if (to.on_gpu) {
    charges.push_back({part(ToGpu, receiver.gpu), count * in.to_gpu.period});
    latency += in.to_gpu.latency;
    receiving += in.to_gpu.send;
  }
  if (sender.host != receiver.host) {
    const PathPrice& near = out.between_hosts;
    const PathPrice& far = in.between_hosts;
    charges.push_back({part(LinkOut, sender.host), count * near.period});
    charges.push_back({part(LinkIn, sender.host), count * near.opposed});
    charges.push_back({part(LinkIn, receiver.host), count * far.period});
    charges.push_back({part(LinkOut, receiver.host), count * far.opposed});
    latency += std::max(near.latency, far.latency);
    sending += near.send;
    receiving += far.receive;
  } else if (from.rank != to.rank) {
    // The receiver's thread does the copy.
    latency += out.within_host.latency;
    sending += out.within_host.send;
    receiving += std::max(in.within_host.receive, in.within_host.period);
  }
  charge_thread(from.rank, count * sending, charges);
  charge_thread(to.rank, count * receiving, charges);
  return latency;
}

void LoadModel::charge_route(int route, Slot from, Slot to, std::vector<Charge>& charges) const {
  const double latency = charge_way(routes_[route], from, to, charges) * routes_[route].share;
  for (const OnCycle& on : pipes_[routes_[route].pipe].cycles) {
    charges.push_back({part(Cycle, on.cycle), on.weight * latency});
  }
}

std::vector<double> LoadModel::loads(const Placement& placement) const {
  std::vector<double> seconds(parts());
  std::vector<Charge> charges;
  for (int task = 0; task < std::ssize(tasks_); ++task) {
    charge_task(task, placement[task], charges);
    for (const int r : tasks_[task].routes) {
      const Route& route = routes_[r];
      if (route.writer == task) charge_route(r, placement[task], placement[route.reader], charges);
    }
    for (const Charge& charge : charges) seconds[charge.part] += charge.seconds;
    charges.clear();
  }
  return seconds;
}

Forecast::Load LoadModel::describe(Family family, int index, const Placement& placement) const {
  using Kind = Forecast::Load::Kind;
  const std::string number = std::to_string(index);
  switch (family) {
    case Cores:
      return {Kind::Cores, "the cores of rank " + number};
    case Messages:
      return {Kind::Messages, "the main thread of rank " + number};
    case Gpu:
      return {Kind::Gpu, "GPU " + number};
    case ToGpu:
    case FromGpu:
      return {Kind::Copies, (family == ToGpu ? "copies to GPU " : "copies from GPU ") + number};
    case Alone:
      return {
          Kind::Task,
          fmt::format("the node {} on rank {}",
                      in_quotes(task_name(graph_.nodes[tasks_[index].node], tasks_[index].replica)),
                      placement[index].rank)};
    case Cycle:
      return {Kind::Cycle, cycle_names_[index]};
    default:
      return {Kind::Link,
              (family == LinkOut ? "the link out of host " : "the link into host ") + number};
  }
}

Forecast LoadModel::forecast(const Placement& placement) const {
  const std::vector<double> seconds = loads(placement);
  std::vector<std::pair<double, double>> traffic(first_part_[Alone]);
  for (int r = 0; r < std::ssize(routes_); ++r) {
    const int from = ranks_[placement[routes_[r].writer].rank].host;
    const int to = ranks_[placement[routes_[r].reader].rank].host;
    for (const int link : {part(LinkOut, from), part(LinkIn, to)}) {
      if (from == to) break;
      traffic[link].first += route_bytes(r);
      traffic[link].second += pipes_[routes_[r].pipe].messages * routes_[r].share;
    }
  }
  Forecast forecast{.assumed = assumed_};
  // Where a task and its rank's one core tie, the task is named.
  for (const Family family :
       {Alone, Cycle, Gpu, Cores, Messages, ToGpu, FromGpu, LinkOut, LinkIn}) {
    const auto first = seconds.begin() + first_part_[family];
    const auto last = seconds.begin() + first_part_[family + 1];
    const auto busiest = std::max_element(first, last);
    for (auto at = first; at != last; ++at) {
      if (*at == 0 || (family >= Alone && at != busiest)) continue;
      Forecast::Load& load =
          forecast.loads.emplace_back(describe(family, static_cast<int>(at - first), placement));
      load.seconds = *at;
      if (family < Alone) std::tie(load.bytes, load.messages) = traffic[at - seconds.begin()];
    }
  }
  std::ranges::stable_sort(forecast.loads, std::greater(), &Forecast::Load::seconds);
  forecast.throughput = 1 / forecast.loads.front().seconds;

  std::set<int> untimed;
  for (std::size_t t = 0; t < tasks_.size(); ++t) {
    const NodeInfo& node = nodes_[tasks_[t].node];
    if (!(placement[t].on_gpu ? node.gpu_timed : node.cpu_timed)) untimed.insert(tasks_[t].node);
  }
  if (!untimed.empty()) {
    forecast.assumed.push_back(
        "the time of " + in_quotes(graph_.nodes[*untimed.begin()].name) +
        (untimed.size() > 1 ? fmt::format(" and {} more", untimed.size() - 1) : ""));
  }
  if (forecast.loads.front().kind == Forecast::Load::Kind::Cycle) {
    forecast.assumed.emplace_back("the time to wake a thread");
  }
  return forecast;
}

}  // namespace hlogn::dataflow
