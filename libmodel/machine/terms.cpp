#include <algorithm>

#include <hlogn/json_reader.hpp>
#include <hlogn/json_writer.hpp>
#include <hlogn/machine.hpp>
#include <hlogn/terms.hpp>

namespace hlogn {
namespace {

std::optional<double> amount_at(const Field& object, std::string_view key) {
  const auto field = object.find(key);
  return field ? std::optional(field->non_negative()) : std::nullopt;
}

double read_yearly_part(const Field& field) {
  std::optional<double> part;
  if (!field.is_text()) {
    part = field.non_negative();
  } else if (const std::string text = field.text(); text.ends_with('%')) {
    part = parse_number(text.substr(0, text.find_last_not_of(" %") + 1)).value_or(-1) / 100;
  }
  if (!part || *part < 0 || *part >= 1) {
    field.fail(R"("support" is a part of the purchase, for each year)", R"(write 0.06 or "6%")");
  }
  return *part;
}

double read_promised_value(const Field& field, std::string_view test) {
  const Dimension dimension = dimension_of_test(test);
  const double value = field.quantity(dimension);
  const bool bare = !field.is_text() || !has_unit(field.text());
  // No real rate or latency is this far off, so it was typed in another unit.
  if (bare && (dimension == Dimension::Time ? test == "latency" && value >= 0.01 : value < 1e7)) {
    field.fail("this promise has no unit", R"(add it, as in "380 Tflop/s", "24 GB/s" or "1.5 us")");
  }
  return value;
}

}  // namespace

const std::vector<std::string>& promised_tests() {
  static const std::vector<std::string> tests{"hpl",     "hpcg",      "stream",        "gpu_stream",
                                              "latency", "bandwidth", "nccl_allreduce"};
  return tests;
}

double steps_of_logged_time(std::string_view application) {
  if (application == "gromacs") return 1000;
  return application == "castep" || application == "opensbli" ? 1 : 0;
}

Dimension dimension_of_test(std::string_view test) {
  if (test == "hpl" || test == "hpcg") return Dimension::FlopRate;
  const bool known = std::ranges::find(promised_tests(), test) != promised_tests().end();
  return known && test != "latency" ? Dimension::Bandwidth : Dimension::Time;
}

Costs read_costs(const Field& field) {
  field.allow({"currency", "switch", "rack", "fixed", "support"});
  Costs costs;
  costs.currency = field.text_or("currency");
  costs.rack = amount_at(field, "rack");
  costs.fixed = amount_at(field, "fixed");
  if (const auto support = field.find("support")) costs.support = read_yearly_part(*support);
  if (const auto box = field.find("switch")) {
    box->allow({"nodes", "price", "power"});
    costs.switch_nodes = box->at("nodes").positive();
    costs.switch_price = amount_at(*box, "price");
    if (const auto power = box->find("power")) {
      costs.switch_power = power->quantity(Dimension::Power, true);
    }
  }
  return costs;
}

Json write_costs(const Costs& costs) {
  Json out = Json::object().set_unless("currency", costs.currency);
  if (costs.switch_price || costs.switch_power) {
    Json box = Json::object().set("nodes", costs.switch_nodes);
    box.set_unless("price", costs.switch_price).set_unless("power", costs.switch_power);
    out.set("switch", box);
  }
  out.set_unless("rack", costs.rack).set_unless("fixed", costs.fixed);
  return out.set_unless("support", costs.support);
}

std::vector<Promise> read_promises(const Field& list, const std::vector<std::string>& groups) {
  std::vector<Promise> promises;
  for (const Field& item : list.items()) {
    // The last six are those by which a contract explains its thresholds.
    item.allow({"test", "value", "nodes", "group", "steps", "size", "unit", "predicted", "low",
                "high", "promised", "basis"});
    Promise promise;
    promise.test = item.at("test").text();
    std::ranges::transform(promise.test, promise.test.begin(),
                           [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; });
    promise.place = item.place();
    const std::string near = suggest(promise.test, promised_tests());
    try {
      promise.value = read_promised_value(item.at("value"), promise.test);
    } catch (const InputError&) {
      if (std::ranges::count(promised_tests(), promise.test) > 0) throw;
      item.fail(in_quotes(promise.test) + " is no test, and an application's promise is a time",
                near);
    }
    if (const auto nodes = item.find("nodes")) promise.nodes = nodes->integer(1, kMaxNodes);
    if (const auto group = item.find("group")) promise.group = groups[group->choice(groups)];
    for (const auto& [key, figure] :
         {std::pair{"steps", &promise.steps}, {"size", &promise.size}}) {
      const auto given = item.find(key);
      if (!given) continue;
      *figure = given->positive();
      if (std::ranges::count(promised_tests(), promise.test) > 0) {
        given->fail("only an application has this", "leave it out");
      }
    }
    promises.push_back(std::move(promise));
  }
  return promises;
}

Json write_promise(const Promise& promise) {
  Json out = Json::object().set("test", promise.test).set_unless("group", promise.group);
  out.set_unless("steps", promise.steps).set_unless("size", promise.size);
  return out.set_unless("nodes", promise.nodes).set("value", promise.value);
}

}  // namespace hlogn
