add_executable(bench-radiation variants.cpp)
target_link_libraries(bench-radiation PRIVATE hlogn_radiation hlogn_radiation_flags)
set_target_properties(bench-radiation PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
if(HLOGN_HAVE_CUDA)
  target_sources(bench-radiation PRIVATE gpu_variants.cu)
endif()
