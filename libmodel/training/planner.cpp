#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <hlogn/deviations.hpp>
#include <hlogn/training.hpp>
#include <hlogn/units.hpp>

#include "analytic/evaluate.hpp"
#include "training/campaign.hpp"
#include "training/flags.hpp"
#include "training/footprint.hpp"
#include "training/layout.hpp"
#include "training/search.hpp"
#include "training/step.hpp"

namespace hlogn::training {
namespace {

/// A verdict on memory that is less sure than this gets a note.
constexpr double kSureOfMemory = 0.9;

/// Without a name, the framework that the group has most runs of.
const TrainingFit* fit_for(const NodeGroup& group, const std::string& framework) {
  if (group.training.empty()) return nullptr;
  if (framework.empty())
    return &*std::ranges::max_element(group.training, {}, &TrainingFit::timed_runs);
  const auto found =
      std::ranges::find(group.training, plain_framework_name(framework), &TrainingFit::framework);
  return found == group.training.end() ? nullptr : &*found;
}

}  // namespace

/// One job's nodes, and all that follows from them and the request alone.
struct Stand {
  Stand(const Machine& machine, const Request& request, const Layout& layout)
      : job(layout),
        group(training_group(machine, layout.nodes)),
        site(machine, group, layout, request.nvlink_domain),
        fit(fit_for(group, request.framework)),
        name(fit != nullptr ? fit->framework : plain_framework_name(request.framework)),
        framework(find_framework(name) != nullptr ? *find_framework(name) : generic_framework()),
        belief(priors_on(group, site.links, framework), fit),
        wanted(with_precision(request.run, site.group())),
        rates(site.group().gpu, wanted, framework) {}

  [[nodiscard]] bool serves(const Layout& layout) const {
    return job.nodes == layout.nodes && job.ranks_per_node == layout.ranks_per_node &&
           job.cyclic == layout.cyclic;
  }

