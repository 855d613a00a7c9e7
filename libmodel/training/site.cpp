#include "training/site.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include <hlogn/catalogue.hpp>
#include <hlogn/deviations.hpp>
#include <hlogn/files.hpp>
#include <hlogn/json_reader.hpp>
#include <hlogn/units.hpp>

#include "cost/nccl.hpp"

namespace hlogn::training {
namespace {

/// Assumed: the driver and the ECC keep this part of a GPU's nominal memory.
constexpr double kKeptByDriver = 0.01;
/// Assumed: where the NICs are not stated, a GPU with links of its own has this part of its link to
/// the host. The vendors' own nodes have twice that, and many others half.
constexpr double kUsualNic = 0.4;
/// Assumed: the spreads of the factor on a link whose rate was measured, and on one of unknown
/// rate.
constexpr double kOfMeasuredLink = 0.15;
constexpr double kOfUnknownLink = 0.7;

/// Assumed: by how much less sure the rate of products is on a GPU of which few figures are public.
constexpr double kOnLittleKnownGpu = 2.5;

bool is_well_known(const std::string& gpu) {
  static const std::vector<std::string> names =
      Field::parse(bundled_file("training/gpus.json").value(), "training/gpus.json")
          .at("well_known")
          .texts();
  const CatalogueEntry* entry = find_hardware(Hardware::Gpu, gpu).entry;
  return entry != nullptr && std::ranges::count(names, entry->name) > 0;
}

double rate_of(const Stage& stage) { return 1 / stage.time.ranges.back().per_byte.value; }

bool has_unknown_nics(const NodeGroup& group, const GpuLinks& links) {
  const Curve& time = last_stage(group, "nccl.inter").time;
  return !links.were_timed(true) &&
         time.slope_origin.value_or(time.origin).provenance == Provenance::Assumed &&
         time.ranges.back().per_byte.relative() >= 0.99 * deviation::kTypical;
}

void count_hops(std::string_view operation, double members, double local, Site::Price& price) {
  constexpr double kWithinNode = 0.3;
  const double nodes = std::max(members / local, 2.0);
  price.hops = operation == "alltoall" ? nodes : nodes - 1 + kWithinNode * (members - nodes);
  if (operation != "allreduce") return;
  const double by_trees = 2 * (std::log2(nodes) + kWithinNode * (local - 1));
  price.hops = nodes > 2 ? 2 * price.hops : by_trees;
  if (nodes > 2) price.tree_hops = by_trees;
}

double speed_of(const NodeGroup& group) {
  const auto& units = group.gpu.matrix;
  const bool known = units && units->peak.contains("fp16");
  return known ? units->peak.at("fp16") * group.gpu.flops_gain : group.gpu.fp32.at(1).value;
}

/// A Machine of an earlier release has only the GPU's name.
NodeGroup with_matrix_units(NodeGroup group) {
  if (group.gpu.matrix) return group;
  if (const CatalogueEntry* entry = find_hardware(Hardware::Gpu, group.gpu.model).entry) {
    ProcessorSpec sheet = entry->spec;
    sheet.model = entry->name;
    group.gpu.matrix = matrix_units_of(sheet);
  }
  return group;
}

}  // namespace

const NodeGroup& training_group(const Machine& machine, std::int64_t nodes) {
  const NodeGroup* slowest = nullptr;
  for (const NodeGroup& group : machine.groups) {
    if (group.gpus == 0 || nodes <= 0) continue;
    if (slowest == nullptr || std::pair(speed_of(group), group.gpu_memory) <
                                  std::pair(speed_of(*slowest), slowest->gpu_memory)) {
      slowest = &group;
    }
    nodes -= group.count;
  }
  if (slowest != nullptr) return *slowest;
  throw InputError("a transformer is trained on GPUs, and the nodes of " + in_quotes(machine.name) +
                       " have none",
                   R"(give them "gpus" and a "gpu" in the cluster file)");
}

double capacity_of(const NodeGroup& group) {
  // "80 GB" on a GPU's sheet means GiB, as no GPU has a round decimal number of bytes.
  constexpr double kGigabyte = 1e9;
  const bool decimal = std::fmod(group.gpu_memory, kGigabyte) == 0;
  const double gibibytes = group.gpu_memory / (decimal ? kGigabyte : 0x1p30);
  // A size that the driver gave is no whole number, and has its part taken off already.
  return gibibytes * 0x1p30 * (gibibytes == std::floor(gibibytes) ? 1 - kKeptByDriver : 1);
}

Priors priors_on(const NodeGroup& group, const GpuLinks& links, const Framework& framework) {
  Priors priors = framework.priors;
  const auto& units = group.gpu.matrix;
  const bool probed = units && !units->timed.empty();
  if (!probed && !is_well_known(group.gpu.model)) priors.spreads[kProducts] *= kOnLittleKnownGpu;
  if (has_unknown_nics(group, links)) priors.spreads[kNetwork] = kOfUnknownLink;
  for (const auto& [factor, between_nodes] : {std::pair{kPeerLinks, false}, {kNetwork, true}}) {
    if (!links.were_timed(between_nodes)) continue;
    priors.values.at(factor) = 1;
    priors.spreads.at(factor) = kOfMeasuredLink;
    // The logs hold NCCL's latency.
    if (between_nodes) priors.values[kHop] /= 10;
  }
  return priors;
}

Site::Site(const Machine& real, const NodeGroup& group, const Layout& job,
           std::optional<Count> nvlink_domain)
    : machine{.name = real.name, .groups = {with_matrix_units(group)}, .network = real.network},
      links(machine.groups.front(), nvlink_domain),
      layout{job.nodes, job.ranks_per_node.value_or(group.gpus)},
      ranks_per_node(*layout.ranks_per_node) {
  if (ranks_per_node < 1 || ranks_per_node > group.gpus || job.cyclic) {
    throw InputError(
        job.cyclic
            ? "the ranks of a training run fill one node after another"
            : fmt::format("a training run has a rank on each GPU, and a node has {}", group.gpus),
        job.cyclic ? "leave the placement out" : "give no more ranks a node than that");
  }
  if (job.nodes < 1 || job.nodes > kMostGpus / ranks_per_node) {
    throw InputError(fmt::format("cannot predict training on {} nodes", job.nodes),
                     fmt::format("give from 1 to {} GPUs", kMostGpus));
  }
  NodeGroup& node = machine.groups.front();
  node.count = kMaxNodes;
  node.cores = kMaxCores;
  node.nodes_per_gpu = node.nodes_per_host = 1;
  assume_nics(node);
  layout = links.join(machine, layout);
  note_domain();
  entry_ = known.entry_for(Placement(machine, layout.nodes, [&](const NodeGroup&) {
    return std::pair(*layout.ranks_per_node, 1);
  }));
}

void Site::assume_nics(NodeGroup& node) {
  if (layout.nodes == 1 || !has_unknown_nics(node, links)) return;
  const double all = rate_of(last_stage(node, "nccl.inter"));
  const double one = rate_of(last_stage(node, "host.inter"));
  constexpr double kPcie5 = 55e9;
  const double to_host = std::min(rate_of(last_stage(node, "h2d")), kPcie5);
  const bool linked = node.gpus > 1 &&
                      rate_of(last_stage(node, "nccl.intra")) * links.lack_among(2) > 1.5 * to_host;
  // A what-if has changed the assumed rate, and changes this one by as much.
  constexpr double kTypicalNic = 10e9;
  const double rate = linked ? kUsualNic * to_host * node.gpus * one / kTypicalNic : all;
  scale_path(node, "nccl.inter", rate / all);
  notes.push_back(fmt::format(
      R"(The cluster file states no rate of its NICs, so a node is taken to send {}; give "interconnect" and "nics", or logs of nccl-tests.)",
      format_quantity(rate, Dimension::Bandwidth)));
}

void Site::note_domain() {
  if (links.logs_deny_domain() && layout.nodes > 1) {
    notes.emplace_back(
        R"(The logs of NCCL are no faster than the NICs, so NVLink is taken to end at each node; "nvlink_domain" changes that.)");
  }
  if (!links.span_nodes() || gpus() == ranks_per_node) return;
  if (layout.nodes == 1) notes.clear();
  notes.push_back(fmt::format(
      R"(NVLink is taken to span nodes, and to join each {} GPUs of the job; "nvlink_domain" changes that.)",
      *layout.ranks_per_node));
}

bool Site::crosses_nodes(Communicators group) const {
  const Count span = group.size * group.stride;
  return layout.nodes > 1 && *layout.ranks_per_node % span != 0;
}

double Site::lack_of_links(Communicators group) const {
  return crosses_nodes(group) ? 1 : links.lack_among(group.size);
}

Site::Price Site::price(std::string_view operation, double bytes, Communicators group) {
  constexpr std::size_t kMostKept = 1 << 16;
  if (prices_.size() > kMostKept) prices_.clear();
  const auto [entry, is_new] = prices_.try_emplace({bytes, group.size, group.stride, operation});
  if (!is_new) return entry->second;
  const Transport transport{group, MemoryKind::Nccl};
  RoundCoster& coster = entry_->coster;
  Price& price = entry->second;
  if (operation == "onward") {
    const Round onward{.pattern = Round::Pattern::Pairs,
                       .members = group.size,
                       .bytes = bytes,
                       .period = group.size,
                       .width = group.size - 1};
    const Demand demand = coster.demand(transport, {&onward, 1});
    price = {demand.total(), 1, demand.holds};
  } else {
    const Demand demand = nccl_collective(coster, transport, {operation, bytes}, unread_).demand;
    const double local = 1.0 * members_per_node(coster.placement(), group);
    price = {demand.total(), 0, demand.holds};
    count_hops(operation, 1.0 * group.size, local, price);
  }
  if (!crosses_nodes(group)) price.hops = price.tree_hops = 0;
  return price;
}

}  // namespace hlogn::training
