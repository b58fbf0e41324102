include(${PROJECT_SOURCE_DIR}/tests/gpu/Gpu.cmake)
if(KEEL_GPU_TESTS)
  keel_add_test(gpu-harm starts.cpp records.cpp footprint.cpp LIBRARIES keel_gpu_testing)
endif()
