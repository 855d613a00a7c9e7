#include "command.hpp"

int main(int argc, char** argv) { return hlogn::cli::dispatch({argv + 1, argv + argc}); }
