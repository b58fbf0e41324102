if(NOT TARGET cuda-tracer)
  return()
endif()

add_executable(cuda-nvtx nvtx.c)
target_link_libraries(cuda-nvtx PRIVATE keel_cuda_headers ${CMAKE_DL_LIBS})

add_library(cuda-driver MODULE driver.c)
target_link_libraries(cuda-driver PRIVATE keel_cuda_headers)
set_target_properties(cuda-driver PROPERTIES C_VISIBILITY_PRESET default)

find_program(KEEL_NVCC nvcc HINTS ${KEEL_CUDA_INCLUDE_DIR}/../bin)
keel_foreign_program(cuda-scenarios "${KEEL_NVCC}" scenarios.cu -O2)
keel_foreign_program(stalls-cuda "${KEEL_NVCC}" ../findings/stalls.hip -g -x cu)

find_library(KEEL_CUPTI_LIBRARY cupti HINTS ${KEEL_CUPTI_INCLUDE_DIR}/.. PATH_SUFFIXES lib64 lib)
if(KEEL_CUPTI_LIBRARY)
  foreach(tool count idle)
    add_library(cupti-${tool} MODULE cupti_${tool}.c)
    target_link_libraries(cupti-${tool} PRIVATE keel_cuda_headers ${KEEL_CUPTI_LIBRARY})
  endforeach()
endif()

add_library(cupti-old SHARED old_cupti.c)
set_target_properties(cupti-old PROPERTIES NO_SONAME ON)
target_link_options(cupti-old PRIVATE LINKER:-soname,libcupti.so.11.8)

add_executable(cuda-nvtx-stack nvtx_stack.c)
target_include_directories(cuda-nvtx-stack PRIVATE ../ompt)
target_link_libraries(cuda-nvtx-stack PRIVATE keel_cuda_headers ${CMAKE_DL_LIBS})
target_link_options(cuda-nvtx-stack PRIVATE LINKER:-z,now)
