add_library(hlogn_workloads STATIC
  common/driver.cpp common/job.cpp common/settings.cpp
  ep/benchmark.cpp ep/cpu.cpp
  cg/benchmark.cpp cg/cpu_product.cpp cg/grid.cpp cg/host_solver.cpp cg/matrix.cpp cg/sliced.cpp)
target_include_directories(hlogn_workloads PUBLIC .)
target_link_libraries(hlogn_workloads PUBLIC hlogn::platform)
# These let sqrt and comparisons vectorise. Neither changes a result.
set_source_files_properties(ep/cpu.cpp PROPERTIES
                            COMPILE_OPTIONS "-fno-math-errno;-fno-trapping-math")
if(HLOGN_HAVE_CUDA)
  target_sources(hlogn_workloads PRIVATE ep/gpu.cu cg/device_matrix.cu cg/resident_solver.cu
                                         cg/staged_product.cpp)
endif()

foreach(kernel ep cg stencil)
  add_executable(hlogn-${kernel} ${kernel}/main.cpp)
  target_link_libraries(hlogn-${kernel} PRIVATE hlogn_workloads)
  install(TARGETS hlogn-${kernel})
endforeach()
