set(capture_dir ${PROJECT_SOURCE_DIR}/tests/unit/kfd-uvm)
set(plugin_dir ${PROJECT_SOURCE_DIR}/plugins/kfd-uvm)
set(corpus ${CMAKE_CURRENT_SOURCE_DIR}/corpus)

add_executable(fuzz-kfd-stream-seeded fuzz.cpp seeded.cpp)
target_include_directories(fuzz-kfd-stream-seeded PRIVATE ${capture_dir})
target_link_libraries(fuzz-kfd-stream-seeded PRIVATE keel_kfd_stream)
add_test(NAME "kfd-stream: damaged streams record the same however they are read"
         COMMAND fuzz-kfd-stream-seeded ${corpus}/every-event.txt)

# `cmake --build build -t fuzz-kfd-stream` fuzzes for a minute. It needs libclang-rt-19-dev.
add_custom_target(fuzz-kfd-stream USES_TERMINAL VERBATIM
  COMMAND ${KEEL_CLANGXX} -std=c++20 -O1 -g -fsanitize=fuzzer,address,undefined
          -fno-sanitize-recover=all -I${PROJECT_SOURCE_DIR}/sdk/include -I${plugin_dir}
          -I${capture_dir} ${CMAKE_CURRENT_SOURCE_DIR}/fuzz.cpp ${plugin_dir}/line.cpp
          ${plugin_dir}/recorder.cpp -o fuzzer
  COMMAND ${CMAKE_COMMAND} -E make_directory found
  COMMAND ./fuzzer -max_total_time=60 -max_len=2048 found ${corpus})
