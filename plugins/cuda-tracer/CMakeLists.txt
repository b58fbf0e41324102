set(hints ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda)
find_path(KEEL_CUDA_INCLUDE_DIR nvtx3/nvToolsExt.h HINTS ${hints} PATH_SUFFIXES include)
find_path(KEEL_CUPTI_INCLUDE_DIR cupti_version.h HINTS ${hints}
          PATH_SUFFIXES include extras/CUPTI/include)
# CUPTI's own version is 18 both in CUDA 11.8 and in 12.1.
set(version 0)
if(EXISTS ${KEEL_CUDA_INCLUDE_DIR}/cuda.h)
  file(STRINGS ${KEEL_CUDA_INCLUDE_DIR}/cuda.h version REGEX "define CUDA_VERSION ")
  string(REGEX MATCH "[0-9]+" version "${version}")
endif()
if(NOT KEEL_CUDA_INCLUDE_DIR OR NOT KEEL_CUPTI_INCLUDE_DIR OR version LESS 12000)
  message(STATUS "cuda-tracer is left out: it needs the CUPTI and NVTX headers of CUDA 12 or later")
  return()
endif()

add_library(keel_cuda_headers INTERFACE)
target_include_directories(keel_cuda_headers SYSTEM INTERFACE ${KEEL_CUDA_INCLUDE_DIR}
                                                              ${KEEL_CUPTI_INCLUDE_DIR})

keel_builtin_plugin(cuda-tracer calls.cpp cupti.cpp doctor.cpp no_start.cpp nvtx.cpp plugin.cpp
                    work.cpp)
target_link_libraries(cuda-tracer PRIVATE keel_cuda_headers keel_demangle Threads::Threads)
keel_builtin_shim(keel-cuda injection.c EXPORTS ${CMAKE_CURRENT_SOURCE_DIR}/injection.map)
add_dependencies(cuda-tracer keel-cuda)
