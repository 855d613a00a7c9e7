foreach(stem test_fluxes test_radiation_input test_radiation_on_gpu)
  hlogn_pytest(${stem}.py LABEL radiation)
  set_property(TEST radiation.${stem} APPEND PROPERTY ENVIRONMENT HLOGN_NETCDF=${NETCDF_LIBRARY})
endforeach()
