include(${PROJECT_SOURCE_DIR}/tests/gpu/Gpu.cmake)
if(KEEL_GPU_TESTS)
  keel_add_test(kfd-uvm kfd_uvm.cpp LIBRARIES keel_gpu_testing)
endif()
