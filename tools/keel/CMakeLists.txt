find_package(CLI11 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(KEEL_ELF REQUIRED IMPORTED_TARGET libelf)
add_executable(keel-cli
  child.cpp closing.cpp command.cpp cut.cpp exporting.cpp launch.cpp main.cpp program.cpp progress.cpp
  plugin_check.cpp run_share.cpp services.cpp setup.cpp
  descriptors.cpp export_target.cpp forecast.cpp messages.cpp signal_relay.cpp witness.cpp)
keel_add_parts(keel-cli commands)
target_link_libraries(keel-cli PRIVATE keel_format keel_loader PkgConfig::KEEL_ELF keel_analysis keel_base CLI11::CLI11 ${CMAKE_DL_LIBS})
target_link_options(keel-cli PRIVATE LINKER:--gc-sections)
set_target_properties(keel-cli PROPERTIES OUTPUT_NAME keel RUNTIME_OUTPUT_DIRECTORY ${KEEL_BIN_DIR})
set_source_files_properties(command.cpp PROPERTIES COMPILE_OPTIONS -O0)  # a third of the build time
target_sources(keel-cli PRIVATE companions.cpp event_patterns.cpp samples_file.cpp)
target_sources(keel-cli PRIVATE export_links.cpp importing.cpp mpi_tasks.cpp shared_reading.cpp)
target_sources(keel-cli PRIVATE linkage.cpp plugin_probe.cpp supervised.cpp)
target_sources(keel-cli PRIVATE self_test.cpp)
target_link_libraries(keel-cli PRIVATE keel_self_test)
set_source_files_properties(self_test.cpp PROPERTIES COMPILE_OPTIONS -O0)
install(TARGETS keel-cli RUNTIME DESTINATION bin)