  Layout job;
  const NodeGroup& group;
  Site site;
  const TrainingFit* fit;
  std::string name;
  const Framework& framework;
  Belief belief;
  Run wanted;
  Rates rates;
};

namespace {

Workload workload_of(const Shard& shard, Steps steps) {
  Workload workload{.name = "transformer", .steps = std::move(steps)};
  if (shard.run.pp == 1) return workload;
  for (const StageKind& kind : shard.stage_kinds()) {
    workload.classes.push_back(
        {class_of(kind), 1.0 * kind.stages * shard.run.gpus() / shard.run.pp});
  }
  return workload;
}

/// The analytic evaluator's answer for the typed steps.
Prediction evaluated(Workload workload, Site& site) {
  Prediction prediction;
  Binder binder(site.machine, std::move(workload), {});
  const BoundWorkload bound = binder.bind(site.layout, {}, site.known, prediction);
  prediction.breakdown = evaluate(bound, bound.tasks).parts;
  prediction.seconds = prediction.breakdown.total();
  return prediction;
}

void add_interval(const Stand& stand, const Time& time, Prediction& prediction) {
  Factors slopes{};
  for (std::size_t f = 0; f < time.slopes.size(); ++f) slopes[f] = time.slopes[f] / time.seconds;
  const double known_gpus = std::max(stand.fit != nullptr ? stand.fit->most_gpus : 0, 8.0);
  const double doublings = std::max(std::log2(prediction.ranks / known_gpus), 0.0);
  const double overhead = time.overhead_part();
  const double sigma =
      std::hypot(stand.belief.doubt(slopes), stand.belief.scatter.of_step(overhead));
  // What shows only on more GPUs hardly ever makes a step faster.
  const double unseen = doublings * std::lerp(deviation::kTrainingPerDoubling,
                                              deviation::kTrainingOverheadPerDoubling, overhead);
  prediction.low = prediction.seconds * std::exp(-kZ90 * sigma);
  prediction.high = prediction.seconds * std::exp(kZ90 * (sigma + unseen));
  for (std::size_t u = 0; u < kUseCount; ++u) {
    if (time.uses[u] <= 0) continue;
    prediction.phases.push_back(
        {std::string(name_of(Use(u))), time.uses[u] * prediction.seconds / time.seconds});
  }
  const bool of_network = stand.site.layout.nodes > 1 && slopes[kNetwork] > slopes[kProducts] / 3;
  prediction.would_narrow = stand.fit == nullptr || stand.fit->timed_runs == 0
                                ? "a few timed runs on one or two nodes"
                            : of_network ? "logs of nccl-tests, or a timed run, on more nodes"
                                         : "a timed run of this model with this tp and pp";
}

void note_memory(const TrainingFigures& figures, Prediction& prediction) {
  if (figures.capacity == 0) {
    prediction.notes.emplace_back(
        "The GPU's memory is not stated, so every layout counts as fitting.");
    return;
  }
  if (figures.chance_to_fit >= kSureOfMemory) return;
  prediction.fits_in_memory = figures.memory.total() <= figures.capacity;
  prediction.notes.push_back(fmt::format(
      "On {} node{} it {}: a GPU needs {} and has {}, so the chance that it runs is {:.0f}%.",
      prediction.nodes, prediction.nodes == 1 ? "" : "s",
      prediction.fits_in_memory ? "barely fits" : "does not fit",
      format_quantity(figures.memory.total(), Dimension::Size),
      format_quantity(figures.capacity, Dimension::Size), 100 * figures.chance_to_fit));
}

void note_grounds(const Machine& machine, const Stand& stand, const Run& run,
                  Prediction& prediction) {
  std::vector<std::string>& notes = prediction.notes;
  notes.insert(notes.end(), stand.site.notes.begin(), stand.site.notes.end());
  // A cluster file that serves as the Machine shows no other notes of its calibration.
  for (const std::string& note : machine.notes) {
    if (note.find("training runs") != std::string::npos) notes.push_back(note);
  }
  if (stand.framework.name != stand.name) {
    notes.push_back(
        fmt::format("The framework {} is not known, so it gets generic priors; known are {}.",
                    in_quotes(stand.name), fmt::join(framework_names(), ", ")));
  }
  if (stand.fit == nullptr && !stand.group.training.empty()) {
    notes.push_back(fmt::format("The Machine's runs are of {}, and so were not used.",
                                in_quotes(stand.group.training.front().framework)));
  }
  if (stand.fit == nullptr || stand.fit->timed_runs == 0) {
    prediction.assumed.insert("the software's factors");
    if (!stand.rates.narrow.was_probed()) prediction.assumed.insert("the kernels' rates by shape");
  }
  if (const char* objection = objection_to(run, stand.framework)) {
    notes.push_back(fmt::format("{} cannot run this layout with the flags given: {}.",
                                stand.framework.launcher, objection));
  }
  if (run.pp > run.layers)
    notes.emplace_back("There are more stages than layers, so some are idle.");
  if (prediction.nodes <= stand.group.count) return;
  notes.push_back(
      std::ranges::count_if(machine.groups, [](auto& group) { return group.gpus > 0; }) > 1
          ? fmt::format("All nodes are taken to be as slow as those of {}.",
                        in_quotes(stand.group.name))
          : fmt::format("The cluster has {} node(s) with GPUs. Beyond that it grows with more of "
                        "the same.",
                        stand.group.count));
}

}  // namespace

struct Planner::State {
  const Machine& machine;
  Settings settings;
  Request request;
  std::unique_ptr<Stand> stand{};
  /// The settings are newer than the request.
  bool changed = false;

  Stand& stand_for(const Layout& layout) {
    if (changed) {
      request = read_request(settings);
      if (stand) stand->wanted = with_precision(request.run, stand->site.group());
      changed = false;
    }
    if (!stand || !stand->serves(layout)) stand = std::make_unique<Stand>(machine, request, layout);
    return *stand;
  }

  [[nodiscard]] Run default_run() const {
    return with_defaults(stand->wanted, stand->framework, stand->site.gpus(), stand->group.gpus);
  }

