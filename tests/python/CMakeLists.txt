if(TARGET _core)
  hlogn_pytest(test_package.py LABEL python)
endif()
