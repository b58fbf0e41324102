find_package(CLI11 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(KEEL_ELF REQUIRED IMPORTED_TARGET libelf)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(keel-cli ${sources})
keel_add_parts(keel-cli commands)
target_link_libraries(keel-cli PRIVATE keel_format keel_loader PkgConfig::KEEL_ELF keel_analysis keel_base
                                       keel_self_test CLI11::CLI11 ${CMAKE_DL_LIBS})
target_link_options(keel-cli PRIVATE LINKER:--gc-sections)
set_target_properties(keel-cli PROPERTIES OUTPUT_NAME keel RUNTIME_OUTPUT_DIRECTORY ${KEEL_BIN_DIR})
install(TARGETS keel-cli RUNTIME DESTINATION bin)

keel_unity_group(keel-cli shared *.cpp)
keel_unity_group(keel-cli commands commands/*.cpp)
# These have little to compute, and their templates take long to optimise.
set_source_files_properties(command.cpp self_test.cpp PROPERTIES COMPILE_OPTIONS -O0)
