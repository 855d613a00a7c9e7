# Language settings, and the optional toolchains: sets HLOGN_HAVE_MPI and HLOGN_HAVE_CUDA.

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
# Installed programs keep finding the MPI and the libraries that they were built with.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wno-missing-field-initializers>")
if(HLOGN_WERROR)
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Werror>")
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # g++ 12 warns falsely inside std::string's operator+ (GCC bug 105329).
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wno-restrict>")
endif()

# For targets whose time is not in their own loops. They compile in three quarters of the time.
function(hlogn_optimise_less target)
  target_compile_options(${target} PRIVATE "$<$<CONFIG:Release>:-O2;-fno-inline-functions>")
endfunction()

find_package(PkgConfig)

set(HLOGN_HAVE_MPI OFF)
# Debian's openmpi-bin has mpicxx but no header, on which find_package(MPI) stops with an error.
find_program(HLOGN_MPICXX mpicxx)
if(HLOGN_MPI AND HLOGN_MPICXX AND NOT MPI_CXX_COMPILER)
  execute_process(COMMAND ${HLOGN_MPICXX} -E -x c++ -include mpi.h /dev/null
                  RESULT_VARIABLE lacks_header OUTPUT_QUIET ERROR_QUIET)
endif()
if(lacks_header)
  message(STATUS "hlogn: mpicxx finds no mpi.h, so no probes and no kernels")
elseif(HLOGN_MPI)
  set(MPI_CXX_SKIP_MPICXX ON CACHE BOOL "The C interface is all that hlogn uses")
  find_package(MPI COMPONENTS CXX)
  find_package(OpenMP COMPONENTS CXX)
  if(MPI_FOUND AND OpenMP_FOUND)
    set(HLOGN_HAVE_MPI ON)
  else()
    message(STATUS "hlogn: no MPI or no OpenMP, so no probes and no kernels")
  endif()
endif()

set(HLOGN_HAVE_CUDA OFF)
if(HLOGN_CUDA AND HLOGN_HAVE_MPI)
  include(CheckLanguage)
  check_language(CUDA)
  if(CMAKE_CUDA_COMPILER)
    if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
      # Machine code for Hopper; any other GPU from Turing on compiles the PTX at first use.
      set(CMAKE_CUDA_ARCHITECTURES "75-virtual;90-real" CACHE STRING "CUDA architectures")
    endif()
    enable_language(CUDA)
    find_package(CUDAToolkit REQUIRED)
    # CMake before 3.25.2 does not know that nvcc has C++20.
    set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
    set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
    set(CMAKE_CUDA_STANDARD 20)
    # The static runtime loads the driver lazily, so the programs start on a host with none.
    set(CMAKE_CUDA_RUNTIME_LIBRARY Static)
    set(HLOGN_HAVE_CUDA ON)
  else()
    message(STATUS "hlogn: no nvcc, so no GPU paths")
  endif()
endif()
