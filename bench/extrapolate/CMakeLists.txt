add_executable(bench-methods methods.cpp)
target_link_libraries(bench-methods PRIVATE hlogn::calibrate)
set_target_properties(bench-methods PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
