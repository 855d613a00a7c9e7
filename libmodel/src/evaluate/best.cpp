#include <algorithm>
#include <exception>

#include <hlogn/predict.hpp>

namespace hlogn {

Prediction predict_best(const Machine& machine, const Workload& workload, const Settings& settings,
                        std::int64_t nodes) {
  std::vector<Settings> candidates{settings};
  const WorkloadParameter* mode = workload.parameter("mode");
  if (mode != nullptr && !mode->choices.empty() && !settings.contains("mode")) {
    candidates.assign(mode->choices.size(), settings);
    for (std::size_t i = 0; i < candidates.size(); ++i)
      candidates[i]["mode"] = mode->choices[i].name;
  }
  std::vector<Layout> layouts{{nodes}};
  const int cores = std::ranges::min(machine.groups, {}, &NodeGroup::cores).cores;
  for (int ranks = 1; ranks <= cores; ++ranks) {
    if (cores % ranks == 0) layouts.push_back({nodes, ranks});
  }

  // A later candidate has to be clearly better, so that of two equals the simpler one is named.
  constexpr double kClearGain = 0.99;
  std::optional<Prediction> best;
  std::exception_ptr first_refusal;
  for (const Settings& candidate : candidates) {
    Predictor predictor(machine, workload, candidate);
    for (const Layout& layout : layouts) {
      try {
        Prediction prediction = predictor.predict(layout);
        if (!best || (prediction.fits_in_memory == best->fits_in_memory
                          ? prediction.seconds < kClearGain * best->seconds
                          : prediction.fits_in_memory)) {
          best = std::move(prediction);
        }
      } catch (const InputError&) {
        // This mode needs a GPU that is not there, or the program refuses this rank count.
        if (!first_refusal) first_refusal = std::current_exception();
      }
    }
  }
  if (!best) std::rethrow_exception(first_refusal);
  return *best;
}

}  // namespace hlogn
