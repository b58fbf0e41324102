add_executable(bench-kfd-parse parse.cpp)
target_link_libraries(bench-kfd-parse PRIVATE keel_kfd_stream)
