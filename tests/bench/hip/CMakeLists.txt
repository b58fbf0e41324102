include(${PROJECT_SOURCE_DIR}/tests/gpu/Gpu.cmake)
if(KEEL_GPU_TESTS)
  keel_hip_program(bench-hip calls.hip -O2 -Wno-deprecated-declarations)
endif()
