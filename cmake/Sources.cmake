# What the functions of Loops.cmake and Dataflow.cmake share.

# Adds files to a target and links it to a runtime. If the project has enabled CUDA, nvcc compiles them.
function(_hlogn_runtime_sources target runtime)
  target_sources(${target} PRIVATE ${ARGN})
  set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES hlogn::${runtime})
  if(CMAKE_CUDA_COMPILER_LOADED)
    set_source_files_properties(${ARGN} PROPERTIES LANGUAGE CUDA)
    # Bodies may then call std::min and the like. CMake before 3.25.2 does not know nvcc's C++20.
    target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr;--extended-lambda>")
    if(NOT CMAKE_CUDA20_STANDARD_COMPILE_OPTION)
      target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:-std=c++20>")
    endif()
  endif()
endfunction()

# The same for what hlogn-TRANSLATOR makes of the files.
function(_hlogn_translated_sources target runtime translator)
  if(NOT TARGET hlogn::${translator})
    message(FATAL_ERROR "hlogn was built without libclang, so it has no hlogn-${translator}")
  endif()
  set(includes "$<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>")
  set(definitions "$<TARGET_PROPERTY:${target},COMPILE_DEFINITIONS>")
  foreach(file IN LISTS ARGN)
    get_filename_component(source ${file} ABSOLUTE)
    get_filename_component(folder ${source} DIRECTORY)
    get_filename_component(stem ${source} NAME_WLE)
    string(MD5 place ${folder})
    string(SUBSTRING ${place} 0 8 place)
    set(output ${CMAKE_CURRENT_BINARY_DIR}/${target}.${translator}/${place}/${stem}.cpp)
    file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${target}.${translator}/${place})
    add_custom_command(
      OUTPUT ${output}
      COMMAND hlogn::${translator} ${source} --out ${output} --depfile ${output}.d --
              "$<$<BOOL:${includes}>:-I$<JOIN:${includes},;-I>>"
              "$<$<BOOL:${definitions}>:-D$<JOIN:${definitions},;-D>>"
      DEPENDS ${source} hlogn::${translator}
      DEPFILE ${output}.d
      COMMAND_EXPAND_LISTS VERBATIM)
    # The file's own headers stay beside it.
    set_source_files_properties(${output} PROPERTIES INCLUDE_DIRECTORIES ${folder})
    _hlogn_runtime_sources(${target} ${runtime} ${output})
  endforeach()
endfunction()
