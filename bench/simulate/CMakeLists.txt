add_executable(bench-analytic analytic.cpp)
target_link_libraries(bench-analytic PRIVATE hlogn::model)
set_target_properties(bench-analytic PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
