#include <algorithm>

#include <hlogn/catalogue.hpp>
#include <hlogn/files.hpp>
#include <hlogn/json_reader.hpp>
#include <hlogn/json_writer.hpp>
#include <hlogn/matrix_units.hpp>
#include <hlogn/probed_relative.hpp>

namespace hlogn {
namespace {

/// Those that it has; the others stay.
void read_assumptions(const Field& field, MatrixUnits& units) {
  constexpr int kMost = 1 << 16;
  for (const auto& [key, part] : {std::pair{"products", &units.products},
                                  {"attention", &units.attention},
                                  {"portable_attention", &units.portable_attention}}) {
    if (const auto given = field.find(key)) *part = given->positive();
  }
  units.multiprocessors = field.integer_or("multiprocessors", units.multiprocessors, 1, kMost);
  units.domain = field.integer_or("domain", units.domain, 0, kMost);
  units.links = field.integer_or("links", units.links, 1, kMost);
  if (const auto flag = field.find("switches_reduce")) units.switches_reduce = flag->flag();
}

TimedShape read_timed_shape(const Field& field) {
  field.allow({"kernel", "format", "m", "n", "k", "batch", "seconds"});
  TimedShape timed;
  timed.shape = {MatrixShape::Kernel(field.at("kernel").choice(matrix_kernel_names())),
                 field.at("m").positive(), field.at("n").positive(), field.at("k").positive(),
                 field.at("batch").positive()};
  timed.format = field.at("format").text();
  timed.seconds = field.at("seconds").positive();
  return timed;
}

Json write_timed_shape(const TimedShape& timed) {
  const MatrixShape& shape = timed.shape;
  Json out = Json::object().set("kernel", matrix_kernel_names()[static_cast<int>(shape.kernel)]);
  out.set("format", timed.format).set("m", shape.m).set("n", shape.n).set("k", shape.k);
  return out.set("batch", shape.batch).set("seconds", timed.seconds);
}

}  // namespace

const std::vector<std::string>& matrix_kernel_names() {
  static const std::vector<std::string> names{"product", "attention", "attention_backward"};
  return names;
}

std::optional<MatrixUnits> matrix_units_of(const ProcessorSpec& gpu) {
  MatrixUnits units;
  for (const auto& [format, peak] : gpu.matrix_flops) units.peak[format] = peak.value;
  if (units.peak.empty()) return std::nullopt;
  const CatalogueEntry* entry = find_hardware(Hardware::Gpu, gpu.model).entry;
  if (entry == nullptr) return units;
  static const Field assumed =
      Field::parse(bundled_file("training/gpus.json").value(), "training/gpus.json");
  if (const auto own = assumed.at("families").find(entry->family)) read_assumptions(*own, units);
  if (const auto own = assumed.at("models").find(entry->name)) read_assumptions(*own, units);
  if (!gpu.peer_bandwidth) units.switches_reduce = false;
  return units;
}

const Processor* probed_relative(std::string_view model) {
  const CatalogueEntry* entry = find_hardware(Hardware::Gpu, model).entry;
  if (entry == nullptr) return nullptr;
  static const auto probed = [] {
    const char* const name = "training/kernels.json";
    const Field root = Field::parse(bundled_file(name).value(), name);
    const CatalogueEntry& own = *find_hardware(Hardware::Gpu, root.at("gpu").text()).entry;
    Processor gpu{.model = own.name};
    gpu.bandwidth.insert({.value = {root.at("bandwidth").positive()}});
    ProcessorSpec spec = own.spec;
    spec.model = own.name;
    MatrixUnits& units = gpu.matrix.emplace(matrix_units_of(spec).value());
    for (const Field& item : root.at("timed").items())
      units.timed.push_back(read_timed_shape(item));
    return std::pair(own.family, gpu);
  }();
  return entry->family == probed.first ? &probed.second : nullptr;
}

MatrixUnits read_matrix_units(const Field& field) {
  field.allow({"peak", "products", "attention", "portable_attention", "multiprocessors", "domain",
               "links", "switches_reduce", "timed"});
  MatrixUnits units;
  for (const Field& peak : field.at("peak").members()) units.peak[peak.key()] = peak.positive();
  read_assumptions(field, units);
  if (const auto timed = field.find("timed")) {
    for (const Field& item : timed->items()) units.timed.push_back(read_timed_shape(item));
  }
  return units;
}

Json write_matrix_units(const MatrixUnits& units) {
  Json out = Json::object().set("peak", Json::object(units.peak)).set("products", units.products);
  out.set("attention", units.attention).set("portable_attention", units.portable_attention);
  out.set("multiprocessors", units.multiprocessors).set_unless("domain", units.domain);
  out.set_unless("links", units.links, 1).set_unless("switches_reduce", units.switches_reduce);
  if (!units.timed.empty()) out.set("timed", Json::list(units.timed, write_timed_shape));
  return out;
}

}  // namespace hlogn