  /// The figures are left for the caller to hand over.
  Prediction predict(const Run& run, TrainingFigures& figures) const {
    const Shard shard(run, stand->framework);
    const Factors& factors = stand->belief.values;
    Part step = step_of(shard, stand->rates, stand->site, factors, PartMaker::Keep::Steps);
    const Time time = step.time;
    Prediction prediction = evaluated(workload_of(shard, std::move(step).finished()), stand->site);
    prediction.nodes = stand->job.nodes;
    prediction.plan = {{stand->group.name, prediction.nodes, stand->site.ranks_per_node, 1, 1}};
    prediction.settings = settings_of(run);
    prediction.settings["framework"] = stand->name;
    if (request.nvlink_domain) {
      prediction.settings["nvlink_domain"] = std::to_string(*request.nvlink_domain);
    }
    for (const std::string& name : request.guessed) {
      prediction.assumed.insert(name + "=" + prediction.settings.at(name));
    }
    add_interval(*stand, time, prediction);

    const ModelSize size = size_of(run, stand->framework);
    const Peak peak = peak_of(shard, factors, capacity_of(stand->group));
    figures.parameters = size.parameters;
    figures.step_seconds = prediction.seconds;
    figures.tokens_per_second = 1.0 * run.global_batch * run.seq / prediction.seconds;
    figures.model_flops = size.flops_per_token * figures.tokens_per_second / run.gpus();
    figures.mfu = figures.model_flops / stand->rates.wide.peak();
    figures.memory = peak.memory;
    figures.capacity = capacity_of(stand->group);
    figures.chance_to_fit = chance_to_fit(peak, stand->belief, figures.capacity);
    figures.launcher = stand->framework.launcher;
    figures.flags = flags_of(shard);
    note_memory(figures, prediction);
    note_grounds(machine, *stand, run, prediction);
    if (request.campaign.tokens > 0) extend_to_campaign(request.campaign, run, figures, prediction);
    return prediction;
  }

  [[nodiscard]] Prediction predict(const Run& run) const {
    const auto figures = std::make_shared<TrainingFigures>();
    Prediction prediction = predict(run, *figures);
    prediction.training = figures;
    return prediction;
  }
};

Planner::Planner(const Machine& machine, const Settings& settings)
    : state_(std::make_unique<State>(State{machine, settings, read_request(settings)})) {}

Planner::Planner(const Machine& machine, const Workload& workload, Settings settings)
    : Planner(machine, [&] {
        for (const WorkloadParameter& parameter : workload.parameters) {
          settings.try_emplace(parameter.name, parameter.fallback);
        }
        return settings;
      }()) {}

Planner::Planner(Planner&&) noexcept = default;
Planner& Planner::operator=(Planner&&) noexcept = default;
Planner::~Planner() = default;

void Planner::set(const std::string& parameter, double value) {
  state_->settings[parameter] = fmt::format("{}", value);
  state_->changed = true;
  if (parameter == "nvlink_domain") state_->stand.reset();
}

Prediction Planner::predict(const Layout& layout) {
  state_->stand_for(layout);
  return state_->predict(state_->default_run());
}

Prediction Planner::best(const Layout& layout) {
  Stand& stand = state_->stand_for(layout);
  const Found found =
      search_layouts(stand.wanted, stand.framework, stand.belief, stand.rates, stand.site);
  std::vector<Prediction> others;
  for (const Run& run : std::span(found.runs).subspan(1)) others.push_back(state_->predict(run));
  const auto figures = std::make_shared<TrainingFigures>();
  Prediction prediction = state_->predict(found.runs.front(), *figures);
  figures->layouts_tried = found.tried;
  figures->runners_up = std::move(others);
  prediction.training = figures;
  return prediction;
}

Program Planner::program(const Layout& layout) {
  Stand& stand = state_->stand_for(layout);
  const Run run = state_->default_run();
  const Shard shard(run, stand.framework);
  Part step = step_of(shard, stand.rates, stand.site, stand.belief.values, PartMaker::Keep::Steps);
  Program program{stand.site.machine, workload_of(shard, std::move(step).finished()),
                  stand.site.layout};
  program.workload.notes = state_->predict(run).notes;
  if (state_->request.campaign.tokens > 0) {
    program.workload.notes.emplace_back("This is one step, and not the campaign.");
  }
  return program;
}

}  // namespace hlogn::training
