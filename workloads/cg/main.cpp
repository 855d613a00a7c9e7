#include "cg/benchmark.hpp"

int main(int argc, char** argv) {
  return hlogn::workloads::run_program(hlogn::workloads::cg::program(), argc, argv);
}
