include(${PROJECT_SOURCE_DIR}/tests/gpu/Gpu.cmake)
if(NOT KEEL_GPU_TESTS OR NOT KEEL_HIPCC)
  return()
endif()
keel_hip_program(hip-user user.hip -Wno-deprecated-declarations)

# The same object as a library that is linked to HIP and roctx, as PyTorch's are.
function(hip_user_library name hip)
  set(library ${KEEL_TEST_BIN_DIR}/${name})
  add_custom_command(OUTPUT ${library} DEPENDS ${KEEL_TEST_BIN_DIR}/hip-user roctx-old VERBATIM
    COMMAND ${CMAKE_CXX_COMPILER} -shared -pthread ${KEEL_TEST_BIN_DIR}/hip-user.o -o ${library}
            -Wl,--no-as-needed,-rpath,$ORIGIN ${hip} $<TARGET_FILE:roctx-old>)
  add_custom_target(program-${name} ALL DEPENDS ${library})
  add_dependencies(program-${name} program-hip-user)
endfunction()
hip_user_library(hip-user-library -lamdhip64)
if(EXISTS ${PROJECT_BINARY_DIR}/conda/rocm6/lib/libamdhip64.so)
  hip_user_library(hip-user-library-rocm6 ${PROJECT_BINARY_DIR}/conda/rocm6/lib/libamdhip64.so)
endif()
