add_executable(io-call-bench calls.c)
