# The CMake package: find_package(hlogn) gives hlogn::model.
include(CMakePackageConfigHelpers)
set(destination ${CMAKE_INSTALL_LIBDIR}/cmake/hlogn)
install(EXPORT hlogn NAMESPACE hlogn:: FILE hlognTargets.cmake DESTINATION ${destination})
write_basic_package_version_file(hlognConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/hlognConfig.cmake ${PROJECT_BINARY_DIR}/hlognConfigVersion.cmake
        DESTINATION ${destination})
install(DIRECTORY configs/ DESTINATION ${CMAKE_INSTALL_DATADIR}/hlogn/configs)
install(FILES LICENSE TYPE DOC)
install(DIRECTORY docs/schemas DESTINATION ${CMAKE_INSTALL_DATADIR}/hlogn)
