include(${PROJECT_SOURCE_DIR}/tests/gpu/Gpu.cmake)
if(KEEL_GPU_TESTS)
  keel_hip_program(bench-host-time host_time.hip -O2)
endif()
