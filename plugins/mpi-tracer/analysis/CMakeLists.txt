keel_builtin_analyser(mpi-analysis analysis.cpp findings.cpp)
