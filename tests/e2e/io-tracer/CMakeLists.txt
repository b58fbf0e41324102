keel_add_test(io-tracer io_tracer.cpp)
