# The two roctx libraries, in a folder of their own so that a program can also fail to find them.
add_library(roctx-old SHARED library.c)
target_compile_definitions(roctx-old PUBLIC ROCTX_OLD)
target_link_options(roctx-old PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/old.map)
set_target_properties(roctx-old PROPERTIES OUTPUT_NAME roctx64 SOVERSION 4)
add_library(roctx-new SHARED library.c)
set_target_properties(roctx-new PROPERTIES OUTPUT_NAME rocprofiler-sdk-roctx SOVERSION 1)
set_target_properties(roctx-old roctx-new PROPERTIES
                      LIBRARY_OUTPUT_DIRECTORY ${KEEL_TEST_BIN_DIR}/roctx)

foreach(library old new)
  foreach(program markers-${library} markers-${library}-missing)
    add_executable(${program} annotated.c)
    target_link_libraries(${program} PRIVATE roctx-${library} Threads::Threads)
  endforeach()
  set_target_properties(markers-${library}-missing PROPERTIES SKIP_BUILD_RPATH ON)
endforeach()
add_executable(markers-weak annotated.c)
target_compile_definitions(markers-weak PRIVATE ROCTX_WEAK)
target_link_libraries(markers-weak PRIVATE Threads::Threads)

# The header is for old compilers' dialects and programs that are not position-independent too.
add_executable(markers-own-header own_header.cpp)
target_link_libraries(markers-own-header PRIVATE Keel::sdk Threads::Threads)
target_compile_options(markers-own-header PRIVATE -Wpedantic -fno-pie)
target_link_options(markers-own-header PRIVATE -no-pie)
set_target_properties(markers-own-header PROPERTIES CXX_STANDARD 11 POSITION_INDEPENDENT_CODE OFF)

add_executable(markers-static static.c)
target_link_libraries(markers-static PRIVATE Keel::sdk)
target_link_options(markers-static PRIVATE -static)

add_executable(markers-late-kernels late_kernels.cpp)
target_link_libraries(markers-late-kernels PRIVATE Keel::sdk Threads::Threads)
target_compile_options(markers-late-kernels PRIVATE -O0)

keel_foreign_program(markers-regions ${KEEL_CLANG} regions.c -fopenmp -std=c99 -Wall -Wpedantic
                     -Werror -I${PROJECT_SOURCE_DIR}/sdk/include)
