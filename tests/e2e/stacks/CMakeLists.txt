keel_add_test(stacks UNITY calls.cpp exports.cpp planted.cpp python_code.cpp sampling.cpp
              scripted.cpp LIBRARIES keel_analysis_testing keel_stacks)

include(${PROJECT_SOURCE_DIR}/tests/gpu/Gpu.cmake)
if(KEEL_GPU_TESTS)
  keel_add_test(gpu-stacks gpus.cpp LIBRARIES keel_gpu_testing)
endif()
