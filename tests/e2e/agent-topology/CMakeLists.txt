keel_add_test(agent-topology agents_test.cpp LIBRARIES Keel::sdk)

include(${PROJECT_SOURCE_DIR}/tests/gpu/Gpu.cmake)
if(KEEL_GPU_TESTS)
  keel_add_test(agent-topology-runtimes runtimes_test.cpp LIBRARIES keel_gpu_testing)
  keel_add_test(bandwidth bandwidth_test.cpp LIBRARIES keel_gpu_testing)
endif()
