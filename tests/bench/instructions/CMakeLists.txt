add_executable(start-bench start.cpp)
