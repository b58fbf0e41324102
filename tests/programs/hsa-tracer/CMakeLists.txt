include(${PROJECT_SOURCE_DIR}/tests/gpu/Gpu.cmake)
if(NOT KEEL_GPU_TESTS)
  return()
endif()
keel_hsa_program(hsa-traced traced.cpp)
target_compile_options(hsa-traced PRIVATE -O0)
keel_offload_program(example-offload ${PROJECT_SOURCE_DIR}/examples/offload.c -g)

keel_add_plugin(stream-setter stream_setter.c)
set_target_properties(stream-setter PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${KEEL_TEST_BIN_DIR}/plugins)

add_library(neighbour-tool MODULE neighbour.cpp)
target_link_libraries(neighbour-tool PRIVATE keel_plugin_support Rocm::hsa_headers ${CMAKE_DL_LIBS})
