keel_builtin_analyser(paging-analysis analysis.cpp)
