# Programs, plugins and data that tests and benchmarks run; testing::built(NAME) finds them here.
set(KEEL_TEST_BIN_DIR ${PROJECT_BINARY_DIR}/tests/bin)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${KEEL_TEST_BIN_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${KEEL_TEST_BIN_DIR})
file(MAKE_DIRECTORY ${KEEL_TEST_BIN_DIR})

# keel_add_test(NAME SOURCE... [LIBRARIES LIBRARY...]): each TEST_CASE becomes a CTest test that is
# called "NAME: case".
function(keel_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "LIBRARIES")
  add_executable(test-${name} ${arg_UNPARSED_ARGUMENTS})
  target_link_libraries(test-${name} PRIVATE keel_testing ${arg_LIBRARIES})
  target_compile_options(test-${name} PRIVATE -O0)  # builds three times as fast
  keel_precompile(test-${name} keel_test_headers)
  doctest_discover_tests(test-${name} TEST_PREFIX "${name}: "
                         PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 300)
endfunction()

# keel_foreign_program(OUTPUT COMPILER SOURCE [FLAG...]) builds a test program with a compiler other
# than the project's. If COMPILER was not found it builds nothing, and tests that need it skip.
function(keel_foreign_program output compiler source)
  if(NOT compiler)
    return()
  endif()
  cmake_path(ABSOLUTE_PATH source)
  add_custom_command(OUTPUT ${KEEL_TEST_BIN_DIR}/${output} DEPENDS ${source} VERBATIM
                     COMMAND ${compiler} ${source} -o ${KEEL_TEST_BIN_DIR}/${output} ${ARGN})
  add_custom_target(program-${output} ALL DEPENDS ${KEEL_TEST_BIN_DIR}/${output})
endfunction()

find_program(KEEL_CLANG NAMES clang-19 clang)
find_program(KEEL_CLANGXX NAMES clang++-19 clang++)
find_program(KEEL_FLANG NAMES flang-new-19 flang-19 flang)
find_program(KEEL_GFORTRAN NAMES gfortran)
find_program(KEEL_HIPCC NAMES hipcc HINTS ${KEEL_ROCM_HINTS} PATH_SUFFIXES bin)
