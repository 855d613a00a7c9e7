# Adds source files that have cooperative loops to a target, and links it to hlogn::loops. If the
# project has enabled CUDA, nvcc compiles them, so that their loops run on GPUs too.
#
#   hlogn_loop_sources(TARGET FILE...)    loops that call the library
#   hlogn_hcpp_sources(TARGET FILE...)    loops under "#pragma hcpp"

include(${CMAKE_CURRENT_LIST_DIR}/Sources.cmake)

function(hlogn_loop_sources target)
  _hlogn_runtime_sources(${target} loops ${ARGN})
endfunction()

function(hlogn_hcpp_sources target)
  _hlogn_translated_sources(${target} loops hcpp ${ARGN})
endfunction()
