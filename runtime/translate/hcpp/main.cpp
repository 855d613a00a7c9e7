#include "command.hpp"
#include "hcpp/translate.hpp"

int main(int argc, char** argv) {
  return hlogn::translate::run_translator(
      {"hlogn-hcpp", R"(Translates "#pragma hcpp" directives into calls of hlogn::loops.)",
       "heat.cpp --out heat.cu -- -Iinclude", "-DHLOGN_HCPP=1",
       hlogn::translate::translate_directives},
      argc, argv);
}
