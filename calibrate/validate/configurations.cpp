#include "validate/configurations.hpp"

#include <algorithm>

#include <fmt/format.h>

#include <hlogn/files.hpp>
#include <hlogn/json_reader.hpp>

namespace hlogn {
namespace {

using Names = std::vector<std::string>;
const Names kWorkloads{"npb-ep", "npb-cg", "radiation"};
const Names kClasses{"S", "W", "A", "B", "C", "D"};
const Names kModes{"mpi", "openmp", "cuda", "hybrid"};

bool uses_gpu(std::string_view mode) { return mode == "cuda" || mode == "hybrid"; }

void require_known(std::string_view what, const Names& given, const Names& known) {
  for (const std::string& name : given) {
    if (std::ranges::find(known, name) == known.end()) {
      throw InputError(fmt::format("cannot run the {} {}", what, in_quotes(name)),
                       suggest(name, known));
    }
  }
}

void require_nodes(std::int64_t nodes, std::int64_t available, std::string_view remedy) {
  if (nodes > available) {
    throw InputError(fmt::format("cannot run on {} nodes, since there are {}", nodes, available),
                     remedy);
  }
}

bool has_gpus(const Machine& machine, std::int64_t nodes, bool on_all) {
  for (const NodeGroup& group : machine.groups) {
    if (nodes > 0 && (group.gpus > 0) != on_all) return !on_all;
    nodes -= group.count;
  }
  return on_all;
}

std::vector<Configuration> expand(Sweep sweep, const Machine& machine, std::int64_t usable_nodes) {
  const bool any_mode = sweep.modes.empty();
  // The radiation needs its coefficients, so it runs only when it is named.
  if (sweep.workloads.empty()) sweep.workloads = {"npb-ep", "npb-cg"};
  if (sweep.classes.empty()) sweep.classes = usable_nodes > 1 ? Names{"A"} : Names{"W", "A"};
  if (any_mode) sweep.modes = kModes;
  if (sweep.nodes.empty()) {
    for (std::int64_t nodes = 1; nodes <= usable_nodes; nodes *= 2) sweep.nodes.push_back(nodes);
  }
  std::vector<Configuration> all;
  for (const std::string& workload : sweep.workloads) {
    for (const std::string& name : sweep.classes) {
      for (const std::string& mode : sweep.modes) {
        const bool threaded = mode == "openmp" || mode == "hybrid";
        for (const std::int64_t nodes : sweep.nodes) {
          if (any_mode && uses_gpu(mode) && !has_gpus(machine, nodes, mode == "cuda")) continue;
          all.push_back(
              {workload, name, mode, {nodes, sweep.ranks_per_node, threaded ? sweep.threads : 1}});
        }
      }
    }
  }
  return all;
}

/// A launcher gives all nodes the same number of ranks, so the smallest group's shape holds.
void complete(Configuration& configuration, const Machine& machine) {
  Layout& layout = configuration.layout;
  if (uses_gpu(configuration.mode) &&
      !has_gpus(machine, layout.nodes, configuration.mode == "cuda")) {
    throw InputError(
        fmt::format("the mode {} needs a GPU on {} of the {} node(s)", configuration.mode,
                    configuration.mode == "cuda" ? "each" : "one", layout.nodes),
        has_gpus(machine, layout.nodes, false) ? "use the mode hybrid"
                                               : "use the mode mpi or openmp");
  }
  Predictor predictor(machine, load_workload(configuration.workload), configuration.settings());
  const auto least = [&](int GroupPlan::* count) {
    return std::ranges::min(predictor.predict(layout).plan, {}, count).*count;
  };
  layout.ranks_per_node = least(&GroupPlan::ranks_per_node);
  layout.threads = least(&GroupPlan::threads);
  if (const Prediction prediction = predictor.predict(layout); !prediction.fits_in_memory) {
    const auto note = std::ranges::find_if(
        prediction.notes, [](auto& text) { return text.find("does not fit") != text.npos; });
    throw InputError(title_of(configuration) + ": " + note->substr(0, note->size() - 1),
                     "choose a smaller class or more nodes");
  }
}

}  // namespace

Settings Configuration::settings() const {
  return {{"class", problem_class}, {"mode", mode}, {"implementation", "hlogn"}};
}

std::string title_of(const Configuration& c) {
  return fmt::format("{} {} {} {}x{}x{}", c.workload, c.problem_class, c.mode, c.layout.nodes,
                     *c.layout.ranks_per_node, *c.layout.threads);
}

bool repeats_calibration(const Configuration& c, const Measurement& row) {
  const auto setting = [&](const char* key) {
    const auto found = row.settings.find(key);
    return found == row.settings.end() ? std::string() : found->second;
  };
  return row.benchmark == "kernel" && row.workload == c.workload &&
         setting("class") == c.problem_class && row.nodes == c.layout.nodes &&
         row.ranks_per_node == c.layout.ranks_per_node &&
         (c.mode == "hybrid" || uses_gpu(setting("mode")) == uses_gpu(c.mode)) &&
         (uses_gpu(setting("mode")) || row.threads == c.layout.threads);
}

void check_request(const ValidateOptions& options, const Cluster& cluster) {
  require_known("workload", options.sweep.workloads, kWorkloads);
  require_known("class", options.sweep.classes, kClasses);
  require_known("mode", options.sweep.modes, kModes);
  std::vector<std::int64_t> counts = options.sweep.nodes;
  for (const Configuration& configuration : options.plan)
    counts.push_back(configuration.layout.nodes);
  for (const std::int64_t nodes : counts) {
    require_nodes(nodes, cluster.node_count(), "hlogn predict answers for any number of nodes");
  }
  if (!cluster.launcher && !cluster.needs_probes()) {
    throw InputError({cluster.file}, "validating runs jobs, but this cluster has no \"launcher\"",
                     R"(on the cluster itself, add "launcher": "mpirun")");
  }
}

std::vector<Configuration> choose_configurations(const ValidateOptions& options,
                                                 const Machine& machine,
                                                 const Measurements& measurements,
                                                 std::int64_t usable_nodes) {
  const std::vector<Configuration> asked =
      options.plan.empty() ? expand(options.sweep, machine, usable_nodes) : options.plan;
  std::vector<Configuration> chosen;
  for (Configuration configuration : asked) {
    require_nodes(configuration.layout.nodes, usable_nodes,
                  R"(raise "probes": {"max_nodes": ...})");
    complete(configuration, machine);
    const auto same = [&](auto& other) { return title_of(other) == title_of(configuration); };
    if (std::ranges::none_of(chosen, same)) chosen.push_back(std::move(configuration));
  }
  if (!options.plan.empty() || !options.sweep.modes.empty()) return chosen;

  // Nobody asked for the runs that calibration has already made, unless a workload has no others.
  const auto is_repeat = [&](const Configuration& c) {
    return std::ranges::any_of(measurements.rows,
                               [&](auto& row) { return repeats_calibration(c, row); });
  };
  std::vector<Configuration> fresh = chosen;
  std::erase_if(fresh, [&](const Configuration& c) {
    return is_repeat(c) && std::ranges::any_of(chosen, [&](const Configuration& other) {
             return other.workload == c.workload && !is_repeat(other);
           });
  });
  return fresh;
}

std::vector<Configuration> load_plan(const std::filesystem::path& file) {
  const Field root = Field::parse(read_text(file), file.string());
  root.require_format("hlogn-plan", true);
  root.allow({"format", "version", "configurations"});
  std::vector<Configuration> plan;
  for (const Field& item : root.at("configurations").items()) {
    item.allow({"workload", "class", "mode", "nodes", "ranks_per_node", "threads"});
    Configuration& added =
        plan.emplace_back(Configuration{kWorkloads[item.at("workload").choice(kWorkloads)],
                                        kClasses[item.at("class").choice(kClasses)],
                                        kModes[item.at("mode").choice(kModes)],
                                        {item.at("nodes").integer(1, kMaxNodes)}});
    if (const auto ranks = item.find("ranks_per_node")) {
      added.layout.ranks_per_node = ranks->integer(1, kMaxCores);
    }
    if (const auto threads = item.find("threads")) {
      const bool threaded = added.mode == "openmp" || added.mode == "hybrid";
      added.layout.threads = threads->integer(1, threaded ? kMaxCores : 1);
    }
  }
  if (plan.empty()) root.fail("\"configurations\" is empty", "list at least one");
  return plan;
}

}  // namespace hlogn
