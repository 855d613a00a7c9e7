#include "nouns/step_json.hpp"

#include <algorithm>

#include <fmt/format.h>

#include <hlogn/machine.hpp>
#include <hlogn/rounds.hpp>

#include "nouns/collective_fit_json.hpp"

namespace hlogn {
namespace {

using Names = std::vector<std::string>;

/// The keys of one kind of step. The first of `formulas` is required where `needs_first`.
struct Form {
  std::string key;
  Names formulas;
  Names options;
  bool needs_first = true;
};

/// In the order of Step::Kind.
const std::vector<Form>& forms() {
  static const std::vector<Form> all{
      {"compute",
       {"flops", "bytes", "working_set", "seconds", "launches", "copy_in", "copy_out", "balance",
        "threads"},
       {"device", "precision", "counts_as"},
       false},
      {"copy", {"bytes", "count"}, {"host_memory"}},
      {"halo", {"bytes", "halo", "bytes_y", "bytes_z", "periodic", "chunk"}, {"memory"}},
      {"exchange", {"bytes", "distance", "count", "ranks", "stride", "chunk"}, {"memory"}},
      {"collective",
       {"bytes", "ranks", "stride", "chunk", "element_bytes"},
       {"algorithm", "memory"},
       false},
      {"repeat", {"repeat"}, {"name"}},
      {"overlap", {}, {}, false},
      {"fastest", {}, {}, false},
  };
  return all;
}

Names choices_of(std::string_view key) {
  if (key == "copy") return {"h2d", "d2h", "d2d"};
  if (key == "exchange") return {"xor", "shift", "transpose"};
  if (key == "collective") return collective_names();
  if (key == "device") return {"cpu", "gpu", "hybrid"};
  if (key == "counts_as") return {"compute", "communication", "waiting"};
  if (key == "precision") return {"fp64", "fp32"};
  if (key == "host_memory") return {"pinned", "pageable"};
  if (key == "memory") return memory_names();
  return {};
}

std::string read_name(const Step& step, const Field& field) {
  if (field.key() == "algorithm") return read_algorithm(field, step.subject);
  const Names choices = choices_of(field.key());
  return choices.empty() ? field.text() : choices[field.choice(choices)];
}

std::optional<Dimension> dimension_of(std::string_view key) {
  if (key == "seconds") return Dimension::Time;
  const bool size = key.starts_with("bytes") || key.starts_with("copy_") || key == "working_set" ||
                    key == "chunk";
  return size ? std::optional(Dimension::Size) : std::nullopt;
}

Step::Kind kind_of(const Field& field) {
  Names keys;
  std::optional<std::size_t> kind;
  for (const Form& form : forms()) {
    if (field.find(form.key)) {
      if (kind) {
        field.fail(fmt::format("this step is both \"{}\" and \"{}\"", keys[*kind], form.key),
                   "make it two steps; a loop holds its own under \"steps\"");
      }
      kind = keys.size();
    }
    keys.push_back(form.key);
  }
  if (!kind) {
    const std::vector<Field> members = field.members();
    field.fail("this step does not say what kind it is",
               suggest(members.empty() ? "" : members.front().key(), keys));
  }
  return static_cast<Step::Kind>(*kind);
}

void check_complete(const Step& step, const Field& field) {
  const bool has_work = step.formula("flops") != nullptr || step.formula("bytes") != nullptr;
  if (step.kind == Step::Kind::Compute && has_work == (step.formula("seconds") != nullptr)) {
    field.fail("a compute step needs either its work or its time",
               R"(give "flops" or "bytes" or both, or else "seconds")");
  }
  if (step.formula("seconds") != nullptr && step.option("device", "cpu") == "hybrid") {
    field.fail("a fixed time cannot be shared between CPU and GPU", R"(give "flops" or "bytes")");
  }
  if (step.kind == Step::Kind::Collective && step.subject != "barrier" && !has_work) {
    field.fail("\"bytes\" is missing", "give the size of this " + step.subject);
  }
}

Step read_step(const Field& field) {
  Step step{.kind = kind_of(field), .place = field.place()};
  const Form& form = forms()[static_cast<std::size_t>(step.kind)];
  Names formulas = form.formulas;
  formulas.emplace_back("if");
  Names keys = formulas;
  keys.insert(keys.end(), form.options.begin(), form.options.end());
  keys.push_back(step.kind == Step::Kind::Repeat ? "steps" : form.key);
  field.allow(keys);

  const Field head = field.at(form.key);
  if (step.kind == Step::Kind::Repeat) {
    step.branches.push_back(read_steps(field.at("steps")));
  } else if (step.kind == Step::Kind::Overlap || step.kind == Step::Kind::Fastest) {
    for (const Field& branch : head.items()) {
      step.branches.push_back(branch.is_object() ? std::vector{read_step(branch)}
                                                 : read_steps(branch));
    }
    if (step.branches.size() < 2) {
      head.fail(in_quotes(form.key) + " needs two or more branches",
                "each is a step or a list of steps");
    }
  } else if (step.kind != Step::Kind::Halo) {
    step.subject = read_name(step, head);
  }
  for (const std::string& key : formulas) {
    const auto value = form.needs_first && key == formulas[0] ? field.at(key) : field.find(key);
    if (value) step.formulas[key] = read_formula(*value, dimension_of(key));
  }
  for (const std::string& key : form.options) {
    if (const auto value = field.find(key)) step.options[key] = read_name(step, *value);
  }
  check_complete(step, field);
  return step;
}

Json write_step(const Step& step) {
  const std::string& key = forms()[static_cast<std::size_t>(step.kind)].key;
  Json out = Json::object().set_unless("name", step.option("name", "")).set(key, step.subject);
  for (const auto& [name, formula] : step.formulas) out.set(name, write_formula(formula));
  for (const auto& [name, option] : step.options) out.set(name, option);
  if (step.kind == Step::Kind::Repeat) {
    out.set("steps", write_steps(step.branches.front()));
  } else if (!step.branches.empty()) {
    out.set(key, Json::list(step.branches, write_steps));
  }
  return out;
}

}  // namespace

Formula read_formula(const Field& field, std::optional<Dimension> dimension) {
  Formula formula{.place = field.place()};
  if (field.is_flag()) {
    formula.constant = field.flag() ? 1 : 0;
  } else if (!field.is_text() || parse_number(field.text())) {
    formula.constant = field.number();
  } else if (dimension && has_unit(field.text())) {
    formula.constant = field.quantity(*dimension, true);
  }
  formula.text = formula.constant ? fmt::format("{}", *formula.constant) : field.text();
  return formula;
}

Json write_formula(const Formula& formula) {
  return formula.constant ? Json(*formula.constant) : Json(formula.text);
}

std::vector<Step> read_steps(const Field& list) {
  std::vector<Step> steps;
  for (const Field& item : list.items()) steps.push_back(read_step(item));
  if (steps.empty()) {
    list.fail("this list of steps is empty",
              R"(add one, such as {"compute": "update", "flops": "10 * n / ranks"})");
  }
  return steps;
}

Json write_steps(const std::vector<Step>& steps) { return Json::list(steps, write_step); }

const Formula* Step::formula(std::string_view key) const {
  const auto found = formulas.find(key);
  return found == formulas.end() ? nullptr : &found->second;
}

std::string_view Step::option(std::string_view key, std::string_view fallback) const {
  const auto found = options.find(key);
  return found == options.end() ? fallback : found->second;
}

}  // namespace hlogn
