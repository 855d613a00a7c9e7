# Debian's cpp-httplib is a library with a pkg-config file, and conda-forge's a header alone.
if(PKG_CONFIG_FOUND)
  pkg_check_modules(HTTPLIB QUIET cpp-httplib)
endif()
find_path(HTTPLIB_HEADER_DIR httplib.h HINTS ${HTTPLIB_INCLUDE_DIRS})
if(NOT HTTPLIB_HEADER_DIR)
  message(STATUS "hlogn: no cpp-httplib, so no monitor")
  return()
endif()

foreach(kind html css js)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page/page.${kind})
  file(READ page/page.${kind} ${kind})
endforeach()
configure_file(page.hpp.in page.hpp @ONLY)

find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
add_executable(hlogn-monitor gpus.cpp main.cpp snapshot.cpp)
target_include_directories(hlogn-monitor SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR} ${HTTPLIB_HEADER_DIR})
target_link_libraries(hlogn-monitor PRIVATE hlogn::platform fmt::fmt nlohmann_json::nlohmann_json
                                            ${CMAKE_DL_LIBS})
if(HTTPLIB_HEADER_DIR IN_LIST HTTPLIB_INCLUDE_DIRS OR HTTPLIB_HEADER_DIR STREQUAL HTTPLIB_INCLUDEDIR)
  target_compile_options(hlogn-monitor PRIVATE ${HTTPLIB_CFLAGS_OTHER})
  target_link_libraries(hlogn-monitor PRIVATE ${HTTPLIB_LINK_LIBRARIES})
endif()
# It works once a second, and optimising its libraries' templates takes longer than that saves.
target_compile_options(hlogn-monitor PRIVATE -O0)
install(TARGETS hlogn-monitor)
