keel_add_test(statistics statistics.cpp)
