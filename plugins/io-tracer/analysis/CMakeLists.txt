keel_builtin_analyser(io-analysis analysis.cpp)
