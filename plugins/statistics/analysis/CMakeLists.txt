# The plugin's headers describe what it saves.
keel_internal_library(keel_saved_statistics saved_statistics.cpp)
target_include_directories(keel_saved_statistics PUBLIC . ..)
keel_builtin_analyser(statistics-analysis analysis.cpp)
target_link_libraries(statistics-analysis PRIVATE keel_saved_statistics)
