include(${PROJECT_SOURCE_DIR}/tests/gpu/Gpu.cmake)
if(NOT KEEL_GPU_TESTS)
  return()
endif()
keel_hsa_program(hsa-queues-program program.cpp)
target_link_libraries(hsa-queues-program PRIVATE ${CMAKE_DL_LIBS})

keel_add_plugin(queue-probe probe.cpp)
target_link_libraries(queue-probe PRIVATE keel_plugin_support Rocm::hsa_headers)
set_target_properties(queue-probe PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${KEEL_TEST_BIN_DIR}/plugins)

add_library(pass-through-tool MODULE pass_through.cpp)
target_link_libraries(pass-through-tool PRIVATE keel_plugin_support Rocm::hsa_headers)

add_library(newer-table-tool MODULE newer_table.cpp)
target_link_libraries(newer-table-tool PRIVATE keel_plugin_support Rocm::hsa_headers)
foreach(target newer-table-tool hsa-queues-program)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/plugins/hsa-queues)
endforeach()

# The assembly ends with what the compiler knows of each kernel.
keel_code_objects(registers registers.cl)
keel_code_objects(registers-assembly registers.cl -S)
