# What needs no driver; the tests, the fuzzer and the benchmark link it too.
keel_internal_library(keel_kfd_stream line.cpp reader.cpp recorder.cpp)
target_include_directories(keel_kfd_stream PUBLIC .)
target_link_libraries(keel_kfd_stream PUBLIC keel_plugin_support Threads::Threads)

keel_builtin_plugin(kfd-uvm doctor.cpp driver.cpp plugin.cpp)
target_link_libraries(kfd-uvm PRIVATE keel_kfd_stream)
