# The half of `keel bandwidth` that links the HSA runtime. The keel command loads it on demand, so
# that keel itself starts on a machine with no ROCm.
if(NOT TARGET Rocm::hsa_headers OR NOT KEEL_HSA_LIBRARY)
  message(STATUS "keel bandwidth: skipped, as the HSA runtime was not found")
  return()
endif()

# The self-test's workload uses these too.
keel_internal_library(keel_hsa_objects runtime.cpp dispatch.cpp)
target_link_libraries(keel_hsa_objects PUBLIC Rocm::hsa_headers ${KEEL_HSA_LIBRARY})
keel_unity_group(keel_hsa_objects all *.cpp)

add_library(keel-bandwidth MODULE run.cpp measure.cpp kernel.cpp print.cpp)
target_link_libraries(keel-bandwidth PRIVATE keel_analysis keel_hsa_objects)
keel_unity_group(keel-bandwidth all *.cpp)
set_target_properties(keel-bandwidth PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${KEEL_LIB_DIR}/keel
                                                INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS keel-bandwidth LIBRARY DESTINATION lib/keel)

set(KEEL_BANDWIDTH_TARGETS
    gfx900 gfx906 gfx908 gfx90a gfx942 gfx950 gfx1030 gfx1031 gfx1032 gfx1100 gfx1101 gfx1102
    gfx1103 gfx1150 gfx1151 gfx1152 gfx1200 gfx1201
    CACHE STRING "The GPUs to build keel bandwidth's kernels for, if the compiler knows them")
find_program(KEEL_AMDGPU_CLANG NAMES amdclang clang-19 clang HINTS ${KEEL_ROCM_HINTS}
             PATH_SUFFIXES bin llvm/bin)

# Code object version 4 is the one that every runtime from ROCm 5 on can load.
set(compile ${KEEL_AMDGPU_CLANG} --target=amdgcn-amd-amdhsa -mcode-object-version=4 -nogpulib
            -cl-std=CL2.0 -cl-no-stdinc -O3 ${CMAKE_CURRENT_SOURCE_DIR}/kernels.cl)
execute_process(COMMAND ${compile} -mcpu=gfx900 -o ${CMAKE_CURRENT_BINARY_DIR}/probe.hsaco
                RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
if(NOT failed EQUAL 0)
  message(STATUS "keel bandwidth: copies only, as no clang and lld that build for amdgcn were found")
  return()
endif()
execute_process(COMMAND ${KEEL_AMDGPU_CLANG} --target=amdgcn-amd-amdhsa -nogpulib
                        --print-supported-cpus
                OUTPUT_VARIABLE known ERROR_VARIABLE known)

set(folder ${KEEL_SHARE_DIR}/bandwidth)
file(MAKE_DIRECTORY ${folder})
foreach(target IN LISTS KEEL_BANDWIDTH_TARGETS)
  if(known MATCHES "[ \t]${target}\n")
    add_custom_command(OUTPUT ${folder}/${target}.hsaco DEPENDS kernels.cl pattern.h VERBATIM
                       COMMAND ${compile} -mcpu=${target} -o ${folder}/${target}.hsaco)
    list(APPEND code_objects ${folder}/${target}.hsaco)
  endif()
endforeach()
add_custom_target(keel-bandwidth-kernels DEPENDS ${code_objects})
add_dependencies(keel-bandwidth keel-bandwidth-kernels)
install(FILES ${code_objects} DESTINATION share/keel/bandwidth)
