find_package(BLAS QUIET)
if(NOT BLAS_FOUND)
  message(STATUS "hlogn: no BLAS, so no arrays")
  return()
endif()

add_library(hlogn_arrays STATIC src/algebra.cpp src/arrays.cpp src/distribution.cpp src/engine.cpp
                                src/ghosts.cpp src/host.cpp src/routes.cpp src/segment.cpp
                                src/store.cpp src/transfer.cpp src/window.cpp)
add_library(hlogn::arrays ALIAS hlogn_arrays)
set_target_properties(hlogn_arrays PROPERTIES EXPORT_NAME arrays)
target_include_directories(hlogn_arrays PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                                               $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(hlogn_arrays PUBLIC hlogn::model hlogn::platform
                                   PRIVATE ${BLAS_LIBRARIES} ${CMAKE_DL_LIBS})
if(HLOGN_HAVE_CUDA)
  target_sources(hlogn_arrays PRIVATE src/cuda_accelerator.cu)
  set_source_files_properties(src/cuda_accelerator.cu PROPERTIES
                              COMPILE_DEFINITIONS HLOGN_CUDA_LIBRARIES="${CUDAToolkit_LIBRARY_DIR}")
endif()
hlogn_unity(hlogn_arrays)
install(TARGETS hlogn_arrays EXPORT hlogn_runtime)
install(DIRECTORY include/ TYPE INCLUDE)
