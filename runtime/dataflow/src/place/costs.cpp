#include <hlogn/dataflow/placement.hpp>
#include <hlogn/files.hpp>
#include <hlogn/json_reader.hpp>
#include <hlogn/json_writer.hpp>

namespace hlogn::dataflow {
namespace {

constexpr std::string_view kCostsFormat = "hlogn-dataflow-costs";

}  // namespace

Costs load_costs(const std::string& file) {
  const Field root = Field::parse(read_text(file), file);
  root.require_format(kCostsFormat, true);
  root.allow({"format", "version", "nodes"});
  Costs costs;
  for (const Field& node : root.at("nodes").members()) {
    node.allow({"cpu_seconds", "gpu_seconds", "firings", "token_bytes", "cpu_group", "gpu_group"});
    const auto seconds = [&](std::string_view key) {
      const auto field = node.find(key);
      return field ? field->quantity(Dimension::Time) : 0;
    };
    costs[node.key()] = {seconds("cpu_seconds"),
                         seconds("gpu_seconds"),
                         node.non_negative_or("firings", 0),
                         node.non_negative_or("token_bytes", 0),
                         node.text_or("cpu_group"),
                         node.text_or("gpu_group")};
  }
  return costs;
}

std::string to_json(const Costs& costs) {
  const auto write = [](const NodeCost& cost) {
    return Json::object()
        .set_unless("cpu_seconds", cost.cpu_seconds)
        .set_unless("cpu_group", cost.cpu_group)
        .set_unless("gpu_seconds", cost.gpu_seconds)
        .set_unless("gpu_group", cost.gpu_group)
        .set_unless("firings", cost.firings)
        .set_unless("token_bytes", cost.token_bytes);
  };
  return Json::document(kCostsFormat).set("nodes", Json::object(costs, write)).dump();
}

}  // namespace hlogn::dataflow
