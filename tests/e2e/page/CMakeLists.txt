keel_add_test(page UNITY figures.cpp exploring.cpp LIBRARIES keel_scripted_runs)
