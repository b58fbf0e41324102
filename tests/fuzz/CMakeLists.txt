# `cmake --build build -t fuzz` runs every harness under libFuzzer, ASan and UBSan, and `-t fuzz-NAME`
# runs one. Both build this project again, with Clang and KEEL_LIBFUZZER on, in build/libfuzzer.
set(KEEL_FUZZ_SECONDS 60 CACHE STRING "How long libFuzzer runs each harness")
set(libfuzzer_dir ${PROJECT_BINARY_DIR}/libfuzzer)
set(libfuzzer_flags "-O1 -g -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all")
# For speed. To see where memory was allocated, give the input that failed to the harness yourself.
set(libfuzzer_variables TMPDIR=/dev/shm ASAN_OPTIONS=quarantine_size_mb=16:malloc_context_size=0)
add_custom_target(libfuzzer-tree VERBATIM
  COMMAND ${CMAKE_COMMAND} -S ${PROJECT_SOURCE_DIR} -B ${libfuzzer_dir} -G ${CMAKE_GENERATOR}
          --log-level=WARNING -DCMAKE_BUILD_TYPE=None -DKEEL_BUILD_TESTS=ON -DKEEL_LIBFUZZER=ON
          -DCMAKE_C_COMPILER=${KEEL_CLANG} -DCMAKE_CXX_COMPILER=${KEEL_CLANGXX}
          "-DCMAKE_CXX_FLAGS=${libfuzzer_flags} -D_GLIBCXX_ASSERTIONS")
add_custom_target(fuzz)

add_library(keel_fuzz_seeded STATIC seeded.cpp)

# keel_add_fuzzer(NAME CLAIM SOURCE... CORPUS FOLDER... RUNS COUNT [MAX_BYTES SIZE] [LIBRARIES ...])
# The sources define LLVMFuzzerTestOneInput; see <fuzz.hpp>. They make the program fuzzer-NAME, the
# target fuzz-NAME, and the test "fuzz: CLAIM", which tries COUNT seeded mutations of the corpus.
function(keel_add_fuzzer name claim)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "RUNS;MAX_BYTES" "CORPUS;LIBRARIES")
  list(TRANSFORM arg_CORPUS PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/ REGEX "^[^/]")
  if(NOT arg_MAX_BYTES)
    set(arg_MAX_BYTES 4096)
  endif()

  add_executable(fuzzer-${name} ${arg_UNPARSED_ARGUMENTS})
  target_include_directories(fuzzer-${name} PRIVATE ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
  target_link_libraries(fuzzer-${name} PRIVATE ${arg_LIBRARIES})
  if(KEEL_LIBFUZZER)
    target_link_options(fuzzer-${name} PRIVATE -fsanitize=fuzzer)
    return()
  endif()
  target_link_libraries(fuzzer-${name} PRIVATE keel_fuzz_seeded)
  add_test(NAME "fuzz: ${claim}" COMMAND fuzzer-${name} ${arg_RUNS} ${arg_CORPUS})
  set_tests_properties("fuzz: ${claim}" PROPERTIES TIMEOUT 300)

  set(found ${libfuzzer_dir}/found/${name})
  add_custom_target(fuzz-${name} USES_TERMINAL VERBATIM
    COMMAND ${CMAKE_COMMAND} --build ${libfuzzer_dir} -t fuzzer-${name}
    COMMAND ${CMAKE_COMMAND} -E make_directory ${found}
    COMMAND ${CMAKE_COMMAND} -E env ${libfuzzer_variables} ${libfuzzer_dir}/tests/bin/fuzzer-${name}
            -max_total_time=${KEEL_FUZZ_SECONDS} -entropic=0 -print_funcs=0 -verbosity=0 -print_final_stats=1
            -max_len=${arg_MAX_BYTES} -timeout=10 -artifact_prefix=${found}- ${found} ${arg_CORPUS})
  add_dependencies(fuzz-${name} libfuzzer-tree)
  add_dependencies(fuzz fuzz-${name})
endfunction()

keel_add_subdirectories(.)
