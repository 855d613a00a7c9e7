if(TARGET _core)
  foreach(name bad_input docs notebooks package plots report schemas wheel)
    hlogn_pytest(test_${name}.py LABEL python SHARED)
  endforeach()
  # Where ccache has nothing, it compiles the whole library. CTest starts the costliest first.
  set_tests_properties(python.test_wheel PROPERTIES TIMEOUT 1500 COST 100)
endif()
