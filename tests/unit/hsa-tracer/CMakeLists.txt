if(NOT TARGET hsa-tracer)
  return()
endif()
set(plugin ${PROJECT_SOURCE_DIR}/plugins/hsa-tracer)

keel_add_test(hsa-tracer-unit decoding_test.cpp LIBRARIES Rocm::hsa_headers keel_plugin_support
                                                          keel_demangle Threads::Threads)
target_include_directories(test-hsa-tracer-unit PRIVATE ${plugin})

function(check_api_table release include_dir)
  set(name "hsa-tracer-unit: the API table agrees with the headers of ${release}")
  add_test(NAME ${name} COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/check_api_table.py
                                ${plugin}/api_table.hpp ${include_dir}/hsa)
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
endfunction()
check_api_table("this build" ${KEEL_HSA_INCLUDE_DIR})
check_api_table("ROCm 6" ${PROJECT_BINARY_DIR}/conda/rocm6/include)
