find_package(Python3 3.10 COMPONENTS Interpreter Development.Module)
if(Python3_FOUND)
  find_package(pybind11 CONFIG)
endif()
if(NOT pybind11_FOUND)
  message(STATUS "hlogn: no Python headers or no pybind11, so no Python module")
  return()
endif()
find_package(fmt REQUIRED)

# The package is put together in build/python, which can then go on PYTHONPATH.
set(package ${CMAKE_CURRENT_BINARY_DIR}/hlogn)
pybind11_add_module(_core NO_EXTRAS bindings.cpp)
target_link_libraries(_core PRIVATE hlogn::calibrate fmt::fmt)
target_compile_definitions(_core PRIVATE HLOGN_VERSION="${PROJECT_VERSION}")
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})

file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/hlogn hlogn/*.py hlogn/*.pyi
     hlogn/py.typed)
foreach(name IN LISTS files)
  configure_file(hlogn/${name} ${package}/${name} COPYONLY)
endforeach()

set(destination lib/python${Python3_VERSION_MAJOR}.${Python3_VERSION_MINOR}/site-packages/hlogn)
install(TARGETS _core DESTINATION ${destination})
install(DIRECTORY hlogn/ DESTINATION ${destination} PATTERN __pycache__ EXCLUDE)
