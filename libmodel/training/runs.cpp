#include <deque>

#include <hlogn/training_factors.hpp>

#include "training/footprint.hpp"
#include "training/layout.hpp"
#include "training/step.hpp"

namespace hlogn::training {

struct Runs::State {
  struct Entry {
    Run run;
    Site* site;
    Rates rates;
  };

  const Machine& machine;
  const NodeGroup& group;
  const Framework& framework;
  std::map<std::pair<Count, int>, Site> sites{};
  std::deque<Entry> entries{};
};

Runs::Runs(const Machine& machine, const NodeGroup& group, const std::string& framework) {
  const Framework* known = find_framework(framework);
  state_ = std::make_unique<State>(machine, group, known != nullptr ? *known : generic_framework());
}

Runs::~Runs() = default;

std::string Runs::framework_named(const std::string& name) { return plain_framework_name(name); }

Priors Runs::priors() const {
  return priors_on(state_->group, GpuLinks(state_->group), state_->framework);
}

std::size_t Runs::add(const Settings& settings, const Layout& layout) {
  const Request request = read_request(settings);
  const std::pair shape(layout.nodes, layout.ranks_per_node.value_or(0));
  Site& site =
      state_->sites
          .try_emplace(shape, state_->machine, state_->group, layout, request.nvlink_domain)
          .first->second;
  const Run run = with_defaults(with_precision(request.run, site.group()), state_->framework,
                                site.gpus(), state_->group.gpus);
  state_->entries.push_back({run, &site, Rates(site.group().gpu, run, state_->framework)});
  return state_->entries.size() - 1;
}

Response Runs::seconds(std::size_t run, const Factors& factors, double& overhead_part) const {
  const State::Entry& entry = state_->entries.at(run);
  const Shard shard(entry.run, state_->framework);
  const Time time = step_of(shard, entry.rates, *entry.site, factors, PartMaker::Keep::Slopes).time;
  overhead_part = time.overhead_part();
  Response response{time.seconds};
  for (std::size_t f = 0; f < time.slopes.size(); ++f) {
    response.slopes[f] = time.slopes[f] / time.seconds;
  }
  return response;
}

Response Runs::peak(std::size_t run, const Factors& factors, MemoryCount count) const {
  return peak_of(Shard(state_->entries.at(run).run, state_->framework), factors, capacity())
      .response(count);
}

bool Runs::is_pipelined(std::size_t run) const { return state_->entries.at(run).run.pp > 1; }

double Runs::capacity() const { return capacity_of(state_->group); }

}  // namespace hlogn::training
