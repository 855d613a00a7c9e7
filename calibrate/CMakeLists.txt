find_package(fmt REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(hlogn_calibrate STATIC ${sources})
add_library(hlogn::calibrate ALIAS hlogn_calibrate)
hlogn_unity(hlogn_calibrate)
hlogn_optimise_less(hlogn_calibrate)
target_include_directories(hlogn_calibrate PUBLIC include PRIVATE .)
target_link_libraries(hlogn_calibrate PUBLIC hlogn::model PRIVATE Ceres::ceres fmt::fmt
                      $<IF:$<TARGET_EXISTS:yaml-cpp::yaml-cpp>,yaml-cpp::yaml-cpp,yaml-cpp>)
