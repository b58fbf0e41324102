include(Gpu.cmake)
if(NOT KEEL_GPU_TESTS)
  message(STATUS "The GPU tests are skipped: they need keel-gpusim, the HSA runtime and clang")
  return()
endif()

add_library(keel_gpu_testing STATIC simulator.cpp captures.cpp)
target_include_directories(keel_gpu_testing PUBLIC include)
target_link_libraries(keel_gpu_testing PUBLIC keel_testing PRIVATE keel_gpusim_settings)
target_compile_options(keel_gpu_testing PRIVATE -O0)
add_dependencies(keel_gpu_testing keel-gpusim)

# The kernels that any test may launch.
keel_code_objects(kernels kernels.cl)
