#include "command.hpp"
#include "streamcc/translate.hpp"

int main(int argc, char** argv) {
  using namespace hlogn::translate;
  return run_translator(
      {"hlogn-streamcc", "Translates C with VNODE and PIPE into a program for MPI and CUDA.",
       "edges.stream --out edges.cu -- -Iinclude", "-DHLOGN_STREAMCC=1", translate_stream,
       kStreamPrelude},
      argc, argv);
}
