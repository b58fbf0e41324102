keel_builtin_analyser(mpi-analysis analysis.cpp exchanges.cpp findings.cpp hangs.cpp wait_findings.cpp)
target_include_directories(mpi-analysis PRIVATE ..)
