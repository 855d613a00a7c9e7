#include <algorithm>
#include <array>

#include <fmt/format.h>

#include <hlogn/files.hpp>
#include <hlogn/workload.hpp>

#include "nouns/scope.hpp"
#include "nouns/step_json.hpp"

namespace hlogn {
namespace {

constexpr std::string_view kWorkloadFormat = "hlogn-workload";
constexpr std::string_view kBundledFolder = "workloads/";

WorkloadParameter read_parameter(const Field& field, Scope& scope) {
  WorkloadParameter parameter{.name = field.key()};
  if (!field.is_object()) {
    const bool is_size = field.is_text() && has_unit(field.text());
    parameter.fallback =
        fmt::format("{}", is_size ? field.quantity(Dimension::Size, true) : field.number());
    scope.declare(parameter.name, field.place());
    return parameter;
  }
  field.allow({"default", "choices"});
  std::vector<std::string> names;
  std::vector<std::string> variables;
  for (const Field& choice : field.at("choices").members()) {
    if (names.empty()) {
      for (const Field& value : choice.members()) {
        variables.push_back(value.key());
        scope.declare(value.key(), value.place());
      }
    }
    choice.allow(variables);
    names.push_back(choice.key());
    auto& values = parameter.choices.emplace_back(choice.key()).values;
    for (const std::string& variable : variables) values[variable] = choice.at(variable).number();
  }
  parameter.fallback = names[field.at("default").choice(names)];
  return parameter;
}

Json write_parameter(const WorkloadParameter& parameter) {
  if (parameter.choices.empty()) return parse_number(parameter.fallback);
  Json choices = Json::object();
  for (const auto& choice : parameter.choices)
    choices.set(choice.name, Json::object(choice.values));
  return Json::object().set("default", parameter.fallback).set("choices", choices);
}

void read_size(const Field& field, Workload& workload) {
  if (field.is_object()) {
    field.allow({"parameter", "whole"});
    if (const auto whole = field.find("whole")) workload.whole_size = whole->flag();
  }
  std::vector<std::string> numeric;
  for (const WorkloadParameter& parameter : workload.parameters) {
    if (parameter.choices.empty()) numeric.push_back(parameter.name);
  }
  if (numeric.empty()) {
    field.fail("\"size\" must name a numeric parameter, and there is none",
               R"(add one, as in "parameters": {"n": 1000})");
  }
  workload.size = numeric[(field.is_object() ? field.at("parameter") : field).choice(numeric)];
}

TimedOn read_timed_on(const Field& field) {
  field.allow({"cpu", "ranks", "flops", "bandwidth", "gpu", "gpu_flops", "gpu_bandwidth"});
  TimedOn timed{field.at("cpu").text(), field.integer_or("ranks", 1, 1, 1 << 20)};
  if (field.find("flops") || field.find("bandwidth")) {
    timed.flops = field.at("flops").quantity(Dimension::FlopRate);
    timed.bandwidth = field.at("bandwidth").quantity(Dimension::Bandwidth);
  }
  timed.gpu = field.text_or("gpu");
  if (field.find("gpu_flops") || field.find("gpu_bandwidth")) {
    timed.gpu_flops = field.at("gpu_flops").quantity(Dimension::FlopRate);
    timed.gpu_bandwidth = field.at("gpu_bandwidth").quantity(Dimension::Bandwidth);
  }
  return timed;
}

Json write_timed_on(const TimedOn& timed) {
  Json out = Json::object().set("cpu", timed.cpu).set_unless("ranks", timed.ranks, 1);
  out.set_unless("flops", timed.flops).set_unless("bandwidth", timed.bandwidth);
  out.set_unless("gpu", timed.gpu).set_unless("gpu_flops", timed.gpu_flops);
  return out.set_unless("gpu_bandwidth", timed.gpu_bandwidth);
}

void check_steps(const std::vector<Step>& steps, Scope& scope) {
  for (const Step& step : steps) {
    for (const auto& formula : step.formulas) scope.check(formula.second);
    for (const auto& branch : step.branches) check_steps(branch, scope);
  }
}

}  // namespace

const WorkloadParameter* Workload::parameter(std::string_view name) const {
  const auto found = std::ranges::find(parameters, name, &WorkloadParameter::name);
  return found == parameters.end() ? nullptr : &*found;
}

Workload parse_workload(std::string_view json, const std::string& file) {
  const Field root = Field::parse(json, file);
  root.require_format(kWorkloadFormat, true);
  root.allow({"format", "version", "name", "description", "parameters", "let", "ranks_per_node",
              "threads", "active_ranks", "memory", "gpu_memory", "size", "low_factor",
              "high_factor", "communication_share", "timed_on", "notes", "steps"});
  Workload workload{.name = root.text_or("name", std::filesystem::path(file).stem().string()),
                    .description = root.text_or("description"),
                    .place = {file}};

  // Names are declared in the order in which a prediction learns their values.
  Scope scope;
  const auto declare = [&](std::initializer_list<const char*> names) {
    for (const char* name : names) scope.declare(name, root.place());
  };
  const auto read = [&](const char* key, std::optional<Dimension> dimension = {}) {
    if (const auto field = root.find(key)) {
      scope.check(workload.formulas[key] = read_formula(*field, dimension));
    }
  };
  if (const auto parameters = root.find("parameters")) {
    for (const Field& field : parameters->members()) {
      workload.parameters.push_back(read_parameter(field, scope));
    }
  }
  if (const auto size = root.find("size")) read_size(*size, workload);
  declare({"nodes", "cores", "gpus"});
  read("ranks_per_node");
  declare({"ranks_per_node"});
  read("threads");
  declare({"threads", "ranks"});
  read("active_ranks");
  if (const auto let = root.find("let")) {
    for (const Field& field : let->members()) {
      scope.check(
          workload.let.emplace_back(field.key(), read_formula(field, Dimension::Size)).second);
      scope.declare(field.key(), field.place());
    }
  }
  read("memory", Dimension::Size);
  read("gpu_memory", Dimension::Size);
  for (const char* key : {"low_factor", "high_factor", "communication_share"}) read(key);
  if (const auto timed = root.find("timed_on")) workload.timed_on = read_timed_on(*timed);
  if (const auto notes = root.find("notes")) workload.notes = notes->texts();
  workload.steps = read_steps(root.at("steps"));
  check_steps(workload.steps, scope);
  return workload;
}

std::vector<std::string> builtin_workloads() {
  std::vector<std::string> names;
  for (const std::string& name : bundled_names()) {
    if (name.starts_with(kBundledFolder)) names.push_back(std::filesystem::path(name).stem());
  }
  return names;
}

Workload load_workload(const std::string& name_or_file) {
  if (const auto text = bundled_file(fmt::format("{}{}.json", kBundledFolder, name_or_file))) {
    return parse_workload(*text, name_or_file);
  }
  if (std::error_code ignored; !std::filesystem::exists(name_or_file, ignored)) {
    throw InputError(in_quotes(name_or_file) + " is neither a file nor a built-in workload",
                     suggest(name_or_file, builtin_workloads()));
  }
  return parse_workload(read_text(name_or_file), name_or_file);
}

std::string to_json(const Workload& workload) {
  Json parameters = Json::object();
  for (const auto& parameter : workload.parameters) {
    parameters.set(parameter.name, write_parameter(parameter));
  }
  Json out = Json::document(kWorkloadFormat).set("name", workload.name);
  out.set_unless("description", workload.description).set("parameters", parameters);
  if (!workload.size.empty()) {
    out.set(
        "size",
        Json::object().set("parameter", workload.size).set_unless("whole", workload.whole_size));
  }
  for (const auto& [key, formula] : workload.formulas) out.set(key, write_formula(formula));
  if (workload.timed_on) out.set("timed_on", write_timed_on(*workload.timed_on));
  if (!workload.notes.empty()) out.set("notes", Json::list(workload.notes));
  out.set("let", Json::object(workload.let, write_formula));
  return out.set("steps", write_steps(workload.steps)).dump();
}

}  // namespace hlogn
