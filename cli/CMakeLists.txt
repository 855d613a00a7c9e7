find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/main[^/]*$")
add_library(hlogn_cli STATIC ${sources})
hlogn_unity(hlogn_cli)
target_compile_definitions(hlogn_cli PRIVATE HLOGN_VERSION="${PROJECT_VERSION}")
target_link_libraries(hlogn_cli PUBLIC hlogn::calibrate PRIVATE CLI11::CLI11 fmt::fmt)
# Reading a command line takes no time, but optimising CLI11 does.
set_source_files_properties(dispatch.cpp PROPERTIES COMPILE_OPTIONS -O0)

add_executable(hlogn main.cpp)
add_executable(hlogn-calibrate main_calibrate.cpp)
foreach(program hlogn hlogn-calibrate)
  target_link_libraries(${program} PRIVATE hlogn_cli)
  install(TARGETS ${program})
endforeach()
