hlogn_gtest(calibrate_tests LABEL calibrate LIBRARIES hlogn::calibrate
            SOURCES fit_curve_test.cpp fit_machine_test.cpp import_test.cpp)
hlogn_pytest(test_commands.py LABEL calibrate)
hlogn_pytest(test_real_logs.py LABEL calibrate)
hlogn_pytest(test_replay.py LABEL calibrate)
if(HLOGN_HAVE_MPI)
  hlogn_pytest(test_launching.py LABEL calibrate)
endif()
