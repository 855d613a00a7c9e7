# The CMake package: find_package(hlogn) gives hlogn::model, and its components hlogn::loops,
# hlogn::arrays and hlogn::dataflow.
include(CMakePackageConfigHelpers)
set(destination ${CMAKE_INSTALL_LIBDIR}/cmake/hlogn)
install(EXPORT hlogn NAMESPACE hlogn:: FILE hlognTargets.cmake DESTINATION ${destination})
if(TARGET hlogn_loops)
  install(EXPORT hlogn_runtime NAMESPACE hlogn:: FILE hlognRuntimeTargets.cmake DESTINATION ${destination})
endif()
configure_file(cmake/hlognConfig.cmake.in hlognConfig.cmake @ONLY)
write_basic_package_version_file(hlognConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/Dataflow.cmake cmake/Loops.cmake cmake/Sources.cmake
              ${PROJECT_BINARY_DIR}/hlognConfig.cmake ${PROJECT_BINARY_DIR}/hlognConfigVersion.cmake
        DESTINATION ${destination})
install(DIRECTORY configs/ DESTINATION ${CMAKE_INSTALL_DATADIR}/hlogn/configs)
install(FILES LICENSE TYPE DOC)
install(DIRECTORY docs/schemas DESTINATION ${CMAKE_INSTALL_DATADIR}/hlogn)
