add_executable(io-call-bench calls.c)
target_link_libraries(io-call-bench PRIVATE Threads::Threads)
