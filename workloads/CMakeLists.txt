add_library(hlogn_workloads STATIC
  common/command_line.cpp common/driver.cpp common/job.cpp common/loop_benchmark.cpp common/settings.cpp
  ep/benchmark.cpp ep/cpu.cpp
  cg/benchmark.cpp cg/cpu_product.cpp cg/grid.cpp cg/host_solver.cpp cg/matrix.cpp cg/sliced.cpp)
target_include_directories(hlogn_workloads PUBLIC .)
target_link_libraries(hlogn_workloads PUBLIC hlogn::loops)
# These let sqrt and comparisons vectorise. Neither changes a result.
set_source_files_properties(ep/cpu.cpp PROPERTIES
                            COMPILE_OPTIONS "-fno-math-errno;-fno-trapping-math")
set_source_files_properties(matmul/cpu.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=fast)

foreach(kernel ep cg stencil matmul mandelbrot sweep subsetsum)
  add_executable(hlogn-${kernel} ${kernel}/main.cpp)
  target_link_libraries(hlogn-${kernel} PRIVATE hlogn_workloads)
  install(TARGETS hlogn-${kernel})
endforeach()
target_sources(hlogn-matmul PRIVATE matmul/cpu.cpp)
if(HLOGN_HAVE_CUDA)
  target_sources(hlogn_workloads PRIVATE ep/gpu.cu cg/device_matrix.cu cg/resident_solver.cu
                                         cg/staged_product.cpp)
  target_sources(hlogn-matmul PRIVATE matmul/gpu.cu)
endif()
hlogn_unity(hlogn_workloads)

foreach(kernel mandelbrot sweep subsetsum)
  hlogn_loop_sources(hlogn-${kernel} ${kernel}/main.cpp)
endforeach()
target_compile_options(hlogn-mandelbrot PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off>"
                       "$<$<COMPILE_LANGUAGE:CUDA>:--fmad=false;-Xcompiler=-ffp-contract=off>")
if(TARGET hlogn::hcpp)
  foreach(kernel mandelbrot sweep)
    hlogn_hcpp_sources(hlogn-${kernel} ${kernel}/directives.cpp)
    target_compile_definitions(hlogn-${kernel} PRIVATE HLOGN_WITH_DIRECTIVES)
  endforeach()
endif()
add_subdirectory(radiation)
if(TARGET hlogn_arrays)
  add_subdirectory(twins)
endif()
add_subdirectory(streams)
