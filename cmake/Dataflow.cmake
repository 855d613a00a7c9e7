# Adds the source files of a dataflow program to a target, and links it to hlogn::dataflow. If the
# project has enabled CUDA, nvcc compiles them, so that their nodes run on GPUs too.
#
#   hlogn_dataflow_sources(TARGET FILE...)    C++ that calls the library
#   hlogn_stream_sources(TARGET FILE...)      C with VNODE and PIPE

include(${CMAKE_CURRENT_LIST_DIR}/Sources.cmake)

function(hlogn_dataflow_sources target)
  _hlogn_runtime_sources(${target} dataflow ${ARGN})
endfunction()

function(hlogn_stream_sources target)
  _hlogn_translated_sources(${target} dataflow streamcc ${ARGN})
endfunction()
