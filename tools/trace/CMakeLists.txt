find_package(PkgConfig REQUIRED)
find_package(fmt REQUIRED)
pkg_check_modules(KEEL_TRACE_DEPS REQUIRED IMPORTED_TARGET libzstd libdw libelf)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/locate_main\\.cpp$")
keel_internal_library(keel_trace ${sources})
keel_unity_group(keel_trace files *.cpp)
keel_unity_group(keel_trace sorting batch_queue.cpp read_ahead.cpp sorter.cpp)
keel_unity_group(keel_trace symbols symbols*.cpp)  # keel-locate links only these
# In a larger file, GCC inlines less into the loops that run for each event.
set_source_files_properties(decoder.cpp reader.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(keel_trace PUBLIC include)
target_link_libraries(keel_trace PUBLIC keel_base PRIVATE keel_demangle keel_format fmt::fmt Threads::Threads
                      PkgConfig::KEEL_TRACE_DEPS)

add_executable(keel-locate locate_main.cpp)
target_link_libraries(keel-locate PRIVATE keel_trace)
target_link_options(keel-locate PRIVATE LINKER:--gc-sections,--as-needed)
set_target_properties(keel-locate PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${KEEL_LIB_DIR}/keel/bin)
install(TARGETS keel-locate RUNTIME DESTINATION lib/keel/bin)
