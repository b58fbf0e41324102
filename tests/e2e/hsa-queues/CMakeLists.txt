include(${PROJECT_SOURCE_DIR}/tests/gpu/Gpu.cmake)
if(KEEL_GPU_TESTS)
  keel_add_test(hsa-queues hsa_queues.cpp LIBRARIES keel_gpu_testing keel_plugin_support
                                                    Rocm::hsa_headers)
endif()
