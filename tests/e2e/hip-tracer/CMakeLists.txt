include(${PROJECT_SOURCE_DIR}/tests/gpu/Gpu.cmake)
if(KEEL_GPU_TESTS AND KEEL_HIPCC AND TARGET hip-tracer)
  keel_add_test(hip-tracer hip_tracer.cpp LIBRARIES keel_gpu_testing keel_plugin_support)
  find_file(KEEL_HIP_HEADER hip/hip_runtime_api.h HINTS ${KEEL_ROCM_HINTS} PATH_SUFFIXES include)
  add_test(NAME "hip-tracer: the table has the argument types of HIP's header"
           COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/check_table.py ${KEEL_CLANG}
                   ${KEEL_HIP_HEADER} ${PROJECT_SOURCE_DIR}/plugins/hip-tracer/functions.inc)
endif()
