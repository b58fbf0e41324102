keel_add_test(page figures.cpp exploring.cpp LIBRARIES keel_scripted_runs)
