keel_builtin_analyser(counters-analysis analysis.cpp)
