find_package(PkgConfig REQUIRED)
find_package(fmt REQUIRED)
pkg_check_modules(KEEL_TRACE_DEPS REQUIRED IMPORTED_TARGET libzstd libdw libelf)
keel_internal_library(keel_trace
  close.cpp decoder.cpp frames.cpp locations.cpp pieces.cpp pool.cpp process_files.cpp
  reader.cpp schemas.cpp sorter.cpp symbols.cpp symbols_code.cpp symbols_names.cpp)
target_sources(keel_trace PRIVATE failures.cpp fallback_meanings.cpp listing.cpp liveness.cpp unrecorded.cpp)
target_sources(keel_trace PRIVATE read_ahead.cpp relay.cpp scratch_file.cpp work_names.cpp writer.cpp)
target_sources(keel_trace PRIVATE libraries.cpp own_code.cpp sample_files.cpp sample_pass.cpp samples.cpp
               stack_book.cpp symbols_index.cpp symbols_unit.cpp symbols_zstd.cpp)
target_sources(keel_trace PRIVATE agent_numbers.cpp time_check.cpp)
target_include_directories(keel_trace PUBLIC include)
target_link_libraries(keel_trace PUBLIC keel_base PRIVATE keel_demangle keel_format fmt::fmt Threads::Threads
                      PkgConfig::KEEL_TRACE_DEPS)

add_executable(keel-locate locate_main.cpp)
target_link_libraries(keel-locate PRIVATE keel_trace)
target_link_options(keel-locate PRIVATE LINKER:--gc-sections,--as-needed)
set_target_properties(keel-locate PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${KEEL_LIB_DIR}/keel/bin)
install(TARGETS keel-locate RUNTIME DESTINATION lib/keel/bin)
