// bench-methods CHANGES: extrapolates with the default method changed as the JSON object says, and
// with a reach of 1. Each line of the input is "strong|weak FILE NODES...", and each line of the
// output has the seconds and the upper bound at those nodes. accuracy.py runs it.

#include <cstdio>
#include <iostream>
#include <sstream>

#include <hlogn/calibrate/extrapolate.hpp>
#include <hlogn/json_reader.hpp>

int main(int argc, char** argv) {
  if (argc != 2) {
    std::fputs("usage: bench-methods CHANGES < CASES\n", stderr);
    return 2;
  }
  const hlogn::Field changes = hlogn::Field::parse(argv[1], "CHANGES");
  changes.allow({"forms", "recency", "anchor", "split_weight"});
  for (std::string line; std::getline(std::cin, line);) {
    std::istringstream words(line);
    std::string scaling;
    std::string file;
    words >> scaling >> file;
    hlogn::ExtrapolateOptions options{scaling == "weak" ? hlogn::Scaling::Weak
                                                        : hlogn::Scaling::Strong};
    for (std::int64_t nodes = 0; words >> nodes;) options.nodes.push_back(nodes);

    hlogn::ExtrapolationMethod& method = options.method.emplace(default_method(options.scaling));
    if (const auto forms = changes.find("forms")) method.forms = forms->texts();
    method.recency = changes.non_negative_or("recency", method.recency);
    method.anchor = changes.non_negative_or("anchor", method.anchor);
    method.split_weight = changes.non_negative_or("split_weight", method.split_weight);
    method.reach_below = method.reach_above = 1;
    for (const hlogn::Forecast& it : extrapolate(hlogn::read_runs(file), options).forecasts) {
      std::printf("%.17g %.17g ", it.seconds.value, it.seconds.high);
    }
    std::puts("");
  }
}
