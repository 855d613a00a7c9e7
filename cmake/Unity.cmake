# hlogn_unity(TARGET...): with HLOGN_UNITY, the sources that each has from one folder are compiled
# as one. Most of a small file's time goes on its headers, so this halves the build and the lint.
# The private names of such files must differ. A file with compile options of its own stays apart.

function(hlogn_unity)
  if(NOT HLOGN_UNITY)
    return()
  endif()
  foreach(target IN LISTS ARGN)
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP
                          UNITY_BUILD_CODE_BEFORE_INCLUDE "// NOLINTNEXTLINE(bugprone-suspicious-include)")
    get_target_property(sources ${target} SOURCES)
    foreach(source IN LISTS sources)
      get_filename_component(path ${source} ABSOLUTE)
      get_filename_component(folder ${path} DIRECTORY)
      get_filename_component(group ${folder} NAME)
      get_source_file_property(generated ${source} GENERATED)
      if(source MATCHES "\\.cpp$" AND NOT generated AND NOT folder STREQUAL CMAKE_CURRENT_BINARY_DIR)
        set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
      endif()
    endforeach()
  endforeach()
endfunction()
