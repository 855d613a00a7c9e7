#include <hlogn/calibrate/validate.hpp>

namespace hlogn {
namespace {

Json write_score(const Score& s) {
  if (s.trials == 0) return {};
  return Json::object()
      .set("configurations", s.trials)
      .set("median_error", s.median_error)
      .set("p90_error", s.p90_error)
      .set("worst_error", s.worst_error)
      .set("coverage", s.coverage)
      .set("noise", s.noise);
}

Json write_trial(const Comparison& comparison, const Trial& trial) {
  const Configuration& c = trial.configuration;
  Json predicted = Json::object();
  for (std::size_t m = 0; m < comparison.models.size(); ++m) {
    const Prediction& p = trial.predictions[m];
    predicted.set(comparison.models[m].name(),
                  Json::object().set("seconds", p.seconds).set("low", p.low).set("high", p.high));
  }
  Json out = Json::object().set("cluster", trial.cluster).set("workload", c.workload);
  out.set("class", c.problem_class).set("mode", c.mode).set("nodes", c.layout.nodes);
  out.set("ranks_per_node", c.layout.ranks_per_node).set("threads", c.layout.threads);
  out.set("gpu_share", trial.predictions.front().plan.front().gpu_share);
  out.set("shares_gpu", trial.shares_gpu).set("measured", trial.seconds);
  return out.set("runs", Json::list(trial.runs)).set("predicted", predicted);
}

}  // namespace

Json summarise(const Comparison& comparison) {
  Json models = Json::list();
  for (std::size_t m = 0; m < comparison.models.size(); ++m) {
    const ComparedModel& model = comparison.models[m];
    models.push(Json::object()
                    .set("model", model.name())
                    .set("parameters", model.parameters)
                    .set("inputs", model.inputs())
                    .set("all", write_score(score(comparison, m)))
                    .set("unshared", write_score(score(comparison, m, false)))
                    .set("shared_gpu", write_score(score(comparison, m, true))));
  }
  return Json::document("hlogn-validation")
      .set("models", models)
      .set("configurations", Json::list(comparison.trials,
                                        [&](const Trial& t) { return write_trial(comparison, t); }))
      .set("notes", Json::list(comparison.notes));
}

}  // namespace hlogn
