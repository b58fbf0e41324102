add_library(keel_sdk INTERFACE)
add_library(Keel::sdk ALIAS keel_sdk)
target_include_directories(keel_sdk INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                                              $<INSTALL_INTERFACE:include>)
set_target_properties(keel_sdk PROPERTIES EXPORT_NAME sdk)
include(cmake/KeelAddPlugin.cmake)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(KeelConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
configure_file(cmake/keel.pc.in keel.pc @ONLY)

install(DIRECTORY include/keel DESTINATION include)
install(TARGETS keel_sdk EXPORT KeelTargets)
install(EXPORT KeelTargets NAMESPACE Keel:: DESTINATION lib/cmake/Keel)
install(FILES cmake/KeelConfig.cmake cmake/KeelAddPlugin.cmake cmake/plugin.map
              ${CMAKE_CURRENT_BINARY_DIR}/KeelConfigVersion.cmake
        DESTINATION lib/cmake/Keel)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/keel.pc DESTINATION lib/pkgconfig)
