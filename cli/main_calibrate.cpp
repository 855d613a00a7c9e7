#include "command.hpp"

int main(int argc, char** argv) {
  std::vector<std::string> words(argv, argv + argc);
  words.front() = "calibrate";
  return hlogn::cli::dispatch(std::move(words));
}
