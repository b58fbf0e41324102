keel_builtin_analyser(ompt-analysis analysis.cpp findings.cpp sites.cpp teams.cpp)
keel_unity_group(ompt-analysis all *.cpp)
