#include <array>

#include <hlogn/plan.hpp>
#include <hlogn/units.hpp>

#include "cost/prediction_json.hpp"

namespace hlogn {
namespace {

Json text_if_any(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json write_partitions(const Machine& machine, const Offer& offer) {
  return Json::list(offer.partitions, [&](const Offer::Partition& partition) {
    const NodeGroup& group = machine.groups[partition.group];
    Json out = Json::object().set("name", group.name).set("nodes", partition.nodes);
    out.set("offered", group.count).set("cores", group.cores).set("gpus", group.gpus);
    return Json(out.set("busy", partition.busy));
  });
}

Json write_share(const Machine& machine, const Offer::Share& share, Json out = Json::object()) {
  out.set("partition", machine.groups[share.group].name).set("runs", share.runs);
  out.set("at_once", share.at_once).set("seconds", share.seconds);
  out.set("node_hours", share.node_hours());
  return out.set("run_nodes", share.nodes).set("run_seconds", share.run.seconds);
}

Json write_job(const Machine& machine, const Job& job, const std::vector<Offer::Share>& shares) {
  Json out = Json::object().set("name", job.label()).set("workload", job.workload.name);
  out = write_share(machine, shares.front(), out);
  Json overflow = Json::list();
  double node_hours = 0;
  for (const Offer::Share& share : shares) {
    node_hours += share.node_hours();
    if (&share != shares.data()) overflow.push(write_share(machine, share));
  }
  out.set("runs", job.runs).set("node_hours", node_hours).set("overflow", overflow);
  return out.set("run", write_prediction(shares.front().run));
}

void write_bill(const Bill& bill, double pue, Json& out) {
  const Bill::Parts& parts = bill.parts;
  Json costs = Json::object().set("nodes", parts.nodes).set("switches", parts.switches);
  costs.set("racks", parts.racks).set("fixed", parts.fixed).set("support", parts.support);
  costs.set("energy", parts.energy).set("rental", parts.rental);
  out.set("cost", bill.cost).set("purchase", bill.purchase).set("costs", costs);
  const auto at_site = [&](double figure) { return bill.kw > 0 ? Json(figure) : Json(); };
  out.set("kw", at_site(bill.kw)).set("facility_kw", at_site(bill.kw * pue));
  out.set("racks", at_site(bill.racks)).set("kwh", at_site(bill.kwh));
  out.set("site_kwh", at_site(bill.site_kwh)).set("node_hours", bill.node_hours);
}

Json write_outlook(const QueueOutlook& outlook) {
  Json out = Json::object();
  if (outlook.waits) {
    out = write_waits(*outlook.waits);
  } else {
    for (const char* key : {"utilisation", "jobs", "mean_wait", "median_wait", "p90_wait"})
      out.set(key, {});
    out.set("by_size", Json::list());
  }
  return out.set("demand", outlook.demand)
      .set("load", outlook.load)
      .set("saturated", !outlook.waits);
}

Json write_terms(const PlanOptions& options, const Plan& plan) {
  constexpr std::array kGoals{"deadline", "limits", "size"};
  Json out = Json::document("hlogn-capacity-plan");
  out.set("goal", kGoals.at(static_cast<std::size_t>(options.goal())));
  out.set("deadline", options.deadline)
      .set("budget", options.budget)
      .set("capital", options.capital);
  out.set("max_kw", options.most_kw).set("max_racks", options.most_racks);
  out.set("confidence", options.confidence).set("efficiency", options.least_efficiency);
  Json assumed = Json::list();
  for (const char* name : {"lifetime", "kwh_price", "pue", "load"}) {
    if (!options.stated.contains(name)) assumed.push(name);
  }
  const Tariff& given = options.tariff;
  Json tariff = Json::object().set("rent", given.rent).set("lifetime_years", given.lifetime_years);
  tariff.set("price_per_kwh", given.price_per_kwh).set("pue", given.pue).set("load", given.load);
  tariff.set("rack_kw", given.rack_kw).set("assumed", assumed);
  return out.set("currency", text_if_any(plan.currency)).set("tariff", tariff);
}

Json write_mix_entry(const Job& job) {
  Json out = Json::object().set("name", job.label()).set("workload", job.workload.name);
  const std::optional<Recorded>& it = job.recorded;
  out.set("runs", job.runs)
      .set("recorded", it.has_value())
      .set("benchmarked", !it || it->benchmarked);
  return out.set("node_hours",
                 it ? Json(job.runs * it->nodes * it->seconds / kSecondsPerHour) : Json());
}

class PlanWriter {
 public:
  PlanWriter(std::span<const Machine> machines, const Mix& mix, const PlanOptions& options)
      : machines_(machines), mix_(mix), options_(options) {}

  [[nodiscard]] Json write(const Plan& plan) const {
    Json out = write_terms(options_, plan);
    out.set("mix", Json::object()
                       .set("period", mix_.period)
                       .set("jobs", Json::list(mix_.jobs, write_mix_entry)));
    Json today;
    if (plan.today) {
      today = write_offer(*options_.today, *plan.today);
      today.set("queue", Json::list(plan.todays_queue, write_outlook));
    }
    out.set("today", today).set("recommended", write(plan.recommended));
    out.set("cheapest", write(plan.cheapest)).set("fastest", write(plan.fastest));
    out.set("best_value", name(plan.best_value)).set("certainty", plan.certainty);
    out.set("evidence", plan.evidence ? Json(name_of(*plan.evidence)) : Json());
    out.set("too_close", plan.too_close).set("ask_for", Json::list(plan.ask_for));
    out.set("tipping_points", Json::list(plan.tipping_points, [&](auto& it) { return write(it); }));
    Json candidates = Json::list();
    for (std::size_t m = 0; m < machines_.size(); ++m)
      candidates.push(write(m, plan.candidates[m]));
    return out.set("candidates", candidates).set("notes", Json::list(plan.notes));
  }

 private:
  [[nodiscard]] Json name(const std::optional<std::size_t>& machine) const {
    return machine ? Json(machines_[*machine].name) : Json();
  }

  [[nodiscard]] Json write_offer(const Machine& machine, const Offer& offer) const {
    Json out = Json::object().set("machine", machine.name).set("nodes", offer.nodes);
    out.set("partitions", write_partitions(machine, offer));
    out.set("seconds", offer.seconds).set("low", offer.low).set("high", offer.high);
    const auto& ratio = offer.throughput;
    out.set("throughput", ratio ? Json::object()
                                      .set("value", ratio->value)
                                      .set("low", ratio->low)
                                      .set("high", ratio->high)
                                : Json());
    write_bill(offer.bill, options_.tariff.pue, out);
    out.set("chance", offer.chance).set("acceptable", offer.acceptable);
    if (offer.jobs.empty()) return out;
    Json jobs = Json::list();
    for (std::size_t j = 0; j < offer.jobs.size(); ++j)
      jobs.push(write_job(machine, mix_.jobs[j], offer.jobs[j]));
    return out.set("jobs", jobs);
  }

  [[nodiscard]] Json write(const std::optional<Offer>& offer) const {
    return offer ? write_offer(machines_[offer->machine], *offer) : Json();
  }

  [[nodiscard]] Json write(const TippingPoint& point) const {
    Json out =
        Json::object().set("assumption", point.assumption).set("machine", name(point.machine));
    out.set("now", point.now)
        .set("at", point.at)
        .set("winner", point.at ? name(point.winner) : Json());
    return out.set("low", point.low).set("high", point.high).set("text", point.text);
  }

  [[nodiscard]] Json write(std::size_t m, const Plan::Candidate& candidate) const {
    Json out = Json::object().set("machine", machines_[m].name).set("rented", candidate.rented);
    out.set("recommended", write(candidate.recommended)).set("cheapest", write(candidate.cheapest));
    out.set("fastest", write(candidate.fastest)).set("as_offered", write(candidate.as_offered));
    out.set("frontier", Json::list(candidate.frontier, [&](const Offer& offer) {
              return write_offer(machines_[m], offer);
            }));
    out.set("obstacle", text_if_any(candidate.obstacle)).set("chance_best", candidate.chance_best);
    const bool timed = candidate.fastest || candidate.as_offered;
    out.set("evidence", timed ? Json(name_of(candidate.evidence)) : Json());
    out.set("evidence_text", timed ? Json(describe(candidate.evidence)) : Json());
    out.set("limited_by", text_if_any(candidate.limited_by))
        .set("missing", Json::list(candidate.missing));
    out.set("queue", Json::list(candidate.queue, write_outlook));
    return out;
  }

  std::span<const Machine> machines_;
  const Mix& mix_;
  const PlanOptions& options_;
};

}  // namespace

std::string to_json(std::span<const Machine> machines, const Mix& mix, const PlanOptions& options,
                    const Plan& plan) {
  return PlanWriter(machines, mix, options).write(plan).dump();
}

}  // namespace hlogn
