#include "ep/benchmark.hpp"

int main(int argc, char** argv) {
  return hlogn::workloads::run_program(hlogn::workloads::ep::program(), argc, argv);
}
