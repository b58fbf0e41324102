find_package(spdlog REQUIRED)
keel_internal_library(keel_runtime
  batches.cpp clerk.cpp clock.cpp contexts.cpp disk_margin.cpp drain.cpp file.cpp guest.cpp log.cpp
  meta_file.cpp modules.cpp own_stack.cpp own_thread.cpp pool.cpp pool_file.cpp process.cpp
  record.cpp registry.cpp run_directory.cpp runtime.cpp subscribers.cpp thread.cpp timers.cpp
  trace.cpp unrecorded.cpp x86_64.cpp call_stacks.cpp own_libraries.cpp reentry.cpp)
target_include_directories(keel_runtime PUBLIC include)
target_sources(keel_runtime PRIVATE async_spans.cpp checked_calls.cpp devices.cpp symbols.cpp unseen_child.cpp)
target_link_libraries(keel_runtime PUBLIC Keel::sdk PRIVATE keel_format keel_stacks Threads::Threads)

# spdlog's own header-only target links libfmt.so, which must not enter the program.
target_include_directories(keel_runtime SYSTEM PRIVATE
  $<TARGET_PROPERTY:spdlog::spdlog_header_only,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_definitions(keel_runtime PRIVATE FMT_HEADER_ONLY SPDLOG_NO_TLS
  $<TARGET_PROPERTY:spdlog::spdlog_header_only,INTERFACE_COMPILE_DEFINITIONS>)
target_compile_options(keel_runtime PRIVATE -ftls-model=initial-exec)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  set_source_files_properties(record.cpp PROPERTIES COMPILE_OPTIONS -mprfchw)
endif()
