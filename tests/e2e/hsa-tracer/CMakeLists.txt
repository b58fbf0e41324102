include(${PROJECT_SOURCE_DIR}/tests/gpu/Gpu.cmake)
if(KEEL_GPU_TESTS)
  keel_add_test(hsa-tracer calls_test.cpp gpu_work_test.cpp times_test.cpp LIBRARIES keel_gpu_testing)
endif()
