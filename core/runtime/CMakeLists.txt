find_package(spdlog REQUIRED)
keel_internal_library(keel_runtime
  async_spans.cpp background_thread.cpp batches.cpp call_stacks.cpp checked_calls.cpp clock.cpp
  contexts.cpp critical_section.cpp devices.cpp disk_margin.cpp file.cpp file_thread.cpp
  hash_avx2.cpp hidden_child.cpp log.cpp meta_file.cpp modules.cpp own_libraries.cpp own_stack.cpp
  own_thread.cpp pool.cpp pool_file.cpp process.cpp record.cpp record_general.cpp reentry.cpp
  registry.cpp run_directory.cpp runtime.cpp subscribers.cpp symbols.cpp thread.cpp timers.cpp
  trace.cpp unrecorded.cpp x86_64.cpp)
target_include_directories(keel_runtime PUBLIC include)
target_link_libraries(keel_runtime PUBLIC Keel::sdk PRIVATE keel_format keel_stacks Threads::Threads)

# spdlog's own header-only target links libfmt.so, which must not enter the program.
target_include_directories(keel_runtime SYSTEM PRIVATE
  $<TARGET_PROPERTY:spdlog::spdlog_header_only,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_definitions(keel_runtime PRIVATE FMT_HEADER_ONLY SPDLOG_NO_TLS
  $<TARGET_PROPERTY:spdlog::spdlog_header_only,INTERFACE_COMPILE_DEFINITIONS>)
target_compile_options(keel_runtime PRIVATE -ftls-model=initial-exec)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  set_source_files_properties(record.cpp record_general.cpp PROPERTIES COMPILE_OPTIONS -mprfchw)
  set_source_files_properties(hash_avx2.cpp PROPERTIES COMPILE_OPTIONS "-mavx2;-O3;-funroll-loops")
endif()
