include(${PROJECT_SOURCE_DIR}/tests/gpu/Gpu.cmake)
if(KEEL_GPU_TESTS)
  keel_add_test(recording UNITY parts.cpp long_runs.cpp polling.cpp LIBRARIES keel_gpu_testing)
endif()
