include(${PROJECT_SOURCE_DIR}/tests/gpu/Gpu.cmake)
if(NOT KEEL_GPU_TESTS OR NOT KEEL_HIPCC)
  return()
endif()
keel_hip_program(hip-user user.hip -Wno-deprecated-declarations)

# Linked to HIP and roctx, as PyTorch's libraries are.
keel_hip_library(hip-user-library hip-user roctx-old)
