keel_add_test(cuda-tracer cuda_tracer.cpp systems.cpp)
find_library(KEEL_CUDA_RUNTIME cudart HINTS ${KEEL_CUDA_INCLUDE_DIR}/.. PATH_SUFFIXES lib64 lib)
target_compile_definitions(test-cuda-tracer PRIVATE CUDA_RUNTIME="${KEEL_CUDA_RUNTIME}")
