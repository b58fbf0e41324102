keel_builtin_analyser(cuda-analysis analysis.cpp)
