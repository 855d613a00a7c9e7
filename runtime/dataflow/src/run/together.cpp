#include "run/together.hpp"

#include <hlogn/platform/error.hpp>

namespace hlogn::dataflow {

void together(const platform::Communicator& ranks, const std::function<void()>& step) {
  // Its first letter tells the kind.
  std::string problem;
  try {
    step();
  } catch (const GraphError& error) {
    problem = std::string("G") + error.what();
  } catch (const InputError& error) {
    problem = std::string("I") + error.what();
  } catch (const platform::InputError& error) {
    problem = std::string("I") + error.what();
  } catch (const std::exception& error) {
    problem = std::string("R") + error.what();
  }
  try {
    ranks.refuse_if_any(problem);
  } catch (const platform::InputError& first) {
    const std::string text = first.what() + 1;
    if (first.what()[0] == 'G') throw GraphError(text);
    const std::size_t remedy = text.rfind("; ");
    if (first.what()[0] == 'R') throw RunError(text);
    if (remedy == std::string::npos) throw InputError(text, "see --help");
    throw InputError(text.substr(0, remedy), text.substr(remedy + 2));
  }
}

}  // namespace hlogn::dataflow
