keel_add_test(cuda-tracer cuda_tracer.cpp)
