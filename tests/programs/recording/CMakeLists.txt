keel_foreign_program(recording-parts "${KEEL_CLANG}" parts.c -O1 -g -fopenmp
                     -I${PROJECT_SOURCE_DIR}/sdk/include)

include(${PROJECT_SOURCE_DIR}/tests/gpu/Gpu.cmake)
if(KEEL_GPU_TESTS)
  keel_hsa_program(recording-kernels kernels.cpp)
  target_link_libraries(recording-kernels PRIVATE Keel::sdk)
endif()
