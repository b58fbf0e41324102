include(${PROJECT_SOURCE_DIR}/tests/gpu/Gpu.cmake)
if(KEEL_GPU_TESTS AND TARGET pal-counters)
  keel_add_test(gpu-faults gpu_faults.cpp LIBRARIES keel_gpu_testing)
endif()
