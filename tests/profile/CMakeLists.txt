hlogn_pytest(test_inference.py LABEL profile)
if(HLOGN_HAVE_MPI)
  hlogn_pytest(test_profiler.py LABEL profile)
endif()
