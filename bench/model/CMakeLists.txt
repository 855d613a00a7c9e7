add_executable(bench-predict predict.cpp)
target_link_libraries(bench-predict PRIVATE hlogn::calibrate)
set_target_properties(bench-predict PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
