include(${PROJECT_SOURCE_DIR}/tests/gpu/Gpu.cmake)
if(KEEL_GPU_TESTS)
  keel_hsa_program(bench-dispatch dispatch.cpp)
endif()
