keel_builtin_analyser(recording-analysis analysis.cpp)
