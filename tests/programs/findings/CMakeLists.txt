keel_foreign_program(faulty-openmp "${KEEL_CLANG}" faulty.c -O1 -g -fopenmp)
keel_foreign_program(omp-verdicts "${KEEL_CLANG}" verdicts.c -O1 -g -fopenmp)

include(${PROJECT_SOURCE_DIR}/tests/gpu/Gpu.cmake)
if(KEEL_GPU_TESTS)
  keel_hip_program(faulty-hip faulty.hip)
  keel_hip_program(stalls-hip stalls.hip -g)
endif()
