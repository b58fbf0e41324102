keel_add_test(statistics statistics.cpp LIBRARIES keel_analysis)
