// The thin layer under the package hlogn. Results cross as the JSON that the commands print, so
// that the two cannot drift apart.

#include <fmt/format.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <hlogn/calibrate/calibrate.hpp>
#include <hlogn/files.hpp>
#include <hlogn/predict.hpp>

namespace py = pybind11;

namespace hlogn {
namespace {

Machine calibrate_file(const std::string& cluster, const std::optional<std::string>& model,
                       bool piecewise, std::optional<bool> probe, const std::string& journal,
                       const std::string& programs, const py::function& progress) {
  CalibrateOptions options{.fit = {.piecewise_baseline = piecewise},
                           .jobs = {.journal = journal, .programs = programs},
                           .probe = probe};
  if (model) options.fit.model = model_named(*model);
  options.jobs.progress = [&](std::string_view text) {
    const py::gil_scoped_acquire lock;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    if (!text.empty()) progress(text);
  };
  const py::gil_scoped_release unlock;
  return calibrate(load_cluster(cluster), options).machine;
}

std::string predict_workload(const Machine& machine, const std::string& name,
                             const std::map<std::string, std::string>& given,
                             const std::vector<std::int64_t>& nodes,
                             std::optional<int> ranks_per_node, std::optional<int> threads,
                             bool best) {
  const Settings settings(given.begin(), given.end());
  const Workload workload = load_workload(name);
  Predictor predictor(machine, workload, settings);
  std::vector<Prediction> predictions;
  predictions.reserve(nodes.size());
  for (const std::int64_t count : nodes) {
    predictions.push_back(best ? predict_best(machine, workload, settings, count)
                               : predictor.predict({count, ranks_per_node, threads}));
  }
  return to_json({machine.name, name_of(machine.model), workload.name}, predictions);
}

std::string predict_collectives(const Machine& machine, const std::string& collective,
                                const std::vector<double>& sizes,
                                const std::vector<std::int64_t>& nodes,
                                std::optional<int> ranks_per_node, const std::string& algorithm,
                                const std::string& memory) {
  std::vector<Prediction> predictions;
  for (const std::int64_t count : nodes) {
    for (const double bytes : sizes) {
      predictions.push_back(predict_collective(machine, {collective, bytes, algorithm, memory},
                                               {count, ranks_per_node}));
    }
  }
  return to_json({machine.name, name_of(machine.model), collective}, predictions);
}

}  // namespace
}  // namespace hlogn

PYBIND11_MODULE(_core, module) {
  using namespace hlogn;
  using Unlocked = py::call_guard<py::gil_scoped_release>;
  module.attr("__version__") = HLOGN_VERSION;
  py::register_exception<InputError>(module, "InputError", PyExc_ValueError);
  py::register_exception<RunError>(module, "RunError", PyExc_RuntimeError);

  py::class_<Machine>(module, "Machine", "A cluster's fitted parameters.")
      .def_readonly("name", &Machine::name)
      .def_readonly("notes", &Machine::notes)
      .def_property_readonly("model", [](const Machine& m) { return name_of(m.model); })
      .def_property_readonly("nodes", &Machine::nodes)
      .def("to_json", [](const Machine& m) { return to_json(m); })
      .def(
          "save",
          [](const Machine& m, const py::object& file) {
            const auto path = py::module_::import("os").attr("fsencode")(file);
            write_atomically(path.cast<std::string>(), to_json(m));
          },
          py::arg("file"), "Writes the file that the commands read.")
      .def("__repr__",
           [](const Machine& m) {
             return fmt::format("<hlogn.Machine {}: {} nodes, {}>", in_quotes(m.name), m.nodes(),
                                name_of(m.model));
           })
      .def(py::pickle([](const Machine& m) { return to_json(m); },
                      [](const std::string& json) { return parse_machine(json, "pickle"); }));

  module.def("load_machine", [](const std::string& file) { return load_machine(file); });
  module.def("calibrate", calibrate_file);
  module.def("predict_workload", predict_workload, Unlocked());
  module.def("predict_collective", predict_collectives, Unlocked());
}
